/* Which patterns want an event. For each device it caches the few that could, so those that cannot cost nothing. A
 * full cache is emptied: that needs no bookkeeping on a hit, and refilling it costs what a cold start did.
 *
 * A second cache has the patterns that reach below each device's parent. So even with more devices than the first
 * holds, a miss tries a few patterns and not all. */
#include <stdlib.h>

#include "common/base/arena.h"
#include "common/base/array.h"
#include "common/base/error.h"
#include "common/base/hash.h"
#include "common/base/index.h"
#include "pipe/core/pattern.h"

typedef struct cached {
    shunt_str device;
    const shunt_candidate *candidates;
    size_t count;
} cached;

typedef struct path_cache {
    cached *items;
    size_t count, capacity, bytes, limit;
    shunt_index index;
    shunt_arena arena;
} path_cache;

enum { FEW_PATTERNS = 8 };

typedef struct subscriber {
    const shunt_pattern *pattern;
    uint64_t matched_in; /* the round in which it last matched */
    size_t whole_devices;
} subscriber;

struct shunt_matcher {
    subscriber *subscribers;
    shunt_candidate *found; /* room for one of each */
    uint32_t *matched;
    size_t count, device_count;
    uint64_t round;
    path_cache devices, parents;
};

shunt_status shunt_matcher_new(const shunt_pattern *const *patterns, size_t count, size_t cache_bytes,
                               shunt_matcher **out, shunt_error *err)
{
    shunt_matcher *matcher = calloc(1, sizeof *matcher);
    *out = NULL;
    if (matcher == NULL) {
        return shunt_fail_memory(err);
    }
    matcher->subscribers = calloc(count + 1, sizeof *matcher->subscribers);
    matcher->found = calloc(count + 1, sizeof *matcher->found);
    matcher->matched = calloc(count + 1, sizeof *matcher->matched);
    if (matcher->subscribers == NULL || matcher->found == NULL || matcher->matched == NULL) {
        shunt_matcher_free(matcher);
        return shunt_fail_memory(err);
    }
    for (size_t i = 0; i < count; i++) {
        matcher->subscribers[i].pattern = patterns[i];
    }
    matcher->count = count;
    matcher->parents.limit = count > FEW_PATTERNS ? cache_bytes / 4 : 0;
    matcher->devices.limit = cache_bytes - matcher->parents.limit;
    *out = matcher;
    return SHUNT_OK;
}

static void free_cache(path_cache *cache)
{
    free(cache->items);
    shunt_index_fini(&cache->index);
    shunt_arena_fini(&cache->arena);
}

void shunt_matcher_free(shunt_matcher *matcher)
{
    if (matcher != NULL) {
        free(matcher->subscribers);
        free(matcher->found);
        free(matcher->matched);
        free_cache(&matcher->devices);
        free_cache(&matcher->parents);
        free(matcher);
    }
}

static const cached *recall(const path_cache *cache, shunt_str path, uint64_t hash)
{
    shunt_probe probe = shunt_index_probe(&cache->index, hash);
    for (uint32_t id; (id = shunt_probe_next(&probe)) != 0;) {
        if (shunt_str_equal(cache->items[id - 1].device, path)) {
            return &cache->items[id - 1];
        }
    }
    return NULL;
}

/* NULL if memory ran out. */
static const cached *remember(path_cache *cache, shunt_str path, uint64_t hash, const shunt_candidate *found,
                              size_t count)
{
    size_t found_bytes = count * sizeof *found;
    size_t cost = path.len + found_bytes + 2 * sizeof(cached) + 4 * sizeof(shunt_index_slot);
    if (cache->bytes + cost > cache->limit) {
        shunt_index_clear(&cache->index);
        shunt_arena_reset(&cache->arena);
        cache->count = cache->bytes = 0;
    }
    shunt_candidate *kept = shunt_arena_alloc(&cache->arena, found_bytes + path.len + 1, 1);
    if (kept == NULL || !SHUNT_RESERVE(cache->items, cache->capacity, cache->count + 1) ||
        !shunt_index_add(&cache->index, hash, (uint32_t)cache->count + 1)) {
        return NULL;
    }
    path.ptr = memcpy(mempcpy(kept, found, found_bytes), path.ptr, path.len);
    cache->items[cache->count] = (cached){path, kept, count};
    cache->bytes += cost;
    return &cache->items[cache->count++];
}

