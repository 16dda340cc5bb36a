#include "routing/core/query/prune.h"

#include "routing/core/rules.h"

enum { LEAST_WORTH_REORDERING = 1024, LEAST_WORTH_SLICING = 8 };

/* Picking for a placement at a time pays only if placements are shared by many segments, as in replica groups. */
static bool has_large_placements(const shunt_view *view)
{
    return view->segments / LEAST_WORTH_SLICING >= view->highest_placement;
}

static bool add_timely(const shunt_table *table, shunt_tree tree, const shunt_plan *plan, shunt_ids *out)
{
    shunt_order order = shunt_order_by_time(&table->segments);
    return plan->timed ? shunt_tree_overlaps(tree, &order, plan->spans, plan->span_count, out)
                       : shunt_tree_list(tree, 0, UINT32_MAX, out);
}

static bool is_timely(const shunt_plan *plan, const shunt_segment *row)
{
    shunt_span span = shunt_segment_span(row);
    const shunt_span *end = plan->spans + plan->span_count;
    const shunt_span *found = shunt_spans_reaching(plan->spans, end, span.first);
    return found != end && found->first <= span.last;
}

/* Judges the segments from position `from` on one at a time, and drops those that cannot match. */
static shunt_status sift(const shunt_table *table, const shunt_plan *plan, shunt_ids *ids, size_t from,
                         shunt_error *err)
{
    size_t kept = from;
    for (size_t i = from; i < ids->count; i++) {
        const shunt_segment *row = shunt_segment_get(table->segments, ids->items[i]);
        bool matches = !plan->timed || (plan->span_count > 0 && is_timely(plan, row));
        if (matches && plan->keys != NULL) {
            shunt_status status = shunt_key_filter_matches(
                plan->keys, shunt_prunable_partitions(row, &table->config->partition_columns[0]), &matches, err);
            if (status != SHUNT_OK) {
                return status;
            }
        }
        if (matches) {
            ids->items[kept++] = ids->items[i];
        }
    }
    ids->count = kept;
    return SHUNT_OK;
}

static shunt_status find_partitions(const shunt_table *table, const shunt_plan *plan, size_t column,
                                    const shunt_partition_scheme *scheme, shunt_partition_ids *out, shunt_error *err)
{
    *out = (shunt_partition_ids){.all = true};
    if (!shunt_partition_function_trusted(scheme->function, table->config->partition_columns[column].function)) {
        return SHUNT_OK;
    }
    return shunt_key_filter_partitions(plan->keys, column, scheme->function, out, err);
}

static bool add_partitions(const shunt_table *table, const shunt_plan *plan, const shunt_partition_scheme *scheme,
                           shunt_partition_ids partitions, shunt_ids *out)
{
    size_t count = partitions.all ? shunt_column_limit(scheme->trees) : partitions.count;
    for (size_t i = 0; i < count; i++) {
        uint32_t partition = partitions.all ? (uint32_t)i : (uint32_t)partitions.ids[i];
        if (!add_timely(table, shunt_scheme_tree(scheme, partition), plan, out)) {
            return false;
        }
    }
    return true;
}

/* Of several columns that the filter reads, the first that narrows the search by itself. */
static size_t choose_column(const shunt_table *table, const shunt_plan *plan)
{
    uint32_t left = plan->key_columns;
    for (; (left & (left - 1)) != 0; left &= left - 1) {
        size_t column = (size_t)__builtin_ctz(left);
        const shunt_partition_index *index = &table->partition_indexes[column];
        shunt_partition_ids partitions;
        if (index->scheme_count > 0 &&
            find_partitions(table, plan, column, &index->schemes[0], &partitions, NULL) == SHUNT_OK &&
            !partitions.all) {
            break;
        }
    }
    return left != 0 ? (size_t)__builtin_ctz(left) : 0;
}

static shunt_status select_by_key(const shunt_table *table, const shunt_plan *plan, shunt_ids *out, shunt_error *err)
{
    size_t column = choose_column(table, plan);
    const shunt_partition_index *index = &table->partition_indexes[column];
    for (size_t i = 0; i < index->scheme_count; i++) {
        shunt_partition_ids partitions;
        shunt_status status = find_partitions(table, plan, column, &index->schemes[i], &partitions, err);
        if (status != SHUNT_OK) {
            return status;
        }
        if (!add_partitions(table, plan, &index->schemes[i], partitions, out)) {
            return shunt_fail_memory(err);
        }
    }
    size_t certain = plan->key_columns == 1U << column ? out->count : 0;
    return add_timely(table, index->loose, plan, out) ? sift(table, plan, out, certain, err) : shunt_fail_memory(err);
}

