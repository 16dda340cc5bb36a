/* Handing snapshots from the writer to readers, and freeing what none of them can see any more.
 *
 * A reader counts itself into the newest snapshot, then checks that it is still the newest. That is safe without a
 * lock because a shunt_snapshot is only ever reused, never freed, while the router lives. */
#ifndef SHUNT_ROUTING_CORE_UPDATE_PUBLISHER_H
#define SHUNT_ROUTING_CORE_UPDATE_PUBLISHER_H

#include "routing/core/state.h"

/* Zero-initialised, it has published nothing. */
typedef struct shunt_publisher {
    shunt_snapshot *_Atomic newest; /* the head of the list of those that may be pinned */
    shunt_snapshot *spare;
} shunt_publisher;

/* Makes the store's drafts immutable, and starts its next generation. False if memory ran out. */
bool shunt_publisher_publish(shunt_publisher *publisher, shunt_store *store, const shunt_state *state);

/* Frees the snapshots that are neither the newest nor pinned. */
void shunt_publisher_reclaim(shunt_publisher *publisher);

/* Threads: any. NULL if nothing has been published. */
const shunt_snapshot *shunt_publisher_acquire(shunt_publisher *publisher);

/* Frees every snapshot, and all that the store has retired. */
void shunt_publisher_fini(shunt_publisher *publisher, shunt_store *store);

#endif
