/* The segments lie in an array in the order of their times, under a binary tree. A node knows the extremes of the times
 * below it, their sums and their servers, so a question takes it or leaves it whole, except along the edge of a span.
 *
 * For keys there is a second such array, in which the segments with the same partition metadata, a group, lie together.
 */
#include "routing/advice/reach.h"

#include <stdlib.h>

#include "routing/core/rules.h"
#include "shunt/route.h"

enum { LEAST_LEAF = 8 };

typedef struct entry {
    shunt_span times;
    const shunt_partition_set *partitions;
    uint64_t bytes;
    uint32_t id, rows;
    uint16_t servers[SHUNT_PICK_KINDS]; /* 0 for none */
    bool empty;
    bool unsure; /* only a stock broker prunes it by its partitions */
} entry;

typedef struct node {
    shunt_span firsts, lasts; /* the least and the greatest of each */
    shunt_load load;
} node;

/* Node 1 is the root, and node n has 2n and 2n + 1 below it. */
typedef struct tree {
    entry *entries;
    node *nodes;
    uint64_t *servers; /* a set for each node */
} tree;

typedef struct group {
    uint32_t from, to;
} group;

/* The groups by their partition of one column. Those with no sole partition under `function` come last. */
typedef struct group_index {
    const shunt_partition_function *function;
    struct filed_group {
        uint32_t partition;
        group group;
    } * items;
} group_index;

struct shunt_reach {
    const shunt_table *table;
    shunt_arena *arena;
    size_t count, words;
    size_t leaf_size, leaves; /* `leaves` is a power of two */
    uint32_t without_metadata;
    tree by_time, by_group; /* the second is made when first needed, with what follows */
    size_t group_count;
    group_index indexes[SHUNT_MAX_PARTITION_COLUMNS];
};

uint32_t shunt_count_servers(const shunt_state *state, const uint64_t *servers, shunt_picks_by by)
{
    size_t words = shunt_server_words(state) / SHUNT_PICK_KINDS;
    uint32_t count = 0;
    for (size_t i = 0; i < words; i++) {
        count += (uint32_t)__builtin_popcountll(servers[by * words + i]);
    }
    return count;
}

uint32_t shunt_reach_without_metadata(const shunt_reach *reach)
{
    return reach->without_metadata;
}

static void add_entry(const shunt_reach *reach, const entry *e, shunt_load *load, uint64_t *servers)
{
    shunt_load_add(load, (shunt_load){1, e->rows, e->bytes, e->empty});
    for (size_t by = 0; servers != NULL && by < SHUNT_PICK_KINDS; by++) {
        uint16_t server = e->servers[by];
        servers[by * reach->words / SHUNT_PICK_KINDS + server / 64] |= (uint64_t)(server != 0) << server % 64;
    }
}

static void add_node(const shunt_reach *reach, const tree *t, size_t at, shunt_load *load, uint64_t *servers)
{
    shunt_load_add(load, t->nodes[at].load);
    for (size_t i = 0, words = servers != NULL ? reach->words : 0; i < words; i++) {
        servers[i] |= t->servers[at * words + i];
    }
}

/* Building */

static void widen(shunt_span *extremes, shunt_span more)
{
    *extremes = (shunt_span){SHUNT_MIN(extremes->first, more.first), SHUNT_MAX(extremes->last, more.last)};
}

static bool build_nodes(const shunt_reach *reach, tree *t)
{
    t->nodes = shunt_arena_alloc(reach->arena, 2 * reach->leaves, sizeof *t->nodes);
    t->servers = shunt_arena_alloc(reach->arena, 2 * reach->leaves * reach->words, sizeof *t->servers);
    if (t->nodes == NULL || t->servers == NULL) {
        return false;
    }
    for (size_t at = 2 * reach->leaves; at-- > 1;) {
        node *n = &t->nodes[at];
        uint64_t *servers = t->servers + at * reach->words;
        n->firsts = n->lasts = (shunt_span){INT64_MAX, 0};
        for (size_t child = 2 * at; at < reach->leaves && child <= 2 * at + 1; child++) {
            widen(&n->firsts, t->nodes[child].firsts);
            widen(&n->lasts, t->nodes[child].lasts);
            add_node(reach, t, child, &n->load, servers);
        }
        size_t from = at >= reach->leaves ? (at - reach->leaves) * reach->leaf_size : reach->count;
        for (size_t i = from; i < SHUNT_MIN(from + reach->leaf_size, reach->count); i++) {
            const entry *e = &t->entries[i];
            widen(&n->firsts, (shunt_span){e->times.first, e->times.first});
            widen(&n->lasts, (shunt_span){e->times.last, e->times.last});
            add_entry(reach, e, &n->load, servers);
        }
    }
    return true;
}

