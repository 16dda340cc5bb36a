/* `shunt bench advice`: the drain check, the plan and explain, with replica groups and with random placement. */
#include "common/terminal/terminal.h"
#include "demo/sample/advice_bench.h"
#include "demo/sample_commands.h"

enum { GROUPS, RANDOM, PLACEMENTS };

static const struct measure {
    const char *key, *label;
    size_t offset;
    bool is_time;
    double target; /* the most, or 0 */
} measures[] = {
    {"drainOneNs", "Drain check, 1 server", offsetof(shunt_advice_costs, drain_one_ns), true, 50e6},
    {"drainManyNs", "Drain check, 42 servers", offsetof(shunt_advice_costs, drain_many_ns), true, 50e6},
    {"stopManyNs", "  against the router excluding them", offsetof(shunt_advice_costs, stop_many_ns), true, 0},
    {"explainNs", "Explain, with those servers out", offsetof(shunt_advice_costs, explain_ns), true, 0},
    {"planNs", "Restart plan", offsetof(shunt_advice_costs, plan_ns), true, 1e9},
    {"waves", "  waves", offsetof(shunt_advice_costs, waves), false, 0},
    {"minOnePlanNs", "Restart plan, --min-replicas 1", offsetof(shunt_advice_costs, lean_plan_ns), true, 1e9},
    {"minOneWaves", "  waves", offsetof(shunt_advice_costs, lean_waves), false, 0},
};

static double value_of(const struct measure *m, const shunt_advice_costs *costs)
{
    return *(const double *)((const char *)costs + m->offset);
}

static void print_grid(const shunt_advice_costs *costs)
{
    shunt_grid grid = {.align = "lrrrl"};
    shunt_grid_headings(&grid, "Placement\tReplica groups\tRandom\tTarget\t");
    for (const struct measure *m = measures; m < measures + SHUNT_COUNT(measures); m++) {
        bool met = true;
        shunt_grid_cell(&grid, SHUNT_PLAIN, "%s", m->label);
        for (int placement = GROUPS; placement < PLACEMENTS; placement++) {
            double value = value_of(m, &costs[placement]);
            shunt_figure figure = m->is_time ? shunt_term_duration((int64_t)value) : shunt_term_count((uint64_t)value);
            shunt_grid_cell(&grid, SHUNT_PLAIN, "%s", figure.text);
            met &= value <= m->target;
        }
        shunt_grid_cell(&grid, SHUNT_DIM, "%s", m->target > 0 ? shunt_term_duration((int64_t)m->target).text : "");
        shunt_grid_cell(&grid, met ? SHUNT_GOOD : SHUNT_BAD, "%s", m->target == 0 ? "" : met ? "met" : "missed");
    }
    shunt_grid_print(&grid, stdout);
}

static void print_json(const shunt_advice_costs *costs)
{
    for (int placement = GROUPS; placement < PLACEMENTS; placement++) {
        fputs(placement == GROUPS ? "{\"replicaGroups\":{" : "},\"random\":{", stdout);
        for (const struct measure *m = measures; m < measures + SHUNT_COUNT(measures); m++) {
            printf("%s\"%s\":%.0f", m > measures ? "," : "", m->key, value_of(m, &costs[placement]));
        }
    }
    puts("}}");
}

static int run(const shunt_args *args)
{
    shunt_error err;
    int64_t segments = 380000;
    shunt_status status = shunt_args_int(args, "--segments", 3000, 7000000, &segments, &err);
    shunt_sample_cluster cluster = shunt_sample_large((uint32_t)segments);
    cluster.selector = "strictReplicaGroup";
    bool json = shunt_args_has(args, "--json");
    if (status == SHUNT_OK && !json) {
        printf("Measuring %s segments: %d replicas on %u servers, strict routing.\n\n",
               shunt_term_count(cluster.segments).text, SHUNT_SAMPLE_REPLICAS, cluster.servers);
        fflush(stdout);
    }
    shunt_advice_costs costs[PLACEMENTS];
    for (int placement = GROUPS; status == SHUNT_OK && placement < PLACEMENTS; placement++) {
        cluster.random_placement = placement == RANDOM;
        status = shunt_advice_bench(&cluster, &costs[placement], &err);
    }
    if (status != SHUNT_OK) {
        return shunt_cli_fail(&err);
    }
    (json ? print_json : print_grid)(costs);
    return SHUNT_EXIT_DONE;
}

static const shunt_flag flags[] = {{"--segments", "N", .help = "the size of the table (380000)"}, {0}};

const shunt_command shunt_bench_advice_command = {
    .name = "bench advice",
    .operands = "",
    .summary = "Measure the drain check, the restart plan and explain",
    .details = "The targets are those for 380,000 segments.\n",
    .flags = {flags, shunt_json_flags},
    .run = run,
};
