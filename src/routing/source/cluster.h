/* A Pinot cluster as shunt follows it: a source of znodes, and the router that they feed.
 *
 * Open it, give the router its settings, load it, and then call shunt_cluster_follow() for as long as it should stay
 * current. Answers come from the router's snapshots.
 *
 * Threads: one at a time, except where a function says "any".
 * Failure: a znode that cannot be read is a warning, and makes only its own table stale. A source that is cut off is
 * no error either: the last good view stays, and shunt_cluster_freshness() says how old it is. */
#ifndef SHUNT_ROUTING_SOURCE_CLUSTER_H
#define SHUNT_ROUTING_SOURCE_CLUSTER_H

#include "common/net/prometheus.h"
#include "routing/source/source.h"
#include "shunt/snapshot.h"

/* Takes over the source, even if it fails. `options` may be NULL. */
SHUNT_MUST_CHECK shunt_status shunt_cluster_new(shunt_source source, const shunt_cluster_options *options,
                                                shunt_cluster **out, shunt_error *err);

/* A table as the controller's REST API describes it, with what shunt_rest_assumptions says in place of the rest. */
SHUNT_MUST_CHECK shunt_status shunt_cluster_open_rest(const char *table, const char *ideal_state_file,
                                                      const char *external_view_file,
                                                      const shunt_cluster_options *options, shunt_cluster **out,
                                                      shunt_error *err);

extern const char *const shunt_rest_assumptions[]; /* ends with NULL */

/* Every snapshot must have been released. NULL is allowed. */
void shunt_cluster_free(shunt_cluster *cluster);

/* Threads: any. */
shunt_router *shunt_cluster_router(shunt_cluster *cluster);

/* Reads the whole cluster, and publishes the first snapshot. Errors: SHUNT_ERR_NOT_FOUND, with the nearest name, if the
 * cluster lacks one of `tables` and is not being followed. */
SHUNT_MUST_CHECK shunt_status shunt_cluster_load(shunt_cluster *cluster, shunt_error *err);

/* Waits at most about `wait_ms` for a change or a timer, and applies it. It may return early with nothing new.
 * An error means that it cannot go on at all. */
SHUNT_MUST_CHECK shunt_status shunt_cluster_follow(shunt_cluster *cluster, int64_t wait_ms, shunt_error *err);

/* Whether the source can change once it is loaded. Threads: any. */
bool shunt_cluster_is_live(const shunt_cluster *cluster);

/* Makes the present and every later load or follow return soon. Threads: any, and signal handlers. */
void shunt_cluster_stop(shunt_cluster *cluster);
bool shunt_cluster_is_stopped(const shunt_cluster *cluster);

/* The cluster's clock, for now() and ago(): that of a history or of --at, or else the system's. Threads: any. */
int64_t shunt_cluster_now_ms(const shunt_cluster *cluster);

/* How far the newest snapshot can be trusted. Files never age. */
typedef struct shunt_freshness {
    bool stale;     /* the source is cut off, or has been silent for SHUNT_STALE_AFTER_MS */
    int64_t age_ms; /* since the snapshot was last known to be current */
    char cause[sizeof((shunt_error *)0)->message]; /* empty unless stale */
} shunt_freshness;

/* Threads: any. Take the view before the snapshot, and it never flatters that snapshot. */
shunt_freshness shunt_cluster_freshness(shunt_cluster *cluster);

/* Whether the newest snapshot holds every change made before this time on the steady clock. Threads: any. */
bool shunt_cluster_is_confirmed(shunt_cluster *cluster, int64_t steady_ms);

/* Asks the source to make that so ahead of its turn. It hears of it in its next shunt_cluster_follow(). Threads: any.
 */
void shunt_cluster_hurry(shunt_cluster *cluster, int64_t steady_ms);

typedef enum shunt_stage { SHUNT_STAGE_FETCH, SHUNT_STAGE_PARSE, SHUNT_STAGE_APPLY, SHUNT_STAGE_COUNT } shunt_stage;

typedef struct shunt_cluster_stats {
    shunt_histogram stages[SHUNT_STAGE_COUNT];
    uint64_t bytes_parsed, bytes_skipped, segments_touched, unreadable_znodes;
    shunt_zookeeper_stats zookeeper;
} shunt_cluster_stats;

/* Threads: any. */
shunt_cluster_stats shunt_cluster_get_stats(shunt_cluster *cluster);

/* Sees each write on its way to the router. An error from it ends the load or follow. Any function may be NULL. */
typedef struct shunt_tap {
    /* `bytes` is absent for a znode that exists but could not be fetched. */
    shunt_status (*put)(void *context, const char *path, shunt_str bytes, shunt_error *err);
    shunt_status (*remove)(void *context, const char *path, shunt_error *err);
    shunt_status (*commit)(void *context, shunt_error *err);
    void *context;
} shunt_tap;

void shunt_cluster_set_tap(shunt_cluster *cluster, shunt_tap tap);

#endif
