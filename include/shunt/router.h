/* Following a Pinot cluster: znodes and the time go in, snapshots come out.
 *
 * One thread at a time writes to a router: it puts the znodes that changed, then commits. Any number of threads read
 * its snapshots meanwhile (shunt/snapshot.h, shunt/route.h), and never wait.
 *
 * After SHUNT_ERR_NO_MEMORY from a put or commit, every later one fails the same way. Snapshots stay readable; to go
 * on, read the cluster into a new router. */
#ifndef SHUNT_ROUTER_H
#define SHUNT_ROUTER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "shunt/error.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct shunt_router shunt_router;

/** The largest znode that a router takes, as stored. */
#define SHUNT_MAX_ZNODE_BYTES ((size_t)1 << 30)

/** The simple field of a "LIVEINSTANCES/<instance>" record that gives the start of its session: the znode's creation
 *  time, in epoch ms. Helix does not write it; whoever reads ZooKeeper adds it. */
#define SHUNT_SESSION_START_FIELD "shunt.session.start.ms"

/** Makes a router that reads named time zones from the system's tz database, below $TZDIR or /usr/share/zoneinfo. */
SHUNT_API SHUNT_MUST_CHECK shunt_status shunt_router_new(shunt_router **out, shunt_error *err);

/**
 * Gives the TZif file of a zone such as "Europe/Paris", in memory from malloc(), which the router frees. It is called
 * for a schema, a setting or a query that names a zone, so on any thread that puts or routes.
 * Errors: SHUNT_ERR_NOT_FOUND if there is no such zone.
 */
typedef shunt_status (*shunt_zone_reader)(void *context, const char *name, void **bytes, size_t *len, shunt_error *err);

/** Makes a router that opens no file. With a NULL reader it knows only offsets, such as "GMT+01:00". */
SHUNT_API SHUNT_MUST_CHECK shunt_status shunt_router_new_with_zones(shunt_zone_reader reader, void *context,
                                                                    shunt_router **out, shunt_error *err);

/** Every snapshot must have been released. NULL is allowed. */
SHUNT_API void shunt_router_free(shunt_router *router);

/**
 * Gives a setting, over that in CONFIGS/CLUSTER. It takes effect at the next commit.
 *
 *   pinot.broker.new.segment.expiration.seconds     the grace for new segments; 300
 *   pinot.broker.use.fixed.replica                  false
 *   pinot.broker.enable.partition.metadata.manager  true
 *   pinot.broker.enable.case.insensitive            true
 *   shunt.time.zone                                 the zone of times written without one; UTC
 *   shunt.pinot.release                             a release of Pinot, such as 1.4.0, beside those in the instance
 * configs shunt.env.NAME                                  the broker's value for ${NAME} in table configs
 *
 * Errors: SHUNT_ERR_INVALID for a bad value; SHUNT_ERR_NOT_FOUND for a key that routing does not read.
 */
SHUNT_API SHUNT_MUST_CHECK shunt_status shunt_router_set(shunt_router *router, const char *key, const char *value,
                                                         shunt_error *err);

/**
 * Stages a znode's bytes, plain or gzip. `path` is relative to the cluster's root, as in "IDEALSTATES/t_OFFLINE".
 * Paths that routing does not read are ignored. The bytes are not kept.
 *
 * Verdicts (shunt/advice.h) also read "LIVEINSTANCES/<instance>", "CONTROLLER/LEADER", "CONTROLLER/PAUSE" and
 * "EXTERNALVIEW/brokerResource", and judge a cluster without those of which the router has never heard. To say that a
 * folder is empty, put "LIVEINSTANCES" or "CONTROLLER" itself, with any bytes.
 *
 * Errors: any status but SHUNT_ERR_NO_MEMORY means that these bytes cannot be read. The router goes on: the table keeps
 * its last good view, and shows as stale from the next commit until the path is put again or deleted.
 */
