/* From the name in a query to the physical tables that must be routed. */
#ifndef SHUNT_ROUTING_CORE_QUERY_TABLES_H
#define SHUNT_ROUTING_CORE_QUERY_TABLES_H

#include "routing/core/state.h"

typedef struct shunt_query_tables {
    shunt_str raw_name; /* as stored */
    const shunt_schema *schema;
    const shunt_logical_table *logical; /* or NULL */
    const shunt_table **tables;         /* at least one, each with routing; sorted by name */
    size_t count;
    const shunt_table **disabled; /* left out, so the broker answers without their rows */
    size_t disabled_count;
    const shunt_table *boundary; /* the table whose time boundary splits the query, or NULL */
} shunt_query_tables;

/* `database` may be absent. The list lives in the arena. */
SHUNT_MUST_CHECK shunt_status shunt_query_tables_find(const shunt_state *state, shunt_str name, shunt_str database,
                                                      shunt_arena *arena, shunt_query_tables *out, shunt_error *err);

/* A listed table by its exact name, or NULL. */
const shunt_table *shunt_state_find_table(const shunt_state *state, shunt_str name);

/* Fails with SHUNT_ERR_NOT_FOUND, naming the nearest table: with its type suffix if `physical`. */
SHUNT_MUST_CHECK shunt_status shunt_fail_unknown_table(const shunt_state *state, shunt_str name, bool physical,
                                                       shunt_error *err);

/* Fails with SHUNT_ERR_UNAVAILABLE, saying why, if the table has no routing or is disabled. */
SHUNT_MUST_CHECK shunt_status shunt_table_check_routable(const shunt_table *table, bool even_disabled,
                                                         shunt_error *err);

#endif
