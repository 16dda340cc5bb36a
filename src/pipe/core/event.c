/* The union of each device's measurement names. A row pays only for how it differs from its device's first:
 *
 *   the device is new          nothing: it keeps its own list
 *   the same bytes             one comparison
 *   a shorter list             a walk past its leading subsequence of the first
 *   anything that is left      one ordered set, shared by all devices and filled only for those that need it */
#include "shunt/event.h"

#include <assert.h>
#include <stdlib.h>

#include "common/base/array.h"
#include "common/base/bytes.h"
#include "common/base/error.h"
#include "common/base/hash.h"
#include "common/base/index.h"

/* Against a first list this many times longer, looking for a subsequence would cost more than hashing the row. */
enum { MAX_WALK_RATIO = 16 };

typedef struct device {
    shunt_event_device shown;
    shunt_name_list latest; /* the last list that differed from the first */
    uint32_t hash;
    uint32_t head, tail; /* of its chain of members, counting from 1 */
    size_t union_len;
    bool repeated, in_set;
} device;

typedef struct member {
    shunt_str item; /* a name with its length before it */
    uint32_t hash, device, next;
} member;

struct shunt_event {
    device *devices;
    size_t device_count, device_capacity, current;
    member *members;
    size_t member_count, member_capacity;
    shunt_index device_index, member_index;
    shunt_buf unions;
};

static inline bool next_item(shunt_name_list *list, shunt_str *item)
{
    if (list->len < 4) {
        return false;
    }
    uint32_t len = shunt_load_be32(list->bytes);
    *item = (shunt_str){list->bytes, len == UINT32_MAX ? 4 : 4 + (size_t)len};
    if (item->len > list->len) {
        return false;
    }
    list->bytes += item->len;
    list->len -= item->len;
    return true;
}

bool shunt_name_list_next(shunt_name_list *list, const char **name, size_t *len)
{
    shunt_str item;
    if (!next_item(list, &item)) {
        return false;
    }
    *name = shunt_load_be32(item.ptr) == UINT32_MAX ? NULL : item.ptr + 4;
    *len = item.len - 4;
    return true;
}

static inline bool same_bytes(const char *a, size_t a_len, const char *b, size_t b_len)
{
    return a_len == b_len && (a == b || a_len == 0 || memcmp(a, b, a_len) == 0);
}

static inline bool same_list(shunt_name_list a, shunt_name_list b)
{
    return same_bytes(a.bytes, a.len, b.bytes, b.len);
}

shunt_status shunt_event_new(shunt_event **out, shunt_error *err)
{
    *out = calloc(1, sizeof **out);
    return *out != NULL ? SHUNT_OK : shunt_fail_memory(err);
}

void shunt_event_free(shunt_event *event)
{
    if (event != NULL) {
        free(event->devices);
        free(event->members);
        shunt_index_fini(&event->device_index);
        shunt_index_fini(&event->member_index);
        shunt_buf_fini(&event->unions);
        free(event);
    }
}

/* Wiping a table that one large insert has grown must not be the price of every small one. */
static bool is_sparse(const shunt_index *index)
{
    return index->count <= index->capacity / 32;
}

void shunt_event_reset(shunt_event *event)
{
    if (!is_sparse(&event->device_index)) {
        shunt_index_clear(&event->device_index);
    }
    if (!is_sparse(&event->member_index)) {
        shunt_index_clear(&event->member_index);
    }
    for (uint32_t id = event->device_index.count; id > 0; id--) {
        shunt_index_remove(&event->device_index, event->devices[id - 1].hash, id);
    }
    for (uint32_t id = event->member_index.count; id > 0; id--) {
        shunt_index_remove(&event->member_index, event->members[id - 1].hash, id);
    }
    event->device_count = event->member_count = event->current = 0;
    shunt_buf_clear(&event->unions);
}

static bool add_member(shunt_event *event, device *owner, shunt_str item)
{
    uint32_t owner_id = (uint32_t)(owner - event->devices);
    uint32_t hash = (uint32_t)shunt_hash_str(item) + owner_id * 0x9e3779b1U;
    shunt_probe probe = shunt_index_probe(&event->member_index, hash);
    for (uint32_t id; (id = shunt_probe_next(&probe)) != 0;) {
        if (event->members[id - 1].device == owner_id && shunt_str_equal(event->members[id - 1].item, item)) {
            return true;
        }
    }
    uint32_t id = (uint32_t)event->member_count + 1;
    if (!SHUNT_RESERVE(event->members, event->member_capacity, id) ||
        !shunt_index_add(&event->member_index, hash, id)) {
        return false;
    }
    event->members[event->member_count++] = (member){item, hash, owner_id, 0};
    *(owner->tail != 0 ? &event->members[owner->tail - 1].next : &owner->head) = id;
    owner->tail = id;
    owner->union_len += item.len;
    return true;
}

