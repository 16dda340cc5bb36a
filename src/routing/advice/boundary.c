/* Metadata tells only where a segment's rows begin and end, and quiet spells between segments are normal. So a gap is
 * reported only at the boundary itself, or where it is as long as a push interval and the realtime half has rows. */
#include "routing/advice/boundary.h"

#include <stdlib.h>

#include "common/base/calendar.h"
#include "routing/core/table_name.h"

typedef struct hybrid {
    shunt_advice *advice;
    const shunt_state *state;
    const shunt_table *offline;
    const shunt_gap **tail;
    unsigned gap_count;
} hybrid;

const shunt_table *shunt_other_half(const shunt_state *state, const shunt_table *table)
{
    shunt_str raw = {table->name, strlen(table->name) - strlen(shunt_side_suffix(table->side))};
    return shunt_family_get(state, shunt_state_find_family(state, raw, false))->sides[1 - table->side];
}

static bool has_flags(const shunt_segment *row, uint64_t flags)
{
    return (row->flags & flags) == flags;
}

static bool holds_known_times(const shunt_segment *row)
{
    return has_flags(row, SHUNT_SEGMENT_ONLINE) && !has_flags(row, SHUNT_SEGMENT_EMPTY) && shunt_segment_has_times(row);
}

static void find_holder(const hybrid *h, shunt_boundary_explanation *out)
{
    const shunt_table *table = h->offline;
    size_t capacity = 0;
    for (uint32_t id = 1, limit = shunt_column_limit(table->segments); id < limit; id++) {
        const shunt_segment *row = shunt_segment_get(table->segments, id);
        if (!has_flags(row, SHUNT_SEGMENT_ONLINE | SHUNT_SEGMENT_SETS_END) ||
            row->end_ms < table->boundary.max_end_ms) {
            continue;
        }
        if (row->end_ms > table->boundary.max_end_ms) {
            shunt_advice_append(h->advice, &out->waiting, &capacity, (shunt_id_list){&id, 1});
        } else if (has_flags(row, SHUNT_SEGMENT_LOADED) && table->boundary.value != NULL &&
                   (out->segment == 0 || shunt_str_compare_java(shunt_names_get(table->names, id),
                                                                shunt_names_get(table->names, out->segment)) < 0)) {
            out->segment = id;
        }
    }
}

static const char *describe(const hybrid *h, const shunt_boundary_explanation *found)
{
    shunt_advice *advice = h->advice;
    const shunt_table *table = h->offline;
    const shunt_boundary *boundary = &table->boundary;
    if (boundary->fault != NULL) {
        return shunt_advice_text(advice, "There can be no time boundary, so queries on both halves fail: %s.",
                                 boundary->fault);
    }
    if (boundary->value == NULL) {
        shunt_advice_say(advice, "There is no time boundary, so queries read only the realtime half: no server has "
                                 "loaded an offline segment with rows and an end time.");
    } else {
        shunt_advice_say(advice, "The offline half serves %s <= %s (", table->config->time_column.ptr, boundary->value);
        shunt_advice_say_time(advice, boundary->value_ms);
        shunt_advice_say(advice, " UTC), and the realtime half the rest. ");
    }
    if (boundary->is_fixed) {
        shunt_advice_say(advice, "HYBRID_TABLE_TIME_BOUNDARY in the ideal state fixes it there.");
    } else if (found->segment != 0) {
        shunt_advice_say(advice, "%s holds it: it ends last of the loaded segments, and the boundary stays %s behind.",
                         shunt_table_segment_name(table, found->segment),
                         boundary->interval_ms == SHUNT_HOUR_MS ? "an hour" : "a day");
    }
    if (found->waiting.count > 0) {
        shunt_advice_say(advice, " It waits for a server to load ");
        shunt_advice_say_names(advice, table->names, found->waiting);
        shunt_advice_say(advice, ".");
    }
    return shunt_advice_said(advice);
}

/* Gaps */

/* The start of the time column's value that holds an instant. */
static int64_t round_down(const hybrid *h, int64_t ms)
{
    const shunt_time_format *format =
        shunt_schema_find(h->offline->schema, h->offline->config->time_column, false)->time;
    shunt_buf *text = &h->advice->text;
    int64_t rounded;
    shunt_time_to_text(format, h->state->settings.zone, ms, text);
    bool ok = shunt_time_to_ms(format, h->state->settings.zone, shunt_buf_str(text), &rounded, NULL) == SHUNT_OK;
    h->advice->failed |= text->failed;
    shunt_buf_clear(text);
    return ok ? rounded : ms;
}

/* Adds the times after `after` and up to `last`, if the column has a value there. */
static void add_gap(hybrid *h, int64_t after, int64_t last, const char *cause)
{
    if (h->gap_count == SHUNT_MAX_GAPS || last <= after || round_down(h, last) <= after) {
        return;
    }
    shunt_gap *gap = shunt_advice_alloc(h->advice, 1, sizeof *gap);
    if (gap == NULL) {
        return;
    }
    shunt_advice_say(h->advice, "Neither half serves the times after ");
    shunt_advice_say_time(h->advice, after);
    shunt_advice_say(h->advice, " and up to ");
    shunt_advice_say_time(h->advice, last);
    *gap =
        (shunt_gap){.first_ms = after + 1, .last_ms = last, .text = shunt_advice_text(h->advice, " UTC: %s.", cause)};
    *h->tail = gap;
    h->tail = &gap->next;
    h->gap_count++;
}

