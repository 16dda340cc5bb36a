/* Routing a query: which servers, for which segments.
 *
 * A route is a reusable buffer that belongs to one thread at a time. Once warm, filling it allocates nothing. Its
 * contents are valid until it is filled again or its snapshot is released. */
#ifndef SHUNT_ROUTE_H
#define SHUNT_ROUTE_H

#include "shunt/snapshot.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct shunt_route shunt_route;

typedef struct shunt_route_options {
    size_t size;          /**< Set to sizeof (shunt_route_options). */
    uint64_t request_id;  /**< Chooses among replicas. */
    int64_t now_ms;       /**< For now() and ago(), in epoch ms. */
    const char *database; /**< For a table name without one; may be NULL. */
    /** Answers as the broker's debug routes do: the table is an exact physical name, it is routed even while disabled,
     *  and the filter gets no rewrite that needs the schema. */
    bool as_debug_route;
} shunt_route_options;

/** What one server is asked for. */
typedef struct shunt_route_server {
    uint32_t server;
    shunt_id_list segments;          /**< Never empty. */
    shunt_id_list optional_segments; /**< New segments that it may not have yet. */
} shunt_route_server;

/** The route for one physical table. */
typedef struct shunt_route_table {
    const shunt_table *table;
    size_t server_count;
    shunt_id_list unavailable_segments;
    uint32_t pruned_count;
} shunt_route_table;

SHUNT_API SHUNT_MUST_CHECK shunt_status shunt_route_new(shunt_route **out, shunt_error *err);

/** NULL is allowed. */
SHUNT_API void shunt_route_free(shunt_route *route);

/**
 * Routes a single-table SELECT as a Pinot broker does: names resolved, the filter rewritten, and a hybrid or logical
 * table split into its physical tables. On failure the route is empty.
 *
 * Errors: SHUNT_ERR_INVALID, SHUNT_ERR_UNSUPPORTED or SHUNT_ERR_TOO_BIG for the query itself; SHUNT_ERR_NOT_FOUND for
 * an unknown table; SHUNT_ERR_UNAVAILABLE if the table is disabled, has no routing, or no replica group can serve it.
 */
SHUNT_API SHUNT_MUST_CHECK shunt_status shunt_route_sql(shunt_route *route, const shunt_snapshot *snapshot,
                                                        const char *sql, size_t len, const shunt_route_options *options,
                                                        shunt_error *err);

/** Routes every segment of one physical table. Errors: SHUNT_ERR_UNAVAILABLE, as above. */
SHUNT_API SHUNT_MUST_CHECK shunt_status shunt_route_whole_table(shunt_route *route, const shunt_snapshot *snapshot,
                                                                const shunt_table *table,
                                                                const shunt_route_options *options, shunt_error *err);

/** The physical tables that were routed, sorted by name. One is listed even if nothing in it was selected. */
SHUNT_API size_t shunt_route_table_count(const shunt_route *route);
SHUNT_API const shunt_route_table *shunt_route_table_at(const shunt_route *route, size_t index);

/** The servers of one of those tables, in no particular order. */
SHUNT_API const shunt_route_server *shunt_route_server_at(const shunt_route_table *table, size_t index);

#ifdef __cplusplus
}
#endif

#endif
