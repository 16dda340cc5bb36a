/* A table's segments counted by the times that they hold, in a fixed number of steps however many there are. */
#ifndef SHUNT_ROUTING_ADVICE_TIMELINE_H
#define SHUNT_ROUTING_ADVICE_TIMELINE_H

#include "routing/core/state.h"

enum { SHUNT_MAX_TIMELINE_STEPS = 120 };

typedef enum shunt_coverage { SHUNT_WHOLE, SHUNT_PARTLY, SHUNT_UNSERVED, SHUNT_COVERAGES } shunt_coverage;

typedef struct shunt_lane {
    const shunt_table *table;
    uint32_t counts[SHUNT_MAX_TIMELINE_STEPS + 1][SHUNT_COVERAGES]; /* a segment is in each step that it overlaps */
    uint32_t consuming, unread, untimed; /* not drawn: still being filled; without metadata; with no times in it */
} shunt_lane;

typedef struct shunt_timeline {
    int64_t first_ms, step_ms;
    size_t steps;                  /* 0 if no segment has times */
    shunt_lane lanes[SHUNT_SIDES]; /* one for each routed half, offline first */
    size_t lane_count;
} shunt_timeline;

/* For a table and its other half. The time boundary is within it. */
void shunt_timeline_of(const shunt_state *state, const shunt_table *table, shunt_timeline *out);

#endif
