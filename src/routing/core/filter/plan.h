/* What a query's filter lets the pruners of one physical table do. A plan never drops a segment that could hold a
 * matching row. It lives in the query's arena. */
#ifndef SHUNT_ROUTING_CORE_FILTER_PLAN_H
#define SHUNT_ROUTING_CORE_FILTER_PLAN_H

#include "routing/core/config/partition_set.h"
#include "routing/core/filter/query.h"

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

typedef struct shunt_plan_target {
    const shunt_table_config *config;
    const shunt_schema *schema; /* the physical table's; may be NULL */
    shunt_fields overrides;     /* the physical table's, or a logical table's */
    shunt_side side;
    shunt_str boundary_column; /* absent, unless the query is split: then `column <= 'value'` is added on the */
    shunt_str boundary_value;  /* offline side, and `column > 'value'` on the realtime side */
} shunt_plan_target;

/* Leaves the query as it is, so that it serves each of its tables. */
SHUNT_MUST_CHECK shunt_status shunt_plan_make(const shunt_query_context *context, const shunt_query *query,
                                              const shunt_plan_target *target, shunt_plan *out, shunt_error *err);

/* For a filter that needs no rewriting. It and the schema may be NULL. */
SHUNT_MUST_CHECK shunt_status shunt_plan_as_given(const shunt_query_context *context, const shunt_expr *filter,
                                                  const shunt_table_config *config, const shunt_schema *schema,
                                                  shunt_plan *out, shunt_error *err);

typedef struct shunt_partition_ids {
    bool all;
    const int32_t *ids; /* ascending, without repeats; they may lie outside the function's range */
    size_t count;
} shunt_partition_ids;

/* Among the segments that hold exactly one partition of `column` under `function`: the partitions that the filter can
 * match. Predicates on other columns count as true, so this is exact if `key_columns` has no other bit. */
SHUNT_MUST_CHECK shunt_status shunt_key_filter_partitions(shunt_key_filter *keys, size_t column,
                                                          const shunt_partition_function *function,
                                                          shunt_partition_ids *out, shunt_error *err);

/* Judges one segment. A column that the set lacks, or whose function is not trusted, matches; so does a NULL set. Each
 * value is hashed once for each distinct function, however many segments are judged. */
SHUNT_MUST_CHECK shunt_status shunt_key_filter_matches(shunt_key_filter *keys, const shunt_partition_set *set,
                                                       bool *out, shunt_error *err);

#endif
