/* Hands out small ids from 1 up, and reuses those that are given back. Zero-initialised, it has given none. */
#ifndef SHUNT_ROUTING_CORE_STORE_ID_POOL_H
#define SHUNT_ROUTING_CORE_STORE_ID_POOL_H

#include "common/base/array.h"

typedef struct shunt_id_pool {
    uint32_t highest;
    shunt_ids spare;
} shunt_id_pool;

static inline uint32_t shunt_id_pool_take(shunt_id_pool *pool)
{
    return pool->spare.count > 0 ? pool->spare.items[--pool->spare.count] : ++pool->highest;
}

/* False if memory ran out. */
static inline bool shunt_id_pool_give(shunt_id_pool *pool, uint32_t id)
{
    return shunt_ids_push(&pool->spare, id);
}

#endif