/* NULL if all patterns must be tried. */
static const cached *below_parent(shunt_matcher *matcher, shunt_str device)
{
    const char *dot = matcher->parents.limit > 0 && memchr(device.ptr, '`', device.len) == NULL
                          ? memrchr(device.ptr, '.', device.len)
                          : NULL;
    if (dot == NULL) {
        return NULL;
    }
    shunt_str parent = {device.ptr, (size_t)(dot - device.ptr)};
    uint64_t hash = shunt_hash_str(parent);
    const cached *known = recall(&matcher->parents, parent, hash);
    size_t count = 0;
    for (uint32_t i = 0; i < matcher->count && known == NULL; i++) {
        matcher->found[count].index = i;
        count += shunt_pattern_reaches_below(matcher->subscribers[i].pattern, parent);
    }
    return known != NULL ? known : remember(&matcher->parents, parent, hash, matcher->found, count);
}

static const cached *find_candidates(shunt_matcher *matcher, shunt_str device, uint64_t hash)
{
    const cached *parent = below_parent(matcher, device);
    size_t count = 0;
    for (uint32_t i = 0; i < (parent != NULL ? parent->count : matcher->count); i++) {
        uint32_t index = parent != NULL ? parent->candidates[i].index : i;
        shunt_binding binding;
        shunt_reach reach = shunt_pattern_bind(matcher->subscribers[index].pattern, device, &binding);
        if (reach != SHUNT_REACH_NONE) {
            matcher->found[count++] = (shunt_candidate){index, reach};
        }
    }
    return remember(&matcher->devices, device, hash, matcher->found, count);
}

bool shunt_matcher_candidates(shunt_matcher *matcher, shunt_str device, const shunt_candidate **out, size_t *count)
{
    uint64_t hash = shunt_hash_str(device);
    const cached *known = recall(&matcher->devices, device, hash);
    if (known == NULL && (known = find_candidates(matcher, device, hash)) == NULL) {
        return false;
    }
    *out = known->candidates;
    *count = known->count;
    return true;
}

static bool takes_a_name(const shunt_pattern *pattern, const shunt_event_device *device)
{
    shunt_binding binding;
    shunt_pattern_bind(pattern, (shunt_str){device->path, device->path_len}, &binding);
    shunt_name_list names = device->names;
    for (shunt_str name; shunt_name_list_next(&names, &name.ptr, &name.len);) {
        if (name.ptr != NULL && shunt_binding_takes(pattern, &binding, name)) {
            return true;
        }
    }
    return device->names.len == 0;
}

shunt_status shunt_matcher_match(shunt_matcher *matcher, const shunt_event *event, const uint32_t **indexes,
                                 size_t *count, shunt_error *err)
{
    *indexes = matcher->matched;
    *count = 0;
    matcher->round++;
    matcher->device_count = shunt_event_device_count(event);
    for (size_t i = 0; i < matcher->device_count; i++) {
        const shunt_event_device *device = shunt_event_device_at(event, i);
        const shunt_candidate *candidates;
        size_t candidate_count;
        if (!shunt_matcher_candidates(matcher, (shunt_str){device->path, device->path_len}, &candidates,
                                      &candidate_count)) {
            return shunt_fail_memory(err);
        }
        for (size_t j = 0; j < candidate_count; j++) {
            subscriber *one = &matcher->subscribers[candidates[j].index];
            bool whole = candidates[j].reach == SHUNT_REACH_ALL;
            if (one->matched_in != matcher->round && (whole || takes_a_name(one->pattern, device))) {
                *one = (subscriber){one->pattern, matcher->round, 0};
                matcher->matched[(*count)++] = candidates[j].index;
            }
            one->whole_devices += whole;
        }
    }
    return SHUNT_OK;
}

bool shunt_matcher_took_all(const shunt_matcher *matcher, uint32_t index)
{
    return matcher->subscribers[index].whole_devices == matcher->device_count;
}
