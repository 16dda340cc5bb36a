/* What a query's filter lets the pruners of one physical table do. A plan never drops a segment that could hold a
 * matching row. It lives in the query's arena. */
#ifndef SHUNT_ROUTING_CORE_FILTER_PLAN_H
#define SHUNT_ROUTING_CORE_FILTER_PLAN_H

#include "routing/core/filter/keys.h"
#include "routing/core/filter/query.h"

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

#endif
