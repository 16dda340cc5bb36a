#include "routing/core/update/derived.h"

#include <stdlib.h>

#include "routing/core/rules.h"
#include "routing/core/update/partition_index.h"

/* One commit's work on one table. */
typedef struct job {
    shunt_draft *draft;
    shunt_derived *derived;
    shunt_segments *segments;
    shunt_effort effort;
    bool changed;
    shunt_ids touched;  /* for the samplers: segments that are or were online, and may have changed */
    uint32_t crossings; /* how many joined or left the online set */
} job;

static bool has(const shunt_segment *row, uint64_t flags)
{
    return (row->flags & flags) == flags;
}

/* Orders */

static const shunt_segment *row_of(const void *segments, uint32_t id)
{
    return shunt_segment_get(((const shunt_segments *)segments)->rows, id);
}

static int compare_creations(const void *segments, uint32_t a, uint32_t b)
{
    return SHUNT_ORDER(row_of(segments, a)->created_ms, row_of(segments, b)->created_ms);
}

static int compare_names(const void *segments, uint32_t a, uint32_t b)
{
    shunt_names names = ((const shunt_segments *)segments)->names.names;
    return shunt_str_compare_java(shunt_names_get(names, a), shunt_names_get(names, b));
}

/* One segment */

static uint64_t derive_flags(const job *j, const shunt_segment *row, bool was_loaded)
{
    shunt_column maps = j->draft->replica_maps.maps;
    if (j->derived->config == NULL || has(row, SHUNT_SEGMENT_HIDDEN) ||
        shunt_replicas_up(shunt_replicas_get(maps, row->ideal)) == 0) {
        return 0;
    }
    bool loaded = was_loaded || shunt_replicas_have(shunt_replicas_get(maps, row->external), SHUNT_STATE_ONLINE);
    bool recent = shunt_is_recent(row->created_ms, j->draft->now_ms, j->draft->settings.grace_ms);
    return SHUNT_SEGMENT_ONLINE | (loaded ? SHUNT_SEGMENT_LOADED : 0) | (recent ? SHUNT_SEGMENT_RECENT : 0);
}

typedef enum direction { OUT, IN } direction;

static bool move(const job *j, direction way, shunt_tree *tree, shunt_order order, uint32_t id)
{
    return (way == IN ? shunt_tree_insert : shunt_tree_remove)(&j->draft->store, tree, &order, id);
}

#define COUNTS_FOR_END (SHUNT_SEGMENT_ONLINE | SHUNT_SEGMENT_LOADED | SHUNT_SEGMENT_SETS_END)

static void count_end(shunt_derived *derived, direction way, int64_t end_ms)
{
    if (end_ms > derived->max_end_ms) {
        derived->max_end_ms = end_ms;
        derived->at_max_end = 0;
    }
    if (end_ms == derived->max_end_ms) {
        derived->at_max_end += way == IN ? 1 : UINT32_MAX;
    }
}

/* The boundary seldom moves back, so a scan when it does costs less than keeping every end in order. */
static void settle_end(const job *j)
{
    shunt_derived *derived = j->derived;
    if (derived->at_max_end > 0 || derived->max_end_ms == 0) {
        return;
    }
    derived->max_end_ms = 0;
    for (uint32_t id = 1; id <= j->segments->names.ids.highest; id++) {
        if (has(row_of(j->segments, id), COUNTS_FOR_END)) {
            count_end(derived, IN, row_of(j->segments, id)->end_ms);
        }
    }
}

/* Takes a segment out of, or puts it into, each ordered structure where `row`, the committed one, belongs and `other`
 * would not have the same place. */