SHUNT_API SHUNT_MUST_CHECK shunt_status shunt_router_put(shunt_router *router, const char *path, const void *bytes,
                                                         size_t len, shunt_error *err);

/** Stages the removal of one znode. A path that the router does not hold is no error. */
SHUNT_API SHUNT_MUST_CHECK shunt_status shunt_router_delete(shunt_router *router, const char *path, shunt_error *err);

/** Stages the news that a znode exists but could not be read. The effect is that of a put of unreadable bytes. */
SHUNT_API SHUNT_MUST_CHECK shunt_status shunt_router_put_unreadable(shunt_router *router, const char *path,
                                                                    const char *cause, shunt_error *err);

/** Stages a failure detector's verdict: an excluded server gets no queries until it is included or enabled again. */
SHUNT_API SHUNT_MUST_CHECK shunt_status shunt_router_exclude(shunt_router *router, const char *server, bool excluded,
                                                             shunt_error *err);

/**
 * Applies what was staged, fires the timers that are due at `now_ms` (epoch ms), and publishes one snapshot, unless
 * nothing changed. A time before that of the last commit counts as that time.
 *
 * Errors: that of the metadata reader. Nothing is published, and what was staged waits for the next commit.
 */
SHUNT_API SHUNT_MUST_CHECK shunt_status shunt_router_commit(shunt_router *router, int64_t now_ms, shunt_error *err);

/**
 * Lets the next commit's time lie before that of the last. Call it after the clock has been set back: that commit
 * judges anew which segments are new.
 */
SHUNT_API void shunt_router_forget_time(shunt_router *router);

/** When to commit again even if nothing is put, in epoch ms; INT64_MAX if there is no need. */
SHUNT_API int64_t shunt_router_next_timer(const shunt_router *router);

/**
 * Fetches a batch of segment metadata during a commit. For each of `segments` that exists, it puts
 * "PROPERTYSTORE/SEGMENTS/<table>/<segment>", and it makes no other change to the router. Those that it leaves out are
 * asked for again later. The names are valid until it returns.
 */
typedef shunt_status (*shunt_metadata_reader)(void *context, shunt_router *router, const char *table,
                                              const char *const *segments, size_t count, shunt_error *err);

/**
 * Makes the router ask for the segment metadata that it needs, and forget it when a segment leaves the ideal state.
 * Without a reader it keeps all that is put. Either way, put a segment's metadata again when it is rewritten.
 */
SHUNT_API void shunt_router_set_metadata_reader(shunt_router *router, shunt_metadata_reader reader, void *context);

/** Measures of the router's work. Totals since it was made, except where marked as a level. */
typedef enum shunt_counter {
    SHUNT_COUNTER_BYTES_PARSED = 0,        /**< Inflated znode bytes that went through the parser. */
    SHUNT_COUNTER_BYTES_SKIPPED = 1,       /**< Inflated bytes recognised as unchanged. */
    SHUNT_COUNTER_SEGMENTS_TOUCHED = 2,    /**< Segments whose routing was worked out again. */
    SHUNT_COUNTER_METADATA_READS = 3,      /**< Segments named to the metadata reader. */
    SHUNT_COUNTER_METADATA_BATCHES = 4,    /**< Calls of the metadata reader. */
    SHUNT_COUNTER_SNAPSHOTS_PUBLISHED = 5, /**< Commits that changed something. */
    SHUNT_COUNTER_TABLES_BUILT = 6,        /**< Tables whose indexes were made afresh. */
    SHUNT_COUNTER_PARTITION_FUNCTIONS = 7, /**< Level: distinct partition functions in use. */
    SHUNT_COUNTER_PARTITION_SETS = 8       /**< Level: distinct partition sets in use. */
} shunt_counter;

/** Threads: the writer's. 0 for a counter that this version lacks. */
SHUNT_API uint64_t shunt_router_counter(const shunt_router *router, shunt_counter counter);

#ifdef __cplusplus
}
#endif

#endif
