/* The reads that keep a cluster's router equal to its znodes. The mirror outlives sessions.
 *
 * One persistent watch covers each folder, and one all segment metadata. They are set before anything is read, so every
 * write is either seen by a read, or makes one due. A new session has missed events, so it checks everything.
 *
 * Threads: the cluster's.
 * Failure: after an error the session must be closed. What was put stays staged in the router, and what was not is
 * found by the next shunt_mirror_attach(). */
#ifndef SHUNT_ROUTING_SOURCE_ZK_MIRROR_H
#define SHUNT_ROUTING_SOURCE_ZK_MIRROR_H

#include "routing/source/source.h"
#include "routing/zookeeper/session.h"

typedef struct shunt_mirror shunt_mirror;

/* Borrows `root`. NULL if memory ran out. */
shunt_mirror *shunt_mirror_new(shunt_cluster *cluster, const char *root);
void shunt_mirror_free(shunt_mirror *mirror);

/* Starts on a new session: checks that the server is not behind what was already read, sets the watches, puts what
 * changed and commits. Errors: SHUNT_ERR_NOT_FOUND if a folder of every cluster is missing; SHUNT_ERR_DENIED. */
SHUNT_MUST_CHECK shunt_status shunt_mirror_attach(shunt_mirror *mirror, shunt_zk_session *session, shunt_error *err);

/* Whether events have made reads due. */
bool shunt_mirror_is_behind(const shunt_mirror *mirror);

/* Does the reads that are due, and commits if they found a change. With `sync`, it first makes sure that it has heard
 * of every write so far, and then confirms the view. Errors: as for shunt_mirror_attach(). */
SHUNT_MUST_CHECK shunt_status shunt_mirror_catch_up(shunt_mirror *mirror, bool sync, shunt_error *err);

/* Puts the metadata of these segments, during a commit. */
SHUNT_MUST_CHECK shunt_status shunt_mirror_read_segments(shunt_mirror *mirror, const char *table,
                                                         const char *const *segments, size_t count, shunt_error *err);

#endif