static bool refile(const job *j, direction way, uint32_t id, const shunt_segment *row, const shunt_segment *other)
{
    if (!has(row, SHUNT_SEGMENT_ONLINE)) {
        return true;
    }
    shunt_derived *derived = j->derived;
    const shunt_table_config *config = derived->config;
    const shunt_column *rows = &j->segments->rows;
    shunt_span span = shunt_segment_span(row);
    shunt_span other_span = shunt_segment_span(other);
    bool crosses = !has(other, SHUNT_SEGMENT_ONLINE);
    bool retimed = crosses || span.first != other_span.first || span.last != other_span.last;
    bool repartitioned = row->partitions != other->partitions ||
                         has(row, SHUNT_SEGMENT_UNFINISHED) != has(other, SHUNT_SEGMENT_UNFINISHED);

    bool ok = true;
    bool for_routes = j->draft->metadata_use == SHUNT_FOR_ROUTES;
    if (config->prune_time && retimed && for_routes) {
        ok = move(j, way, &derived->by_time, shunt_order_by_time(rows), id);
    }
    if (config->sampler_count > 0 && crosses) {
        ok = ok && move(j, way, &derived->by_name, (shunt_order){j->segments, compare_names, NULL}, id);
    }
    if (derived->has_ends && has(row, COUNTS_FOR_END) &&
        !(has(other, COUNTS_FOR_END) && other->end_ms == row->end_ms)) {
        count_end(derived, way, row->end_ms);
    }
    if (has(row, SHUNT_SEGMENT_RECENT) && !(has(other, SHUNT_SEGMENT_RECENT) && other->created_ms == row->created_ms)) {
        ok = ok && move(j, way, &derived->recent, (shunt_order){j->segments, compare_creations, NULL}, id);
    }
    for (size_t i = 0; ok && for_routes && i < derived->index_count && (retimed || repartitioned); i++) {
        ok = (way == IN ? shunt_partition_index_add : shunt_partition_index_remove)(
            &j->draft->store, &derived->indexes[i], &config->partition_columns[i], rows, id);
    }
    return ok;
}

static int compare_ids(const void *unused, uint32_t a, uint32_t b)
{
    (void)unused;
    return SHUNT_ORDER(a, b);
}

/* `before` is NULL if the segment is in no structure yet. */
static bool refile_open(const job *j, uint32_t id, const shunt_segment *before, const shunt_segment *after)
{
    shunt_column maps = j->draft->replica_maps.maps;
    bool was_open = before != NULL && shunt_segment_is_open(maps, before);
    return was_open == shunt_segment_is_open(maps, after) ||
           move(j, was_open ? OUT : IN, &j->derived->open, (shunt_order){.compare = compare_ids}, id);
}

static bool update_views(job *j, uint32_t id, const shunt_segment *row)
{
    shunt_derived *derived = j->derived;
    const shunt_segment *member = has(row, SHUNT_SEGMENT_ONLINE) ? row : NULL;
    return shunt_view_update(j->draft, &derived->views[0], id, member, j->effort >= SHUNT_REJUDGE) &&
           (derived->view_count == 1 || j->effort == SHUNT_BUILD || shunt_ids_push(&j->touched, id));
}

/* Gives a segment the row `after`, whose derived flags are ignored. */
static bool update_segment(job *j, uint32_t id, shunt_segment after, bool indexed)
{
    shunt_derived *derived = j->derived;
    shunt_segment before = *row_of(j->segments, id);
    if (j->draft->pulls_metadata && after.ideal == 0) {
        shunt_segment_set_metadata(NULL, &after, NULL); /* it is asked for again if the segment returns */
    }
    after.flags &= ~(uint64_t)SHUNT_SEGMENT_DERIVED;
    after.flags |= derive_flags(j, &after, has(&before, SHUNT_SEGMENT_LOADED));
    if (!indexed) {
        before.flags &= ~(uint64_t)SHUNT_SEGMENT_DERIVED;
    } else if (memcmp(&before, &after, sizeof after) == 0) {
        return true;
    }

    if ((derived->has_open && !refile_open(j, id, indexed ? &before : NULL, &after)) ||
        !refile(j, OUT, id, &before, &after) || !shunt_segments_commit(j->draft, j->segments, id, &after) ||
        !refile(j, IN, id, &after, &before)) {
        return false;
    }
    if (!has(&before, SHUNT_SEGMENT_ONLINE) && !has(&after, SHUNT_SEGMENT_ONLINE)) {
        j->changed |= derived->config != NULL && (before.ideal != 0 || after.ideal != 0);
        return true;
    }
    j->draft->counters[SHUNT_COUNTER_SEGMENTS_TOUCHED]++;
    j->crossings += has(&before, SHUNT_SEGMENT_ONLINE) != has(&after, SHUNT_SEGMENT_ONLINE);
    if (derived->has_coverages && j->draft->metadata_use == SHUNT_FOR_ROUTES &&
        !shunt_coverages_update(j->draft, &derived->coverages, &derived->config->partition_columns[0], &before,
                                &after)) {
        return false;
    }
    before.flags ^= (before.flags ^ after.flags) & SHUNT_SEGMENT_RECENT; /* only the coverages show that one */
    j->changed |= memcmp(&before, &after, sizeof after) != 0;
    return update_views(j, id, &after);
}

