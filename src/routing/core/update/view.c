#include "routing/core/update/view.h"

#include <assert.h>
#include <stdlib.h>

#include "routing/core/rules.h"

/* Clearing a counter for this many placements costs about as much as moving one segment. */
enum { PLACEMENTS_WORTH_A_MOVE = 1024 };

/* 0 for a segment that is not new. */
static int64_t new_since(const shunt_view *view, uint32_t id)
{
    return *(const int64_t *)shunt_column_get(view->new_since, id, sizeof(int64_t));
}

static int compare_since(const void *view, uint32_t a, uint32_t b)
{
    return SHUNT_ORDER(new_since(view, a), new_since(view, b));
}

static int compare_cells(const void *context, uint32_t a, uint32_t b)
{
    const shunt_view *view = context;
    uint32_t x = shunt_column_u32(view->cells, a);
    uint32_t y = shunt_column_u32(view->cells, b);
    return SHUNT_ORDER(x, y);
}

static bool set_new_since(shunt_store *store, shunt_view_draft *view, uint32_t id, int64_t since)
{
    shunt_view *state = &view->placements.view;
    shunt_order order = {.context = state, .compare = compare_since};
    int64_t before = new_since(state, id);
    view->changed |= since != before;
    return since == before || ((before == 0 || shunt_tree_remove(store, &view->expiring, &order, id)) &&
                               shunt_column_set(store, &state->new_since, id, &since, sizeof since) &&
                               (since == 0 || shunt_tree_insert(store, &view->expiring, &order, id)));
}

/* Moves a segment to the placement that is the same as `like`, or out of the view if that has no ideal state. */
static bool place(shunt_draft *draft, shunt_view_draft *view, uint32_t id, const shunt_placement *like)
{
    shunt_view *state = &view->placements.view;
    shunt_order order = {.context = state, .compare = compare_cells};
    uint32_t from = shunt_column_u32(state->cells, id) & ~SHUNT_CELL_PRUNED;
    if (shunt_placement_same(shunt_placement_get(state, from), like)) {
        return true;
    }
    view->changed = true;
    if (from != 0 && ((view->is_ordered && !shunt_tree_remove(&draft->store, &state->by_cell, &order, id)) ||
                      !shunt_placements_leave(draft, &view->placements, from))) {
        return false;
    }
    if (like->ideal == 0) {
        return shunt_column_set(&draft->store, &state->cells, id, &(uint32_t){0}, sizeof(uint32_t));
    }
    uint32_t to = shunt_placements_join(draft, &view->placements, like);
    uint32_t cell = to | (like->is_pruned ? SHUNT_CELL_PRUNED : 0);
    return to != 0 && shunt_column_set(&draft->store, &state->cells, id, &cell, sizeof cell) &&
           (!view->is_ordered || shunt_tree_insert(&draft->store, &state->by_cell, &order, id));
}

/* A counting sort: each placement knows how many segments it has. */
bool shunt_view_order(shunt_draft *draft, shunt_view_draft *view)
{
    shunt_view *state = &view->placements.view;
    if (view->is_ordered) {
        return true;
    }
    uint32_t *next = malloc((state->highest_placement + (size_t)1 + state->segments) * sizeof *next);
    if (next == NULL) {
        return false;
    }
    uint32_t *ids = next + state->highest_placement + 1;
    uint32_t count = 0;
    for (int pruned = 0; pruned <= 1; pruned++) {
        for (uint32_t id = 1; id <= state->highest_placement; id++) {
            const shunt_placement *placement = shunt_placement_get(state, id);
            if (placement->is_pruned == pruned) {
                next[id] = count;
                count += placement->segments;
            }
        }
    }
    assert(count == state->segments);
    for (uint32_t id = 1, limit = shunt_column_limit(state->cells); id < limit; id++) {
        uint32_t placement = shunt_column_u32(state->cells, id) & ~SHUNT_CELL_PRUNED;
        if (placement != 0) {
            ids[next[placement]++] = id;
        }
    }
    view->is_ordered = shunt_tree_build(&draft->store, &state->by_cell,
                                        &(shunt_order){.context = state, .compare = compare_cells}, ids, count);
    free(next);
    return view->is_ordered;
}

