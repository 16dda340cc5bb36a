#include "common/base/array.h"

#include <stdlib.h>

#include "common/base/macros.h"

enum { LEAST_CAPACITY = 8, KEPT_CAPACITY = 1024 };

void *shunt_array_grow(void *items, size_t *capacity, size_t need, size_t item_size)
{
    size_t wanted = SHUNT_MAX(*capacity + *capacity / 2, LEAST_CAPACITY);
    wanted = SHUNT_MAX(wanted, need);
    size_t bytes;
    void *grown = __builtin_mul_overflow(wanted, item_size, &bytes) ? NULL : realloc(items, bytes);
    if (grown == NULL) {
        return items;
    }
    *capacity = wanted;
    return grown;
}

bool shunt_ids_append(shunt_ids *ids, const uint32_t *items, size_t count)
{
    if (count == 0) {
        return true;
    }
    if (!SHUNT_RESERVE(ids->items, ids->capacity, ids->count + count)) {
        return false;
    }
    memcpy(ids->items + ids->count, items, count * sizeof *items);
    ids->count += count;
    return true;
}

bool shunt_ids_extend(shunt_ids *ids, size_t count)
{
    if (count <= ids->count) {
        return true;
    }
    if (!SHUNT_RESERVE(ids->items, ids->capacity, count)) {
        return false;
    }
    memset(ids->items + ids->count, 0, (count - ids->count) * sizeof *ids->items);
    ids->count = count;
    return true;
}

static int compare_ids(const void *a, const void *b)
{
    return SHUNT_ORDER(*(const uint32_t *)a, *(const uint32_t *)b);
}

void shunt_ids_sort_unique(shunt_ids *ids)
{
    if (ids->count < 2) {
        return;
    }
    size_t sorted = 1;
    while (sorted < ids->count && ids->items[sorted - 1] <= ids->items[sorted]) {
        sorted++;
    }
    if (sorted < ids->count) {
        qsort(ids->items, ids->count, sizeof *ids->items, compare_ids);
    }
    size_t kept = 1;
    for (size_t i = 1; i < ids->count; i++) {
        if (ids->items[i] != ids->items[kept - 1]) {
            ids->items[kept++] = ids->items[i];
        }
    }
    ids->count = kept;
}

void shunt_ids_reset(shunt_ids *ids)
{
    if (ids->capacity > KEPT_CAPACITY) {
        shunt_ids_fini(ids);
    }
    ids->count = 0;
}

void shunt_ids_fini(shunt_ids *ids)
{
    free(ids->items);
    *ids = (shunt_ids){0};
}