uint32_t shunt_prune_sole_partition(const shunt_table *table, const shunt_plan *plan)
{
    const shunt_partition_index *index = table->partition_indexes;
    shunt_partition_ids partitions;
    bool is_sole = plan->key_columns == 1 && index->scheme_count == 1 && index->loose.root == NULL &&
                   find_partitions(table, plan, 0, index->schemes, &partitions, NULL) == SHUNT_OK && !partitions.all &&
                   partitions.count == 1;
    return is_sole ? (uint32_t)partitions.ids[0] : SHUNT_NO_PARTITION;
}

/* Lists the view in the order of its cells, less the segments that are in `ids` on entry. */
static bool list_all_but(const shunt_view *view, shunt_ids *ids)
{
    /* The same array holds, behind the list, a bit for each segment. */
    size_t dropped = ids->count;
    size_t words = shunt_column_limit(view->cells) / 32 + 1;
    if (!SHUNT_RESERVE(ids->items, ids->capacity, view->segments + words)) {
        return false;
    }
    uint32_t *bits = memset(ids->items + view->segments, 0, words * sizeof *bits);
    for (size_t i = 0; i < dropped; i++) {
        bits[ids->items[i] / 32] |= 1U << ids->items[i] % 32;
    }
    ids->count = 0;
    if (!shunt_tree_list(view->by_cell, 0, UINT32_MAX, ids)) {
        return false;
    }
    uint32_t *kept = ids->items;
    for (const uint32_t *id = ids->items, *end = id + view->segments; id < end; id++) {
        if (!SHUNT_UNLIKELY(bits[*id / 32] >> *id % 32 & 1)) {
            *kept++ = *id;
        }
    }
    ids->count = (size_t)(kept - ids->items);
    return true;
}

/* A filter on time often keeps most of a table: the time boundary alone does. It is then cheaper to start from all. */
static bool select_by_time(const shunt_table *table, const shunt_plan *plan, shunt_selection *out)
{
    const shunt_view *view = &table->views[0];
    shunt_order order = shunt_order_by_time(&table->segments);
    uint32_t half = view->segments / 2;
    /* A look at the middle segment spares nearly all narrow filters the count. */
    out->by_cell = view->segments >= LEAST_WORTH_REORDERING && has_large_placements(view) && plan->span_count > 0 &&
                   is_timely(plan, shunt_segment_get(table->segments, shunt_tree_at(table->by_time, half))) &&
                   shunt_tree_count_overlaps(table->by_time, &order, plan->spans, plan->span_count) > half;
    if (!out->by_cell) {
        return add_timely(table, table->by_time, plan, &out->ids);
    }
    return shunt_tree_misses(table->by_time, &order, plan->spans, plan->span_count, &out->ids) &&
           list_all_but(view, &out->ids);
}

shunt_status shunt_prune(const shunt_table *table, size_t view, const shunt_plan *plan, shunt_selection *out,
                         shunt_error *err)
{
    out->ids.count = 0;
    out->whole_view = !plan->timed && plan->keys == NULL;
    out->by_cell = out->whole_view && has_large_placements(&table->views[view]);
    if (out->whole_view) {
        return SHUNT_OK;
    }
    if (view > 0) {
        return shunt_tree_list(table->by_name, 0, table->config->samplers[view - 1].first_n, &out->ids)
                   ? sift(table, plan, &out->ids, 0, err)
                   : shunt_fail_memory(err);
    }
    if (plan->keys != NULL) {
        return select_by_key(table, plan, &out->ids, err);
    }
    return select_by_time(table, plan, out) ? SHUNT_OK : shunt_fail_memory(err);
}

bool shunt_selection_spell_out(shunt_selection *selection, const shunt_view *view)
{
    bool whole_view = selection->whole_view;
    selection->whole_view = false;
    return !whole_view || shunt_tree_list(view->by_cell, 0, UINT32_MAX, &selection->ids);
}
