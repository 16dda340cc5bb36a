/* An operator's questions, asked of a snapshot: why is it so, and what may be stopped?
 *
 * Answers are made in a shunt_advice, which belongs to one thread at a time. They are valid until it is freed or their
 * snapshot is released. Lists are linked through `next`, so that later versions can add members to any struct.
 *
 * A `kind` is a fixed word for programs; later versions may add more. A `text` is a sentence for people, whose wording
 * may change. Lists of servers are sorted by name. */
#ifndef SHUNT_ADVICE_H
#define SHUNT_ADVICE_H

#include "shunt/route.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct shunt_advice shunt_advice;

SHUNT_API SHUNT_MUST_CHECK shunt_status shunt_advice_new(shunt_advice **out, shunt_error *err);

/** Frees every answer made in it. NULL is allowed. */
SHUNT_API void shunt_advice_free(shunt_advice *advice);

/* ---- A table ---- */

/** A root cause. It is mended once `servers` take queries, and serve `segments`. */
typedef struct shunt_cause {
    const struct shunt_cause *next;
    const char *kind; /**< "server-not-routable", "server-down", "server-behind" or "segment-stuck". */
    const char *text;
    shunt_id_list servers;
    shunt_id_list segments; /**< Those that are not loaded there; in a strict group they affect others too. */
    uint32_t affected;      /**< Segments that it costs a replica. The next three count those in each gauge. */
    uint32_t unavailable, without_redundancy, at_min_percent;
} shunt_cause;

/** Times that neither half of a hybrid table serves. */
typedef struct shunt_gap {
    const struct shunt_gap *next;
    int64_t first_ms, last_ms;
    const char *text;
} shunt_gap;

typedef struct shunt_boundary_explanation {
    const shunt_table *table; /**< The offline half, whose segments these are. */
    const char *text;
    uint32_t segment;      /**< The one that holds the boundary; 0 if it is set by hand, or there is none. */
    shunt_id_list waiting; /**< Later segments, which will move it once a server has loaded them. */
    const shunt_gap *gaps; /**< In order of time; at most 100. */
} shunt_boundary_explanation;

typedef struct shunt_table_explanation {
    const shunt_table *table;
    const char *fault;                          /**< Why a query on all of it would fail, or NULL. */
    const shunt_cause *causes;                  /**< By segments affected, most first. None while it is disabled. */
    const shunt_boundary_explanation *boundary; /**< NULL unless the table is, or is half of, one that needs one. */
} shunt_table_explanation;

/** What holds a table's gauges down, and its time boundary. */
SHUNT_API SHUNT_MUST_CHECK shunt_status shunt_explain_table(shunt_advice *advice, const shunt_snapshot *snapshot,
                                                            const shunt_table *table,
                                                            const shunt_table_explanation **out, shunt_error *err);

/* ---- A segment ---- */

typedef struct shunt_replica_explanation {
    const struct shunt_replica_explanation *next;
    uint32_t server;
    const char *ideal_state, *external_view; /**< Its state in each, or NULL where it is not listed. */
    /** Admitted: "serves" or "optional". Removed: "not-wanted", "not-loaded", "blocked", "not-routable", "hidden". */
    const char *kind;
    const char *text;
} shunt_replica_explanation;

typedef struct shunt_segment_explanation {
    const shunt_table *table;
    uint32_t segment;
    const char *kind; /**< "available", "unavailable", "new" (and not yet served) or "not-routed". */
    const char *text;
    const shunt_replica_explanation *replicas; /**< By the names of their servers. */
} shunt_segment_explanation;

/** Each replica of a segment, and the rule that admits or removes it.
 *  Errors: SHUNT_ERR_NOT_FOUND, with the nearest name; SHUNT_ERR_UNAVAILABLE if the table has no routing. */
SHUNT_API SHUNT_MUST_CHECK shunt_status shunt_explain_segment(shunt_advice *advice, const shunt_snapshot *snapshot,
                                                              const shunt_table *table, const char *segment,
                                                              const shunt_segment_explanation **out, shunt_error *err);

/* ---- A query ---- */

typedef struct shunt_pruner_explanation {
    const struct shunt_pruner_explanation *next;
    const char *kind; /**< "sampler", "empty", "time" or "partition". */
    const char *text;
    uint32_t removed;       /**< Of the segments that those before it kept. */
    shunt_id_list unjudged; /**< Kept because their metadata does not tell. */
} shunt_pruner_explanation;

typedef struct shunt_predicate_explanation {
    const struct shunt_predicate_explanation *next;
    const char *sql;
    /** "prunes", or why not: "no-pruner", "no-time-format", "other-column", "function", "operator", "not-constant",
     *  "value" or "or". */
    const char *kind;
    const char *text;
} shunt_predicate_explanation;

typedef struct shunt_server_share {
    const struct shunt_server_share *next;
    uint32_t server;
    uint32_t segments, optional_segments;
} shunt_server_share;

