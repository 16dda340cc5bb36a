/* Comparing a live broker with a cluster, table by table.
 *
 * A change in flight is no difference. So a table that differs is looked at again until the settling time is over, and
 * only what differed every time counts: that also holds up on a table that never stops changing. */
#ifndef SHUNT_ROUTING_COMPARE_COMPARISON_H
#define SHUNT_ROUTING_COMPARE_COMPARISON_H

#include "routing/compare/difference.h"
#include "routing/source/cluster.h"

typedef struct shunt_compared {
    const char *table;
    const char *sql;            /* NULL for the table as a whole */
    const char *debug_sql;      /* the same on this physical table alone, as the broker's debug route needs it */
    const char *loss, *instead; /* what a stock broker loses of it, and a filter that loses nothing; or NULL */
    bool skipped;               /* the table is another broker's */
    shunt_differences differences;
} shunt_compared;

/* Set the first five members, and zero the rest. */
typedef struct shunt_comparison {
    shunt_cluster *cluster; /* not loaded yet */
    shunt_http_client *broker;
    const char *const *queries;
    size_t query_count;
    int64_t settle_ms;

    shunt_compared *items; /* the tables in order, then the queries */
    size_t count, capacity;
    shunt_arena arena;
    shunt_buf broker_resource;
} shunt_comparison;

/* Errors: the cluster or the broker cannot be read, the view went stale, or a query cannot be routed. */
SHUNT_MUST_CHECK shunt_status shunt_comparison_run(shunt_comparison *c, shunt_error *err);

void shunt_comparison_fini(shunt_comparison *c);

#endif
