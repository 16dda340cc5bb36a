/* `shunt bench advice`: the drain check, the plan and explain, with replica groups and with random placement. */
#include "common/terminal/terminal.h"
#include "demo/bench_table.h"
#include "demo/sample/advice_bench.h"
#include "demo/sample_commands.h"

enum { GROUPS, RANDOM, PLACEMENTS };

static void report(const shunt_advice_costs *costs, bool json)
{
    const shunt_advice_costs *a = &costs[GROUPS], *b = &costs[RANDOM];
    const shunt_measure measures[] = {
        {"drainOneNs", "Drain check, 1 server", SHUNT_NANOSECONDS, {a->drain_one_ns, b->drain_one_ns}},
        {"drainManyNs", "Drain check, 42 servers", SHUNT_NANOSECONDS, {a->drain_many_ns, b->drain_many_ns}},
        {"stopManyNs", "  against the router excluding them", SHUNT_NANOSECONDS, {a->stop_many_ns, b->stop_many_ns}},
        {"guardYesNs", "Guard, a yes for the last of a wave", SHUNT_NANOSECONDS, {a->grant_ns, b->grant_ns}},
        {"guardNoNs", "Guard, a no with a wave reserved", SHUNT_NANOSECONDS, {a->refusal_ns, b->refusal_ns}},
        {"explainNs", "Explain, with those servers out", SHUNT_NANOSECONDS, {a->explain_ns, b->explain_ns}},
        {"doctorNs", "Doctor", SHUNT_NANOSECONDS, {a->doctor_ns, b->doctor_ns}},
        {"busyDoctorNs", "Doctor, with those servers out", SHUNT_NANOSECONDS, {a->busy_doctor_ns, b->busy_doctor_ns}},
        {"planNs", "Restart plan", SHUNT_NANOSECONDS, {a->plan_ns, b->plan_ns}},
        {"waves", "  waves", SHUNT_PLAIN_COUNT, {a->waves, b->waves}},
        {"minOnePlanNs", "Restart plan, --min-replicas 1", SHUNT_NANOSECONDS, {a->lean_plan_ns, b->lean_plan_ns}},
        {"minOneWaves", "  waves", SHUNT_PLAIN_COUNT, {a->lean_waves, b->lean_waves}},
    };
    if (json) {
        shunt_measures_print_json(measures, SHUNT_COUNT(measures),
                                  (const char *[]){"{\"replicaGroups\":{", "},\"random\":{", "}}"});
    } else {
        shunt_measures_print(measures, SHUNT_COUNT(measures));
    }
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
        printf(
            "Measuring %s segments: %d replicas on %u servers, strict routing: in replica groups, and at random.\n\n",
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
    report(costs, json);
    return SHUNT_EXIT_DONE;
}

static const shunt_flag flags[] = {{"--segments", "N", .help = "the size of the table (380000)"}, {0}};

const shunt_command shunt_bench_advice_command = {
    .name = "bench advice",
    .operands = "",
    .summary = "Measure the drain check, the guard, the restart plan, explain and the doctor",
    .flags = {flags, shunt_json_flags},
    .run = run,
};
