#include "demo/sample/advice_bench.h"

#include <stdlib.h>

#include "common/base/clock.h"
#include "demo/sample/guard_bench.h"
#include "demo/sample/median.h"
#include "routing/advice/doctor/doctor.h"
#include "routing/core/update/feed.h"

enum { ROUNDS = 7, NAME_SIZE = 160 };

typedef struct bench {
    const shunt_sample_cluster *cluster;
    shunt_router *router;
    const shunt_snapshot *snapshot;
    char (*texts)[NAME_SIZE];
    const char **names;
    shunt_drain_options options;
    shunt_error *err;

    /* The answers of the last round. */
    shunt_advice *advice;
    const shunt_drain_result *drain;
    const shunt_restart_plan *plan;
    const shunt_table_explanation *explanation;
    shunt_findings findings;
} bench;

/* Each round starts with cold memory, as each request does. `undo` may be NULL, and is not timed. */
static bool measure(bench *b, shunt_status (*step)(bench *), shunt_status (*undo)(bench *), double *median_ns)
{
    double times[ROUNDS];
    for (size_t round = 0; round < ROUNDS; round++) {
        bool ready = undo == NULL || undo(b) == SHUNT_OK;
        int64_t start = shunt_clock_ns(CLOCK_THREAD_CPUTIME_ID);
        shunt_advice_free(b->advice);
        if (shunt_advice_new(&b->advice, b->err) != SHUNT_OK || !ready || step(b) != SHUNT_OK) {
            return false;
        }
        times[round] = (double)(shunt_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start);
    }
    *median_ns = shunt_median(times, ROUNDS);
    return true;
}

static bool expect(const bench *b, bool holds, const char *what)
{
    if (!holds) {
        shunt_error_set(b->err, SHUNT_ERR_INVALID, "benchmark: wrong answer: %s", what);
    }
    return holds;
}

static shunt_status commit(bench *b)
{
    shunt_snapshot_release(b->snapshot);
    b->snapshot = NULL;
    if (shunt_router_commit(b->router, shunt_sample_now(b->cluster), b->err) != SHUNT_OK) {
        return b->err->status;
    }
    return shunt_snapshot_acquire(b->router, &b->snapshot, b->err);
}

static shunt_status drain(bench *b)
{
    return shunt_check_drain(b->advice, b->snapshot, &b->options, &b->drain, b->err);
}

static shunt_status plan(bench *b)
{
    return shunt_plan_restart(b->advice, b->snapshot, &b->options, &b->plan, b->err);
}

static shunt_status explain(bench *b)
{
    return shunt_explain_table(b->advice, b->snapshot, shunt_snapshot_table_at(b->snapshot, 0), &b->explanation,
                               b->err);
}

static shunt_status diagnose(bench *b)
{
    return shunt_diagnose(b->advice, b->snapshot, &(shunt_doctor_options){0}, &b->findings, b->err);
}

static bool measure_doctor(bench *b, size_t servers_out, double *ns)
{
    if (!measure(b, diagnose, NULL, ns)) {
        return false;
    }
    size_t found = 0;
    for (size_t i = 0; i < b->findings.count; i++) {
        found += b->findings.items[i]->kind == SHUNT_FINDING_SERVER_NOT_ROUTABLE;
    }
    return expect(b, found == servers_out, "not one finding for each server");
}

static shunt_status set_excluded(bench *b, bool excluded)
{
    shunt_status status = SHUNT_OK;
    for (size_t i = 0; status == SHUNT_OK && i < b->options.server_count; i++) {
        status = shunt_router_exclude(b->router, b->names[i], excluded, b->err);
    }
    if (status != SHUNT_OK) {
        return status;
    }
    return commit(b);
}

static shunt_status stop(bench *b)
{
    return set_excluded(b, true);
}

static shunt_status restart(bench *b)
{
    return set_excluded(b, false);
}

