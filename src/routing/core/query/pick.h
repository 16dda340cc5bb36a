/* The instance selectors' choice of one candidate for each selected segment. */
#ifndef SHUNT_ROUTING_CORE_QUERY_PICK_H
#define SHUNT_ROUTING_CORE_QUERY_PICK_H

#include "routing/core/query/buckets.h"
#include "routing/core/query/prune.h"

typedef struct shunt_pick_request {
    const shunt_table *table;
    const shunt_view *view;
    uint64_t request_id;
    bool fixed_replica;
    uint32_t replica_groups;
} shunt_pick_request;

/* Puts each selected segment that the empty pruner keeps into one bucket. `arena` is for scratch memory.
 * Errors: SHUNT_ERR_UNAVAILABLE if the multi-stage selector finds no replica group. */
SHUNT_MUST_CHECK shunt_status shunt_pick(const shunt_pick_request *request, shunt_selection *selection,
                                         shunt_arena *arena, shunt_buckets *out, shunt_error *err);

/* Gives all that the request id says about the picks. False if no small number does. */
bool shunt_pick_turn(const shunt_pick_request *request, uint32_t *out);

/* The multi-stage selector, for shunt_pick(). It tries replica groups from `preferred` on, cyclically. */
SHUNT_MUST_CHECK shunt_status shunt_pick_by_partition(const shunt_pick_request *request, uint32_t preferred,
                                                      const shunt_ids *segments, shunt_arena *arena, shunt_buckets *out,
                                                      shunt_error *err);

/* Whether that selector could route the whole table if the servers marked in `stopped`, which may be NULL, were no
 * candidates. Errors: as for shunt_pick(). */
SHUNT_MUST_CHECK shunt_status shunt_check_replica_groups(const shunt_table *table, const bool *stopped,
                                                         shunt_arena *arena, shunt_error *err);

/* Marks, by partition and then group, the replica groups that hold all that their partition needs without those
 * servers. False if memory ran out. */
bool shunt_find_whole_groups(const shunt_table *table, const bool *stopped, shunt_arena *arena, bool *whole);

/* The slot that decides a server's instance partition; NULL if it has none, and so is never picked. */
const struct shunt_instance_slot *shunt_find_instance_slot(const shunt_instance_partitions *layout, uint32_t server);

#endif
