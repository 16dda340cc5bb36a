/* The segments of one view: which placement each has, and which are new.
 *
 * A segment is new while it is unconverged and within its grace. The grace starts when the view first meets it, and a
 * segment that has been old stays old until it leaves. */
#ifndef SHUNT_ROUTING_CORE_UPDATE_VIEW_H
#define SHUNT_ROUTING_CORE_UPDATE_VIEW_H

#include "routing/core/update/placements.h"
#include "routing/core/update/segments.h"

/* Zero-initialised, with `placements.strict` and `prune_empty` set, it is empty. */
typedef struct shunt_view_draft {
    shunt_placements placements;
    bool prune_empty;
    bool is_ordered;     /* `by_cell` is kept; until then it is empty */
    shunt_tree expiring; /* the new segments, by the start of their grace */
    bool changed;        /* set whenever a segment moves; the owner clears it */
} shunt_view_draft;

/* Brings one segment up to date; `row` is NULL if it is not in the view. `by_creation` starts its grace at its creation
 * time, whatever the view knew of it, as a broker does when it builds a table. */
bool shunt_view_update(shunt_draft *draft, shunt_view_draft *view, uint32_t id, const shunt_segment *row,
                       bool by_creation);

/* Ends a build: sorts the segments into `by_cell` at once, which is several times faster than one by one. */
bool shunt_view_order(shunt_draft *draft, shunt_view_draft *view);

/* Call it before updating the staged segments. When a server goes or comes, all segments of a placement get the same
 * new entry. The placement then takes that entry itself, and none of them has to move. */
bool shunt_view_move_whole_placements(shunt_draft *draft, shunt_view_draft *view, const shunt_segments *segments);

/* Makes old the new segments whose grace has ended. */
bool shunt_view_expire(shunt_draft *draft, shunt_view_draft *view, shunt_column rows);

/* When that next has something to do; INT64_MAX if never. */
int64_t shunt_view_next_expiry(const shunt_draft *draft, const shunt_view_draft *view);

void shunt_view_fini(shunt_store *store, shunt_view_draft *view);

#endif
