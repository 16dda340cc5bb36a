/* Which patterns want an event. For each device it caches the few that could, so those that cannot cost nothing. A
 * full cache is emptied: that needs no bookkeeping on a hit, and refilling it costs what a cold start did. */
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
    cached *cache;
    size_t cached_count, cached_capacity, cache_bytes, cache_limit;
    shunt_index index;
    shunt_arena arena;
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
    matcher->cache_limit = cache_bytes;
    *out = matcher;
    return SHUNT_OK;
}

void shunt_matcher_free(shunt_matcher *matcher)
{
    if (matcher != NULL) {
        free(matcher->subscribers);
        free(matcher->found);
        free(matcher->matched);
        free(matcher->cache);
        shunt_index_fini(&matcher->index);
        shunt_arena_fini(&matcher->arena);
        free(matcher);
    }
}

static bool remember(shunt_matcher *matcher, shunt_str device, uint64_t hash, size_t count)
{
    size_t found_bytes = count * sizeof *matcher->found;
    size_t cost = device.len + found_bytes + 2 * sizeof(cached) + 4 * sizeof(shunt_index_slot);
    if (matcher->cache_bytes + cost > matcher->cache_limit) {
        shunt_index_clear(&matcher->index);
        shunt_arena_reset(&matcher->arena);
        matcher->cached_count = matcher->cache_bytes = 0;
    }
    shunt_candidate *kept = shunt_arena_alloc(&matcher->arena, found_bytes + device.len + 1, 1);
    if (kept == NULL || !SHUNT_RESERVE(matcher->cache, matcher->cached_capacity, matcher->cached_count + 1) ||
        !shunt_index_add(&matcher->index, hash, (uint32_t)matcher->cached_count + 1)) {
        return false;
    }
    device.ptr = memcpy(mempcpy(kept, matcher->found, found_bytes), device.ptr, device.len);
    matcher->cache[matcher->cached_count++] = (cached){device, kept, count};
    matcher->cache_bytes += cost;
    return true;
}

bool shunt_matcher_candidates(shunt_matcher *matcher, shunt_str device, const shunt_candidate **out, size_t *count)
{
    uint64_t hash = shunt_hash_str(device);
    shunt_probe probe = shunt_index_probe(&matcher->index, hash);
    for (uint32_t id; (id = shunt_probe_next(&probe)) != 0;) {
        if (shunt_str_equal(matcher->cache[id - 1].device, device)) {
            *out = matcher->cache[id - 1].candidates;
            *count = matcher->cache[id - 1].count;
            return true;
        }
    }
    *out = matcher->found;
    *count = 0;
    for (uint32_t i = 0; i < matcher->count; i++) {
        shunt_binding binding;
        shunt_reach reach = shunt_pattern_bind(matcher->subscribers[i].pattern, device, &binding);
        if (reach != SHUNT_REACH_NONE) {
            matcher->found[(*count)++] = (shunt_candidate){i, reach};
        }
    }
    return remember(matcher, device, hash, *count);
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
