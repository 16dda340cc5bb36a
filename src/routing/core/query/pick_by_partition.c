/* The multi-stage selector: each instance partition takes one replica group that holds all it needs.
 *
 * A partition needs every placement that has a candidate among its servers. Where Pinot drops a segment whose
 * candidates are all outside the instance partitions, or fails the query for one with none, both are unavailable here.
 */
#include "routing/core/query/pick.h"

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
    const bool *stopped; /* by server; may be NULL */
    counter *needs;      /* by partition */
    counter *covers;     /* by partition and group */
    uint32_t *groups;    /* by partition: the chosen one */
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

const slot *shunt_find_instance_slot(const shunt_instance_partitions *layout, uint32_t server)
{
    slots listed = slots_of(layout, (shunt_candidate)(server * 2));
    return listed.begin != listed.end ? listed.end - 1 : NULL;
}

static slots running_slots_of(const selector *s, shunt_candidate candidate)
{
    slots listed = slots_of(s->layout, candidate);
    return s->stopped != NULL && s->stopped[candidate / 2] ? (slots){listed.end, listed.end} : listed;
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
        slots listed = running_slots_of(s, shunt_candidates_items(candidates)[i]);
        if (listed.begin != listed.end) {
            count(&s->needs[listed.end[-1].partition], id);
        }
    }
    for (size_t i = 0; i < candidates->count; i++) {
        slots listed = running_slots_of(s, shunt_candidates_items(candidates)[i]);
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

static shunt_status choose_groups(selector *s, const shunt_table *table, uint32_t preferred, shunt_error *err)
{
    for (uint32_t partition = 0; partition < s->layout->partitions; partition++) {
        if (!choose_group(s, partition, preferred)) {
            return shunt_fail(err, SHUNT_ERR_UNAVAILABLE,
                              "%s: no replica group holds all the segments of instance partition %" PRIu32, table->name,
                              partition);
        }
    }
    return SHUNT_OK;
}

static bool equip(selector *s, shunt_arena *arena)
{
    const shunt_instance_partitions *layout = s->layout;
    s->needs = shunt_arena_alloc(arena, layout->partitions, sizeof *s->needs);
    s->covers = shunt_arena_alloc(arena, (size_t)layout->partitions * layout->groups, sizeof *s->covers);
    s->groups = shunt_arena_alloc(arena, layout->partitions, sizeof *s->groups);
    return s->needs != NULL && s->covers != NULL && s->groups != NULL;
}

static bool count_whole_table(selector *s, const shunt_table *table, const bool *stopped, shunt_arena *arena)
{
    *s = (selector){.layout = table->instance_partitions, .view = &table->views[0], .stopped = stopped};
    if (!equip(s, arena)) {
        return false;
    }
    for (uint32_t id = 1; id <= s->view->highest_placement; id++) {
        if (!shunt_placement_get(s->view, id)->is_pruned) {
            count_placement(s, id);
        }
    }
    return true;
}

shunt_status shunt_check_replica_groups(const shunt_table *table, const bool *stopped, shunt_arena *arena,
                                        shunt_error *err)
{
    selector s;
    return count_whole_table(&s, table, stopped, arena) ? choose_groups(&s, table, 0, err) : shunt_fail_memory(err);
}

bool shunt_find_whole_groups(const shunt_table *table, const bool *stopped, shunt_arena *arena, bool *whole)
{
    selector s;
    if (!count_whole_table(&s, table, stopped, arena)) {
        return false;
    }
    for (uint32_t list = 0; list < s.layout->partitions * s.layout->groups; list++) {
        whole[list] = s.covers[list].placements == s.needs[list / s.layout->groups].placements;
    }
    return true;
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
    selector s = {.layout = request->table->instance_partitions, .view = request->view};
    s.verdicts = shunt_arena_alloc(arena, s.view->highest_placement + 1, sizeof *s.verdicts);
    if (s.verdicts == NULL || !equip(&s, arena)) {
        return shunt_fail_memory(err);
    }
    for (size_t i = 0; i < segments->count; i++) {
        uint32_t cell = shunt_column_u32(s.view->cells, segments->items[i]);
        if ((cell & SHUNT_CELL_PRUNED) == 0 && s.verdicts[cell].stage == UNSEEN) {
            s.verdicts[cell].stage = COUNTED;
            count_placement(&s, cell);
        }
    }
    shunt_status status = choose_groups(&s, request->table, preferred, err);
    if (status != SHUNT_OK) {
        return status;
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