/* How many of a placement's segments are going to one other external view. */
typedef struct move {
    uint32_t external, segments;
} move;

bool shunt_view_move_whole_placements(shunt_draft *draft, shunt_view_draft *view, const shunt_segments *segments)
{
    const shunt_view *state = &view->placements.view;
    if (segments->staged_count < 2 + state->highest_placement / PLACEMENTS_WORTH_A_MOVE) {
        return true;
    }
    move *moves = calloc(state->highest_placement + 1, sizeof *moves);
    bool ok = moves != NULL;
    for (size_t i = 0; ok && i < segments->staged_count; i++) {
        const shunt_staged_segment *staged = &segments->staged[i];
        uint32_t id = shunt_column_u32(state->cells, staged->id) & ~SHUNT_CELL_PRUNED;
        const shunt_placement *placement = shunt_placement_get(state, id);
        move *m = &moves[id];
        m->external = m->segments == 0 ? staged->row.external : m->external;
        if (id != 0 && staged->row.ideal == placement->ideal && staged->row.external == m->external &&
            ++m->segments == placement->segments) {
            ok = shunt_placements_rekey(draft, &view->placements, id, m->external);
        }
    }
    free(moves);
    return ok;
}

static int64_t judge(const shunt_draft *draft, const shunt_view *view, uint32_t id, const shunt_segment *row,
                     bool by_creation)
{
    int64_t since = row->created_ms;
    if (!by_creation) {
        since = shunt_column_u32(view->cells, id) == 0 ? draft->now_ms : new_since(view, id);
    }
    bool is_new = shunt_is_recent(since, draft->now_ms, draft->settings.grace_ms) &&
                  shunt_is_unconverged(draft->replica_maps.maps, row->ideal, row->external);
    return is_new ? since : 0;
}

bool shunt_view_update(shunt_draft *draft, shunt_view_draft *view, uint32_t id, const shunt_segment *row,
                       bool by_creation)
{
    shunt_placement like = {0};
    int64_t since = 0;
    if (row != NULL) {
        since = judge(draft, &view->placements.view, id, row, by_creation);
        like.ideal = row->ideal;
        like.external = row->external;
        like.is_new = since != 0;
        like.is_pruned = view->prune_empty && (row->flags & SHUNT_SEGMENT_EMPTY) != 0;
    }
    return place(draft, view, id, &like) && set_new_since(&draft->store, view, id, since);
}

int64_t shunt_view_next_expiry(const shunt_draft *draft, const shunt_view_draft *view)
{
    uint32_t first = shunt_tree_at(view->expiring, 0);
    return first != 0 ? shunt_grace_end(new_since(&view->placements.view, first), draft->settings.grace_ms) : INT64_MAX;
}

bool shunt_view_expire(shunt_draft *draft, shunt_view_draft *view, shunt_column rows)
{
    while (shunt_view_next_expiry(draft, view) <= draft->now_ms) {
        uint32_t id = shunt_tree_at(view->expiring, 0);
        draft->counters[SHUNT_COUNTER_SEGMENTS_TOUCHED]++;
        if (!shunt_view_update(draft, view, id, shunt_segment_get(rows, id), false)) {
            return false;
        }
    }
    return true;
}

void shunt_view_fini(shunt_store *store, shunt_view_draft *view)
{
    shunt_placements_fini(store, &view->placements);
    shunt_column_clear(store, &view->placements.view.cells);
    shunt_column_clear(store, &view->placements.view.new_since);
    shunt_tree_clear(store, &view->placements.view.by_cell);
    shunt_tree_clear(store, &view->expiring);
}
