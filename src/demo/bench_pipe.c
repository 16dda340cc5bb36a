/* `shunt bench pipe`: real gateways under four loads, by their CPU time. */
#include <inttypes.h>
#include <stdlib.h>

#include "common/base/clock.h"
#include "common/terminal/terminal.h"
#include "demo/sample/insert_load.h"
#include "demo/sample/median.h"
#include "demo/sample_commands.h"
#include "demo/scratch_gateway.h"

enum { ROUNDS = 5, PAIRED_ROUNDS = 15, MAX_CONNECTIONS = 64, IDLE_PIPES = 100 };
enum { WIDE, DEVICES, TABLET, ROW, ROWS, LOADS };

static const struct load {
    const char *key, *label;
    shunt_load_shape shape;
    size_t connections;
} loads[LOADS] = {
    {"wide", "10,000 rows of 100 values", {1, 10000, 100, false}, 1},
    {"devices", "1,000 devices with 10 values", {1000, 1000, 10, false}, 1},
    {"tablet", "A tablet of 1,000 rows of 10", {1, 1000, 10, true}, 1},
    {"row", "One row of 10", {1, 1, 10, false}, 1},
    {"row64", "  on 64 connections", {1, 1, 10, false}, MAX_CONNECTIONS},
};

static const size_t paired_loads[] = {DEVICES, ROWS};

typedef struct cost {
    double cpu_ns, wall_ns; /* for each request */
} cost;

typedef struct bench {
    const char *directory;
    int64_t round_ms;
    shunt_buf frames[LOADS];
    cost costs[LOADS][2]; /* with --sync always, and interval */
    double idle_ratios[SHUNT_COUNT(paired_loads)];
    shunt_error err;
} bench;

static double points_of(size_t load)
{
    return (double)loads[load].shape.rows * loads[load].shape.names;
}

static bool start(bench *b, shunt_scratch_gateway *gateway, bool syncs_later, int idle_pipes)
{
    *gateway = (shunt_scratch_gateway){.parent = b->directory, .syncs_later = syncs_later};
    char statement[160] = "CREATE PIPE p WITH SINK ('sink'='do-nothing-sink')";
    bool started = shunt_scratch_start(gateway, &b->err) == SHUNT_OK;
    for (int i = 0; i <= idle_pipes && started; i++) {
        started = shunt_scratch_execute(gateway, statement, &b->err) == SHUNT_OK;
        snprintf(statement, sizeof statement,
                 "CREATE PIPE idle%d WITH SOURCE ('path'='root.**.other%d.*') WITH SINK ('sink'='do-nothing-sink')", i,
                 i);
    }
    return started;
}

/* Each connection has one request in flight. Returns how many were answered. */
static shunt_status send_for(bench *b, size_t load, shunt_session *sessions, int64_t ms, int64_t *requests)
{
    shunt_status status = SHUNT_OK;
    size_t count = loads[load].connections;
    int64_t until = shunt_clock_steady_ms() + ms;
    for (size_t i = 0; i < count && status == SHUNT_OK; i++) {
        status = shunt_session_post(&sessions[i], shunt_buf_str(&b->frames[load]), &b->err);
    }
    for (bool more = true; more && status == SHUNT_OK; *requests += (int64_t)count) {
        more = shunt_clock_steady_ms() < until;
        for (size_t i = 0; i < count && status == SHUNT_OK; i++) {
            status = shunt_scratch_await_answer(&sessions[i], &b->err);
            if (status == SHUNT_OK && more) {
                status = shunt_session_post(&sessions[i], shunt_buf_str(&b->frames[load]), &b->err);
            }
        }
    }
    return status;
}

/* The CPU time is that of all the gateway's threads, until its pipe has delivered every point. */
static shunt_status run_round(bench *b, shunt_scratch_gateway *gateway, size_t load, cost *out)
{
    shunt_session sessions[MAX_CONNECTIONS] = {0};
    int64_t backlog = 0, before = 0, after = 0, requests = 0;
    clockid_t cpu = 0;
    shunt_status status = clock_getcpuclockid(gateway->pid, &cpu) == 0
                              ? shunt_scratch_counts(gateway, "p", true, &backlog, &before, &b->err)
                              : shunt_fail(&b->err, SHUNT_ERR_UNAVAILABLE, "cannot read the gateway's CPU time");
    for (size_t i = 0; i < loads[load].connections && status == SHUNT_OK; i++) {
        status = shunt_scratch_connect(gateway, &sessions[i], &b->err);
    }
    int64_t cpu_ns = shunt_clock_ns(cpu), wall_ns = shunt_clock_ns(CLOCK_MONOTONIC);
    bool done = status == SHUNT_OK && send_for(b, load, sessions, b->round_ms, &requests) == SHUNT_OK;
    wall_ns = shunt_clock_ns(CLOCK_MONOTONIC) - wall_ns;
    done = done && shunt_scratch_counts(gateway, "p", true, &backlog, &after, &b->err) == SHUNT_OK;
    *out = (cost){(double)(shunt_clock_ns(cpu) - cpu_ns) / (double)requests, (double)wall_ns / (double)requests};
    for (size_t i = 0; i < loads[load].connections; i++) {
        shunt_session_close(&sessions[i]);
    }
    if (done && after - before != requests * (int64_t)points_of(load)) {
        return shunt_fail(&b->err, SHUNT_ERR_UNAVAILABLE, "%" PRId64 " requests gave %" PRId64 " points", requests,
                          after - before);
    }
    return done ? SHUNT_OK : b->err.status;
}

