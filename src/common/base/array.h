/* Growable arrays. The owner keeps the pointer, the count and the capacity. */
#ifndef SHUNT_COMMON_BASE_ARRAY_H
#define SHUNT_COMMON_BASE_ARRAY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Returns the array with room for `need` items, or unchanged if memory ran out: then *capacity stays below `need`. */
void *shunt_array_grow(void *items, size_t *capacity, size_t need, size_t item_size);

/* Makes room for `need` items, leaving new ones unset. False if memory ran out. Evaluates its arguments repeatedly. */
#define SHUNT_RESERVE(items, capacity, need)                                                                           \
    ((need) <= (capacity) ||                                                                                           \
     ((items) = shunt_array_grow((items), &(capacity), (need), sizeof *(items)), (need) <= (capacity)))

/* A list of 32-bit ids. Zero-initialised, it is empty. */
typedef struct shunt_ids {
    uint32_t *items;
    size_t count, capacity;
} shunt_ids;

static inline bool shunt_ids_push(shunt_ids *ids, uint32_t id)
{
    if (!SHUNT_RESERVE(ids->items, ids->capacity, ids->count + 1)) {
        return false;
    }
    ids->items[ids->count++] = id;
    return true;
}

bool shunt_ids_append(shunt_ids *ids, const uint32_t *items, size_t count);

/* Lengthens the list to `count`, if it is shorter, with zeros. */
bool shunt_ids_extend(shunt_ids *ids, size_t count);

/* Sorts in ascending order and drops repeats. */
void shunt_ids_sort_unique(shunt_ids *ids);

/* Empties the list, and frees its memory if there is much: a cold start must not size a scratch list for good. */
void shunt_ids_reset(shunt_ids *ids);

void shunt_ids_fini(shunt_ids *ids);

#endif