static int compare_times(const void *left, const void *right)
{
    const entry *a = left, *b = right;
    int order = SHUNT_ORDER(a->times.first, b->times.first);
    return order != 0 ? order : SHUNT_ORDER(a->times.last, b->times.last);
}

static int compare_metadata(const entry *a, const entry *b)
{
    int order = SHUNT_ORDER((uintptr_t)a->partitions, (uintptr_t)b->partitions);
    return order != 0 ? order : SHUNT_ORDER(a->unsure, b->unsure);
}

static int compare_groups(const void *left, const void *right)
{
    int order = compare_metadata(left, right);
    return order != 0 ? order : compare_times(left, right);
}

static int compare_filed(const void *left, const void *right)
{
    return SHUNT_ORDER(((const struct filed_group *)left)->partition, ((const struct filed_group *)right)->partition);
}

/* The function of most segments, or NULL. */
static const shunt_partition_function *commonest_function(const shunt_partition_index *index)
{
    const shunt_partition_scheme *best = NULL;
    for (size_t i = 0; i < index->scheme_count; i++) {
        best = best == NULL || index->schemes[i].segments > best->segments ? &index->schemes[i] : best;
    }
    return best != NULL ? best->function : NULL;
}

static bool index_groups(shunt_reach *reach, size_t column)
{
    const entry *entries = reach->by_group.entries;
    group_index *index = &reach->indexes[column];
    index->function = commonest_function(&reach->table->partition_indexes[column]);
    index->items = shunt_arena_alloc(reach->arena, reach->group_count, sizeof *index->items);
    if (index->items == NULL) {
        return false;
    }
    for (uint32_t from = 0, to = 0, count = 0; from < reach->count; from = to) {
        while (to < reach->count && compare_metadata(&entries[from], &entries[to]) == 0) {
            to++;
        }
        const shunt_column_partitions *held =
            shunt_partition_set_find(entries[from].partitions, reach->table->config->partition_columns[column].name);
        bool fits = held != NULL && held->function == index->function && !entries[from].unsure;
        index->items[count++] =
            (struct filed_group){fits ? shunt_sole_partition(held) : SHUNT_NO_PARTITION, {from, to}};
    }
    qsort(index->items, reach->group_count, sizeof *index->items, compare_filed);
    return true;
}

static bool build_groups(shunt_reach *reach)
{
    entry *entries = shunt_arena_alloc(reach->arena, reach->count, sizeof *entries);
    if (entries == NULL) {
        return false;
    }
    memcpy(entries, reach->by_time.entries, reach->count * sizeof *entries);
    qsort(entries, reach->count, sizeof *entries, compare_groups);
    reach->by_group.entries = entries;
    reach->group_count = 0;
    for (size_t i = 0; i < reach->count; i++) {
        reach->group_count += i == 0 || compare_metadata(&entries[i - 1], &entries[i]) != 0;
    }
    for (size_t column = 0; column < reach->table->config->partition_column_count; column++) {
        if (!index_groups(reach, column)) {
            return false;
        }
    }
    return build_nodes(reach, &reach->by_group);
}

static void list_segment(shunt_reach *reach, const shunt_view *view, uint32_t id, uint32_t server)
{
    const shunt_table_config *config = reach->table->config;
    const shunt_segment *row = shunt_segment_get(reach->table->segments, id);
    const shunt_candidates *candidates = &shunt_placement_get(view, shunt_column_u32(view->cells, id))->candidates;
    shunt_segment_size size = shunt_segment_size_get(reach->table->sizes, id);
    reach->without_metadata += (row->flags & SHUNT_SEGMENT_HAS_METADATA) == 0;
    reach->by_time.entries[reach->count++] = (entry){
        .times = shunt_segment_span(row),
        .partitions = row->partitions,
        .bytes = size.bytes,
        .id = id,
        .rows = size.rows,
        .servers = {(uint16_t)server, candidates->count > 0 ? shunt_candidates_items(candidates)[0] / 2 : 0},
        .empty = (row->flags & SHUNT_SEGMENT_EMPTY) != 0,
        .unsure = config->partition_column_count > 0 &&
                  shunt_prunable_partitions(row, &config->partition_columns[0]) != row->partitions,
    };
}