/* The whole table */

static bool start_afresh(job *j, const shunt_derivation *how)
{
    shunt_derived *derived = j->derived;
    const shunt_table_config *config = how->config;
    shunt_derived_fini(&j->draft->store, derived);
    if (config == NULL) {
        return true;
    }
    j->draft->counters[SHUNT_COUNTER_TABLES_BUILT]++;
    derived->views = calloc(1 + config->sampler_count, sizeof *derived->views);
    derived->indexes = calloc(1 + config->partition_column_count, sizeof *derived->indexes);
    if (derived->views == NULL || derived->indexes == NULL) {
        return false;
    }
    derived->view_count = 1 + config->sampler_count;
    derived->index_count = config->partition_column_count;
    for (size_t i = 0; i < derived->view_count; i++) {
        derived->views[i].placements.strict = config->strict;
        derived->views[i].prune_empty = config->prune_empty;
    }
    const shunt_partition_function *function = derived->index_count == 1 ? config->partition_columns[0].function : NULL;
    derived->has_coverages = j->draft->settings.partition_metadata && function != NULL &&
                             shunt_partition_function_count(function) <= SHUNT_MAX_PARTITIONS;
    derived->coverages.partition_version = derived->coverages.replicated_version = j->draft->store.generation;
    derived->has_ends = how->side == SHUNT_OFFLINE;
    derived->has_open = how->side == SHUNT_REALTIME;
    return true;
}

static bool update_segments(job *j, bool frozen)
{
    const shunt_segments *segments = j->segments;
    bool ok = true;
    if (j->effort == SHUNT_BUILD) {
        for (uint32_t id = 1; ok && id <= segments->names.ids.highest; id++) {
            ok = update_segment(j, id, frozen ? *row_of(segments, id) : *shunt_segments_latest(segments, id), false);
        }
    } else if (!frozen) {
        ok = j->derived->view_count == 0 || shunt_view_move_whole_placements(j->draft, &j->derived->views[0], segments);
        for (size_t i = 0; ok && i < segments->staged_count; i++) {
            ok = update_segment(j, segments->staged[i].id, segments->staged[i].row, true);
        }
    }
    return ok;
}

static int64_t next_recent_end(const shunt_draft *draft, const shunt_derived *derived, shunt_column rows)
{
    uint32_t first = shunt_tree_at(derived->recent, 0);
    return first != 0 ? shunt_grace_end(shunt_segment_get(rows, first)->created_ms, draft->settings.grace_ms)
                      : INT64_MAX;
}

static bool expire_recent(job *j)
{
    while (next_recent_end(j->draft, j->derived, j->segments->rows) <= j->draft->now_ms) {
        uint32_t id = shunt_tree_at(j->derived->recent, 0);
        if (!update_segment(j, id, *row_of(j->segments, id), true)) {
            return false;
        }
    }
    return true;
}

/* Only a segment that is new now, or was created recently, can be judged otherwise by its creation time. */
static bool rejudge(job *j)
{
    shunt_derived *derived = j->derived;
    shunt_ids ids = {0};
    bool ok = shunt_tree_list(derived->recent, 0, UINT32_MAX, &ids);
    for (size_t i = 0; i < derived->view_count; i++) {
        ok = ok && shunt_tree_list(derived->views[i].expiring, 0, UINT32_MAX, &ids);
    }
    for (size_t i = 0; ok && i < ids.count; i++) {
        ok = update_views(j, ids.items[i], row_of(j->segments, ids.items[i]));
    }
    shunt_ids_fini(&ids);
    return ok;
}

/* A sample is the first N names. Each crossing shifts the others by at most one rank, so besides the touched segments
 * only those within that many ranks of N can have joined or left it. */
