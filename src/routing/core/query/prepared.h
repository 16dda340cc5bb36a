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
    bool multi_stage;          /* it is one read of a multi-stage query: see reads.h */
} shunt_prepared;

/* The caller's options, which may be NULL, with zeros for the members that its version lacks. */
shunt_route_options shunt_route_options_complete(const shunt_route_options *given);

shunt_query_context shunt_context_of(const shunt_state *state, const shunt_route_options *options, shunt_arena *arena);

/* For a single-stage query. `context` and `query` are set even if it fails. */
SHUNT_MUST_CHECK shunt_status shunt_prepare(const shunt_state *state, shunt_str sql, const shunt_route_options *options,
                                            shunt_arena *arena, shunt_prepared *out, shunt_error *err);

/* The plan for one of its tables. */
SHUNT_MUST_CHECK shunt_status shunt_prepared_plan(const shunt_prepared *prepared, const shunt_table *table,
                                                  shunt_plan *out, shunt_error *err);

/* The same, as if the table had another config. */
SHUNT_MUST_CHECK shunt_status shunt_prepared_plan_under(const shunt_prepared *prepared, const shunt_table *table,
                                                        const shunt_table_config *config, shunt_plan *out,
                                                        shunt_error *err);

/* Which of a table's views a sampler's name stands for. One that is absent or unknown means the whole table. */
size_t shunt_table_find_view(const shunt_table *table, shunt_str sampler);

#endif
