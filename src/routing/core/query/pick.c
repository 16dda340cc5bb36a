/* The balanced and replica-group selectors are one rule. Of a segment's n candidates, the query may use `width` in a
 * row, starting at `first` modulo n, and the segments of a placement take those in turn. Balanced routing has the whole
 * width, a replica group a width of one.
 *
 * Pinot takes turns in Java's hash order of the segments, which spreads them evenly only on average. Taking turns
 * within each placement spreads them exactly, and needs no names. */
#include "routing/core/query/pick.h"

enum { REQUEST_ID_MODULUS = 1000000000, TURN_SLOTS = 256, BATCH = 64 };
enum { MOST_UNDIVIDED = 8, DIVIDED = UINT16_MAX, SHORT_COPY = MOST_UNDIVIDED };

/* The rule for one number of candidates. A turn is a fraction of 2^32, so that advancing needs no division. */
typedef struct rule {
    uint32_t count, first, width, step;
} rule;

typedef struct picker {
    const shunt_view *view;
    uint32_t first, width;
    rule rules[SHUNT_FEW_CANDIDATES + 1];
} picker;

static rule make_rule(const picker *p, uint32_t count)
{
    uint32_t width = SHUNT_MIN(p->width, count);
    return count > 0 ? (rule){count, p->first % count, width, UINT32_MAX / width + 1} : (rule){.width = 1};
}

static inline rule rule_for(const picker *p, const shunt_placement *placement)
{
    uint32_t count = placement->candidates.count;
    return SHUNT_UNLIKELY(count > SHUNT_FEW_CANDIDATES) ? make_rule(p, count) : p->rules[count];
}

/* Placements start at turns a golden ratio apart, which spreads those that have a single segment. */
static inline uint32_t first_turn(uint32_t placement)
{
    return (placement - 1) * 0x9e3779b9U;
}

static inline uint32_t bucket_at(const shunt_placement *placement, rule r, uint32_t turn)
{
    if (SHUNT_UNLIKELY(r.count == 0)) {
        return shunt_bucket_without_candidates(placement);
    }
    uint32_t at = r.first + (uint32_t)((uint64_t)turn * r.width >> 32);
    return shunt_candidates_items(&placement->candidates)[at >= r.count ? at - r.count : at];
}

static inline uint32_t cell_of(const picker *p, uint32_t segment)
{
    return *(const uint32_t *)shunt_column_at(p->view->cells, segment, sizeof(uint32_t));
}

/* How many of the first `most` segments have the cell of the very first. */
static uint32_t count_same(const picker *p, const uint32_t *segments, uint32_t most, uint32_t cell)
{
    uint32_t least = 1;
    for (uint32_t tried = most; least < most; tried = most - (most - least) / 2) {
        if (cell_of(p, segments[tried - 1]) == cell) {
            least = tried;
        } else {
            most = tried - 1;
        }
    }
    return least;
}

/* Deals out segments of one placement in equal slices. */
static bool deal_slices(const picker *p, uint32_t id, const uint32_t *segments, uint32_t left, shunt_buckets *out)
{
    const shunt_placement *placement = shunt_column_at(p->view->placements, id, sizeof *placement);
    rule r = rule_for(p, placement);
    for (uint32_t slices = r.width, turn = first_turn(id); left > 0; slices--, turn += r.step) {
        uint32_t size = (left + slices - 1) / slices;
        if (!shunt_buckets_append(out, bucket_at(placement, r, turn), segments, size)) {
            return false;
        }
        segments += size;
        left -= size;
    }
    return true;
}

/* Segments in the order of their cells. */
static bool deal_placements(const picker *p, const shunt_ids *selected, shunt_buckets *out)
{
    for (size_t at = 0; at < selected->count;) {
        uint32_t cell = cell_of(p, selected->items[at]);
        if ((cell & SHUNT_CELL_PRUNED) != 0) {
            break; /* as are all the rest */
        }
        const shunt_placement *placement = shunt_column_at(p->view->placements, cell, sizeof *placement);
        uint32_t left =
            count_same(p, selected->items + at, (uint32_t)SHUNT_MIN(placement->segments, selected->count - at), cell);
        if (!deal_slices(p, cell, selected->items + at, left, out)) {
            return false;
        }
        at += left;
    }
    return true;
}