static bool update_sample(job *j, shunt_view_draft *view, uint32_t first_n)
{
    shunt_tree by_name = j->derived->by_name;
    uint32_t size = shunt_tree_size(by_name);
    uint32_t last = size > 0 ? shunt_tree_at(by_name, SHUNT_MIN(first_n, size) - 1) : 0;
    uint32_t to = first_n + (j->effort == SHUNT_BUILD ? 0 : j->crossings);
    size_t touched = j->touched.count;
    bool ok = shunt_tree_list(by_name, j->effort == SHUNT_BUILD ? 0 : first_n - SHUNT_MIN(first_n, j->crossings), to,
                              &j->touched);
    for (size_t i = 0; ok && i < j->touched.count; i++) {
        uint32_t id = j->touched.items[i];
        const shunt_segment *row = row_of(j->segments, id);
        bool member = has(row, SHUNT_SEGMENT_ONLINE) && compare_names(j->segments, id, last) <= 0;
        ok = shunt_view_update(j->draft, view, id, member ? row : NULL, j->effort >= SHUNT_REJUDGE);
    }
    j->touched.count = touched;
    return ok;
}

static bool settle_view(job *j, size_t index, bool servers_flipped)
{
    shunt_view_draft *view = &j->derived->views[index];
    if ((index > 0 && !update_sample(j, view, j->derived->config->samplers[index - 1].first_n)) ||
        !shunt_view_expire(j->draft, view, j->segments->rows) || !shunt_view_order(j->draft, view) ||
        (servers_flipped && !shunt_placements_review_servers(j->draft, &view->placements))) {
        return false;
    }
    j->changed |= view->changed || view->placements.unsettled.count > 0;
    view->changed = false;
    return shunt_placements_settle(j->draft, &view->placements);
}

bool shunt_derived_apply(shunt_draft *draft, shunt_derived *derived, shunt_segments *segments,
                         const shunt_derivation *how, bool *changed)
{
    job j = {.draft = draft, .derived = derived, .segments = segments, .effort = how->effort};
    bool ok = how->effort != SHUNT_BUILD || start_afresh(&j, how);
    derived->config = how->config;
    ok = ok && update_segments(&j, how->frozen) && expire_recent(&j) && (how->effort != SHUNT_REJUDGE || rejudge(&j));
    for (size_t i = 0; ok && i < derived->view_count; i++) {
        ok = settle_view(&j, i, how->servers_flipped);
    }
    settle_end(&j);
    shunt_ids_fini(&j.touched);
    *changed |= j.changed || derived->coverages.replicated_version == draft->store.generation;
    return ok && (how->frozen || shunt_segments_unstage(draft, segments));
}

static bool same_partition_column(const shunt_partition_column *a, const shunt_partition_column *b)
{
    bool both = a->function != NULL && b->function != NULL;
    return shunt_str_equal(a->name, b->name) && a->doubts_unfinished == b->doubts_unfinished &&
           (both ? shunt_partition_function_alike(a->function, b->function) : a->function == b->function);
}

bool shunt_derived_suits(const shunt_derived *derived, const shunt_table_config *config)
{
    const shunt_table_config *old = derived->config;
    if (old == NULL || config == NULL) {
        return old == config;
    }
    bool same = old->strict == config->strict && old->prune_empty == config->prune_empty &&
                old->prune_time == config->prune_time && old->sampler_count == config->sampler_count &&
                old->partition_column_count == config->partition_column_count;
    for (size_t i = 0; same && i < config->sampler_count; i++) {
        same = old->samplers[i].first_n == config->samplers[i].first_n;
    }
    for (size_t i = 0; same && i < config->partition_column_count; i++) {
        same = same_partition_column(&old->partition_columns[i], &config->partition_columns[i]);
    }
    return same;
}

int64_t shunt_derived_next_timer(const shunt_draft *draft, const shunt_derived *derived, shunt_column rows)
{
    int64_t next = next_recent_end(draft, derived, rows);
    for (size_t i = 0; i < derived->view_count; i++) {
        int64_t expiry = shunt_view_next_expiry(draft, &derived->views[i]);
        next = SHUNT_MIN(next, expiry);
    }
    return next;
}

void shunt_derived_fini(shunt_store *store, shunt_derived *derived)
{
    for (size_t i = 0; i < derived->view_count; i++) {
        shunt_view_fini(store, &derived->views[i]);
    }
    for (size_t i = 0; i < derived->index_count; i++) {
        shunt_partition_index_fini(store, &derived->indexes[i]);
    }
    free(derived->views);
    free(derived->indexes);
    shunt_column_clear_blocks(store, &derived->coverages.coverages);
    shunt_tree_clear(store, &derived->by_time);
    shunt_tree_clear(store, &derived->by_name);
    shunt_tree_clear(store, &derived->recent);
    shunt_tree_clear(store, &derived->open);
    *derived = (shunt_derived){0};
}
