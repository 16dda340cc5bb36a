#include "routing/advice/timeline.h"

#include "common/base/calendar.h"
#include "routing/advice/boundary.h"

/* What the steps must cover, and the coarsest unit of which every time is a multiple. */
typedef struct extent {
    shunt_span span;
    int64_t unit_ms;
} extent;

static void widen(extent *all, shunt_span span)
{
    all->span = (shunt_span){SHUNT_MIN(all->span.first, span.first), SHUNT_MAX(all->span.last, span.last)};
    if (all->unit_ms == SHUNT_DAY_MS && (span.first % SHUNT_DAY_MS != 0 || span.last % SHUNT_DAY_MS != 0)) {
        all->unit_ms = SHUNT_HOUR_MS;
    }
    if (all->unit_ms == SHUNT_HOUR_MS && (span.first % SHUNT_HOUR_MS != 0 || span.last % SHUNT_HOUR_MS != 0)) {
        all->unit_ms = SHUNT_MINUTE_MS;
    }
}

static bool is_drawn(const shunt_segment *row)
{
    return shunt_segment_has_times(row) && row->start_ms <= row->end_ms;
}

static void measure(const shunt_table *table, extent *all)
{
    for (uint32_t id = 1, limit = shunt_column_limit(table->segments); id < limit; id++) {
        const shunt_segment *row = shunt_segment_get(table->segments, id);
        if ((row->flags & SHUNT_SEGMENT_ONLINE) != 0 && is_drawn(row)) {
            widen(all, shunt_segment_span(row));
        }
    }
    if (table->boundary.value != NULL && table->boundary.value_ms >= 0) {
        widen(all, (shunt_span){table->boundary.value_ms, table->boundary.value_ms});
    }
}

static void choose_steps(extent all, shunt_timeline *out)
{
    static const int64_t round_steps[] = {SHUNT_MINUTE_MS, 10 * SHUNT_MINUTE_MS, SHUNT_HOUR_MS, 6 * SHUNT_HOUR_MS};
    int64_t least = (all.span.last - all.span.first) / (SHUNT_MAX_TIMELINE_STEPS - 1) + 1;
    out->step_ms = (least + SHUNT_DAY_MS - 1) / SHUNT_DAY_MS * SHUNT_DAY_MS;
    for (size_t i = SHUNT_COUNT(round_steps); i-- > 0 && round_steps[i] >= SHUNT_MAX(least, all.unit_ms);) {
        out->step_ms = round_steps[i];
    }
    out->first_ms = all.span.first - all.span.first % out->step_ms;
    out->steps = (size_t)((all.span.last - out->first_ms) / out->step_ms) + 1;
}

static void count_undrawn(const shunt_state *state, const shunt_segment *row, shunt_lane *lane)
{
    if ((row->flags & SHUNT_SEGMENT_UNFINISHED) != 0 ||
        shunt_replicas_have(shunt_replicas_get(state->replica_maps, row->ideal), SHUNT_STATE_CONSUMING)) {
        lane->consuming++;
    } else if ((row->flags & SHUNT_SEGMENT_HAS_METADATA) == 0) {
        lane->unread++;
    } else {
        lane->untimed++;
    }
}

/* Marks where each segment begins and ends, and then sums up, so that a long one costs no more than a short one. */
static void fill(const shunt_state *state, const shunt_timeline *timeline, shunt_lane *lane)
{
    const shunt_view *view = &lane->table->views[0];
    for (uint32_t id = 1, limit = shunt_column_limit(view->cells); id < limit; id++) {
        uint32_t cell = shunt_column_u32(view->cells, id) & ~SHUNT_CELL_PRUNED;
        const shunt_segment *row = shunt_segment_get(lane->table->segments, id);
        if (cell == 0) {
            continue;
        }
        if (!is_drawn(row)) {
            count_undrawn(state, row, lane);
            continue;
        }
        const shunt_placement *placement = shunt_placement_get(view, cell);
        shunt_coverage coverage = placement->candidates.count == 0 ? SHUNT_UNSERVED : SHUNT_PARTLY;
        coverage = placement->is_new || placement->candidates.count >= placement->expected ? SHUNT_WHOLE : coverage;
        lane->counts[(row->start_ms - timeline->first_ms) / timeline->step_ms][coverage]++;
        lane->counts[(row->end_ms - timeline->first_ms) / timeline->step_ms + 1][coverage]--;
    }
    for (size_t step = 1; step < timeline->steps; step++) {
        for (shunt_coverage coverage = 0; coverage < SHUNT_COVERAGES; coverage++) {
            lane->counts[step][coverage] += lane->counts[step - 1][coverage];
        }
    }
}

void shunt_timeline_of(const shunt_state *state, const shunt_table *table, shunt_timeline *out)
{
    *out = (shunt_timeline){.step_ms = 1};
    extent all = {{INT64_MAX, -1}, SHUNT_DAY_MS};
    for (shunt_side side = SHUNT_OFFLINE; side < SHUNT_SIDES; side++) {
        const shunt_table *half = side == table->side ? table : shunt_other_half(state, table);
        if (half != NULL && half->config != NULL) {
            out->lanes[out->lane_count++].table = half;
            measure(half, &all);
        }
    }
    if (all.span.last >= 0) {
        choose_steps(all, out);
    }
    for (size_t i = 0; i < out->lane_count; i++) {
        fill(state, out, &out->lanes[i]);
    }
}
