/* The kinds take turns in rounds. An entry goes in the first turn of its kind that is not before its device's last. */
#include "pipe/sinks/grouping.h"

#include <stdlib.h>

#include "common/base/map.h"

typedef struct placed {
    size_t turn, arrival;
    shunt_entry entry;
} placed;

static int compare_places(const void *a, const void *b)
{
    const placed *left = a, *right = b;
    return left->turn != right->turn ? SHUNT_ORDER(left->turn, right->turn)
                                     : SHUNT_ORDER(left->arrival, right->arrival);
}

static bool is_mixed(const shunt_entry *entries, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        if (shunt_entry_kind(&entries[i]) != shunt_entry_kind(entries)) {
            return true;
        }
    }
    return false;
}

bool shunt_entries_group(shunt_entry *entries, size_t count, shunt_arena *arena)
{
    if (!is_mixed(entries, count)) {
        return true;
    }
    placed *places = shunt_arena_alloc(arena, count, sizeof *places);
    shunt_map latest = {0};
    bool fits = places != NULL;
    for (size_t i = 0; i < count && fits; i++) {
        const placed *before = shunt_map_get(&latest, entries[i].device);
        size_t earliest = before != NULL ? before->turn : 0;
        size_t turn = earliest - earliest % SHUNT_ENTRY_KINDS + shunt_entry_kind(&entries[i]);
        places[i] = (placed){turn >= earliest ? turn : turn + SHUNT_ENTRY_KINDS, i, entries[i]};
        fits = shunt_map_put(&latest, entries[i].device, &places[i]);
    }
    shunt_map_fini(&latest);
    if (fits) {
        qsort(places, count, sizeof *places, compare_places);
        for (size_t i = 0; i < count; i++) {
            entries[i] = places[i].entry;
        }
    }
    return fits;
}
