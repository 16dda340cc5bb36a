/* `shunt bench routing`: measures a table and one a tenth of its size. */
#include <inttypes.h>

#include "common/terminal/terminal.h"
#include "demo/bench_table.h"
#include "demo/sample/routing_bench.h"
#include "demo/sample_commands.h"

enum { SMALL, LARGE, SIZES };

static void report(const shunt_sample_cluster *clusters, const shunt_routing_costs *costs, bool json)
{
/* clang-format off */
#define BOTH(member) {(double)costs[SMALL].member, (double)costs[LARGE].member}
#define PER_SEGMENT(q) {costs[SMALL].q.ns / costs[SMALL].q.segments, costs[LARGE].q.ns / costs[LARGE].q.segments}
    /* clang-format on */
    const shunt_measure measures[] = {
        {"segments", "Segments", SHUNT_PLAIN_COUNT, {clusters[SMALL].segments, clusters[LARGE].segments}},
        {"znodeBytes", "Ideal state, as stored", SHUNT_BYTES, BOTH(znode_bytes)},
        {"coldStartNs", "Cold start", SHUNT_NANOSECONDS, BOTH(cold_start_ns)},
        {"replicaChangedNs", "One replica changed", SHUNT_NANOSECONDS, BOTH(replica_changed.total_ns)},
        {"replicaChangedCommitNs", "  of that, the commit", SHUNT_NANOSECONDS, BOTH(replica_changed.commit_ns)},
        {"segmentAddedNs", "One segment added", SHUNT_NANOSECONDS, BOTH(segment_added.total_ns)},
        {"segmentAddedCommitNs", "  of that, the commit", SHUNT_NANOSECONDS, BOTH(segment_added.commit_ns)},
        {"serverStoppedNs", "One server stopped", SHUNT_NANOSECONDS, BOTH(server_stopped.total_ns)},
        {"prunedQueryNs", "Query pruned to 10 segments", SHUNT_NANOSECONDS, BOTH(ten_segments.ns)},
        {"keyQueryNs", "Query on the partition key alone", SHUNT_NANOSECONDS, BOTH(key_alone.ns)},
        {"unprunedQueryNs", "Unpruned query", SHUNT_NANOSECONDS, BOTH(unpruned.ns)},
        {"unprunedQueryNsPerSegment", "  for each segment", SHUNT_FINE_NANOSECONDS, PER_SEGMENT(unpruned)},
        {"hybridQueryNs", "Hybrid query without a filter", SHUNT_NANOSECONDS, BOTH(no_filter.ns)},
        {"hybridQueryNsPerSegment", "  for each segment", SHUNT_FINE_NANOSECONDS, PER_SEGMENT(no_filter)},
        {"bytesPerSegment", "Memory held for each segment", SHUNT_BYTES, BOTH(bytes_per_segment)},
    };
#undef BOTH
#undef PER_SEGMENT
    if (json) {
        shunt_measures_print_json(measures, SHUNT_COUNT(measures), (const char *[]){"{\"tables\":[{", "},{", "}]}"});
    } else {
        shunt_measures_print(measures, SHUNT_COUNT(measures));
    }
}

static int run(const shunt_args *args)
{
    shunt_error err;
    int64_t segments = 380000;
    if (shunt_args_int(args, "--segments", 30000, 7000000, &segments, &err) != SHUNT_OK) {
        return shunt_cli_fail(&err);
    }
    shunt_sample_cluster clusters[SIZES];
    for (int size = SMALL; size < SIZES; size++) {
        clusters[size] = shunt_sample_large((uint32_t)(size == SMALL ? segments / 10 : segments));
        clusters[size].random_placement = shunt_args_has(args, "--random-placement");
        clusters[size].selector = shunt_args_has(args, "--strict") ? "strictReplicaGroup" : "balanced";
    }
    bool json = shunt_args_has(args, "--json");
    if (!json) {
        printf("Measuring a hybrid table: %d replicas on %" PRIu32 " servers, %s, %s routing.\n\n",
               SHUNT_SAMPLE_REPLICAS, clusters[LARGE].servers,
               clusters[LARGE].random_placement ? "placed at random" : "in replica groups", clusters[LARGE].selector);
        fflush(stdout);
    }

    shunt_routing_costs costs[SIZES] = {0};
    shunt_status status = SHUNT_OK;
    for (int size = SMALL; size < SIZES && status == SHUNT_OK; size++) {
        status = shunt_routing_bench(&clusters[size], &costs[size], &err);
    }
    if (status != SHUNT_OK) {
        return shunt_cli_fail(&err);
    }
    report(clusters, costs, json);
    return SHUNT_EXIT_DONE;
}

static const shunt_flag flags[] = {
    {.name = "--segments", .value = "N", .help = "the size of the larger table (380000)"},
    {.name = "--random-placement", .help = "put each segment on random servers, not on replica groups"},
    {.name = "--strict", .help = "route with strictReplicaGroup, not balanced"},
    {0},
};

const shunt_command shunt_bench_routing_command = {
    .name = "bench routing",
    .operands = "",
    .summary = "Measure what a change, a query and a segment cost",
    .flags = {flags, shunt_json_flags},
    .run = run,
};
