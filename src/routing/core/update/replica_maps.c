#include "routing/core/update/replica_maps.h"

#include "common/base/hash.h"

/* An insertion sort: maps are short, and mostly in order already. Returns how many are left. */
static size_t sort_keeping_last(shunt_replica *replicas, size_t count)
{
    size_t sorted = 0;
    for (size_t i = 0; i < count; i++) {
        shunt_replica next = replicas[i];
        size_t at = sorted;
        while (at > 0 && replicas[at - 1].server > next.server) {
            at--;
        }
        if (at > 0 && replicas[at - 1].server == next.server) {
            replicas[at - 1] = next;
        } else {
            memmove(replicas + at + 1, replicas + at, (sorted++ - at) * sizeof next);
            replicas[at] = next;
        }
    }
    return sorted;
}

static uint64_t hash_of(shunt_replicas replicas)
{
    return shunt_hash(replicas.items, replicas.count * sizeof *replicas.items);
}

static bool store_map(shunt_store *store, shunt_replica_maps *maps, uint32_t id, shunt_replicas replicas)
{
    shunt_replica_map *map = shunt_column_edit(store, &maps->maps, id, sizeof *map);
    if (map == NULL) {
        return false;
    }
    shunt_replica *items = map->few;
    if (replicas.count > SHUNT_FEW_REPLICAS) {
        map->many = items = shunt_store_alloc(store, replicas.count * sizeof *items);
    }
    if (items == NULL) {
        return false;
    }
    for (size_t i = 0; i < replicas.count; i++) {
        items[i] = replicas.items[i];
    }
    map->count = (uint32_t)replicas.count;
    return true;
}

static bool holds(const shunt_replica_maps *maps, uint32_t id, shunt_replicas wanted)
{
    shunt_replicas known = shunt_replicas_get(maps->maps, id);
    return known.count == wanted.count &&
           (known.count == 0 || memcmp(known.items, wanted.items, known.count * sizeof *known.items) == 0);
}

uint32_t shunt_replica_maps_intern(shunt_store *store, shunt_replica_maps *maps, shunt_servers *servers,
                                   shunt_replica *replicas, size_t count, uint32_t guess)
{
    shunt_replicas wanted = {replicas, sort_keeping_last(replicas, count)};
    if (guess != 0 && holds(maps, guess, wanted)) {
        return guess;
    }
    uint64_t hash = hash_of(wanted);
    shunt_probe probe = shunt_index_probe(&maps->index, hash);
    for (uint32_t id; (id = shunt_probe_next(&probe)) != 0;) {
        if (holds(maps, id, wanted)) {
            return id;
        }
    }

    uint32_t id = shunt_id_pool_take(&maps->ids);
    if (!shunt_ids_extend(&maps->references, id + 1) || !shunt_ids_push(&maps->unused, id) ||
        !store_map(store, maps, id, wanted) || !shunt_index_add(&maps->index, hash, id)) {
        return 0;
    }
    for (size_t i = 0; i < wanted.count; i++) {
        shunt_servers_retain(servers, wanted.items[i].server);
    }
    return id;
}

void shunt_replica_maps_retain(shunt_replica_maps *maps, uint32_t id)
{
    if (id != 0) {
        maps->references.items[id]++;
    }
}

bool shunt_replica_maps_release(shunt_replica_maps *maps, uint32_t id)
{
    return id == 0 || --maps->references.items[id] > 0 || shunt_ids_push(&maps->unused, id);
}

static bool free_map(shunt_store *store, shunt_replica_maps *maps, shunt_servers *servers, uint32_t id)
{
    shunt_replicas replicas = shunt_replicas_get(maps->maps, id);
    shunt_index_remove(&maps->index, hash_of(replicas), id);
    for (size_t i = 0; i < replicas.count; i++) {
        shunt_servers_release(servers, replicas.items[i].server);
    }
    if (!shunt_column_set(store, &maps->maps, id, &(shunt_replica_map){0}, sizeof(shunt_replica_map))) {
        return false;
    }
    if (replicas.count > SHUNT_FEW_REPLICAS) {
        shunt_store_retire(store, replicas.items);
    }
    return shunt_id_pool_give(&maps->ids, id);
}

bool shunt_replica_maps_sweep(shunt_store *store, shunt_replica_maps *maps, shunt_servers *servers)
{
    shunt_ids_sort_unique(&maps->unused);
    for (size_t i = 0; i < maps->unused.count; i++) {
        uint32_t id = maps->unused.items[i];
        if (maps->references.items[id] == 0 && !free_map(store, maps, servers, id)) {
            return false;
        }
    }
    shunt_ids_reset(&maps->unused);
    return true;
}

void shunt_replica_maps_fini(shunt_store *store, shunt_replica_maps *maps)
{
    for (uint32_t id = 1; id <= maps->ids.highest; id++) {
        shunt_replicas replicas = shunt_replicas_get(maps->maps, id);
        if (replicas.count > SHUNT_FEW_REPLICAS) {
            shunt_store_retire(store, replicas.items);
        }
    }
    shunt_column_clear(store, &maps->maps);
    shunt_index_fini(&maps->index);
    shunt_ids_fini(&maps->ids.spare);
    shunt_ids_fini(&maps->references);
    shunt_ids_fini(&maps->unused);
}