/* Fills `picked`, by segment. A table that cannot be routed whole just now reaches no server. */
static shunt_status pick_servers(const shunt_snapshot *snapshot, const shunt_table *table, size_t view,
                                 uint32_t *picked, shunt_error *err)
{
    shunt_route *route = NULL;
    if (shunt_route_new(&route, err) != SHUNT_OK) {
        return SHUNT_ERR_NO_MEMORY;
    }
    shunt_route_request request = {.size = sizeof request,
                                   .sampler = view > 0 ? table->config->samplers[view - 1].name.ptr : NULL};
    shunt_status status = shunt_route_filter(route, snapshot, table, &request, NULL);
    const shunt_route_table *routed = shunt_route_table_at(route, 0);
    for (size_t i = 0; status == SHUNT_OK && i < routed->server_count; i++) {
        const shunt_route_server *server = shunt_route_server_at(routed, i);
        for (size_t at = 0; at < server->segments.count; at++) {
            picked[server->segments.ids[at]] = server->server;
        }
    }
    shunt_route_free(route);
    return status == SHUNT_ERR_NO_MEMORY ? shunt_fail_memory(err) : SHUNT_OK;
}

shunt_status shunt_reach_new(const shunt_snapshot *snapshot, const shunt_table *table, size_t view, shunt_arena *arena,
                             shunt_reach **out, shunt_error *err)
{
    const shunt_view *shown = &table->views[view];
    uint32_t limit = shunt_column_limit(shown->cells);
    shunt_reach *reach = *out = shunt_arena_alloc(arena, 1, sizeof *reach);
    uint32_t *picked = shunt_arena_alloc(arena, limit, sizeof *picked);
    entry *entries = shunt_arena_alloc(arena, shown->segments, sizeof *entries);
    if (reach == NULL || picked == NULL || entries == NULL ||
        pick_servers(snapshot, table, view, picked, err) != SHUNT_OK) {
        return shunt_fail_memory(err);
    }
    *reach = (shunt_reach){.table = table, .arena = arena, .words = shunt_server_words(&snapshot->state), .leaves = 1};
    reach->by_time.entries = entries;
    for (uint32_t id = 1; id < limit; id++) {
        uint32_t cell = shunt_column_u32(shown->cells, id);
        if (cell != 0 && (cell & SHUNT_CELL_PRUNED) == 0) {
            list_segment(reach, shown, id, picked[id]);
        }
    }
    qsort(entries, reach->count, sizeof *entries, compare_times);
    /* The sets of servers then take a few words for each segment, however many servers there are. */
    reach->leaf_size = SHUNT_MAX(LEAST_LEAF, reach->words);
    while (reach->leaves * reach->leaf_size < reach->count) {
        reach->leaves *= 2;
    }
    return build_nodes(reach, &reach->by_time) ? SHUNT_OK : shunt_fail_memory(err);
}

/* Asking */

typedef enum share { NONE, SOME, ALL } share;

typedef struct walk {
    const shunt_reach *reach;
    const shunt_reach_question *question;
    const tree *tree;
    group range;
    const shunt_plan *other; /* NULL while its times do not matter */
    shunt_load load;
    bool failed;
} walk;

/* How many of the segments with such times a plan keeps. For a single segment the answer is never SOME. */
static share kept_by(const shunt_plan *plan, shunt_span firsts, shunt_span lasts)
{
    if (!plan->timed || plan->span_count == 0) {
        return plan->timed ? NONE : ALL;
    }
    const shunt_span *end = plan->spans + plan->span_count;
    const shunt_span *span = shunt_spans_reaching(plan->spans, end, firsts.first);
    if (span == end || span->first > lasts.last) {
        return NONE;
    }
    span = shunt_spans_reaching(span, end, firsts.last);
    return span != end && span->first <= lasts.first ? ALL : SOME;
}

static share wanted(const walk *w, shunt_span firsts, shunt_span lasts)
{
    share own = kept_by(w->question->plan, firsts, lasts);
    if (own == NONE || w->other == NULL) {
        return own;
    }
    share other = kept_by(w->other, firsts, lasts);
    other = w->question->kept_by_other ? other : ALL - other;
    return SHUNT_MIN(own, other);
}

static void visit_entries(walk *w, size_t from, size_t to)
{
    for (const entry *e = w->tree->entries + from; e < w->tree->entries + to; e++) {
        if (wanted(w, (shunt_span){e->times.first, e->times.first}, (shunt_span){e->times.last, e->times.last}) ==
            ALL) {
            add_entry(w->reach, e, &w->load, w->question->servers);
            w->failed |= w->question->segments != NULL && !shunt_ids_push(w->question->segments, e->id);
        }
    }
}