static bool add_members(shunt_event *event, device *owner, shunt_name_list names)
{
    for (shunt_str item; next_item(&names, &item);) {
        if (!add_member(event, owner, item)) {
            return false;
        }
    }
    return true;
}

static bool enter_set(shunt_event *event, device *owner)
{
    bool was_in = owner->in_set;
    owner->in_set = true;
    return was_in || add_members(event, owner, owner->shown.names);
}

static shunt_name_list skip_subsequence(shunt_name_list names, shunt_name_list of)
{
    shunt_name_list rest = names;
    shunt_str wanted, offered;
    bool more = next_item(&rest, &wanted);
    while (more && next_item(&of, &offered)) {
        /* Names in a list mostly differ in their last byte. */
        if (wanted.len == offered.len && wanted.ptr[wanted.len - 1] == offered.ptr[wanted.len - 1] &&
            memcmp(wanted.ptr, offered.ptr, wanted.len) == 0) {
            names = rest;
            more = next_item(&rest, &wanted);
        }
    }
    return names;
}

static bool merge(shunt_event *event, device *owner, shunt_name_list names)
{
    shunt_name_list first = owner->shown.names;
    if (same_list(names, owner->latest)) {
        return true;
    }
    owner->latest = names;
    if (names.len < first.len && first.len / MAX_WALK_RATIO <= names.len) {
        names = skip_subsequence(names, first);
    }
    return names.len == 0 || (enter_set(event, owner) && add_members(event, owner, names));
}

/* Makes the device the current one. False if it is new. */
static bool find_device(shunt_event *event, const char *path, size_t len, uint32_t hash)
{
    shunt_probe probe = shunt_index_probe(&event->device_index, hash);
    for (uint32_t id; (id = shunt_probe_next(&probe)) != 0;) {
        const shunt_event_device *known = &event->devices[id - 1].shown;
        if (same_bytes(known->path, known->path_len, path, len)) {
            event->current = id - 1;
            return true;
        }
    }
    return false;
}

static bool add_device(shunt_event *event, shunt_event_device shown, uint32_t hash)
{
    uint32_t id = (uint32_t)event->device_count + 1;
    if (!SHUNT_RESERVE(event->devices, event->device_capacity, id) ||
        !shunt_index_add(&event->device_index, hash, id)) {
        return false;
    }
    event->current = event->device_count++;
    event->devices[event->current] = (device){.shown = shown, .hash = hash};
    return true;
}

shunt_status shunt_event_add(shunt_event *event, const char *path, size_t len, shunt_name_list names, shunt_error *err)
{
    if (event->device_count == 0 || !same_bytes(event->devices[event->current].shown.path,
                                                event->devices[event->current].shown.path_len, path, len)) {
        uint32_t hash = (uint32_t)shunt_hash(path, len);
        if (!find_device(event, path, len, hash)) {
            return add_device(event, (shunt_event_device){path, len, names}, hash) ? SHUNT_OK : shunt_fail_memory(err);
        }
    }
    device *owner = &event->devices[event->current];
    owner->repeated = true;
    return same_list(names, owner->shown.names) || merge(event, owner, names) ? SHUNT_OK : shunt_fail_memory(err);
}

static void pack_union(shunt_event *event, device *owner)
{
    assert(event->unions.len + owner->union_len <= event->unions.capacity); /* earlier unions point into it */
    owner->shown.names = (shunt_name_list){event->unions.data + event->unions.len, owner->union_len};
    for (uint32_t id = owner->head; id != 0; id = event->members[id - 1].next) {
        shunt_buf_put(&event->unions, event->members[id - 1].item.ptr, event->members[id - 1].item.len);
    }
}

shunt_status shunt_event_finish(shunt_event *event, shunt_error *err)
{
    /* A device that only repeated its first list must still lose the repeats within it. Most share that list. */
    shunt_name_list distinct = {0};
    size_t total = 0;
    for (size_t i = 0; i < event->device_count; i++) {
        device *owner = &event->devices[i];
        if (owner->repeated && !owner->in_set && !same_list(owner->shown.names, distinct)) {
            if (!enter_set(event, owner)) {
                return shunt_fail_memory(err);
            }
            distinct = owner->union_len == owner->shown.names.len ? owner->shown.names : distinct;
        }
        total += owner->union_len;
    }
    if (total > 0 && shunt_buf_reserve(&event->unions, total) == NULL) {
        return shunt_fail_memory(err);
    }
    for (size_t i = 0; i < event->device_count && total > 0; i++) {
        if (event->devices[i].in_set) {
            pack_union(event, &event->devices[i]);
        }
    }
    return SHUNT_OK;
}

size_t shunt_event_device_count(const shunt_event *event)
{
    return event->device_count;
}

const shunt_event_device *shunt_event_device_at(const shunt_event *event, size_t index)
{
    return &event->devices[index].shown;
}
