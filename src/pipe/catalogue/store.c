#include "pipe/catalogue/store.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "common/base/hash.h"
#include "pipe/core/details.h"
#include "pipe/model/path.h"
#include "pipe/model/rows.h"

/* The series of a device with no more than this are found by walking its list. */
enum { FEW_SERIES = 8, MALLOC_BYTES = 24 };

/* A slot holds an id in its low bits, then whether that is a series', then some bits of the key's hash. */
enum { ID_MASK = (1 << 24) - 1, IS_SERIES = 1 << 24, MARK_SHIFT = 25, FIRST_SLOTS = 16, ARRAYS = 4 };

static_assert((SHUNT_MAX_CATALOGUE_BYTES + SHUNT_TABLE_RESERVE_BYTES) / sizeof(shunt_node) < ID_MASK,
              "an id has 24 bits");

size_t shunt_store_bytes(const shunt_store *store)
{
    return store->node_count * sizeof *store->nodes + store->series_count * sizeof *store->series + store->pool_bytes +
           store->text_bytes + store->slot_count * sizeof *store->slots;
}

static size_t array_bytes(const shunt_store *store)
{
    return (store->limit | 63) + 1 + SHUNT_TABLE_RESERVE_BYTES + sizeof *store->series; /* nothing has the id 0 */
}

