/* Where the picks for one table go: a list of segments for each shunt_candidate. The lists keep their memory from query
 * to query, and only those that were used are visited to empty them. */
#ifndef SHUNT_ROUTING_CORE_QUERY_BUCKETS_H
#define SHUNT_ROUTING_CORE_QUERY_BUCKETS_H

#include "routing/core/state.h"

/* No server has id 0, so its two lists are free for the segments that have no candidate. */
enum { SHUNT_BUCKET_UNAVAILABLE = 0, SHUNT_BUCKET_STILL_NEW = 1 };

typedef struct shunt_bucket {
    uint32_t *next, *end; /* the room; none while it is unused, so that its first segment takes the slow path */
    uint32_t *items;
    size_t capacity;
} shunt_bucket;

/* Zero-initialised, it has no buckets. */
typedef struct shunt_buckets {
    shunt_bucket *all;
    size_t capacity;
    shunt_ids used;
} shunt_buckets;

/* Empties the buckets, and makes sure that each server has its two. Like the rest, false if memory ran out. */
bool shunt_buckets_reset(shunt_buckets *buckets, uint32_t server_limit);

bool shunt_buckets_make_room(shunt_buckets *buckets, uint32_t which, size_t more);

/* Adds at least one segment. */
static inline bool shunt_buckets_append(shunt_buckets *buckets, uint32_t which, const uint32_t *segments, size_t count)
{
    shunt_bucket *bucket = &buckets->all[which];
    if (SHUNT_UNLIKELY((size_t)(bucket->end - bucket->next) < count) &&
        !shunt_buckets_make_room(buckets, which, count)) {
        return false;
    }
    uint32_t *to = bucket->next;
    bucket->next += count;
    if (count == 1) {
        *to = *segments;
        __builtin_prefetch(to + SHUNT_MIN(bucket->end - to, 16), 1); /* the next cache line */
    } else {
        memcpy(to, segments, count * sizeof *segments);
    }
    return true;
}

static inline bool shunt_buckets_add(shunt_buckets *buckets, uint32_t which, uint32_t segment)
{
    return shunt_buckets_append(buckets, which, &segment, 1);
}

static inline shunt_id_list shunt_buckets_list(const shunt_buckets *buckets, uint32_t which)
{
    const shunt_bucket *bucket = &buckets->all[which];
    return (shunt_id_list){bucket->items, (size_t)(bucket->next - bucket->items)};
}

static inline uint32_t shunt_bucket_without_candidates(const shunt_placement *placement)
{
    return placement->is_new ? SHUNT_BUCKET_STILL_NEW : SHUNT_BUCKET_UNAVAILABLE;
}

void shunt_buckets_fini(shunt_buckets *buckets);

#endif
