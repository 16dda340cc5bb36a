/* A query that has been parsed and matched with its tables: all that comes before pruning. It lives in an arena, and
 * may point into the SQL text. */
#ifndef SHUNT_ROUTING_CORE_QUERY_PREPARED_H
#define SHUNT_ROUTING_CORE_QUERY_PREPARED_H

#include "routing/core/filter/plan.h"
#include "routing/core/query/tables.h"
#include "shunt/route.h"

typedef struct shunt_prepared {
    shunt_query_context context;
    shunt_query query;
    shunt_query_tables tables; /* none for a query that reads no table */
} shunt_prepared;

/* The caller's options, which may be NULL, with zeros for the members that its version lacks. */
shunt_route_options shunt_route_options_complete(const shunt_route_options *given);

SHUNT_MUST_CHECK shunt_status shunt_prepare(const shunt_state *state, shunt_str sql, const shunt_route_options *options,
                                            shunt_arena *arena, shunt_prepared *out, shunt_error *err);

/* The plan for one of its tables. */
SHUNT_MUST_CHECK shunt_status shunt_prepared_plan(const shunt_prepared *prepared, const shunt_table *table,
                                                  shunt_plan *out, shunt_error *err);

/* Which of a table's views a sampler's name stands for. One that is absent or unknown means the whole table. */
size_t shunt_table_find_view(const shunt_table *table, shunt_str sampler);

#endif