static int compare_starts(const void *a, const void *b, void *segments)
{
    return SHUNT_ORDER(shunt_segment_get(*(shunt_column *)segments, *(const uint32_t *)a)->start_ms,
                       shunt_segment_get(*(shunt_column *)segments, *(const uint32_t *)b)->start_ms);
}

/* Within `window` the realtime half has rows, but the boundary sends queries to the offline half. */
static void find_offline_holes(hybrid *h, shunt_span window)
{
    shunt_column rows = h->offline->segments;
    shunt_ids *ids = &h->advice->ids;
    ids->count = 0;
    for (uint32_t id = 1, limit = shunt_column_limit(rows); id < limit; id++) {
        const shunt_segment *row = shunt_segment_get(rows, id);
        if (holds_known_times(row) && row->end_ms >= window.first && row->start_ms <= window.last) {
            h->advice->failed |= !shunt_ids_push(ids, id);
        }
    }
    if (ids->count > 1) {
        qsort_r(ids->items, ids->count, sizeof *ids->items, compare_starts, &rows);
    }
    static const char hole[] = "they are before the boundary, but only realtime segments hold them";
    const shunt_boundary *boundary = &h->offline->boundary;
    int64_t covered = window.first - 1;
    for (size_t i = 0; i < ids->count; i++) {
        const shunt_segment *row = shunt_segment_get(rows, ids->items[i]);
        if (row->start_ms - 1 - covered >= boundary->interval_ms) {
            add_gap(h, covered, row->start_ms - 1, hole);
        }
        covered = SHUNT_MAX(covered, row->end_ms);
    }
    if (window.last > boundary->max_end_ms) {
        add_gap(h, covered, window.last, "the boundary is fixed past the end of the offline segments");
    } else if (window.last - covered >= boundary->interval_ms) {
        add_gap(h, covered, window.last, hole);
    }
}

/* False if it cannot look, because the router has not needed the realtime half's metadata. */
static bool find_gaps(hybrid *h, const shunt_table *realtime)
{
    shunt_span known = {INT64_MAX, -1};
    bool open_ended = false;
    bool any_metadata = false;
    for (uint32_t id = 1, limit = shunt_column_limit(realtime->segments); id < limit; id++) {
        const shunt_segment *row = shunt_segment_get(realtime->segments, id);
        open_ended |= has_flags(row, SHUNT_SEGMENT_ONLINE) && !shunt_segment_has_times(row);
        any_metadata |= has_flags(row, SHUNT_SEGMENT_ONLINE | SHUNT_SEGMENT_HAS_METADATA);
        if (holds_known_times(row)) {
            known = (shunt_span){SHUNT_MIN(known.first, row->start_ms), SHUNT_MAX(known.last, row->end_ms)};
        }
    }
    const shunt_boundary *boundary = &h->offline->boundary;
    if (known.last < 0 && !open_ended) {
        add_gap(h, boundary->value_ms, boundary->max_end_ms,
                "they are past the boundary, and the realtime half has no rows");
    } else if (known.last >= 0 && known.first > boundary->value_ms) {
        add_gap(h, boundary->value_ms, known.first - 1,
                "they are past the boundary, but before the oldest finished realtime segment");
    } else if (known.last >= 0) {
        find_offline_holes(
            h, (shunt_span){known.first, open_ended ? boundary->value_ms : SHUNT_MIN(known.last, boundary->value_ms)});
    }
    return any_metadata || !open_ended;
}

const shunt_boundary_explanation *shunt_explain_boundary(shunt_advice *advice, const shunt_state *state,
                                                         const shunt_table *table)
{
    const shunt_table *other = shunt_other_half(state, table);
    const shunt_table *offline = table->side == SHUNT_OFFLINE ? table : other;
    const shunt_table *realtime = table->side == SHUNT_OFFLINE ? other : table;
    if (offline == NULL || offline->config == NULL) {
        return NULL;
    }
    bool is_hybrid = realtime != NULL && realtime->config != NULL;
    if (!is_hybrid && (table != offline || (offline->boundary.value == NULL && offline->boundary.fault == NULL))) {
        return NULL;
    }
    shunt_boundary_explanation *out = shunt_advice_alloc(advice, 1, sizeof *out);
    if (out == NULL) {
        return NULL;
    }
    hybrid h = {.advice = advice, .state = state, .offline = offline, .tail = &out->gaps};
    out->table = offline;
    if (!offline->boundary.is_fixed && offline->boundary.fault == NULL) {
        find_holder(&h, out);
    }
    out->text = describe(&h, out);
    if (is_hybrid && offline->boundary.value != NULL && !find_gaps(&h, realtime)) {
        out->text = shunt_advice_text(
            advice, "%s Gaps were not looked for: no realtime segment's metadata has been read.", out->text);
    }
    return out;
}