static bool has_room(shunt_store *store, size_t bytes)
{
    if (store->pool == NULL) {
        size_t each = array_bytes(store);
        char *all =
            mmap(NULL, ARRAYS * each, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (all == MAP_FAILED) {
            return false;
        }
        madvise(all, ARRAYS * each, MADV_NOHUGEPAGE);
        store->pool = all;
        store->nodes = (void *)(all + each);
        store->series = (void *)(all + 2 * each);
        store->slots = (void *)(all + 3 * each);
    }
    return shunt_store_bytes(store) + bytes <= store->limit + (store->uses_reserve ? SHUNT_TABLE_RESERVE_BYTES : 0);
}

void shunt_store_clear(shunt_store *store)
{
    for (size_t id = 1; id <= store->series_count; id++) {
        shunt_store_forget(store, &store->series[id], SHUNT_SERIES_DELETED);
    }
    assert(store->text_bytes == 0);
    if (store->pool != NULL) {
        munmap(store->pool, ARRAYS * array_bytes(store));
    }
    *store = (shunt_store){.limit = store->limit};
}

static bool append_text(shunt_store *store, shunt_str text, uint32_t *at)
{
    if (!has_room(store, 4 + text.len)) {
        return false;
    }
    shunt_store_be32(store->pool + store->pool_bytes, (uint32_t)text.len);
    *at = (uint32_t)store->pool_bytes + 4;
    memcpy(store->pool + *at, text.ptr, text.len);
    store->pool_bytes += 4 + text.len;
    return true;
}

bool shunt_store_keep(shunt_store *store, shunt_str text, uint32_t *at)
{
    uint32_t *recent = &store->recent[shunt_hash_str(text) % SHUNT_COUNT(store->recent)];
    if (text.len > 0 && !shunt_str_equal(shunt_store_text(store, *recent), text) && !append_text(store, text, recent)) {
        return false;
    }
    *at = text.len > 0 ? *recent : 0;
    return true;
}

/* ---- The hash table. It is half the size of a shunt_index, and grows where it lies. ---- */

/* A node's key has no device. */
static uint64_t hash_key(uint32_t device, shunt_str text)
{
    return shunt_hash_str(text) + device * UINT64_C(0x9e3779b97f4a7c15);
}

static uint32_t mark_of(uint32_t device, uint64_t hash)
{
    return (uint32_t)(hash >> 32) >> MARK_SHIFT << MARK_SHIFT | (device != 0 ? IS_SERIES : 0);
}

static void place(shunt_store *store, uint32_t device, uint32_t text, uint32_t id)
{
    uint64_t hash = hash_key(device, shunt_store_text(store, text));
    size_t at = (size_t)hash;
    while (store->slots[at & (store->slot_count - 1)] != 0) {
        at++;
    }
    store->slots[at & (store->slot_count - 1)] = mark_of(device, hash) | id;
    store->slots_used++;
}

/* Makes room for an addition of so many bytes and slots. */
static bool prepare(shunt_store *store, size_t bytes, size_t slots)
{
    size_t count = store->slot_count;
    while (store->slots_used + slots > (store->uses_reserve ? count / 16 * 15 : count / 4 * 3)) {
        count = SHUNT_MAX(2 * count, FIRST_SLOTS);
    }
    if ((store->overflowed && !store->uses_reserve) ||
        !has_room(store, bytes + (count - store->slot_count) * sizeof *store->slots)) {
        return false;
    }
    if (count > store->slot_count) {
        memset(store->slots, 0, store->slot_count * sizeof *store->slots);
        store->slot_count = count;
        store->slots_used = 0;
        for (uint32_t id = 1; id <= store->node_count; id++) {
            place(store, 0, store->nodes[id].path, id);
        }
        for (uint32_t id = 1; id <= store->series_count; id++) {
            if (store->nodes[store->series[id].device].width > FEW_SERIES) {
                place(store, store->series[id].device, store->series[id].name, id);
            }
        }
    }
    return true;
}

/* A series of the device or, with no device, a node of the kind. It may be deleted. */
static uint32_t probe(const shunt_store *store, uint32_t device, shunt_node_kind kind, shunt_str text)
{
    uint64_t hash = hash_key(device, text);
    uint32_t slot, mark = mark_of(device, hash);
    for (size_t at = (size_t)hash; store->slot_count > 0 && (slot = store->slots[at & (store->slot_count - 1)]) != 0;
         at++) {
        uint32_t id = slot & ID_MASK;
        if (slot - id == mark && (device != 0 ? store->series[id].device == device : store->nodes[id].kind == kind) &&
            shunt_str_equal(shunt_store_text(store, device != 0 ? store->series[id].name : store->nodes[id].path),
                            text)) {
            return id;
        }
    }
    return 0;
}

/* ---- Nodes ---- */

uint32_t shunt_store_find_node(const shunt_store *store, shunt_node_kind kind, shunt_str path)
{
    uint32_t id = probe(store, 0, kind, path);
    return id != 0 && !store->nodes[id].deleted ? id : 0;
}

static uint32_t append_node(shunt_store *store, shunt_node_kind kind, shunt_str path)
{
    shunt_node made = {.kind = (uint8_t)kind};
    if (!prepare(store, sizeof made + 4 + path.len, 1) || !append_text(store, path, &made.path)) {
        return 0;
    }
    uint32_t id = (uint32_t)++store->node_count;
    store->nodes[id] = made;
    place(store, 0, made.path, id);
    return id;
}

uint32_t shunt_store_add_node(shunt_store *store, shunt_node_kind kind, shunt_str path, shunt_str note)
{
    uint32_t id = probe(store, 0, kind, path);
    id = id != 0 ? id : append_node(store, kind, path);
    if (id == 0 || !shunt_store_keep(store, note, &store->nodes[id].note)) {
        store->overflowed = true;
        return 0;
    }
    store->nodes[id].deleted = false;
    store->has_ttl |= kind == SHUNT_NODE_TTL;
    store->has_mounts |= kind == SHUNT_NODE_MOUNT;
    return id;
}

uint32_t shunt_store_find_above(const shunt_store *store, shunt_node_kind kind, shunt_str path)
{
    uint32_t nearest = 0;
    for (shunt_str rest = path, node; shunt_path_split(&rest, '.', &node);) {
        uint32_t id =
            shunt_store_find_node(store, kind, (shunt_str){path.ptr, (size_t)(node.ptr - path.ptr) + node.len});
        nearest = id != 0 ? id : nearest;
    }
    return nearest;
}

/* ---- Series ---- */

static uint32_t probe_series(const shunt_store *store, uint32_t device, shunt_str name)
{
    if (store->nodes[device].width > FEW_SERIES) {
        return probe(store, device, SHUNT_NODE_DEVICE, name);
    }
    uint32_t id = store->nodes[device].first;
    while (id != 0 && !shunt_str_equal(shunt_store_text(store, store->series[id].name), name)) {
        id = store->series[id].next;
    }
    return id;
}

uint32_t shunt_store_find_series(const shunt_store *store, uint32_t device, shunt_str name)
{
    uint32_t id = probe_series(store, device, name);
    if (id != 0 && store->series[id].state != SHUNT_SERIES_DELETED) {
        return id;
    }
    for (id = store->nodes[device].has_alias ? store->nodes[device].first : 0; id != 0; id = store->series[id].next) {
        const shunt_known_series *series = &store->series[id];
        if (series->state != SHUNT_SERIES_DELETED &&
            shunt_str_equal(shunt_details_get(shunt_store_text(store, series->details), SHUNT_ALIAS), name)) {
            break;
        }
    }
    return id;
}

static uint32_t append_series(shunt_store *store, uint32_t device, shunt_str name)
{
    shunt_known_series made = {.device = device & 0xffffff, .state = SHUNT_SERIES_DELETED};
    shunt_node *node = &store->nodes[device];
    size_t indexed = node->width < FEW_SERIES ? 0 : node->width == FEW_SERIES ? FEW_SERIES + 1 : 1;
    if (!prepare(store, sizeof made + 4 + name.len, indexed) || !shunt_store_keep(store, name, &made.name)) {
        return 0;
    }
    uint32_t id = (uint32_t)++store->series_count;
    store->series[id] = made;
    *(node->last != 0 ? &store->series[node->last].next : &node->first) = id;
    node->last = id;
    node->width = (uint8_t)SHUNT_MIN(node->width + 1, FEW_SERIES + 1);
    for (uint32_t one = indexed > 1 ? node->first : id; indexed > 0 && one != 0; one = store->series[one].next) {
        place(store, device, store->series[one].name, one);
    }
    return id;
}

uint32_t shunt_store_add_series(shunt_store *store, uint32_t device, shunt_str name, shunt_type type)
{
    uint32_t id = probe_series(store, device, name);
    id = id != 0 ? id : append_series(store, device, name);
    store->overflowed |= id == 0;
    if (id != 0 && store->series[id].state == SHUNT_SERIES_DELETED) {
        shunt_known_series *series = &store->series[id];
        *series = (shunt_known_series){.time = INT64_MIN,
                                       .name = series->name,
                                       .next = series->next,
                                       .device = series->device,
                                       .type = type & 0xf};
    }
    return id;
}

void shunt_store_set_details(shunt_store *store, shunt_known_series *series, shunt_str packed)
{
    series->vague |= !shunt_store_keep(store, packed, &series->details);
    store->nodes[series->device].has_alias |= shunt_details_get(packed, SHUNT_ALIAS).ptr != NULL;
}

/* ---- Values ---- */

void shunt_store_forget(shunt_store *store, shunt_known_series *series, shunt_series_state state)
{
    if (shunt_type_width(series->type) == 0 && series->value.text != NULL) {
        store->text_bytes -= series->value.text->capacity + MALLOC_BYTES;
        free(series->value.text);
    }
    store->nodes[series->device].layout = 0;
    memset(&series->value, 0, sizeof series->value);
    series->state = state & 7;
    series->time = state == SHUNT_SERIES_UNKNOWN ? series->time : INT64_MIN;
}

static bool make_room_for_text(shunt_store *store, shunt_known_series *series, size_t len)
{
    const shunt_last_text *old = series->value.text;
    if (old != NULL && len <= old->capacity && old->capacity <= 2 * len + 32) {
        return true;
    }
    shunt_store_forget(store, series, SHUNT_SERIES_UNKNOWN);
    size_t capacity = (len | 15) + 1;
    if (len > SHUNT_MAX_LAST_VALUE_BYTES || !has_room(store, capacity + MALLOC_BYTES) ||
        (series->value.text = malloc(sizeof *old + capacity)) == NULL) {
        return false;
    }
    series->value.text->capacity = (uint32_t)capacity;
    store->text_bytes += capacity + MALLOC_BYTES;
    return true;
}

void shunt_store_set_value(shunt_store *store, shunt_known_series *series, int64_t time, shunt_str bytes)
{
    size_t width = shunt_type_width(series->type);
    series->time = time;
    if (width > 0) {
        assert(bytes.len == width);
        memcpy(series->value.bytes, bytes.ptr, width);
    } else if (make_room_for_text(store, series, bytes.len)) {
        series->value.text->len = (uint32_t)bytes.len;
        memcpy(series->value.text->bytes, bytes.ptr, bytes.len);
    } else {
        return;
    }
    series->state = SHUNT_SERIES_KNOWN;
}

shunt_value shunt_store_value(const shunt_known_series *series)
{
    size_t width = shunt_type_width(series->type);
    if (series->state != SHUNT_SERIES_KNOWN) {
        return (shunt_value){SHUNT_TYPE_NULL, SHUNT_STR("")};
    }
    return (shunt_value){series->type, width > 0 ? (shunt_str){series->value.bytes, width}
                                                 : (shunt_str){series->value.text->bytes, series->value.text->len}};
}

void shunt_store_delete_data(shunt_store *store, shunt_known_series *series, shunt_span times)
{
    if (series->state != SHUNT_SERIES_EMPTY && shunt_span_holds(times, series->time)) {
        series->time = times.first - (times.first > INT64_MIN);
        shunt_store_forget(store, series, times.first > INT64_MIN ? SHUNT_SERIES_UNKNOWN : SHUNT_SERIES_EMPTY);
    }
}
