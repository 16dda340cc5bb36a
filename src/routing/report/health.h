/* The health of several tables at once, as the command, the console and the metrics all need it. */
#ifndef SHUNT_ROUTING_REPORT_HEALTH_H
#define SHUNT_ROUTING_REPORT_HEALTH_H

#include "common/base/buf.h"
#include "routing/advice/health.h"

typedef struct shunt_healths {
    const shunt_table_health **items; /* in the advice */
    size_t count;
    uint64_t by_rank[SHUNT_HEALTH_COUNT];
    size_t failing; /* those that are not whole */
} shunt_healths;

/* Judges these tables in their order, or with a count of 0 all that the snapshot has. */
SHUNT_MUST_CHECK shunt_status shunt_judge_tables(shunt_advice *advice, const shunt_snapshot *snapshot,
                                                 const shunt_table *const *tables, size_t count,
                                                 const shunt_evidence *evidence, shunt_healths *out, shunt_error *err);

/* Adds the members "health", "whole", "paused", "unservedSegments" and "problems". */
void shunt_write_health(shunt_buf *out, const shunt_table_health *health);

/* Adds the member "controller", if the snapshot knows of one: {"leader":"host_9000","paused":false}. */
void shunt_write_controller(shunt_buf *out, const shunt_snapshot *snapshot);

#endif
