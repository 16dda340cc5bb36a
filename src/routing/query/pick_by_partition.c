/* The multi-stage selector: each instance partition takes one replica group that holds all it needs.
 *
 * A partition needs every placement that has a candidate among its servers. Where Pinot drops a segment whose
 * candidates are all outside the instance partitions, or fails the query for one with none, both are unavailable here.
 */
#include "routing/query/pick.h"

#include <inttypes.h>

typedef struct shunt_instance_slot slot;

typedef struct slots {
    const slot *begin, *end;
} slots;

/* How many placements a partition needs, or one of its groups covers. */
typedef struct counter {
    uint32_t placements;
    uint32_t last; /* so that none is counted twice */
} counter;

typedef struct selector {
    const shunt_instance_partitions *layout;
    const shunt_view *view;
    counter *needs;   /* by partition */
    counter *covers;  /* by partition and group */
    uint32_t *groups; /* by partition: the chosen one */
    struct verdict {
        enum { UNSEEN, COUNTED, PICKED } stage;
        uint32_t bucket;
    } * verdicts; /* by placement */
} selector;

/* Where a server is listed. It belongs to the partition of the last of these. */
static slots slots_of(const shunt_instance_partitions *layout, shunt_candidate candidate)
{
    uint32_t server = candidate / 2;
    const slot *begin = layout->slots;
    const slot *limit = layout->slots + layout->count;
    for (const slot *end = limit; begin < end;) {
        const slot *middle = begin + (end - begin) / 2;
        if (middle->server < server) {
            begin = middle + 1;
        } else {
            end = middle;
        }
    }
    slots found = {begin, begin};
    while (found.end < limit && found.end->server == server) {
        found.end++;
    }
    return found;
}

static void count(counter *c, uint32_t placement)
{
    c->placements += c->last != placement;
    c->last = placement;
}

static void count_placement(selector *s, uint32_t id)
{
    const shunt_candidates *candidates = &shunt_placement_get(s->view, id)->candidates;
    for (size_t i = 0; i < candidates->count; i++) {
        slots listed = slots_of(s->layout, shunt_candidates_items(candidates)[i]);
        if (listed.begin != listed.end) {
            count(&s->needs[listed.end[-1].partition], id);
        }
    }
    for (size_t i = 0; i < candidates->count; i++) {
        slots listed = slots_of(s->layout, shunt_candidates_items(candidates)[i]);
        for (const slot *at = listed.begin; at < listed.end; at++) {
            if (s->needs[at->partition].last == id) {
                count(&s->covers[at->partition * s->layout->groups + at->group], id);
            }
        }
    }
}

static bool choose_group(selector *s, uint32_t partition, uint32_t preferred)
{
    uint32_t groups = s->layout->groups;
    for (uint32_t i = 0; i < groups; i++) {
        s->groups[partition] = (preferred % groups + i) % groups;
        if (s->covers[partition * groups + s->groups[partition]].placements == s->needs[partition].placements) {
            return true;
        }
    }
    return false;
}

/* The last partition that needs the placement decides, and in its group the last server listed. */
static uint32_t pick_bucket(const selector *s, uint32_t id)
{
    const shunt_placement *placement = shunt_placement_get(s->view, id);
    const shunt_candidate *candidates = shunt_candidates_items(&placement->candidates);
    if (placement->candidates.count == 0) {
        return shunt_bucket_without_candidates(placement);
    }
    uint32_t partition = 0;
    for (size_t i = 0; i < placement->candidates.count; i++) {
        slots listed = slots_of(s->layout, candidates[i]);
        partition = listed.begin != listed.end ? SHUNT_MAX(partition, listed.end[-1].partition) : partition;
    }
    const slot *best = NULL;
    uint32_t bucket = SHUNT_BUCKET_UNAVAILABLE;
    for (size_t i = 0; i < placement->candidates.count; i++) {
        slots listed = slots_of(s->layout, candidates[i]);
        for (const slot *at = listed.begin; at < listed.end; at++) {
            if (at->partition == partition && at->group == s->groups[partition] &&
                (best == NULL || at->position > best->position)) {
                best = at;
                bucket = candidates[i];
            }
        }
    }
    return bucket;
}

shunt_status shunt_pick_by_partition(const shunt_pick_request *request, uint32_t preferred, const shunt_ids *segments,
                                     shunt_arena *arena, shunt_buckets *out, shunt_error *err)
{
    const shunt_instance_partitions *layout = request->table->instance_partitions;
    selector s = {.layout = layout, .view = request->view};
    s.needs = shunt_arena_alloc(arena, layout->partitions, sizeof *s.needs);
    s.covers = shunt_arena_alloc(arena, (size_t)layout->partitions * layout->groups, sizeof *s.covers);
    s.groups = shunt_arena_alloc(arena, layout->partitions, sizeof *s.groups);
    s.verdicts = shunt_arena_alloc(arena, s.view->highest_placement + 1, sizeof *s.verdicts);
    if (s.needs == NULL || s.covers == NULL || s.groups == NULL || s.verdicts == NULL) {
        return shunt_fail_memory(err);
    }
    for (size_t i = 0; i < segments->count; i++) {
        uint32_t cell = shunt_column_u32(s.view->cells, segments->items[i]);
        if ((cell & SHUNT_CELL_PRUNED) == 0 && s.verdicts[cell].stage == UNSEEN) {
            s.verdicts[cell].stage = COUNTED;
            count_placement(&s, cell);
        }
    }
    for (uint32_t partition = 0; partition < layout->partitions; partition++) {
        if (!choose_group(&s, partition, preferred)) {
            return shunt_fail(err, SHUNT_ERR_UNAVAILABLE,
                              "%s: no replica group holds all the segments of instance partition %" PRIu32,
                              request->table->name, partition);
        }
    }
    for (size_t i = 0; i < segments->count; i++) {
        uint32_t cell = shunt_column_u32(s.view->cells, segments->items[i]);
        if ((cell & SHUNT_CELL_PRUNED) != 0) {
            continue;
        }
        if (s.verdicts[cell].stage != PICKED) {
            s.verdicts[cell] = (struct verdict){PICKED, pick_bucket(&s, cell)};
        }
        if (!shunt_buckets_add(out, s.verdicts[cell].bucket, segments->items[i])) {
            return shunt_fail_memory(err);
        }
    }
    return SHUNT_OK;
}
