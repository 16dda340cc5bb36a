/* The routing benchmark: what a change, a query and a segment cost on a sample cluster. All of it goes through the
 * public API, and each answer is checked. Times are medians, in ns. */
#ifndef SHUNT_DEMO_SAMPLE_ROUTING_BENCH_H
#define SHUNT_DEMO_SAMPLE_ROUTING_BENCH_H

#include "demo/sample/cluster.h"

typedef struct shunt_change_cost {
    double total_ns;  /* from the first put to the end of the commit, in CPU time */
    double commit_ns; /* the part after that znode was read, with the caches as the read left them; wall clock */
} shunt_change_cost;

typedef struct shunt_query_cost {
    double ns;       /* CPU time, parsing included */
    double segments; /* routed, on average */
} shunt_query_cost;

typedef struct shunt_routing_costs {
    uint64_t znode_bytes; /* of the ideal state */
    double cold_start_ns;
    double bytes_per_segment; /* that the allocator holds for the router */
    shunt_change_cost replica_changed, segment_added, server_stopped;
    shunt_query_cost ten_segments, key_alone, unpruned;
    shunt_query_cost no_filter; /* on the hybrid table, so only its time boundary prunes */
} shunt_routing_costs;

/* The cluster needs at least 11 days of segments. */
SHUNT_MUST_CHECK shunt_status shunt_routing_bench(const shunt_sample_cluster *cluster, shunt_routing_costs *out,
                                                  shunt_error *err);

#endif
