/* Which version of each znode the router has, and the reads that keep that current. It outlives sessions.
 *
 * Invariants, between calls that succeed and while following:
 * - Every folder is watched, and so is every znode that could be read, segment metadata apart.
 * - A segment's metadata is watched, or stands in the sweep, oldest check first. Unfinished segments are always
 * watched, and others while the budget lasts.
 * - A znode has at most one read queued or in flight, so a burst of writes costs one read of its newest version.
 *
 * Failure: after an error the session must be closed. What was put stays staged in the router, and what was not is
 * found by the next shunt_mirror_attach(). */
#ifndef SHUNT_ROUTING_SOURCE_ZK_MIRROR_H
#define SHUNT_ROUTING_SOURCE_ZK_MIRROR_H

#include "routing/source/zk_session.h"

typedef struct shunt_mirror shunt_mirror;

/* Borrows `root`. NULL if memory ran out. */
shunt_mirror *shunt_mirror_new(shunt_cluster *cluster, const char *root);
void shunt_mirror_free(shunt_mirror *mirror);

/* Starts on a new session: checks that the server is not behind what was already read, then sets the watches again and
 * puts what changed. Errors: SHUNT_ERR_NOT_FOUND if a folder of every cluster is missing; SHUNT_ERR_DENIED. */
SHUNT_MUST_CHECK shunt_status shunt_mirror_attach(shunt_mirror *mirror, shunt_zk_session *session, shunt_error *err);

/* Queues a read for each watch that has fired. */
SHUNT_MUST_CHECK shunt_status shunt_mirror_take_events(shunt_mirror *mirror, shunt_error *err);

/* Queues checks of the unwatched segments whose turn has come, and of znodes that were denied. Returns when to call it
 * again, on the steady clock. */
int64_t shunt_mirror_sweep(shunt_mirror *mirror, int64_t now_ms);

bool shunt_mirror_has_reads(const shunt_mirror *mirror);

/* Does the queued reads, and what follows from them. Errors: as for shunt_mirror_attach(). */
SHUNT_MUST_CHECK shunt_status shunt_mirror_read(shunt_mirror *mirror, shunt_error *err);

/* Whether anything was put or deleted since the last call. */
bool shunt_mirror_take_changed(shunt_mirror *mirror);

/* Puts the metadata of these segments, and follows it from then on. */
SHUNT_MUST_CHECK shunt_status shunt_mirror_read_segments(shunt_mirror *mirror, const char *table,
                                                         const char *const *segments, size_t count, shunt_error *err);

/* Likewise for every segment of every table that is not followed yet. */
SHUNT_MUST_CHECK shunt_status shunt_mirror_read_all_segments(shunt_mirror *mirror, shunt_error *err);

/* Fills in the watches and the sweep. */
void shunt_mirror_get_stats(const shunt_mirror *mirror, shunt_zookeeper_stats *stats);

#endif
