#include "routing/core/update/coverage.h"

#include "routing/core/rules.h"

typedef struct shunt_coverage_entry entry;

static size_t size_for(size_t entries)
{
    return sizeof(shunt_partition_coverage) + entries * sizeof(entry);
}

/* Adds `change` to one server's count. `coverage` is a draft with room for one more entry; the search starts at `at`.
 */
static size_t adjust(shunt_partition_coverage *coverage, size_t at, uint32_t server, int change)
{
    while (at < coverage->count && coverage->entries[at].server < server) {
        at++;
    }
    entry *found = &coverage->entries[at];
    if (at == coverage->count || found->server != server) {
        memmove(found + 1, found, (coverage->count++ - at) * sizeof *found);
        *found = (entry){.server = server};
    }
    found->segments += (uint32_t)change;
    if (found->segments == 0) {
        memmove(found, found + 1, (--coverage->count - at) * sizeof *found);
    }
    return at;
}

static size_t count_missing(const shunt_partition_coverage *coverage, shunt_replicas replicas)
{
    size_t missing = 0;
    size_t at = 0;
    for (size_t i = 0; i < replicas.count; i++) {
        while (at < coverage->count && coverage->entries[at].server < replicas.items[i].server) {
            at++;
        }
        bool listed = at < coverage->count && coverage->entries[at].server == replicas.items[i].server;
        missing += !listed && shunt_state_is_up(replicas.items[i].state);
    }
    return missing;
}

/* Adds an old segment to its partition's coverage, or takes one out. */
static bool count_segment(shunt_draft *draft, shunt_coverages *all, uint32_t partition, uint32_t external, int change)
{
    static const shunt_partition_coverage none;
    shunt_partition_coverage **link = shunt_column_edit(&draft->store, &all->coverages, partition, sizeof *link);
    if (link == NULL) {
        return false;
    }
    shunt_replicas replicas = shunt_replicas_get(draft->replica_maps.maps, external);
    shunt_partition_coverage *coverage = *link;
    size_t count = coverage != NULL ? coverage->count : 0;
    size_t missing = count_missing(coverage != NULL ? coverage : &none, replicas);
    if (coverage != NULL && missing == 0) {
        coverage = shunt_store_edit(&draft->store, coverage, size_for(count));
    } else {
        coverage = shunt_store_resize(&draft->store, coverage, size_for(count), size_for(count + missing));
    }
    if (coverage == NULL) {
        return false;
    }
    if (*link == NULL) {
        *coverage = none;
    }
    *link = coverage;
    coverage->segments += (uint32_t)change;
    for (size_t i = 0, at = 0; i < replicas.count; i++) {
        if (shunt_state_is_up(replicas.items[i].state)) {
            at = adjust(coverage, at, replicas.items[i].server, change);
        }
    }
    return true;
}

static bool same_servers_up(shunt_column maps, uint32_t a, uint32_t b)
{
    if (a == b) {
        return true;
    }
    uint32_t in_both = 0;
    for (shunt_replica_walk walk = shunt_replica_walk_over(maps, a, b); shunt_replica_walk_next(&walk);) {
        in_both += shunt_replica_serves(&walk);
    }
    return in_both == shunt_replicas_up(shunt_replicas_get(maps, a)) &&
           in_both == shunt_replicas_up(shunt_replicas_get(maps, b));
}

static uint32_t partition_of(const shunt_segment *row, const shunt_partition_column *column)
{
    return (row->flags & SHUNT_SEGMENT_ONLINE) != 0 ? shunt_valid_partition(row, column) : SHUNT_NO_PARTITION;
}

bool shunt_coverages_update(shunt_draft *draft, shunt_coverages *all, const shunt_partition_column *column,
                            const shunt_segment *before, const shunt_segment *after)
{
    uint64_t flipped = before->flags ^ after->flags;
    bool was_recent = (before->flags & SHUNT_SEGMENT_RECENT) != 0;
    bool is_recent = (after->flags & SHUNT_SEGMENT_RECENT) != 0;
    uint32_t from = partition_of(before, column);
    uint32_t to = partition_of(after, column);
    if (from != to || (flipped & SHUNT_SEGMENT_ONLINE) != 0) {
        all->partition_version = draft->store.generation;
    } else if (to == SHUNT_NO_PARTITION ||
               (was_recent == is_recent && (!is_recent || before->created_ms == after->created_ms) &&
                same_servers_up(draft->replica_maps.maps, before->external, after->external))) {
        return true;
    }
    all->replicated_version = draft->store.generation;
    return (from == SHUNT_NO_PARTITION || was_recent || count_segment(draft, all, from, before->external, -1)) &&
           (to == SHUNT_NO_PARTITION || is_recent || count_segment(draft, all, to, after->external, 1));
}
