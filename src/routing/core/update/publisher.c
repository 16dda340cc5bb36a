#include "routing/core/update/publisher.h"

#include <stdlib.h>

/* Passes each block on to `older` if that snapshot can see it, and frees the rest. */
static void hand_down(shunt_block **blocks, shunt_snapshot *older)
{
    while (*blocks != NULL) {
        shunt_block *block = *blocks;
        *blocks = block->next;
        if (older != NULL && block->born <= older->state.version) {
            block->next = older->retired;
            older->retired = block;
        } else {
            shunt_block_free(block);
        }
    }
}

bool shunt_publisher_publish(shunt_publisher *publisher, shunt_store *store, const shunt_state *state)
{
    shunt_snapshot *snapshot = publisher->spare;
    if (snapshot != NULL) {
        publisher->spare = snapshot->older;
    } else if ((snapshot = calloc(1, sizeof *snapshot)) == NULL) {
        return false;
    }
    snapshot->state = *state;
    snapshot->state.version = store->generation++;
    snapshot->older = atomic_load(&publisher->newest);
    atomic_store(&publisher->newest, snapshot);
    hand_down(&store->retired, snapshot->older);
    return true;
}

static void recycle(shunt_publisher *publisher, shunt_snapshot *snapshot)
{
    hand_down(&snapshot->retired, snapshot->older);
    snapshot->older = publisher->spare;
    publisher->spare = snapshot;
}

void shunt_publisher_reclaim(shunt_publisher *publisher)
{
    shunt_snapshot *kept = atomic_load(&publisher->newest);
    while (kept != NULL && kept->older != NULL) {
        shunt_snapshot *snapshot = kept->older;
        if (atomic_load(&snapshot->readers) > 0) {
            kept = snapshot;
        } else {
            kept->older = snapshot->older;
            recycle(publisher, snapshot);
        }
    }
}

const shunt_snapshot *shunt_publisher_acquire(shunt_publisher *publisher)
{
    shunt_snapshot *snapshot = atomic_load(&publisher->newest);
    while (snapshot != NULL) {
        atomic_fetch_add(&snapshot->readers, 1);
        shunt_snapshot *newest = atomic_load(&publisher->newest);
        if (newest == snapshot) {
            break;
        }
        atomic_fetch_sub(&snapshot->readers, 1);
        snapshot = newest;
    }
    return snapshot;
}

void shunt_snapshot_release(const shunt_snapshot *snapshot)
{
    if (snapshot != NULL) {
        atomic_fetch_sub(&((shunt_snapshot *)snapshot)->readers, 1);
    }
}

static void free_list(shunt_snapshot *snapshot)
{
    while (snapshot != NULL) {
        shunt_snapshot *older = snapshot->older;
        hand_down(&snapshot->retired, NULL);
        free(snapshot);
        snapshot = older;
    }
}

void shunt_publisher_fini(shunt_publisher *publisher, shunt_store *store)
{
    hand_down(&store->retired, NULL);
    free_list(atomic_load(&publisher->newest));
    free_list(publisher->spare);
}