static bool measure_plan(bench *b, uint32_t min_replicas, double *ns, double *waves)
{
    b->options = (shunt_drain_options){.size = sizeof b->options, .servers = b->names, .min_replicas = min_replicas};
    if (!measure(b, plan, NULL, ns)) {
        return false;
    }
    size_t servers = 0;
    for (const shunt_wave *wave = b->plan->waves; wave != NULL; wave = wave->next) {
        ++*waves;
        servers += b->options.server_count = wave->servers.count;
        for (size_t i = 0; i < wave->servers.count; i++) {
            b->names[i] = shunt_snapshot_server_name(b->snapshot, wave->servers.ids[i]);
        }
        if (drain(b) != SHUNT_OK || !expect(b, b->drain->safe, "a wave is not safe")) {
            return false;
        }
    }
    return expect(b, servers == b->cluster->servers, "a server is in no wave");
}

static bool measure_drains(bench *b, shunt_advice_costs *out)
{
    for (uint32_t i = 0; i < b->cluster->servers; i++) {
        shunt_sample_server_name(b->cluster, i, b->texts[i], NAME_SIZE);
        b->names[i] = b->texts[i];
    }
    b->options = (shunt_drain_options){.size = sizeof b->options, .servers = b->names, .server_count = 1};
    if (!measure(b, drain, NULL, &out->drain_one_ns) || !expect(b, b->drain->safe, "one server is not safe to stop")) {
        return false;
    }
    /* Two more than a replica group, so that there are segments to list with either placement. */
    b->options.server_count = b->cluster->servers / SHUNT_SAMPLE_REPLICAS + 2;
    return measure(b, drain, NULL, &out->drain_many_ns);
}

/* Has the router exclude the servers of the last drain check, which must give the same answer. */
static bool measure_stop(bench *b, shunt_advice_costs *out)
{
    uint64_t unavailable = b->drain->unavailable, at_most_one = unavailable + b->drain->without_redundancy;
    if (!measure(b, stop, restart, &out->stop_many_ns) || !measure(b, explain, NULL, &out->explain_ns)) {
        return false;
    }
    for (size_t i = 0; i < shunt_snapshot_table_count(b->snapshot); i++) {
        shunt_table_state state = {.size = sizeof state};
        shunt_table_get_state(shunt_snapshot_table_at(b->snapshot, i), &state);
        unavailable -= state.unavailable_segments;
        at_most_one -= state.segments_without_redundancy;
    }
    size_t causes = 0;
    for (const shunt_cause *cause = b->explanation->causes; cause != NULL; cause = cause->next) {
        causes++;
    }
    return expect(b, unavailable == 0 && at_most_one == 0, "the gauges differ") &&
           expect(b, causes == b->options.server_count, "not one cause for each server");
}

static bool measure_guard(bench *b, shunt_advice_costs *out)
{
    return expect(b, b->plan->waves != NULL && b->plan->waves->next != NULL, "there is only one wave") &&
           shunt_guard_bench(b->snapshot, b->plan, &out->grant_ns, &out->refusal_ns, b->err) == SHUNT_OK;
}

shunt_status shunt_advice_bench(const shunt_sample_cluster *cluster, shunt_advice_costs *out, shunt_error *err)
{
    *out = (shunt_advice_costs){0};
    bench b = {.cluster = cluster, .err = err};
    b.texts = calloc(cluster->servers, sizeof *b.texts);
    b.names = calloc(cluster->servers, sizeof *b.names);
    shunt_status status =
        b.texts != NULL && b.names != NULL ? shunt_router_new(&b.router, err) : shunt_fail_memory(err);
    if (status == SHUNT_OK) {
        shunt_router_keep_details(b.router);
    }
    if (status != SHUNT_OK || shunt_sample_write_all(cluster, shunt_sample_put, b.router, err) != SHUNT_OK ||
        commit(&b) != SHUNT_OK || !measure_doctor(&b, 0, &out->doctor_ns) ||
        !measure_plan(&b, 0, &out->plan_ns, &out->waves) ||
        !measure_plan(&b, 1, &out->lean_plan_ns, &out->lean_waves) || !measure_guard(&b, out) ||
        !measure_drains(&b, out) || !measure_stop(&b, out) ||
        !measure_doctor(&b, b.options.server_count, &out->busy_doctor_ns)) {
        status = err->status;
    }
    shunt_advice_free(b.advice);
    shunt_snapshot_release(b.snapshot);
    shunt_router_free(b.router);
    free(b.texts);
    free(b.names);
    return status;
}
