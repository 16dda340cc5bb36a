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

/* ---- What a verdict rests on ----
 *
 * A route is what a broker works out from the external view. A verdict (healthy, safe, back) is about the answers that
 * queries really get. So a server without a session serves nothing, whatever the external view says. And a restarted
 * server reports CONSUMING long before it has the rows, so it is no spare until it has caught up. */

/** What a comparison of stream offsets showed of one server's consuming replicas of a table. */
typedef struct shunt_server_progress {
    const struct shunt_server_progress *next;
    uint32_t server;
    int64_t session_start_ms; /**< Of the session that was compared. Under any other, this entry does not count. */
    bool caught_up;           /**< False if it is known to be behind. If neither is known, give no entry. */
} shunt_server_progress;

typedef struct shunt_table_progress {
    const struct shunt_table_progress *next;
    const char *table;
    const shunt_server_progress *servers;
} shunt_table_progress;

#define SHUNT_DEFAULT_SETTLE_MS 300000
#define SHUNT_DEFAULT_SERVER_SESSION_MS 30000

/** What a snapshot does not hold. Zeros, or a NULL in its place, give the defaults. */
typedef struct shunt_evidence {
    size_t size;    /**< Set to sizeof (shunt_evidence). */
    int64_t now_ms; /**< In epoch ms; by default that of the commit which made the snapshot. */
    /** Where `progress` does not tell, a server has caught up once its session is this old. -1 for no wait. A session
     *  whose start is not known counts as old enough. */
    int64_t settle_ms;
    const shunt_table_progress *progress;
} shunt_evidence;

/** The servers whose consuming replicas a verdict counts on, by what is known of them. Each is in one list. */
typedef struct shunt_catch_up {
    shunt_id_list by_offsets;       /**< Caught up, as their offsets show. */
    shunt_id_list by_settling_time; /**< Taken as caught up, since their sessions are old enough. */
    shunt_id_list settling;         /**< Their sessions are young, and no offsets tell more. */
    shunt_id_list behind;           /**< Not caught up, as their offsets show. */
} shunt_catch_up;

/* ---- Health ---- */

/** Something that makes queries on a table fail or miss rows, or that keeps shunt from knowing. */
typedef struct shunt_problem {
    const struct shunt_problem *next;
    /** "unavailable", "no-replica-group", "dead-server", "no-broker", "not-consuming", "half-disabled", "behind",
     *  "not-routed" or "stale". */
    const char *kind;
    const char *text;
    shunt_id_list servers, segments; /**< Those that it is about, if any. */
} shunt_problem;

/** A partition of a realtime table's streams. */
typedef struct shunt_stream_partition {
    const struct shunt_stream_partition *next;
    int32_t partition;
    uint32_t segment;   /**< Its newest. */
    bool stopped;       /**< The ideal state has that segment OFFLINE on every server. */
    uint32_t consuming; /**< Servers with a session that report it CONSUMING. */
} shunt_stream_partition;

typedef struct shunt_table_health {
    const shunt_table *table;
    bool whole; /**< There is no problem. A paused or a wholly disabled table is so on purpose, and has none. */
    /** The kind of the first problem; or else "at-risk", "degraded", "settling", "paused", "disabled" or "healthy". */
    const char *kind;
    uint32_t rank;                 /**< For sorting: the lower, the worse. Later versions may number them otherwise. */
    const shunt_problem *problems; /**< Worst first. */
    bool paused, disabled;

    /* As the gauges of shunt_table_state, but a replica counts only if its server has a session. `unavailable` also
     * counts a new segment whose servers are all dead or disabled. */
    uint32_t unavailable, without_redundancy;

    int32_t brokers;                          /**< Those that serve the table and have a session; -1 if not known. */
    shunt_id_list settling;                   /**< As in shunt_catch_up. */
    const shunt_stream_partition *partitions; /**< By number. One whose consumption has ended is left out. */
} shunt_table_health;

