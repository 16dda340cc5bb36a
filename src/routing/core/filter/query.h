/* A query as routing sees it: a table, some options and a filter. Everything lives in the caller's arena, and may
 * point into the SQL text. */
#ifndef SHUNT_ROUTING_CORE_FILTER_QUERY_H
#define SHUNT_ROUTING_CORE_FILTER_QUERY_H

#include "routing/core/config/schema.h"
#include "routing/core/config/table_config.h"
#include "routing/sql/select.h"

typedef struct shunt_query_context {
    shunt_arena *arena;
    int64_t now_ms;
    const shunt_zone *zone; /* of times written without one */
    bool any_case;          /* column names match in any case */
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

/* Parses the SQL, checks the options, and applies the rewrites that need no schema. */
SHUNT_MUST_CHECK shunt_status shunt_query_parse(const shunt_query_context *context, shunt_str sql, shunt_query *out,
                                                shunt_error *err);

/* Resolves column names and applies the rewrites that need their types. `raw_name` is the table's stored name, without
 * type suffix. With no schema, names stay as written. Errors: SHUNT_ERR_INVALID for an unknown column. */
SHUNT_MUST_CHECK shunt_status shunt_query_resolve(const shunt_query_context *context, shunt_query *query,
                                                  shunt_str raw_name, const shunt_schema *schema, shunt_error *err);

#endif
