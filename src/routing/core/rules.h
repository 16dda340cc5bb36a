/* Pinot's rules for one segment: whether it is online or converged, which replicas may be asked, and its partition. */
#ifndef SHUNT_ROUTING_CORE_RULES_H
#define SHUNT_ROUTING_CORE_RULES_H

#include "routing/core/state.h"

static inline bool shunt_state_is_up(uint16_t state)
{
    return state == SHUNT_STATE_ONLINE || state == SHUNT_STATE_CONSUMING;
}

/* Walks the servers of an ideal-state entry, with what the external view says of each. */
typedef struct shunt_replica_walk {
    shunt_replicas ideal, external; /* what is left of each */
    uint16_t server;
    uint16_t wanted, reported; /* its states */
} shunt_replica_walk;

shunt_replica_walk shunt_replica_walk_over(shunt_column maps, uint32_t ideal, uint32_t external);
bool shunt_replica_walk_next(shunt_replica_walk *walk);

static inline bool shunt_replica_serves(const shunt_replica_walk *replica)
{
    return shunt_state_is_up(replica->wanted) && shunt_state_is_up(replica->reported);
}

uint32_t shunt_replicas_up(shunt_replicas replicas);
bool shunt_replicas_have(shunt_replicas replicas, shunt_replica_state state);

/* Whether the ideal state has the segment consuming, or up on no server. A stream partition's newest segment is one or
 * the other, unless its consumption was ended on purpose. */
bool shunt_segment_is_open(shunt_column maps, const shunt_segment *segment);

/* Whether servers are still loading the segment. One that a server has failed to load is not worth waiting for. */
bool shunt_is_unconverged(shunt_column maps, uint32_t ideal, uint32_t external);

/* Whether a time is within the grace period, whose last millisecond still counts. */
static inline bool shunt_is_recent(int64_t since_ms, int64_t now_ms, int64_t grace_ms)
{
    return since_ms > 0 && (since_ms > now_ms || now_ms - since_ms <= grace_ms);
}

/* When it no longer is. */
static inline int64_t shunt_grace_end(int64_t since_ms, int64_t grace_ms)
{
    return since_ms < INT64_MAX - grace_ms ? since_ms + grace_ms + 1 : INT64_MAX;
}

/* Why a replica is a candidate, or the first rule that removes it. */
typedef enum shunt_verdict {
    SHUNT_VERDICT_SERVES,
    SHUNT_VERDICT_OPTIONAL, /* of a new segment, and not loaded yet */
    SHUNT_VERDICT_NOT_WANTED,
    SHUNT_VERDICT_NOT_LOADED,
    SHUNT_VERDICT_BLOCKED,
    SHUNT_VERDICT_NOT_ROUTABLE
} shunt_verdict;

shunt_verdict shunt_replica_verdict(const shunt_replica_walk *replica, bool is_new, bool strict, bool blocked,
                                    bool routable);

/* Strict routing: sets blocked[i] if the i-th server of this placement's ideal state fails to serve an old segment
 * anywhere in its ring. */
void shunt_find_blocked(shunt_column maps, const shunt_view *view, uint32_t placement, bool *blocked);

/* What the gauges make of the segments of an old placement. */
typedef struct shunt_placement_health {
    bool unavailable, without_redundancy;
    bool replicated; /* only then does `percent` count */
    uint32_t percent;
} shunt_placement_health;

static inline shunt_placement_health shunt_health_of_placement(const shunt_placement *placement)
{
    uint32_t serving = placement->candidates.count;
    bool replicated = placement->expected >= 2;
    return (shunt_placement_health){serving == 0, replicated && serving <= 1, replicated,
                                    replicated ? 100 * serving / placement->expected : 0};
}

/* The partition metadata by which a segment may be pruned, or NULL. */
static inline const shunt_partition_set *shunt_prunable_partitions(const shunt_segment *segment,
                                                                   const shunt_partition_column *column)
{
    return column->doubts_unfinished && (segment->flags & SHUNT_SEGMENT_UNFINISHED) != 0 ? NULL : segment->partitions;
}

#define SHUNT_NO_PARTITION UINT32_MAX

/* The one partition that a segment holds, if it is within its function's range; otherwise SHUNT_NO_PARTITION. */
uint32_t shunt_sole_partition(const shunt_column_partitions *held);

/* The same, if the function is also the table's: what the table's partition metadata calls valid. */
uint32_t shunt_valid_partition(const shunt_segment *segment, const shunt_partition_column *column);

#endif
