/* `shunt demo`: a short tour on a made-up cluster. Every figure that it prints is measured as it runs. */

#include "common/base/clock.h"
#include "common/terminal/terminal.h"
#include "demo/demo_pipe.h"
#include "demo/sample/cluster.h"
#include "demo/sample_commands.h"
#include "routing/commands/routing_commands.h"
#include "routing/commands/routing_print.h"

enum { DAYS = 150, QUERIED_DAYS = 7, NAME_SIZE = 160 };

typedef struct demo {
    shunt_sample_cluster cluster;
    shunt_router *router;
    const shunt_snapshot *snapshot;
    shunt_route *route;
    char sql[160];
    shunt_error err;
} demo;

static void heading(const char *text)
{
    shunt_term_print(stdout, SHUNT_BOLD, "\n%s\n\n", text);
}

static shunt_status commit(demo *d)
{
    shunt_snapshot_release(d->snapshot);
    d->snapshot = NULL;
    if (shunt_router_commit(d->router, shunt_sample_now(&d->cluster), &d->err) != SHUNT_OK) {
        return d->err.status;
    }
    return shunt_snapshot_acquire(d->router, &d->snapshot, &d->err);
}

static shunt_status show_health(demo *d)
{
    shunt_advice *advice;
    shunt_healths healths;
    if (shunt_advice_new(&advice, &d->err) != SHUNT_OK) {
        return d->err.status;
    }
    shunt_status status = shunt_judge_tables(advice, d->snapshot, NULL, 0, NULL, &healths, &d->err);
    if (status == SHUNT_OK) {
        shunt_print_cluster(stdout, d->snapshot, &healths, false);
    }
    shunt_advice_free(advice);
    return status;
}

static shunt_status load(demo *d)
{
    heading("1. A sample Pinot cluster, and its health");
    if (shunt_router_new(&d->router, &d->err) != SHUNT_OK || shunt_route_new(&d->route, &d->err) != SHUNT_OK ||
        shunt_sample_write_all(&d->cluster, shunt_sample_put, d->router, &d->err) != SHUNT_OK ||
        commit(d) != SHUNT_OK) {
        return d->err.status;
    }
    return show_health(d);
}

static shunt_status show_route(demo *d)
{
    shunt_route_options options = {.size = sizeof options, .now_ms = shunt_sample_now(&d->cluster)};
    shunt_status status = shunt_route_sql(d->route, d->snapshot, d->sql, strlen(d->sql), &options, &d->err);
    if (status == SHUNT_OK) {
        shunt_print_route(stdout, d->snapshot, d->route, false);
    }
    return status;
}

static shunt_status ask(demo *d)
{
    heading("2. A query, pruned by time and partition, and split at the time boundary");
    snprintf(d->sql, sizeof d->sql, "SELECT COUNT(*) FROM %s WHERE memberId = 42 AND epochDay >= %d", d->cluster.table,
             SHUNT_SAMPLE_FIRST_DAY + DAYS - QUERIED_DAYS);
    printf("%s\n\n", d->sql);
    return show_route(d);
}

/* Gives the router the external view as `cluster` now has it, and says what that cost. */
static shunt_status change_external_view(demo *d)
{
    shunt_sample_znode view = {0};
    shunt_sample_external_view(&d->cluster, false, &view);
    uint64_t parsed = shunt_router_counter(d->router, SHUNT_COUNTER_BYTES_PARSED);
    uint64_t skipped = shunt_router_counter(d->router, SHUNT_COUNTER_BYTES_SKIPPED);
    uint64_t touched = shunt_router_counter(d->router, SHUNT_COUNTER_SEGMENTS_TOUCHED);
    int64_t start = shunt_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    shunt_status status = shunt_sample_put(d->router, &view, &d->err);
    if (status == SHUNT_OK) {
        status = commit(d);
    }
    int64_t spent = shunt_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start;
    shunt_buf_fini(&view.bytes);
    if (status != SHUNT_OK) {
        return status;
    }
    parsed = shunt_router_counter(d->router, SHUNT_COUNTER_BYTES_PARSED) - parsed;
    skipped = shunt_router_counter(d->router, SHUNT_COUNTER_BYTES_SKIPPED) - skipped;
    touched = shunt_router_counter(d->router, SHUNT_COUNTER_SEGMENTS_TOUCHED) - touched;
    shunt_term_print(stdout, SHUNT_GOOD, "That took %s: %s of %s parsed, %s of %s segments worked out again.\n",
                     shunt_term_duration(spent).text, shunt_term_bytes(parsed).text,
                     shunt_term_bytes(parsed + skipped).text, shunt_term_count(touched).text,
                     shunt_term_count(d->cluster.segments).text);
    return SHUNT_OK;
}

