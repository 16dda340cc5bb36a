#include "routing/core/query/buckets.h"

#include <stdlib.h>

bool shunt_buckets_reset(shunt_buckets *buckets, uint32_t server_limit)
{
    while (buckets->used.count > 0) {
        shunt_bucket *bucket = &buckets->all[buckets->used.items[--buckets->used.count]];
        bucket->next = bucket->end = bucket->items;
    }
    size_t had = buckets->capacity;
    if (!SHUNT_RESERVE(buckets->all, buckets->capacity, 2 * (size_t)server_limit)) {
        return false;
    }
    memset(buckets->all + had, 0, (buckets->capacity - had) * sizeof *buckets->all);
    return true;
}

bool shunt_buckets_make_room(shunt_buckets *buckets, uint32_t which, size_t more)
{
    shunt_bucket *bucket = &buckets->all[which];
    size_t count = shunt_buckets_list(buckets, which).count;
    if ((count == 0 && !shunt_ids_push(&buckets->used, which)) ||
        !SHUNT_RESERVE(bucket->items, bucket->capacity, count + more)) {
        return false;
    }
    bucket->next = bucket->items + count;
    bucket->end = bucket->items + bucket->capacity;
    return true;
}

void shunt_buckets_fini(shunt_buckets *buckets)
{
    for (size_t i = 0; i < buckets->capacity; i++) {
        free(buckets->all[i].items);
    }
    free(buckets->all);
    shunt_ids_fini(&buckets->used);
}
