/* A Pinot table config, as far as routing reads it. It never changes once parsed. */
#ifndef SHUNT_ROUTING_CORE_CONFIG_TABLE_CONFIG_H
#define SHUNT_ROUTING_CORE_CONFIG_TABLE_CONFIG_H

#include "common/base/map.h"
#include "routing/core/config/partition_function.h"
#include "routing/core/config/release.h"
#include "routing/helix/znrecord.h"

typedef enum shunt_side { SHUNT_OFFLINE, SHUNT_REALTIME, SHUNT_SIDES } shunt_side;

typedef enum shunt_selector { SHUNT_BALANCED, SHUNT_REPLICA_GROUP, SHUNT_MULTI_STAGE } shunt_selector;

/* A boolean that may be left to a wider setting. */
typedef enum shunt_choice { SHUNT_UNSET, SHUNT_NO, SHUNT_YES } shunt_choice;

typedef struct shunt_partition_column {
    shunt_str name;
    const shunt_partition_function *function; /* NULL if the config names none that shunt has */
    shunt_str function_name;                  /* as written */
    int32_t count;
    shunt_hashing hashing;
    /* The table has several streams. Until a segment is committed, its metadata then gives a partition that is padded,
     * or counted over all the streams, and which says nothing of its rows. */
    bool doubts_unfinished;
} shunt_partition_column;

typedef struct shunt_sampler {
    shunt_str name; /* trimmed, lower case */
    uint32_t first_n;
} shunt_sampler;

/* All text is NUL-terminated. */
typedef struct shunt_table_config {
    shunt_selector selector;
    bool strict; /* strictReplicaGroup, or replicaGroup with upsert or dedup */
    shunt_choice fixed_replica;

    bool prune_empty;
    bool prune_time; /* listed; whether the schema has a time spec is not considered */
    bool prune_partition;
    bool inverts_date_trunc; /* as the cluster's release has it */

    shunt_str time_column; /* may be absent */
    bool hourly_push;
    shunt_str schema_name; /* absent unless the release follows one */

    /* Nothing is pruned on the default of a ${NAME:default}. These name a variable that cost a pruner, or are absent.
     */
    shunt_str time_guess, partition_guess;
    bool guesses_boundary; /* its time column or push frequency is such a default */

    const shunt_partition_column *partition_columns;
    size_t partition_column_count;
    const shunt_sampler *samplers; /* the usable ones */
    size_t sampler_count;

    shunt_str broker_tenant; /* for advice; absent if it cannot be read */

    int64_t timeout_ms;     /* 0 if it has none */
    shunt_fields overrides; /* expressionOverrideMap: SQL text to SQL text */
} shunt_table_config;

/* What the meaning of a config depends on, beside its text. */
typedef struct shunt_dialect {
    shunt_release_rules rules;
    shunt_map variables; /* from a name to its value, a C string */
} shunt_dialect;

/* The config lives in the arena, and keeps nothing of the record.
 * Errors: SHUNT_ERR_UNSUPPORTED for a custom selector class; SHUNT_ERR_TOO_BIG; others where Pinot cannot read the
 * config either. */
SHUNT_MUST_CHECK shunt_status shunt_table_config_parse(const shunt_znrecord *record, shunt_side side,
                                                       const shunt_dialect *dialect, shunt_arena *arena,
                                                       const shunt_table_config **out, shunt_error *err);

/* Reads the simple field "query", which table configs and logical tables share. */
struct shunt_document;
void shunt_query_config_read(struct shunt_document *document, const shunt_znrecord *record, int64_t *timeout_ms,
                             shunt_fields *overrides);

#endif