static shunt_status measure_load(bench *b, size_t load, bool syncs_later)
{
    shunt_scratch_gateway gateway;
    double cpu[ROUNDS] = {0}, wall[ROUNDS] = {0};
    shunt_status status = start(b, &gateway, syncs_later, 0) ? SHUNT_OK : b->err.status;
    for (size_t round = 0; round < ROUNDS && status == SHUNT_OK; round++) {
        cost one;
        status = run_round(b, &gateway, load, &one);
        cpu[round] = one.cpu_ns;
        wall[round] = one.wall_ns;
    }
    shunt_scratch_remove(&gateway);
    b->costs[load][syncs_later] = (cost){shunt_median(cpu, ROUNDS), shunt_median(wall, ROUNDS)};
    return status;
}

/* Two gateways take turns. Without syncs to wait for, the pipes' share is at its largest. */
static shunt_status measure_idle_pipes(bench *b, size_t load, double *ratio)
{
    shunt_scratch_gateway gateways[2] = {0};
    double ratios[PAIRED_ROUNDS] = {0};
    shunt_status status =
        start(b, &gateways[0], true, 0) && start(b, &gateways[1], true, IDLE_PIPES) ? SHUNT_OK : b->err.status;
    for (size_t round = 0; round < PAIRED_ROUNDS && status == SHUNT_OK; round++) {
        cost costs[2] = {{1, 1}, {1, 1}};
        for (size_t turn = round; turn < round + 2 && status == SHUNT_OK; turn++) {
            status = run_round(b, &gateways[turn % 2], load, &costs[turn % 2]);
        }
        ratios[round] = costs[1].cpu_ns / costs[0].cpu_ns;
    }
    shunt_scratch_remove(&gateways[0]);
    shunt_scratch_remove(&gateways[1]);
    *ratio = shunt_median(ratios, PAIRED_ROUNDS);
    return status;
}

static shunt_status measure(bench *b)
{
    shunt_status status = SHUNT_OK;
    for (size_t load = 0; load < LOADS && status == SHUNT_OK; load++) {
        shunt_progress_show("measuring", load, LOADS + SHUNT_COUNT(paired_loads));
        if (shunt_load_frame(&loads[load].shape, INT64_C(1700000000000), &b->frames[load], &b->err) != SHUNT_OK ||
            measure_load(b, load, false) != SHUNT_OK || measure_load(b, load, true) != SHUNT_OK) {
            status = b->err.status;
        }
    }
    for (size_t i = 0; i < SHUNT_COUNT(paired_loads) && status == SHUNT_OK; i++) {
        shunt_progress_show("measuring", LOADS + i, LOADS + SHUNT_COUNT(paired_loads));
        status = measure_idle_pipes(b, paired_loads[i], &b->idle_ratios[i]);
    }
    shunt_progress_end();
    return status;
}

static void print_grids(const bench *b)
{
    shunt_grid grid = {.align = "lrrrr"};
    shunt_grid_headings(
        &grid, "Points through one pipe\t--sync always: a CPU-second\ta second\tinterval: a CPU-second\ta second");
    for (size_t load = 0; load < LOADS; load++) {
        shunt_grid_cell(&grid, SHUNT_PLAIN, "%s", loads[load].label);
        for (const cost *one = b->costs[load]; one < b->costs[load] + 2; one++) {
            shunt_grid_cell(&grid, SHUNT_PLAIN, "%s",
                            shunt_term_count((uint64_t)(points_of(load) * 1e9 / one->cpu_ns)).text);
            shunt_grid_cell(&grid, SHUNT_PLAIN, "%s",
                            shunt_term_count((uint64_t)(points_of(load) * 1e9 / one->wall_ns)).text);
        }
    }
    shunt_grid_print(&grid, stdout);
    putchar('\n');
    printf("With 100 more pipes that do not match, 1,000 devices take %.2f times the CPU time, and single rows on 64 "
           "connections %.2f times.\n",
           b->idle_ratios[0], b->idle_ratios[1]);
}

static void print_json(const bench *b)
{
    for (size_t load = 0; load < LOADS; load++) {
        printf("%s\"%s\":{", load == 0 ? "{\"loads\":{" : ",", loads[load].key);
        for (size_t later = 0; later < 2; later++) {
            printf("\"%s\":{\"pointsPerCpuSecond\":%.0f,\"pointsPerSecond\":%.0f}%s", later ? "interval" : "always",
                   points_of(load) * 1e9 / b->costs[load][later].cpu_ns,
                   points_of(load) * 1e9 / b->costs[load][later].wall_ns, later ? "}" : ",");
        }
    }
    for (size_t i = 0; i < SHUNT_COUNT(paired_loads); i++) {
        printf("%s\"%s\":%.3f", i == 0 ? "},\"idlePipesRatio\":{" : ",", loads[paired_loads[i]].key, b->idle_ratios[i]);
    }
    printf("}}\n");
}

static int run(const shunt_args *args)
{
    bench b = {.directory = shunt_args_text(args, "--dir", NULL), .round_ms = 400};
    bool done = shunt_args_duration_ms(args, "--round", 1, &b.round_ms, &b.err) == SHUNT_OK && measure(&b) == SHUNT_OK;
    if (done) {
        (shunt_args_has(args, "--json") ? print_json : print_grids)(&b);
    }
    for (size_t load = 0; load < LOADS; load++) {
        shunt_buf_fini(&b.frames[load]);
    }
    return done ? SHUNT_EXIT_DONE : shunt_cli_fail(&b.err);
}

static const shunt_flag flags[] = {
    {"--dir", "DIR", .help = "where the journals go, and so which disk is measured (the temporary directory)"},
    {"--round", "DURATION", .help = "how long each round sends (400ms)"},
    {0},
};

const shunt_command shunt_bench_pipe_command = {
    .name = "bench pipe",
    .operands = "",
    .summary = "Measure a gateway under several loads",
    .flags = {flags, shunt_json_flags},
    .run = run,
};