/** Whether queries on a table are whole. `evidence` may be NULL. */
SHUNT_API SHUNT_MUST_CHECK shunt_status shunt_check_health(shunt_advice *advice, const shunt_snapshot *snapshot,
                                                           const shunt_table *table, const shunt_evidence *evidence,
                                                           const shunt_table_health **out, shunt_error *err);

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
    shunt_id_list unavailable_segments; /**< Those that `unavailable` counts. */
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
    shunt_id_list kept;     /**< All that are left after it. Filled only if it removed any. */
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
    shunt_id_list sent; /**< Those segments: first the required ones, then the optional ones. */
} shunt_server_share;

/** The rows of a table that a stock broker of the cluster's release loses, though shunt's own route has them. */
typedef struct shunt_loss_explanation {
    /** "unsorted-in", "not", "fine-time", "date-trunc", "key-spelling", "key-function" or "streams". */
    const char *kind;
    const char *text;
    const char *instead;    /**< A filter in SQL that matches the same rows and loses none; NULL if shunt has none. */
    shunt_id_list left_out; /**< Segments that can match, and that the broker does not query. */
    shunt_id_list cut;      /**< Segments that it queries with an altered filter, which can miss matching rows. */
    uint64_t left_out_rows, cut_rows; /**< All the rows of those segments, as far as their metadata tells. */
} shunt_loss_explanation;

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
    const shunt_loss_explanation *loss; /**< NULL if a stock broker loses nothing, and for a multi-stage query. */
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
 * count. While no controller leads, or the leader is paused, the external views are stale and no answer is yes.
 * Errors: SHUNT_ERR_NOT_FOUND, with the nearest name, for an unknown server, tag, pool or table. */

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

    const char *const *excluded_tables; /**< These do not count. */
    size_t excluded_table_count;
    const shunt_evidence *evidence; /**< May be NULL. */

    /** For shunt_check_return(): when the wait for the servers began, in epoch ms. A killed process keeps its session
     *  for a while, so one that the router held by then counts only once it has outlasted `server_session_ms` since.
     *  With 0, every session counts. */
    int64_t waiting_since_ms;
    int64_t server_session_ms; /**< The servers' session time-out in ZooKeeper; 0 for the default. */
} shunt_drain_options;

typedef struct shunt_table_loss {
    const struct shunt_table_loss *next;
    const shunt_table *table;
    shunt_id_list unavailable;        /**< Served now, and by no server afterwards. */
    shunt_id_list below_minimum;      /**< Left with some replicas, but fewer than `min_replicas`. */
    shunt_id_list without_redundancy; /**< Left with exactly one. That alone is safe. */
    const char *fault;                /**< Why whole queries would fail, or NULL. */
    shunt_id_list not_caught_up;      /**< Left with enough replicas only if those that are catching up count. */
} shunt_table_loss;

typedef struct shunt_drain_result {
    bool safe;
    const char *stale_cause; /**< Why the answer cannot be trusted, or NULL. */
    shunt_id_list servers;
    const shunt_table_loss *tables;                          /**< Worst first. */
    uint64_t unavailable, below_minimum, without_redundancy; /**< Over all of those. */
    uint64_t already_unavailable;                            /**< Whether or not the servers stop. */
    uint64_t not_caught_up;
    const shunt_catch_up *catch_up; /**< Of the servers that would be left with the consuming segments. */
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
    const char *not_ready;    /**< Why it is not back even if it takes queries and misses nothing, or NULL. */
} shunt_server_load;

typedef struct shunt_return_result {
    bool back; /**< Each server has a session, takes queries, misses no segment, and has caught up. */
    const char *stale_cause;
    const shunt_server_load *servers;
    const shunt_catch_up *catch_up;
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
    const char *kind; /**< "too-few-replicas", which lasts; "others-down" or "others-behind", which pass. */
    const char *text;
    const char *flags; /**< The flags of `shunt restart-plan` that would let it in, at the cost that `text` names. */
} shunt_held_server;

typedef struct shunt_restart_plan {
    const char *stale_cause;
    const shunt_wave *waves;
    const shunt_held_server *held;
    const shunt_catch_up *catch_up;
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
