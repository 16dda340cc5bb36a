/* What a snapshot holds beyond routing, if its router was told to shunt_router_keep_details(): the sizes of segments,
 * and the work that a controller has begun. No route depends on any of it. Once published it never changes. */
#ifndef SHUNT_ROUTING_CORE_DETAILS_H
#define SHUNT_ROUTING_CORE_DETAILS_H

#include "routing/core/store/column.h"

/* Of a segment that has metadata. What that does not give is 0, and a larger number is kept as the largest. */
typedef struct shunt_segment_size {
    uint64_t rows : 28;
    uint64_t bytes : 36; /* of its archive in the deep store */
} shunt_segment_size;

static inline shunt_segment_size shunt_segment_size_get(shunt_column sizes, uint32_t id)
{
    return *(const shunt_segment_size *)shunt_column_get(sizes, id, sizeof(shunt_segment_size));
}

/* The entries of a table's lineage that did not complete. */
typedef struct shunt_replacements {
    int64_t last_completed_ms; /* of the others; 0 if there is none */
    size_t count;
    struct shunt_replacement {
        const char *id;
        int64_t time_ms; /* when it began, or was reverted */
        uint32_t new_segments;
        bool is_reverted;
    } items[]; /* oldest first */
} shunt_replacements;

/* The rebalance of each table that began last. */
typedef struct shunt_rebalances {
    size_t count;
    struct shunt_rebalance {
        const char *table, *job;
        const char *status; /* such as "IN_PROGRESS" or "FAILED" */
        int64_t began_ms, updated_ms;
        int64_t unmoved; /* segments that the ideal state did not yet have in their places; -1 if that is not known */
    } items[];           /* by table, as strcmp() orders them */
} shunt_rebalances;

#endif
