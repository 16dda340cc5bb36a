/* `shunt bench routing`: measures a table and one a tenth of its size, and holds the figures against their targets. */
#include <inttypes.h>
#include <math.h>

#include "common/terminal/terminal.h"
#include "demo/sample/replay_bench.h"
#include "demo/sample/routing_bench.h"
#include "demo/sample_commands.h"

enum { SMALL, LARGE, SIZES };

typedef enum unit { NANOSECONDS, FINE_NANOSECONDS, BYTES, TIMES } unit;

typedef struct measure {
    const char *key, *label;
    unit unit;
    double values[SIZES]; /* NAN if it was not measured */
    double target;        /* the most for the large table, or 0 */
} measure;

static shunt_figure show(unit kind, double value)
{
    shunt_figure figure = {""};
    if (isnan(value)) {
        return figure;
    }
    if (kind == NANOSECONDS || kind == BYTES) {
        return kind == BYTES ? shunt_term_bytes((uint64_t)value) : shunt_term_duration((int64_t)value);
    }
    snprintf(figure.text, sizeof figure.text, "%.2f%s", value, kind == TIMES ? "x" : " ns");
    return figure;
}

static void print_grid(const measure *measures, size_t count, const shunt_sample_cluster *clusters)
{
    shunt_grid grid = {.align = "lrrrl"};
    shunt_grid_cell(&grid, SHUNT_BOLD, "Segments");
    for (int size = SMALL; size < SIZES; size++) {
        shunt_grid_cell(&grid, SHUNT_BOLD, "%s", shunt_term_count(clusters[size].segments).text);
    }
    shunt_grid_headings(&grid, "Target\t");
    for (const measure *m = measures; m < measures + count; m++) {
        bool met = m->values[LARGE] <= m->target;
        shunt_grid_cell(&grid, SHUNT_PLAIN, "%s", m->label);
        shunt_grid_cell(&grid, SHUNT_PLAIN, "%s", show(m->unit, m->values[SMALL]).text);
        shunt_grid_cell(&grid, SHUNT_PLAIN, "%s", show(m->unit, m->values[LARGE]).text);
        shunt_grid_cell(&grid, SHUNT_DIM, "%s", show(m->unit, m->target > 0 ? m->target : NAN).text);
        shunt_grid_cell(&grid, met ? SHUNT_GOOD : SHUNT_BAD, "%s", m->target == 0 ? "" : met ? "met" : "missed");
    }
    shunt_grid_print(&grid, stdout);
}

static void print_json(const measure *measures, size_t count, const shunt_sample_cluster *clusters)
{
    for (int size = SMALL; size < SIZES; size++) {
        printf("%s{\"segments\":%" PRIu32, size == SMALL ? "{\"tables\":[" : "},", clusters[size].segments);
        for (const measure *m = measures; m < measures + count; m++) {
            if (!isnan(m->values[size])) {
                printf(",\"%s\":%.2f", m->key, m->values[size]);
            }
        }
    }
    printf("}]}\n");
}

static void report(const shunt_sample_cluster *clusters, const shunt_routing_costs *costs, uint64_t peak, bool json)
{
#define BOTH(member)                                                                                                   \
    {                                                                                                                  \
        (double)costs[SMALL].member, (double)costs[LARGE].member                                                       \
    }
#define PER_SEGMENT(query)                                                                                             \
    {                                                                                                                  \
        costs[SMALL].query.ns / costs[SMALL].query.segments, costs[LARGE].query.ns / costs[LARGE].query.segments       \
    }
    const measure measures[] = {
        {"znodeBytes", "Ideal state, as stored", BYTES, BOTH(znode_bytes), 0},
        {"inflatedBytes", "  inflated", BYTES, BOTH(inflated_bytes), 0},
        {"inflateNs", "  only inflating it, with ISA-L", NANOSECONDS, BOTH(segment_added.inflate_ns), 0},
        {"coldStartNs", "Cold start", NANOSECONDS, BOTH(cold_start_ns), 0},
        {"replicaChangedNs", "One replica changed", NANOSECONDS, BOTH(replica_changed.total_ns), 0},
        {"replicaChangedRatio", "  against only inflating", TIMES, BOTH(replica_changed.ratio), 2},
        {"replicaChangedCommitNs", "  of that, the commit", NANOSECONDS, BOTH(replica_changed.commit_ns), 0},
        {"replicaChangedApplyNs", "  the apply stage alone, delta in", NANOSECONDS, BOTH(replica_changed.apply_ns),
         fmin(100e3, 2 * costs[SMALL].replica_changed.apply_ns)},
        {"segmentAddedNs", "One segment added", NANOSECONDS, BOTH(segment_added.total_ns), 0},
        {"segmentAddedRatio", "  against only inflating", TIMES, BOTH(segment_added.ratio), 2},
        {"segmentAddedCommitNs", "  of that, the commit", NANOSECONDS, BOTH(segment_added.commit_ns), 0},
        {"segmentAddedApplyNs", "  the apply stage alone, delta in", NANOSECONDS, BOTH(segment_added.apply_ns),
         fmin(100e3, 2 * costs[SMALL].segment_added.apply_ns)},
        {"boundaryMovedNs", "The commit that moves the boundary", NANOSECONDS, BOTH(boundary_ns), 10e3},
        {"boundaryMovedBytes", "  what it allocates", BYTES, BOTH(boundary_bytes), 0},
        {"serverStoppedNs", "One server stopped", NANOSECONDS, BOTH(server_stopped.total_ns), 0},
        {"prunedQueryNs", "Query pruned to 10 segments", NANOSECONDS, BOTH(ten_segments.ns), 10e3},
        {"keyQueryNs", "Query on the partition key alone", NANOSECONDS, BOTH(key_alone.ns),
         10e3 + 20 * costs[LARGE].key_alone.segments},
        {"unprunedQueryNs", "Unpruned query", NANOSECONDS, BOTH(unpruned.ns), 0},
        {"unprunedQueryNsPerSegment", "  for each segment", FINE_NANOSECONDS, PER_SEGMENT(unpruned), 3},
        {"hybridQueryNs", "Hybrid query without a filter", NANOSECONDS, BOTH(no_filter.ns), 0},
        {"hybridQueryNsPerSegment", "  for each segment", FINE_NANOSECONDS, PER_SEGMENT(no_filter), 3},
        {"bytesPerSegment", "Memory held for each segment", BYTES, BOTH(bytes_per_segment), 200},
        {"replayPeakBytes", "Peak memory of shunt replay", BYTES, {NAN, (double)peak}, 120e6},
    };
#undef BOTH
#undef PER_SEGMENT
    (json ? print_json : print_grid)(measures, SHUNT_COUNT(measures), clusters);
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

    uint64_t peak = 0;
    shunt_routing_costs costs[SIZES] = {0};
    shunt_status status = shunt_replay_bench(&clusters[LARGE], &peak, &err);
    for (int size = SMALL; size < SIZES && status == SHUNT_OK; size++) {
        status = shunt_routing_bench(&clusters[size], &costs[size], &err);
    }
    if (status != SHUNT_OK) {
        return shunt_cli_fail(&err);
    }
    report(clusters, costs, peak, json);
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
    .details = "The targets are those for 380,000 segments. It writes about 600 bytes a segment under TMPDIR.\n",
    .flags = {flags, shunt_json_flags},
    .run = run,
};
