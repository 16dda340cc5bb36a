/* The balanced and replica-group selectors are one rule. Of a segment's n candidates, the query may use `width` in a
 * row, starting at `first` modulo n, and the segments of a placement take those in turn. Balanced routing has the whole
 * width, a replica group a width of one.
 *
 * Pinot takes turns in Java's hash order of the segments, which spreads them evenly only on average. Taking turns
 * within each placement spreads them exactly, and needs no names. */
#include "routing/query/pick.h"

enum { REQUEST_ID_MODULUS = 1000000000, TURN_SLOTS = 256 };

/* The rule for one number of candidates. A turn is a fraction of 2^32, so that advancing needs no division. */
typedef struct rule {
    uint32_t first, width, step;
} rule;

typedef struct picker {
    shunt_column placements;
    shunt_buckets *out;
    uint32_t first, width;
    rule rules[SHUNT_FEW_CANDIDATES + 1];
    uint32_t turns[TURN_SLOTS]; /* by placement; those that share a slot take turns together */
} picker;

static rule make_rule(const picker *p, uint32_t candidates)
{
    uint32_t width = SHUNT_MIN(p->width, candidates);
    return (rule){p->first % candidates, width, UINT32_MAX / width + 1};
}

static inline uint32_t take_turn(picker *p, uint32_t placement, rule r, uint32_t candidates)
{
    /* Placements start at turns a golden ratio apart, which spreads those that have a single segment. */
    uint32_t *turn = &p->turns[placement % TURN_SLOTS];
    uint32_t now = *turn + (placement - 1) * 0x9e3779b9U;
    *turn += r.step;
    uint32_t at = r.first + (uint32_t)((uint64_t)now * r.width >> 32);
    return at >= candidates ? at - candidates : at;
}

static uint32_t pick_rarely(picker *p, uint32_t id, const shunt_placement *placement)
{
    uint32_t count = placement->candidates.count;
    return count == 0 ? shunt_bucket_without_candidates(placement)
                      : placement->candidates.many[take_turn(p, id, make_rule(p, count), count)];
}

/* `takes_turns` is a constant at each call, so each loop below is compiled twice. */
static inline __attribute__((always_inline)) bool pick_one(picker *p, uint32_t segment, uint32_t cell, bool takes_turns)
{
    if (cell == 0 || (cell & SHUNT_CELL_PRUNED) != 0) {
        return true;
    }
    const shunt_placement *placement = shunt_column_at(p->placements, cell, sizeof *placement);
    uint32_t count = placement->candidates.count;
    uint32_t bucket;
    if (SHUNT_UNLIKELY(count == 0 || count > SHUNT_FEW_CANDIDATES)) {
        bucket = pick_rarely(p, cell, placement);
    } else {
        bucket =
            placement->candidates.few[takes_turns ? take_turn(p, cell, p->rules[count], count) : p->rules[count].first];
    }
    return shunt_buckets_add(p->out, bucket, segment);
}

static inline __attribute__((always_inline)) bool pick_all(picker *p, shunt_column cells,
                                                           const shunt_selection *selection, bool takes_turns)
{
    for (size_t i = 0; i < selection->ids.count; i++) {
        uint32_t segment = selection->ids.items[i];
        if (!pick_one(p, segment, *(const uint32_t *)shunt_column_at(cells, segment, sizeof(uint32_t)), takes_turns)) {
            return false;
        }
    }
    uint32_t limit = selection->whole_view ? shunt_column_limit(cells) : 0;
    for (uint32_t base = 0; base < limit; base += SHUNT_PAGE_ITEMS) {
        const shunt_page *page = shunt_column_page(cells, base);
        for (uint32_t at = 0, count = page != NULL ? (uint32_t)page->count : 0; at < count; at++) {
            if (!pick_one(p, base + at, ((const uint32_t *)shunt_page_items(page))[at], takes_turns)) {
                return false;
            }
        }
    }
    return true;
}

shunt_status shunt_pick(const shunt_pick_request *request, shunt_selection *selection, shunt_arena *arena,
                        shunt_buckets *out, shunt_error *err)
{
    shunt_selector selector = request->table->config->selector;
    uint32_t request_id = (uint32_t)(request->request_id % REQUEST_ID_MODULUS);
    if (selector == SHUNT_MULTI_STAGE) {
        return shunt_selection_spell_out(selection, request->view)
                   ? shunt_pick_by_partition(request, request->fixed_replica ? 0 : request_id, &selection->ids, arena,
                                             out, err)
                   : shunt_fail_memory(err);
    }

    picker p = {.placements = request->view->placements, .out = out, .width = request->replica_groups};
    p.first = request->fixed_replica ? (uint32_t)request->table->raw_name_hash & INT32_MAX : request_id;
    if (selector == SHUNT_BALANCED) {
        p.width = request->fixed_replica ? 1 : UINT32_MAX;
    }
    for (uint32_t count = 1; count <= SHUNT_FEW_CANDIDATES; count++) {
        p.rules[count] = make_rule(&p, count);
    }
    bool ok = p.width > 1 ? pick_all(&p, request->view->cells, selection, true)
                          : pick_all(&p, request->view->cells, selection, false);
    return ok ? SHUNT_OK : shunt_fail_memory(err);
}