/* Any list of segments. Each step is a loop of its own, so that the cache misses of one batch overlap. */
static bool deal_segments(const picker *p, const shunt_ids *segments, shunt_buckets *out)
{
    uint32_t turns[TURN_SLOTS] = {0}; /* by placement; those that share a slot take turns together */
    for (size_t done = 0; done < segments->count; done += BATCH) {
        const uint32_t *batch = segments->items + done;
        size_t count = SHUNT_MIN(segments->count - done, BATCH);
        uint32_t cells[BATCH];
        uint32_t buckets[BATCH];
        for (size_t i = 0; i < count; i++) {
            cells[i] = cell_of(p, batch[i]);
        }
        for (size_t i = 0; i < count; i++) {
            __builtin_prefetch(
                shunt_column_at(p->view->placements, cells[i] & ~SHUNT_CELL_PRUNED, sizeof(shunt_placement)));
        }
        for (size_t i = 0; i < count; i++) {
            uint32_t id = cells[i] & ~SHUNT_CELL_PRUNED;
            const shunt_placement *placement = shunt_column_at(p->view->placements, id, sizeof *placement);
            rule r = rule_for(p, placement);
            buckets[i] = bucket_at(placement, r, first_turn(id) + turns[id % TURN_SLOTS]);
            turns[id % TURN_SLOTS] += r.step;
        }
        for (size_t i = 0; i < count; i++) {
            if ((cells[i] & SHUNT_CELL_PRUNED) == 0 && !shunt_buckets_add(out, buckets[i], batch[i])) {
                return false;
            }
        }
    }
    return true;
}

/* For each placement, the one bucket that takes all its segments, or DIVIDED. */
static void tabulate(const picker *p, shunt_candidate *buckets)
{
    for (uint32_t first = 0; first <= p->view->highest_placement; first += SHUNT_PAGE_ITEMS) {
        const shunt_page *page = shunt_column_page(p->view->placements, first);
        uint32_t count = page != NULL ? SHUNT_MIN((uint32_t)page->count, p->view->highest_placement + 1 - first) : 0;
        const char *ahead = (const char *)shunt_column_page(p->view->placements, first + SHUNT_PAGE_ITEMS);
        for (uint32_t i = 0; i < count; i++) {
            __builtin_prefetch(ahead != NULL ? ahead + i * sizeof(shunt_placement) : NULL);
            const shunt_placement *placement = (const shunt_placement *)shunt_page_items(page) + i;
            uint32_t bucket = bucket_at(placement, rule_for(p, placement), first_turn(first + i));
            buckets[first + i] = (shunt_candidate)(placement->segments <= MOST_UNDIVIDED ? bucket : DIVIDED);
        }
    }
}

/* Most of a scattered view. Reading every placement once, in order,
 * then costs less than a cache miss for each segment, and so many small placements spread evenly without dividing. */
static bool deal_scattered(const picker *p, shunt_ids *segments, shunt_arena *arena, shunt_buckets *out)
{
    shunt_candidate *buckets = shunt_arena_alloc(arena, p->view->highest_placement + 1, sizeof *buckets);
    if (buckets == NULL) {
        return false;
    }
    tabulate(p, buckets);
    uint32_t *left = segments->items;
    for (size_t done = 0; done < segments->count; done += BATCH) {
        const uint32_t *batch = segments->items + done;
        size_t count = SHUNT_MIN(segments->count - done, BATCH);
        uint32_t picks[BATCH];
        shunt_view_prefetch_cells(p->view, batch[0]);
        for (size_t i = 0; i < count; i++) {
            picks[i] = cell_of(p, batch[i]);
        }
        for (size_t i = 0; i < count; i++) {
            picks[i] = SHUNT_UNLIKELY((picks[i] & SHUNT_CELL_PRUNED) != 0) ? DIVIDED : buckets[picks[i]];
        }
        for (size_t i = 0; i < count; i++) {
            if (SHUNT_UNLIKELY(picks[i] == DIVIDED)) {
                *left++ = batch[i];
            } else if (!shunt_buckets_add(out, picks[i], batch[i])) {
                return false;
            }
        }
    }
    segments->count = (size_t)(left - segments->items);
    return deal_segments(p, segments, out);
}

