#include "routing/core/state.h"

static shunt_span span_of(const void *segments, uint32_t id)
{
    return shunt_segment_span(shunt_segment_get(*(const shunt_column *)segments, id));
}

static int compare_starts(const void *segments, uint32_t a, uint32_t b)
{
    int64_t x = span_of(segments, a).first;
    int64_t y = span_of(segments, b).first;
    return SHUNT_ORDER(x, y);
}

shunt_order shunt_order_by_time(const shunt_column *segments)
{
    return (shunt_order){segments, compare_starts, span_of};
}

static shunt_str family_key(const shunt_family_keys *keys, uint32_t id)
{
    return id != 0 ? shunt_names_get(keys->names, id) : keys->probe;
}

static int compare_families(const void *keys, uint32_t a, uint32_t b)
{
    return shunt_str_compare_nocase(family_key(keys, a), family_key(keys, b));
}

shunt_order shunt_order_families(const shunt_family_keys *keys)
{
    return (shunt_order){.context = keys, .compare = compare_families};
}

uint32_t shunt_state_find_family(const shunt_state *state, shunt_str name, bool any_case)
{
    shunt_family_keys keys = {state->family_names, name};
    shunt_order order = shunt_order_families(&keys);
    uint32_t found = 0;
    for (uint32_t rank = shunt_tree_rank(state->family_order, &order, 0);; rank++) {
        uint32_t id = shunt_tree_at(state->family_order, rank);
        if (id == 0 || !shunt_str_equal_nocase(family_key(&keys, id), name)) {
            return any_case ? found : 0;
        }
        const shunt_family *family = shunt_family_get(state, id);
        if (family->sides[SHUNT_OFFLINE] != NULL || family->sides[SHUNT_REALTIME] != NULL || family->logical != NULL) {
            if (shunt_str_equal(family_key(&keys, id), name)) {
                return id;
            }
            found = found != 0 ? found : id;
        }
    }
}
