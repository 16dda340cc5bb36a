/* The one interface between a cluster and its source: the calls that a source implements, and those by which it feeds
 * the cluster. A source knows nothing else of the cluster, and the cluster does not know which kind of source it has.
 *
 * An update is any number of puts and deletes, and then a commit. Readers see nothing of it before the commit. These
 * calls fail only when nothing can go on: memory ran out, the tap failed, or the cluster was stopped.
 *
 * Threads: the one that loads and follows the cluster. */
#ifndef SHUNT_ROUTING_SOURCE_SOURCE_H
#define SHUNT_ROUTING_SOURCE_SOURCE_H

#include "common/base/buf.h"
#include "common/base/error.h"
#include "common/base/log.h"
#include "common/base/str.h"
#include "routing/core/update/feed.h"
#include "routing/zookeeper/dial.h"

typedef struct shunt_cluster shunt_cluster;

enum {
    SHUNT_DEFAULT_SESSION_TIMEOUT_MS = 30000,
    SHUNT_STALE_AFTER_MS = 10000 /* without word from a live source */
};

/* Everything is borrowed for the life of the cluster, but for the login, which is copied. */
typedef struct shunt_cluster_options {
    const char *const *tables; /* follow only these, each with both its types; all if there are none */
    size_t table_count;
    bool has_at; /* for files: the clock stands at `at_ms` */
    int64_t at_ms;
    bool details; /* see shunt_router_keep_details(); `all_metadata` implies it */

    /* For ZooKeeper. */
    bool follow; /* set watches; without them the cluster is read once */
    shunt_metadata_use metadata_use;
    bool all_metadata; /* also read the segment metadata that routing does not ask for */
    const char *login; /* "user:password"; may be NULL */
    int64_t session_timeout_ms;
    shunt_zk_tls_files zk_tls; /* for zks:// */

    /* For a controller; both may be NULL. `follow`, `metadata_use` and `all_metadata` are for it too. */
    const char *authorization, *ca_file;

    /* Both may be NULL. `total` is 0 if it is not known. */
    void (*log)(shunt_log_level level, const char *message);
    void (*progress)(const char *what, uint64_t done, uint64_t total);
} shunt_cluster_options;

typedef struct shunt_zookeeper_stats {
    bool in_use, connected;
    uint64_t sessions, watches;
    shunt_zk_traffic traffic;
} shunt_zookeeper_stats;

typedef struct shunt_source {
    /* Puts every znode and commits. */
    shunt_status (*load)(void *state, shunt_cluster *cluster, shunt_error *err);
    /* Waits at most about `wait_ms`, in shunt_cluster_wait(), and commits what changed. NULL if nothing ever does. */
    shunt_status (*follow)(void *state, shunt_cluster *cluster, int64_t wait_ms, shunt_error *err);
    /* Puts the metadata of these segments, during a commit. NULL if the source puts all of it unasked. */
    shunt_status (*read_metadata)(void *state, const char *table, const char *const *segments, size_t count,
                                  shunt_error *err);
    void (*free)(void *state); /* may be NULL */
    void *state;
    /* Appends the data of a znode that is not followed, or nothing if it is absent or denied. May be NULL. */
    shunt_status (*peek)(void *state, const char *path, shunt_buf *out, shunt_error *err);
} shunt_source;

const shunt_cluster_options *shunt_cluster_get_options(const shunt_cluster *cluster);

/* False for the znodes of tables that are not followed, and for others that are not needed. Putting one does nothing,
 * so this only saves reading it. */
bool shunt_cluster_wants(shunt_cluster *cluster, const char *path);

/* Marks the start of an update, so that the wait for its first znode counts as fetching. Optional. */
void shunt_cluster_begin(shunt_cluster *cluster);

SHUNT_MUST_CHECK shunt_status shunt_cluster_put(shunt_cluster *cluster, const char *path, shunt_str bytes,
                                                shunt_error *err);
SHUNT_MUST_CHECK shunt_status shunt_cluster_put_unreadable(shunt_cluster *cluster, const char *path, const char *cause,
                                                           shunt_error *err);
SHUNT_MUST_CHECK shunt_status shunt_cluster_delete(shunt_cluster *cluster, const char *path, shunt_error *err);

/* As shunt_cluster_put(), for a source that knows when the znode was made (ZooKeeper's ctime, in epoch ms). That of a
 * live instance is the start of its session. It is written into the record, and so is saved with it. */
SHUNT_MUST_CHECK shunt_status shunt_cluster_put_created(shunt_cluster *cluster, const char *path, shunt_str bytes,
                                                        int64_t created_ms, shunt_error *err);

/* As shunt_router_note_stored_size(). */
SHUNT_MUST_CHECK shunt_status shunt_cluster_note_stored_size(shunt_cluster *cluster, const char *path, uint64_t bytes,
                                                             shunt_error *err);

/* Says that one of shunt_folders exists, and that all its children are put in this update. Only so does an empty
 * LIVEINSTANCES mean that nothing is alive, and an empty CONTROLLER that nobody leads. Once is enough. */
SHUNT_MUST_CHECK shunt_status shunt_cluster_put_folder(shunt_cluster *cluster, const char *folder, shunt_error *err);

/* As shunt_router_recheck_metadata(). `recheck` may put or delete the segments that are named to it. */
SHUNT_MUST_CHECK shunt_status shunt_cluster_recheck_metadata(shunt_cluster *cluster, bool with_details,
                                                             shunt_metadata_reader recheck, void *context,
                                                             shunt_error *err);

/* Publishes at the cluster's time. Errors: also those of `read_metadata`. */
SHUNT_MUST_CHECK shunt_status shunt_cluster_commit(shunt_cluster *cluster, shunt_error *err);

/* From now on the clock stands at this time, and no longer follows the system's. */
void shunt_cluster_set_clock(shunt_cluster *cluster, int64_t epoch_ms);

/* Sleeps for at most `wait_ms`, or until shunt_cluster_stop(). Errors: SHUNT_ERR_UNAVAILABLE once stopped. */
SHUNT_MUST_CHECK shunt_status shunt_cluster_wait(shunt_cluster *cluster, int64_t wait_ms, shunt_error *err);

/* A descriptor that is readable once the cluster is stopped, for a source that waits on descriptors of its own. */
int shunt_cluster_stop_fd(const shunt_cluster *cluster);

/* Says that the newest snapshot holds every change made before this time on the steady clock. A source that has said
 * so once must go on saying so, or its view becomes stale. */
void shunt_cluster_confirm(shunt_cluster *cluster, int64_t steady_ms);

/* Whether somebody waits for a confirmation, which the source should then give as soon as it can. */
bool shunt_cluster_is_hurried(shunt_cluster *cluster);

/* Makes the view stale until the next confirmation. Timers do not fire meanwhile: that would publish half an update. */
void shunt_cluster_cut_off(shunt_cluster *cluster, const char *cause);

void shunt_cluster_set_zookeeper_stats(shunt_cluster *cluster, const shunt_zookeeper_stats *stats);
void shunt_cluster_log(const shunt_cluster *cluster, shunt_log_level level, const char *format, ...) SHUNT_PRINTF(3, 4);
void shunt_cluster_progress(const shunt_cluster *cluster, const char *what, uint64_t done, uint64_t total);

#endif