/* Adds up to SHORT_COPY ids without a branch on how many, by copying too many. So many must be there to read. */
static inline bool add_few(shunt_buckets *out, uint32_t which, const uint32_t *segments, uint32_t count)
{
    shunt_bucket *bucket = &out->all[which];
    if (SHUNT_UNLIKELY(bucket->end - bucket->next < SHORT_COPY) && !shunt_buckets_make_room(out, which, SHORT_COPY)) {
        return false;
    }
    memcpy(bucket->next, segments, SHORT_COPY * sizeof *segments);
    bucket->next += count;
    return true;
}

/* All of a scattered view, in the order of its cells. The placements say how many segments each has, so no cell is
 * read, and both are read from end to end. */
static bool deal_whole_view(const picker *p, shunt_ids *segments, shunt_buckets *out)
{
    if (!SHUNT_RESERVE(segments->items, segments->capacity, segments->count + SHORT_COPY)) {
        return false;
    }
    const uint32_t *next = segments->items;
    for (uint32_t first = 0; first <= p->view->highest_placement; first += SHUNT_PAGE_ITEMS) {
        const shunt_page *page = shunt_column_page(p->view->placements, first);
        const char *ahead = (const char *)shunt_column_page(p->view->placements, first + SHUNT_PAGE_ITEMS);
        for (uint32_t i = 0, count = page != NULL ? (uint32_t)page->count : 0; i < count; i++) {
            __builtin_prefetch(ahead != NULL ? ahead + i * sizeof(shunt_placement) : NULL);
            const shunt_placement *placement = (const shunt_placement *)shunt_page_items(page) + i;
            if (SHUNT_UNLIKELY(placement->segments == 0 || placement->is_pruned)) { /* the pruned come last */
                continue;
            }
            bool ok = SHUNT_UNLIKELY(placement->segments > SHORT_COPY)
                          ? deal_slices(p, first + i, next, placement->segments, out)
                          : add_few(out, bucket_at(placement, rule_for(p, placement), first_turn(first + i)), next,
                                    placement->segments);
            if (!ok) {
                return false;
            }
            next += placement->segments;
        }
    }
    return true;
}

static bool deal(const picker *p, shunt_selection *selection, bool whole_view, shunt_arena *arena, shunt_buckets *out)
{
    if (whole_view && !selection->by_cell && shunt_view_is_scattered(p->view)) {
        return deal_whole_view(p, &selection->ids, out);
    }
    if (selection->by_cell) {
        return deal_placements(p, &selection->ids, out);
    }
    return shunt_view_is_scattered(p->view) && selection->ids.count >= p->view->highest_placement / 2
               ? deal_scattered(p, &selection->ids, arena, out)
               : deal_segments(p, &selection->ids, out);
}

bool shunt_pick_turn(const shunt_pick_request *request, uint32_t *out)
{
    const shunt_table *table = request->table;
    uint32_t period =
        table->config->selector == SHUNT_MULTI_STAGE ? table->instance_partitions->groups : request->view->period;
    *out = request->fixed_replica || period == 0 ? 0 : (uint32_t)(request->request_id % REQUEST_ID_MODULUS) % period;
    return request->fixed_replica || period > 0;
}

shunt_status shunt_pick(const shunt_pick_request *request, shunt_selection *selection, shunt_arena *arena,
                        shunt_buckets *out, shunt_error *err)
{
    shunt_selector selector = request->table->config->selector;
    uint32_t request_id = (uint32_t)(request->request_id % REQUEST_ID_MODULUS);
    bool whole_view = selection->whole_view;
    if (!shunt_selection_spell_out(selection, request->view)) {
        return shunt_fail_memory(err);
    }
    if (selector == SHUNT_MULTI_STAGE) {
        return shunt_pick_by_partition(request, request->fixed_replica ? 0 : request_id, &selection->ids, arena, out,
                                       err);
    }

    picker p = {.view = request->view, .width = request->replica_groups};
    p.first = request->fixed_replica ? (uint32_t)request->table->raw_name_hash & INT32_MAX : request_id;
    if (selector == SHUNT_BALANCED) {
        p.width = request->fixed_replica ? 1 : UINT32_MAX;
    }
    for (uint32_t count = 0; count <= SHUNT_FEW_CANDIDATES; count++) {
        p.rules[count] = make_rule(&p, count);
    }
    return deal(&p, selection, whole_view, arena, out) ? SHUNT_OK : shunt_fail_memory(err);
}
