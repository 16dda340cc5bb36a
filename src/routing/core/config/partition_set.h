/* A segment's partition metadata, interned: segments with equal metadata share one set, and sets share functions. */
#ifndef SHUNT_ROUTING_CORE_CONFIG_PARTITION_SET_H
#define SHUNT_ROUTING_CORE_CONFIG_PARTITION_SET_H

#include "common/base/map.h"
#include "common/base/span.h"
#include "routing/core/config/partition_function.h"

typedef struct shunt_column_partitions {
    shunt_str column;
    const shunt_partition_function *function; /* within one pool, equal functions have equal addresses */
    const shunt_span *ranges;                 /* of partition ids: ascending, neither overlapping nor adjacent */
    size_t range_count;
} shunt_column_partitions;

/* It never changes, so any thread may read it while a reference is held. */
typedef struct shunt_partition_set shunt_partition_set;

/* Zero-initialised, it is empty. Threads: the writer's. */
typedef struct shunt_partition_pool {
    shunt_map sets, functions;
} shunt_partition_pool;

/* Takes a reference to the set for a "segment.partition.metadata" text. Text that was seen before costs one hash
 * look-up. Text that cannot be read gives a set with no columns, and a column whose function is unknown or badly
 * configured is left out. NULL only if memory ran out. */
const shunt_partition_set *shunt_partition_set_acquire(shunt_partition_pool *pool, shunt_str json);

/* Takes one more reference. */
void shunt_partition_set_retain(const shunt_partition_set *set);

/* Drops a reference. The last one frees the set, and any function that only it used. NULL is allowed. */
void shunt_partition_set_release(shunt_partition_pool *pool, const shunt_partition_set *set);

/* NULL if the set is NULL or lacks the column. */
const shunt_column_partitions *shunt_partition_set_find(const shunt_partition_set *set, shunt_str column);

/* Frees everything, whatever references remain. */
void shunt_partition_pool_fini(shunt_partition_pool *pool);

#endif