/* Marks the first server of the route as stopped, and gives its name. */
static void stop_a_routed_server(demo *d, char name[NAME_SIZE])
{
    uint32_t id = shunt_route_server_at(shunt_route_table_at(d->route, 0), 0)->server;
    do {
        shunt_sample_server_name(&d->cluster, d->cluster.stopped_server++, name, NAME_SIZE);
    } while (strcmp(name, shunt_snapshot_server_name(d->snapshot, id)) != 0);
}

static shunt_status lose_server(demo *d)
{
    char name[NAME_SIZE];
    stop_a_routed_server(d, name);
    shunt_term_print(stdout, SHUNT_BOLD, "\n3. %s stops, and the query goes elsewhere\n\n", name);
    shunt_sample_znode view = {0};
    shunt_sample_external_view(&d->cluster, true, &view);
    shunt_status status = shunt_sample_put(d->router, &view, &d->err);
    shunt_buf_fini(&view.bytes);
    if (status == SHUNT_OK && (status = commit(d)) == SHUNT_OK) {
        status = change_external_view(d);
    }
    if (status != SHUNT_OK) {
        return status;
    }
    putchar('\n');
    if (show_health(d) != SHUNT_OK) {
        return d->err.status;
    }
    putchar('\n');
    return show_route(d);
}

static shunt_status lose_replica(demo *d)
{
    heading("4. One more replica goes offline");
    d->cluster.lagging_segment = d->cluster.segments / 2;
    return change_external_view(d);
}

static int run(const shunt_args *args)
{
    if (shunt_args_has(args, "--serve")) {
        return shunt_demo_serve(args);
    }
    if (args->given_count > 0) {
        return shunt_cli_exit(SHUNT_EXIT_BAD_INPUT, "%s: it goes with --serve", args->given[0].flag->name);
    }
    demo d = {.cluster = shunt_sample_large(0)};
    d.cluster.segments = DAYS * d.cluster.partitions;
    d.cluster.selector = "replicaGroup";
    d.cluster.domain = "";

    shunt_status (*const steps[])(demo *) = {load, ask, lose_server, lose_replica};
    shunt_status status = SHUNT_OK;
    for (size_t i = 0; i < SHUNT_COUNT(steps) && status == SHUNT_OK; i++) {
        status = steps[i](&d);
    }
    shunt_route_free(d.route);
    shunt_snapshot_release(d.snapshot);
    shunt_router_free(d.router);
    if (status != SHUNT_OK) {
        return shunt_cli_fail(&d.err);
    }
    int exit_status = shunt_demo_pipe();
    if (exit_status != SHUNT_EXIT_DONE) {
        return exit_status;
    }
    shunt_term_print(stdout, SHUNT_DIM, "\nIn a browser: shunt demo --serve\n");
    shunt_term_print(stdout, SHUNT_DIM, "On your own cluster: shunt status zk://HOST:2181/CLUSTER\n");
    return SHUNT_EXIT_DONE;
}

static const shunt_flag flags[] = {
    {"--serve", NULL, .help = "serve the console on a cluster in which things go wrong and recover"},
    {0},
};

const shunt_command shunt_demo_command = {
    .name = "demo",
    .operands = "",
    .summary = "Take a short tour on made-up data",
    .flags = {flags, shunt_serve_flags},
    .run = run,
};
