/* A hash table from text to pointers. Zero-initialised, it is empty.
 *
 * Keys are borrowed: each must outlive its entry, and usually lies inside the value. `entries` is dense, for
 * iteration; a removal moves the last entry into the gap. */
#ifndef SHUNT_COMMON_BASE_MAP_H
#define SHUNT_COMMON_BASE_MAP_H

#include "common/base/index.h"
#include "common/base/str.h"

typedef struct shunt_map_entry {
    shunt_str key;
    void *value;
} shunt_map_entry;

typedef struct shunt_map {
    shunt_map_entry *entries;
    size_t count, capacity;
    shunt_index index;
} shunt_map;

/* NULL if the key is not there. */
void *shunt_map_get(const shunt_map *map, shunt_str key);

/* Adds an entry, or replaces the one with an equal key. False if memory ran out. */
bool shunt_map_put(shunt_map *map, shunt_str key, void *value);

/* Returns the value that the key had, or NULL. */
void *shunt_map_remove(shunt_map *map, shunt_str key);

void shunt_map_fini(shunt_map *map);

#endif
