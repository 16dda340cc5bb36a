/* Routing a query: which servers, for which segments.
 *
 * A route is a reusable buffer that belongs to one thread at a time. Once warm, filling it allocates nothing, except
 * when the snapshot keeps a large answer for later queries to share. Its contents are valid until it is filled again or
 * its snapshot is released. */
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
    /** 0, or the number of an answer that queries share. Two routes of the same shunt_table with the same number have
     *  the same contents, so what a caller has made of one serves for the other. */
    uint32_t shared_id;
} shunt_route_table;

SHUNT_API SHUNT_MUST_CHECK shunt_status shunt_route_new(shunt_route **out, shunt_error *err);

/** NULL is allowed. */
SHUNT_API void shunt_route_free(shunt_route *route);

/**
 * Routes a single-table SELECT as a Pinot broker does: names resolved, the filter rewritten, and a hybrid or logical
 * table split into its physical tables. On failure the route is empty.
 *
 * A query with joins, subqueries or WITH is routed too, though not as a debug route. Each table that it reads is listed
 * once, with the segments that any of its reads may need.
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

/* For a caller that has parsed the query itself, and chosen its physical tables. */

typedef enum shunt_filter_kind {
    /* Conditions. */
    SHUNT_FILTER_OTHER = 0, /**< One that none of these express. It prunes nothing, under a NOT either. */
    SHUNT_FILTER_AND = 1,   /**< `count` conditions follow, at least one. */
    SHUNT_FILTER_OR = 2,    /**< The same. */
    SHUNT_FILTER_NOT = 3,   /**< One condition follows. */
    SHUNT_FILTER_IN = 4,    /**< The column `text` equals one of the `count` values that follow, at least one. */
    /* The column `text` is compared with the one value that follows. */
    SHUNT_FILTER_GREATER = 5,
    SHUNT_FILTER_AT_LEAST = 6,
    SHUNT_FILTER_LESS = 7,
    SHUNT_FILTER_AT_MOST = 8,
    /* Values. */
    SHUNT_FILTER_INTEGER = 9,
    SHUNT_FILTER_REAL = 10,
    SHUNT_FILTER_TEXT = 11 /**< A string, or any other value as Pinot spells it: bytes in hex, "true". */
} shunt_filter_kind;

/** A filter is a tree, written as an array in which each node comes before its `count` children. */
typedef struct shunt_filter_node {
    shunt_filter_kind kind;
    uint32_t count;
    union {
        int64_t integer;
        double real;
        const char *text; /**< UTF-8. A column is spelled as the schema has it. */
    };
    size_t len; /**< Of `text`. */
} shunt_filter_node;

/** How many ANDs, ORs and NOTs may lie above a condition. */
#define SHUNT_MAX_FILTER_DEPTH 100

/** All zeros, but for `size`, asks for the whole table with the query options unset. */
typedef struct shunt_route_request {
    size_t size; /**< Set to sizeof (shunt_route_request). */
    uint64_t request_id;
    const shunt_filter_node *filter; /**< Used as it is: nothing is rewritten, and no time boundary is added. */
    size_t filter_nodes;

    /* Pinot's query options. */
    const char *sampler;            /**< Trimmed; may be NULL. A name that the table lacks means the whole table. */
    int fixed_replica;              /**< useFixedReplica: above 0 for true, below 0 for false. */
    uint32_t replica_groups;        /**< numReplicaGroupsToQuery. */
    const int32_t *preferred_pools; /**< orderedPreferredPools. They count only with `scores`. */
    size_t preferred_pool_count;

    /** Turns on adaptive selection: by server id, and the lowest wins. A server whose score is below 0, or lies past
     *  the end, has no statistics yet. What Pinot leaves to chance follows from `request_id`. */
    const double *scores;
    size_t score_count;
} shunt_route_request;

/**
 * Routes one physical table, even while it is disabled.
 *
 * Errors: SHUNT_ERR_INVALID for a malformed filter, or a value that the time format or partition function rejects;
 * SHUNT_ERR_TOO_BIG for a filter that is too deep; SHUNT_ERR_UNAVAILABLE if the table has no routing, or no replica
 * group can serve it.
 */
SHUNT_API SHUNT_MUST_CHECK shunt_status shunt_route_filter(shunt_route *route, const shunt_snapshot *snapshot,
                                                           const shunt_table *table, const shunt_route_request *request,
                                                           shunt_error *err);

/** The same, without choosing servers: *out lists the segments that survive pruning. It lies in the route. */
SHUNT_API SHUNT_MUST_CHECK shunt_status shunt_route_prune(shunt_route *route, const shunt_snapshot *snapshot,
                                                          const shunt_table *table, const shunt_route_request *request,
                                                          shunt_id_list *out, shunt_error *err);

/** The physical tables that were routed, sorted by name. One is listed even if nothing in it was selected. */
SHUNT_API size_t shunt_route_table_count(const shunt_route *route);
SHUNT_API const shunt_route_table *shunt_route_table_at(const shunt_route *route, size_t index);

/** The servers of one of those tables, in no particular order. */
SHUNT_API const shunt_route_server *shunt_route_server_at(const shunt_route_table *table, size_t index);

/** The disabled tables that shunt_route_sql() left out, such as one half of a hybrid table; NULL past the last. A
 *  broker answers without their rows, and adds error 191. */
SHUNT_API const shunt_table *shunt_route_disabled_at(const shunt_route *route, size_t index);

#ifdef __cplusplus
}
#endif

#endif
