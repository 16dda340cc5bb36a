/* The distinct placements of one view, with their candidates, and the counts behind the health gauges.
 *
 * Moving a segment only adjusts counts. Candidates are worked out in shunt_placements_settle(), once for each
 * placement that appeared, or whose servers changed; under strict routing, once for each ring with such a member. */
#ifndef SHUNT_ROUTING_CORE_UPDATE_PLACEMENTS_H
#define SHUNT_ROUTING_CORE_UPDATE_PLACEMENTS_H

#include "routing/core/update/draft.h"

/* Zero-initialised, with `strict` set, there are none. */
typedef struct shunt_placements {
    shunt_view view;
    bool strict;
    shunt_id_pool ids;
    shunt_index index; /* all of them */
    shunt_index rings; /* one member of each, by the servers of its ideal state */
    shunt_ids unsettled;
    uint32_t at_percent[101]; /* old segments with two or more expected replicas, by the share that is served */
    uint32_t with_candidates[SHUNT_FEW_CANDIDATES + 2]; /* segments, by how many they have; the last is for more */
} shunt_placements;

/* Whether two have the same replica maps, `is_new` and `is_pruned`, which is all that tells placements apart. */
bool shunt_placement_same(const shunt_placement *a, const shunt_placement *b);

/* Finds or makes the placement that is the same as `like`, and adds a segment to it. 0 if memory ran out. */
uint32_t shunt_placements_join(shunt_draft *draft, shunt_placements *all, const shunt_placement *like);

bool shunt_placements_leave(shunt_draft *draft, shunt_placements *all, uint32_t id);

/* Gives a placement another entry of the external view, unless one like that exists. Its segments must follow. */
bool shunt_placements_rekey(shunt_draft *draft, shunt_placements *all, uint32_t id, uint32_t external);

/* Unsettles the placements on the servers that have just flipped. */
bool shunt_placements_review_servers(shunt_draft *draft, shunt_placements *all);

/* Brings candidates and gauges up to date, and frees the placements without segments. */
bool shunt_placements_settle(shunt_draft *draft, shunt_placements *all);

void shunt_placements_fini(shunt_store *store, shunt_placements *all);

#endif