/** One physical table's part in a query. */
typedef struct shunt_query_explanation {
    const struct shunt_query_explanation *next;
    const shunt_table *table;
    const char *skipped; /**< Why the table is not routed at all, or NULL. Then only `filter` may follow. */
    const char *filter;  /**< As rewritten, in SQL; NULL if there is none. */
    uint32_t segments, selected;
    const shunt_pruner_explanation *pruners;       /**< In the order in which they apply. */
    const shunt_predicate_explanation *predicates; /**< The terms of the filter's AND; at most 100. */
    const shunt_server_share *servers;
    shunt_id_list unavailable;
    const char *segment_text; /**< What becomes of the segment that was asked about, if it is of this table. */
} shunt_query_explanation;

/** Routes a query as shunt_route_sql() does, and tells how. `segment` may be NULL. *out is NULL if it reads no table.
 *  Errors: those of shunt_route_sql(). */
SHUNT_API SHUNT_MUST_CHECK shunt_status shunt_explain_query(shunt_advice *advice, const shunt_snapshot *snapshot,
                                                            const char *sql, size_t len,
                                                            const shunt_route_options *options, const char *segment,
                                                            const shunt_query_explanation **out, shunt_error *err);

/* ---- Stopping servers ----
 *
 * These speak for the cluster's state, not for each broker's copy of it, and take no lock. Disabled tables do not
 * count. Errors: SHUNT_ERR_NOT_FOUND, with the nearest name, for an unknown server, tag, pool or table. */

typedef struct shunt_drain_options {
    size_t size; /**< Set to sizeof (shunt_drain_options). */

    /* The servers: those named, and those that have the tag and the pool, as far as each is given. */
    const char *const *servers;
    size_t server_count;
    const char *tag;
    const int32_t *pool;

    const char *const *tables; /**< Only these count, with or without type suffix; all if there are none. */
    size_t table_count;
    uint32_t min_replicas;      /**< A segment that loses a replica must keep this many; 0 for the default. */
    bool ignore_single_replica; /**< Leave out segments that are meant to have one replica. */
    bool ignore_new;            /**< Leave out new segments. */
    const char *stale_cause;    /**< Why the snapshot may be out of date, or NULL. Then no answer is yes. */
} shunt_drain_options;

typedef struct shunt_table_loss {
    const struct shunt_table_loss *next;
    const shunt_table *table;
    shunt_id_list unavailable;        /**< Served now, and by no server afterwards. */
    shunt_id_list below_minimum;      /**< Left with some replicas, but fewer than `min_replicas`. */
    shunt_id_list without_redundancy; /**< Left with exactly one. That alone is safe. */
    const char *fault;                /**< Why whole queries would fail, or NULL. */
} shunt_table_loss;

typedef struct shunt_drain_result {
    bool safe;
    const char *stale_cause; /**< Why the answer cannot be trusted, or NULL. */
    shunt_id_list servers;
    const shunt_table_loss *tables;                          /**< Worst first. */
    uint64_t unavailable, below_minimum, without_redundancy; /**< Over all of those. */
    uint64_t already_unavailable;                            /**< Whether or not the servers stop. */
} shunt_drain_result;

/** What is lost if the servers stop. Errors: also SHUNT_ERR_INVALID if the options choose none. */
SHUNT_API SHUNT_MUST_CHECK shunt_status shunt_check_drain(shunt_advice *advice, const shunt_snapshot *snapshot,
                                                          const shunt_drain_options *options,
                                                          const shunt_drain_result **out, shunt_error *err);

typedef struct shunt_server_load {
    const struct shunt_server_load *next;
    uint32_t server;
    const char *not_routable; /**< Why it gets no queries, or NULL. */
    uint64_t assigned;        /**< Segments that it should serve. */
    uint64_t missing;         /**< Of those, how many it does not. */
} shunt_server_load;

typedef struct shunt_return_result {
    bool back; /**< Each server takes queries, and misses no segment. */
    const char *stale_cause;
    const shunt_server_load *servers;
} shunt_return_result;

/** Whether the servers, or all if the options choose none, serve all their segments. */
SHUNT_API SHUNT_MUST_CHECK shunt_status shunt_check_return(shunt_advice *advice, const shunt_snapshot *snapshot,
                                                           const shunt_drain_options *options,
                                                           const shunt_return_result **out, shunt_error *err);

typedef struct shunt_wave {
    const struct shunt_wave *next;
    shunt_id_list servers;
} shunt_wave;

/** A server that is not safe to stop even alone. */
typedef struct shunt_held_server {
    const struct shunt_held_server *next;
    uint32_t server;
    const char *kind; /**< "too-few-replicas", which lasts, or "others-down", which passes when they return. */
    const char *text;
} shunt_held_server;

typedef struct shunt_restart_plan {
    const char *stale_cause;
    const shunt_wave *waves;
    const shunt_held_server *held;
} shunt_restart_plan;

/**
 * Puts each of the servers, or of all if the options choose none, into a wave that passes shunt_check_drain(), or
 * else holds it back. A wave stops at most half of a segment's replicas; with `min_replicas`, as many as that allows.
 */
SHUNT_API SHUNT_MUST_CHECK shunt_status shunt_plan_restart(shunt_advice *advice, const shunt_snapshot *snapshot,
                                                           const shunt_drain_options *options,
                                                           const shunt_restart_plan **out, shunt_error *err);

#ifdef __cplusplus
}
#endif

#endif
