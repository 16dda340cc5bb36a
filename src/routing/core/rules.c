#include "routing/core/rules.h"

shunt_replica_walk shunt_replica_walk_over(shunt_column maps, uint32_t ideal, uint32_t external)
{
    return (shunt_replica_walk){.ideal = shunt_replicas_get(maps, ideal),
                                .external = shunt_replicas_get(maps, external)};
}

static shunt_replica take_first(shunt_replicas *replicas)
{
    replicas->count--;
    return *replicas->items++;
}

bool shunt_replica_walk_next(shunt_replica_walk *walk)
{
    if (walk->ideal.count == 0) {
        return false;
    }
    shunt_replica wanted = take_first(&walk->ideal);
    walk->server = wanted.server;
    walk->wanted = wanted.state;
    walk->reported = SHUNT_STATE_MISSING;
    while (walk->external.count > 0 && walk->external.items->server <= wanted.server) {
        shunt_replica reported = take_first(&walk->external);
        walk->reported = reported.server == wanted.server ? reported.state : SHUNT_STATE_MISSING;
    }
    return true;
}

uint32_t shunt_replicas_up(shunt_replicas replicas)
{
    uint32_t up = 0;
    for (size_t i = 0; i < replicas.count; i++) {
        up += shunt_state_is_up(replicas.items[i].state);
    }
    return up;
}

bool shunt_replicas_have(shunt_replicas replicas, shunt_replica_state state)
{
    for (size_t i = 0; i < replicas.count; i++) {
        if (replicas.items[i].state == state) {
            return true;
        }
    }
    return false;
}

bool shunt_segment_is_open(shunt_column maps, const shunt_segment *segment)
{
    shunt_replicas wanted = shunt_replicas_get(maps, segment->ideal);
    return wanted.count > 0 &&
           (shunt_replicas_have(wanted, SHUNT_STATE_CONSUMING) || !shunt_replicas_have(wanted, SHUNT_STATE_ONLINE));
}

bool shunt_is_unconverged(shunt_column maps, uint32_t ideal, uint32_t external)
{
    bool waiting = false;
    for (shunt_replica_walk walk = shunt_replica_walk_over(maps, ideal, external); shunt_replica_walk_next(&walk);) {
        if (shunt_state_is_up(walk.wanted)) {
            if (walk.reported == SHUNT_STATE_ERROR) {
                return false;
            }
            waiting |= walk.reported == SHUNT_STATE_MISSING || walk.reported == SHUNT_STATE_OFFLINE;
        }
    }
    return waiting;
}

shunt_verdict shunt_replica_verdict(const shunt_replica_walk *replica, bool is_new, bool strict, bool blocked,
                                    bool routable)
{
    /* A strict group keeps all its servers for a new segment, so that every segment has the same list to pick from. */
    if (!shunt_state_is_up(replica->wanted) && !(is_new && strict)) {
        return SHUNT_VERDICT_NOT_WANTED;
    }
    bool serves = shunt_replica_serves(replica);
    if (!serves && !is_new) {
        return SHUNT_VERDICT_NOT_LOADED;
    }
    if (blocked) {
        return SHUNT_VERDICT_BLOCKED;
    }
    if (!routable) {
        return SHUNT_VERDICT_NOT_ROUTABLE;
    }
    return serves ? SHUNT_VERDICT_SERVES : SHUNT_VERDICT_OPTIONAL;
}

void shunt_find_blocked(shunt_column maps, const shunt_view *view, uint32_t placement, bool *blocked)
{
    memset(blocked, false, shunt_replicas_get(maps, shunt_placement_get(view, placement)->ideal).count);
    uint32_t id = placement;
    do {
        const shunt_placement *member = shunt_placement_get(view, id);
        if (member->segments > 0 && !member->is_new) {
            shunt_replica_walk walk = shunt_replica_walk_over(maps, member->ideal, member->external);
            for (size_t i = 0; shunt_replica_walk_next(&walk); i++) {
                blocked[i] |= !shunt_replica_serves(&walk);
            }
        }
        id = shunt_ring_link_get(view, id).next;
    } while (id != placement);
}

uint32_t shunt_sole_partition(const shunt_column_partitions *held)
{
    if (held == NULL || held->range_count != 1) {
        return SHUNT_NO_PARTITION;
    }
    shunt_span ids = held->ranges[0];
    bool in_range = ids.first >= 0 && ids.first < shunt_partition_function_count(held->function) &&
                    ids.first < SHUNT_MAX_PARTITIONS;
    return ids.first == ids.last && in_range ? (uint32_t)ids.first : SHUNT_NO_PARTITION;
}

uint32_t shunt_valid_partition(const shunt_segment *segment, const shunt_partition_column *column)
{
    const shunt_column_partitions *held = shunt_partition_set_find(segment->partitions, column->name);
    bool alike =
        held != NULL && column->function != NULL && shunt_partition_function_alike(held->function, column->function);
    return alike ? shunt_sole_partition(held) : SHUNT_NO_PARTITION;
}
