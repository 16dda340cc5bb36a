/* A query at each stage: what it is read against, the query itself, and its plan for one table. All of it lives in the
 * caller's arena, and may point into the SQL text. */
#ifndef SHUNT_ROUTING_CORE_FILTER_STAGES_H
#define SHUNT_ROUTING_CORE_FILTER_STAGES_H

#include "routing/core/config/partition_set.h"
#include "routing/core/config/schema.h"
#include "routing/core/config/table_config.h"
#include "routing/sql/select.h"

typedef struct shunt_query_context {
    shunt_arena *arena;
    int64_t now_ms;
    const shunt_zone *zone;         /* of times written without one */
    bool any_case;                  /* column names match in any case */
    const shunt_zone_source *zones; /* of those that the query names; may be NULL */
} shunt_query_context;

typedef struct shunt_query {
    shunt_str table; /* as written, without quotes: "t", "db.t_OFFLINE"; absent only if it reads no table */
    shunt_choice fixed_replica;
    uint32_t replica_groups; /* at least 1 */
    shunt_str sampler;       /* trimmed; may be absent */
    bool reads_no_table;     /* it selects only literals, so nothing is routed */
    shunt_select *select;
    shunt_expr *filter;         /* as rewritten so far; NULL if there is none */
    const shunt_schema *schema; /* the one that it was resolved against */
} shunt_query;

/* The = and IN predicates on partition columns, under AND and OR. */
typedef struct shunt_key_filter shunt_key_filter;

typedef struct shunt_plan {
    bool never;              /* the filter is constant false: the table is not routed */
    bool timed;              /* the time pruner keeps only the segments that overlap one of `spans` */
    const shunt_span *spans; /* in ms: ascending, disjoint, from 0 up; may be empty */
    size_t span_count;
    shunt_key_filter *keys;   /* NULL if the partition pruner keeps everything */
    uint32_t key_columns;     /* bit i: `keys` reads the config's partition column i */
    const shunt_expr *filter; /* what the pruners read; NULL if there is none, or it is constant true */
} shunt_plan;

#endif
