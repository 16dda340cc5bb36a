/* The time and partition pruners. They walk the indexes, and so visit little more than the segments that they keep.
 * The empty pruner is a bit in each segment's cell, and is applied while picking. */
#ifndef SHUNT_ROUTING_CORE_QUERY_PRUNE_H
#define SHUNT_ROUTING_CORE_QUERY_PRUNE_H

#include "routing/core/filter/plan.h"
#include "routing/core/state.h"

typedef struct shunt_selection {
    bool whole_view; /* nothing was pruned, and `ids` is not filled */
    bool by_cell;    /* `ids` is in the order of the view's cells, and is best picked from in slices */
    shunt_ids ids;
} shunt_selection;

/* Selects from one of the table's views. `out` keeps its memory from call to call. */
SHUNT_MUST_CHECK shunt_status shunt_prune(const shunt_table *table, size_t view, const shunt_plan *plan,
                                          shunt_selection *out, shunt_error *err);

/* The partition that a plan's keys come to, if the table has one partition function and they keep exactly that one
 * partition's segments. Otherwise SHUNT_NO_PARTITION. */
uint32_t shunt_prune_sole_partition(const shunt_table *table, const shunt_plan *plan);

/* Whether a view has so many placements that they do not stay in the cache, as when it was placed at random. */
static inline bool shunt_view_is_scattered(const shunt_view *view)
{
    return view->highest_placement >= 4096;
}

/* For a walk in the order of ids that has come to this segment. */
__attribute__((always_inline)) static inline void shunt_view_prefetch_cells(const shunt_view *view, uint32_t segment)
{
    const shunt_page *ahead = shunt_column_page(view->cells, segment + 2 * SHUNT_PAGE_ITEMS);
    shunt_prefetch(ahead, SHUNT_PAGE_ITEMS * sizeof(uint32_t));
}

/* Fills `ids` for a selection of the whole view. False if memory ran out. */
bool shunt_selection_spell_out(shunt_selection *selection, const shunt_view *view);

#endif
