/* One physical table, as the writer holds it.
 *
 * A put stages (table_stage.c). A commit then decides what the table is to be routed with, asks for the metadata that
 * it lacks (table_metadata.c), applies what was staged (table.c), and seals the result for the snapshot (table_seal.c).
 * Only asking can fail without breaking the draft, and it comes before any change. */
#ifndef SHUNT_ROUTING_CORE_UPDATE_TABLE_H
#define SHUNT_ROUTING_CORE_UPDATE_TABLE_H

#include "routing/core/update/derived.h"
#include "routing/core/update/faults.h"
#include "routing/core/update/shared_config.h"

/* What the ideal state says of the whole table. */
typedef struct shunt_table_switches {
    bool disabled, paused;
    int64_t boundary_ms;
} shunt_table_switches;

typedef struct shunt_table_draft {
    const char *name; /* a block of the store */
    shunt_side side;
    shunt_segments segments;
    shunt_faults faults;

    /* The last readable version of each znode. */
    shunt_assignment ideal_state, external_view;
    bool has_ideal_state;
    shunt_table_switches staged_switches;
    shunt_ids hidden; /* by lineage */
    shunt_digest lineage_digest;
    shunt_shared_config *staged_config;
    shunt_buf config_bytes; /* as last put, to be parsed again in another dialect; empty if they were no record */
    shunt_shared_config *instance_partitions; /* outlives its znode, for as long as the table is routed */
    bool has_instance_partitions;
    uint32_t logical_users; /* logical tables that take their time boundary from this one */

    /* Details take effect as they are put. */
    shunt_column sizes;
    shunt_shared_config *replacements;
    uint64_t ideal_state_bytes;

    /* What is in effect. */
    shunt_shared_config *config; /* NULL without routing */
    shunt_table_switches switches;
    shunt_derived derived;
    bool has_boundary; /* if a segment or the ideal state gives one */

    shunt_effort effort; /* the least that the next commit must do */
    bool changed;        /* since it was sealed, in a way that a reader could tell */
    uint64_t version;

    /* With a metadata reader. */
    bool has_asked_all;
    bool routes_need_all; /* and not only the details */
    shunt_ids missing;    /* asked for in vain */
    int64_t retry_ms;
} shunt_table_draft;

/* What a commit is going to do with a table. */
typedef struct shunt_table_intent {
    shunt_shared_config *config; /* NULL: no routing */
    shunt_derivation how;
    bool wants_boundary;
} shunt_table_intent;

/* NULL if memory ran out. */
shunt_table_draft *shunt_table_draft_new(shunt_store *store, shunt_str raw_name, shunt_side side);

/* NULL is allowed. */
void shunt_table_draft_free(shunt_store *store, shunt_table_draft *table);

/* Whether no znode of the table is left, so that it can be freed. */
bool shunt_table_draft_is_empty(const shunt_table_draft *table);

/* Stages an ideal state or external view; `bytes` is NULL for its removal. */
SHUNT_MUST_CHECK shunt_status shunt_table_stage_assignment(shunt_draft *draft, shunt_table_draft *table,
                                                           const shunt_znode *znode, const void *bytes, size_t len,
                                                           shunt_error *err);

/* See shunt_router_note_stored_size(). */
void shunt_table_note_stored_size(const shunt_draft *draft, shunt_table_draft *table, uint64_t bytes);

/* Stages any other znode of the table; `record` is NULL for its removal. */
SHUNT_MUST_CHECK shunt_status shunt_table_stage_record(shunt_draft *draft, shunt_table_draft *table,
                                                       const shunt_znode *znode, const shunt_znrecord *record,
                                                       shunt_error *err);

/* Parses `config_bytes` again, as if they had just been put. False if memory ran out. */
bool shunt_table_reread_config(shunt_draft *draft, shunt_table_draft *table);

/* Notes that one of the table's configs, or its schema or lineage, has new content. */
void shunt_table_note_reconfigured(shunt_table_draft *table, shunt_effort effort);

/* Whether the config names the multi-stage selector, which cannot work until the table has instance partitions. */
bool shunt_table_awaits_instance_partitions(const shunt_table_draft *table);

/* Leaves `wants_boundary` and `how.servers_flipped` to the caller. */
shunt_table_intent shunt_table_intend(const shunt_table_draft *table);

typedef struct shunt_metadata_source {
    shunt_metadata_reader reader;
    void *context;
    shunt_router *router;
} shunt_metadata_source;

/* Asks, in one batch, for the metadata that routing needs and the table lacks. */
SHUNT_MUST_CHECK shunt_status shunt_table_fetch_metadata(shunt_draft *draft, shunt_table_draft *table,
                                                         const shunt_table_intent *intent,
                                                         const shunt_metadata_source *source, shunt_error *err);

/* Asks, in one batch, for the metadata that it has, as shunt_router_recheck_metadata() says. */
SHUNT_MUST_CHECK shunt_status shunt_table_recheck_metadata(shunt_draft *draft, const shunt_table_draft *table,
                                                           bool with_details, const shunt_metadata_source *source,
                                                           shunt_error *err);

bool shunt_table_apply(shunt_draft *draft, shunt_table_draft *table, const shunt_table_intent *intent);

/* When the table must be committed again; INT64_MAX if never. */
int64_t shunt_table_next_timer(const shunt_draft *draft, const shunt_table_draft *table);

/* Whether snapshots show the table. */
bool shunt_table_is_listed(const shunt_table_draft *table);

/* The table as a snapshot shows it, in one block of the store; NULL if memory ran out. `schema_fault` may be NULL. */
const shunt_table *shunt_table_seal(shunt_draft *draft, shunt_table_draft *table, const shunt_schema *schema,
                                    const shunt_fault *schema_fault);

#endif
