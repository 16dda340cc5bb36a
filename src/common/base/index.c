/* Linear probing. A removal shifts later entries back, so there are no tombstones. */
#include "common/base/index.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

static void place(shunt_index *index, shunt_index_slot slot)
{
    uint32_t mask = index->capacity - 1;
    uint32_t at = slot.hash & mask;
    while (index->slots[at].id != 0) {
        at = (at + 1) & mask;
    }
    index->slots[at] = slot;
}

static bool grow(shunt_index *index)
{
    if (index->capacity > UINT32_MAX / 2) {
        return false;
    }
    shunt_index larger = {.count = index->count, .capacity = index->capacity > 0 ? 2 * index->capacity : 8};
    larger.slots = calloc(larger.capacity, sizeof *larger.slots);
    if (larger.slots == NULL) {
        return false;
    }
    for (uint32_t i = 0; i < index->capacity; i++) {
        if (index->slots[i].id != 0) {
            place(&larger, index->slots[i]);
        }
    }
    free(index->slots);
    *index = larger;
    return true;
}

bool shunt_index_add(shunt_index *index, uint64_t hash, uint32_t id)
{
    assert(id != 0);
    if (index->count >= index->capacity / 8 * 7 && !grow(index)) {
        return false;
    }
    place(index, (shunt_index_slot){id, (uint32_t)hash});
    index->count++;
    return true;
}

void shunt_index_remove(shunt_index *index, uint64_t hash, uint32_t id)
{
    uint32_t mask = index->capacity - 1;
    uint32_t hole = (uint32_t)hash & mask;
    while (index->slots[hole].id != id) {
        assert(index->slots[hole].id != 0);
        hole = (hole + 1) & mask;
    }
    for (uint32_t at = (hole + 1) & mask; index->slots[at].id != 0; at = (at + 1) & mask) {
        uint32_t from_home = (at - index->slots[at].hash) & mask;
        if (from_home >= ((at - hole) & mask)) {
            index->slots[hole] = index->slots[at];
            hole = at;
        }
    }
    index->slots[hole] = (shunt_index_slot){0};
    index->count--;
}

void shunt_index_clear(shunt_index *index)
{
    if (index->count > 0) {
        memset(index->slots, 0, index->capacity * sizeof *index->slots);
        index->count = 0;
    }
}

void shunt_index_fini(shunt_index *index)
{
    free(index->slots);
    *index = (shunt_index){0};
}