/* The node has room for `size` entries from `from` on, and some of them are in the walk's range. */
static void visit(walk *w, size_t at, size_t from, size_t size)
{
    const node *n = &w->tree->nodes[at];
    size_t to = SHUNT_MIN(from + size, w->reach->count), middle = from + size / 2;
    share taken = wanted(w, n->firsts, n->lasts);
    if (taken == NONE) {
        return;
    }
    if (taken == ALL && from >= w->range.from && to <= w->range.to && w->question->segments == NULL) {
        add_node(w->reach, w->tree, at, &w->load, w->question->servers);
    } else if (at >= w->reach->leaves) {
        visit_entries(w, SHUNT_MAX(from, w->range.from), SHUNT_MIN(to, w->range.to));
    } else {
        if (w->range.from < middle) {
            visit(w, 2 * at, from, size / 2);
        }
        if (w->range.to > middle) {
            visit(w, 2 * at + 1, middle, size / 2);
        }
    }
}

/* Starts at the lowest node that holds the whole range. */
static void visit_range(walk *w, group range, bool other_keeps_keys)
{
    const shunt_plan *other = w->question->other;
    bool other_drops_all = other != NULL && (other->never || !other_keeps_keys);
    if (range.from == range.to || (other_drops_all && w->question->kept_by_other)) {
        return;
    }
    w->range = range;
    w->other = other_drops_all ? NULL : other;
    size_t size = w->reach->leaf_size, first = range.from / size, last = (range.to - 1) / size,
           level = w->reach->leaves;
    for (; first != last; first /= 2, last /= 2, level /= 2) {
        size *= 2;
    }
    visit(w, level + first, first * size, size);
}

static shunt_status keeps_keys(const shunt_plan *plan, const entry *e, bool *out, shunt_error *err)
{
    *out = true;
    if (plan == NULL || plan->keys == NULL || (e->unsure && !plan->as_stock)) {
        return SHUNT_OK;
    }
    return shunt_key_filter_matches(plan->keys, e->partitions, out, err);
}

/* Visits those groups of an index whose partitions lie from `first` to `last`. */
static shunt_status visit_groups(walk *w, const group_index *index, uint32_t first, uint32_t last, shunt_error *err)
{
    size_t at = 0, count = w->reach->group_count;
    for (size_t high = count; at < high;) {
        size_t middle = at + (high - at) / 2;
        if (index->items[middle].partition < first) {
            at = middle + 1;
        } else {
            high = middle;
        }
    }
    for (; at < count && index->items[at].partition <= last; at++) {
        const entry *sample = &w->tree->entries[index->items[at].group.from];
        bool own, other;
        shunt_status status = keeps_keys(w->question->plan, sample, &own, err);
        if (status != SHUNT_OK || (status = keeps_keys(w->question->other, sample, &other, err)) != SHUNT_OK) {
            return status;
        }
        if (own) {
            visit_range(w, index->items[at].group, other);
        }
    }
    return SHUNT_OK;
}

static shunt_status visit_by_key(walk *w, shunt_error *err)
{
    const shunt_plan *plan = w->question->plan;
    const group_index *index = w->reach->indexes;
    shunt_partition_ids partitions = {.all = true};
    for (uint32_t left = plan->key_columns; left != 0 && partitions.all; left &= left - 1) {
        size_t column = (size_t)__builtin_ctz(left);
        index = &w->reach->indexes[column];
        shunt_status status = index->function != NULL
                                  ? shunt_key_filter_partitions(plan->keys, column, index->function, &partitions, err)
                                  : SHUNT_OK;
        if (status != SHUNT_OK) {
            return status;
        }
    }
    for (size_t i = 0; !partitions.all && i < partitions.count; i++) {
        uint32_t partition = (uint32_t)partitions.ids[i];
        shunt_status status = partitions.ids[i] >= 0 ? visit_groups(w, index, partition, partition, err) : SHUNT_OK;
        if (status != SHUNT_OK) {
            return status;
        }
    }
    return visit_groups(w, index, partitions.all ? 0 : SHUNT_NO_PARTITION, SHUNT_NO_PARTITION, err);
}

shunt_status shunt_reach_ask(shunt_reach *reach, const shunt_reach_question *question, shunt_load *out,
                             shunt_error *err)
{
    *out = (shunt_load){0};
    if (question->plan->never) {
        return SHUNT_OK;
    }
    bool by_key = question->plan->keys != NULL || (question->other != NULL && question->other->keys != NULL);
    if (by_key && reach->by_group.servers == NULL && !build_groups(reach)) {
        return shunt_fail_memory(err);
    }
    walk w = {.reach = reach, .question = question, .tree = by_key ? &reach->by_group : &reach->by_time};
    shunt_status status = SHUNT_OK;
    if (by_key) {
        status = visit_by_key(&w, err);
    } else {
        visit_range(&w, (group){0, (uint32_t)reach->count}, true);
    }
    *out = w.load;
    return w.failed ? shunt_fail_memory(err) : status;
}
