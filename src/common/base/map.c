#include "common/base/map.h"

#include <stdlib.h>

#include "common/base/array.h"
#include "common/base/hash.h"

/* An entry's id is its position plus one. */
static uint32_t find(const shunt_map *map, shunt_str key, uint64_t hash)
{
    shunt_probe probe = shunt_index_probe(&map->index, hash);
    uint32_t id = shunt_probe_next(&probe);
    while (id != 0 && !shunt_str_equal(map->entries[id - 1].key, key)) {
        id = shunt_probe_next(&probe);
    }
    return id;
}

void *shunt_map_get(const shunt_map *map, shunt_str key)
{
    uint32_t id = find(map, key, shunt_hash_str(key));
    return id != 0 ? map->entries[id - 1].value : NULL;
}

bool shunt_map_put(shunt_map *map, shunt_str key, void *value)
{
    uint64_t hash = shunt_hash_str(key);
    uint32_t id = find(map, key, hash);
    if (id == 0) {
        id = (uint32_t)map->count + 1;
        if (!SHUNT_RESERVE(map->entries, map->capacity, map->count + 1) || !shunt_index_add(&map->index, hash, id)) {
            return false;
        }
        map->count++;
    }
    map->entries[id - 1] = (shunt_map_entry){key, value};
    return true;
}

void *shunt_map_remove(shunt_map *map, shunt_str key)
{
    uint64_t hash = shunt_hash_str(key);
    uint32_t id = find(map, key, hash);
    if (id == 0) {
        return NULL;
    }
    void *value = map->entries[id - 1].value;
    shunt_index_remove(&map->index, hash, id);
    uint32_t last = (uint32_t)map->count--;
    if (id != last) {
        map->entries[id - 1] = map->entries[last - 1];
        uint64_t moved = shunt_hash_str(map->entries[id - 1].key);
        shunt_index_remove(&map->index, moved, last);
        (void)shunt_index_add(&map->index, moved, id); /* cannot fail: two slots were just freed */
    }
    return value;
}

void shunt_map_fini(shunt_map *map)
{
    free(map->entries);
    shunt_index_fini(&map->index);
    *map = (shunt_map){0};
}
