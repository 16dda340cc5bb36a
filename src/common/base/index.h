/* A hash table of non-zero 32-bit ids, whose keys live with the caller. Zero-initialised, it is empty.
 *
 * A slot holds the id and 32 bits of its key's hash, so growing never looks at a key. To find one:
 *
 *     shunt_probe probe = shunt_index_probe(&index, hash);
 *     for (uint32_t id; (id = shunt_probe_next(&probe)) != 0;) { if (key of id equals key) ... } */
#ifndef SHUNT_COMMON_BASE_INDEX_H
#define SHUNT_COMMON_BASE_INDEX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct shunt_index_slot {
    uint32_t id, hash;
} shunt_index_slot;

typedef struct shunt_index {
    shunt_index_slot *slots;
    uint32_t count, capacity; /* the capacity is 0 or a power of two */
} shunt_index;

typedef struct shunt_probe {
    const shunt_index *index;
    uint32_t hash, at;
} shunt_probe;

static inline shunt_probe shunt_index_probe(const shunt_index *index, uint64_t hash)
{
    return (shunt_probe){index, (uint32_t)hash, (uint32_t)hash};
}

/* The next id that was added with the probe's hash, or 0. */
static inline uint32_t shunt_probe_next(shunt_probe *probe)
{
    const shunt_index *index = probe->index;
    while (index->count > 0) {
        shunt_index_slot slot = index->slots[probe->at++ & (index->capacity - 1)];
        if (slot.id == 0 || slot.hash == probe->hash) {
            return slot.id;
        }
    }
    return 0;
}

/* False if memory ran out. */
bool shunt_index_add(shunt_index *index, uint64_t hash, uint32_t id);

/* The id must be there, under this hash. */
void shunt_index_remove(shunt_index *index, uint64_t hash, uint32_t id);

/* Empties the table, but keeps its memory. */
void shunt_index_clear(shunt_index *index);
void shunt_index_fini(shunt_index *index);

#endif
