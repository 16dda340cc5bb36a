/* Measures `shunt serve` beside a real ZooKeeper: how soon a write shows over HTTP, and what it costs to do nothing.
 *
 * Each time is the median of many changes, which take turns with those that it is compared with. A change takes one
 * replica away or gives it back, and has been seen when the table's percentOfReplicas says so. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/inflate.h"
#include "common/base/random.h"
#include "common/terminal/terminal.h"
#include "demo/sample/gzip.h"
#include "rig.h"

enum {
    SEGMENTS = 380000,
    FEW_TABLES = 35,
    MANY_TABLES = 3500,
    LARGE_ROUNDS = 41,
    SMALL_ROUNDS = 1001,
    LARGE_POLL_US = 250, /* so that asking does not take one of the cores */
    IDLE_S = 6,
    EXPIRY_S = 11,
    SLOW_READERS = 50,
    PLANNED_TABLES = 20,
    GIVE_UP_S = 30
};

#define UNWATCHED_COPY "COPY"

/* A daemon, and the two external views that one of its tables goes between. */
typedef struct subject {
    const char *cluster;
    rig_daemon daemon;
    shunt_sample_znode views[2];
    char status_path[128];
    double times[SMALL_ROUNDS];
} subject;

static int64_t now_ns(void)
{
    return shunt_clock_ns(CLOCK_MONOTONIC);
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_doubles);
    return values[count / 2];
}

static shunt_status create_offline(void *cluster, const shunt_sample_znode *znode, shunt_error *err)
{
    if (znode->bytes.failed) {
        return shunt_fail_memory(err);
    }
    if (strstr(znode->path, "_REALTIME") == NULL) {
        rig_create(cluster, znode->path, &znode->bytes);
    }
    return SHUNT_OK;
}

static void create_table(const char *cluster, const shunt_sample_cluster *sample)
{
    shunt_error err;
    if (shunt_sample_write_all(sample, create_offline, (void *)cluster, &err) != SHUNT_OK) {
        rig_die("%s", err.message);
    }
}

static void choose_table(subject *s, shunt_sample_cluster sample)
{
    snprintf(s->status_path, sizeof s->status_path, "/api/v1/tables/%s_OFFLINE", sample.table);
    shunt_sample_external_view(&sample, false, &s->views[1]);
    sample.lagging_segment = sample.segments / 2;
    shunt_sample_external_view(&sample, false, &s->views[0]);
}

static void finish(subject *s)
{
    rig_stop(&s->daemon);
    shunt_buf_fini(&s->views[0].bytes);
    shunt_buf_fini(&s->views[1].bytes);
}

static void expect(subject *s, const char *path, const char *label, double expected)
{
    double found = rig_ask(&s->daemon, path, label);
    if (found != expected) {
        rig_die("%s: expected %s%.0f, found %.0f", path, label, expected, found);
    }
}

static void time_change(subject *s, size_t round, useconds_t poll_us)
{
    static const char label[] = "\"percentOfReplicas\":";
    static const double percents[] = {66, 100};
    expect(s, s->status_path, label, percents[1 - round % 2]);
    rig_set(s->cluster, s->views[0].path, &s->views[round % 2].bytes);
    int64_t start = now_ns();
    while (rig_ask(&s->daemon, s->status_path, label) != percents[round % 2]) {
        if (now_ns() - start > GIVE_UP_S * 1000000000LL) {
            rig_die("a change did not show in %d s", GIVE_UP_S);
        }
        if (poll_us > 0) {
            usleep(poll_us);
        }
    }
    s->times[round] = (double)(now_ns() - start);
}

/* The floor: the same write to a znode that nobody watches, then a fetch, and inflating into one window. */
static double time_floor(const subject *s, size_t round)
{
    static char window[256 << 10];
    rig_set(s->cluster, UNWATCHED_COPY, &s->views[round % 2].bytes);
    int64_t start = now_ns();
    shunt_str bytes = rig_get(s->cluster, UNWATCHED_COPY);
    shunt_error err;
    shunt_inflater *inflater = NULL;
    shunt_status status = shunt_inflater_new(bytes.ptr, bytes.len, &inflater, &err);
    for (size_t got = 1; status == SHUNT_OK && got > 0;) {
        status = shunt_inflater_read(inflater, window, sizeof window, &got, &err);
    }
    free(inflater);
    if (status != SHUNT_OK) {
        rig_die("%s", err.message);
    }
    return (double)(now_ns() - start);
}

static double idle_percent(const subject *s)
{
    int64_t start = now_ns();
    int64_t cpu = rig_cpu_ns(&s->daemon);
    sleep(IDLE_S);
    return 100 * (double)(rig_cpu_ns(&s->daemon) - cpu) / (double)(now_ns() - start);
}

static void print_time(const char *label, double ns)
{
    printf("  %-54s %10s\n", label, shunt_term_duration((int64_t)ns).text);
}

static void print_figure(const char *label, double value, const char *unit)
{
    printf("  %-54s %9.2f%s\n", label, value, unit);
}

static void await_figure(subject *s, const char *path, const char *label, double expected)
{
    for (int64_t start = now_ns(); rig_ask(&s->daemon, path, label) != expected; usleep(LARGE_POLL_US)) {
        if (now_ns() - start > GIVE_UP_S * 1000000000LL) {
            rig_die("%s did not show %s%.0f in %d s", path, label, expected, GIVE_UP_S);
        }
    }
}

/* Moves segments, one at a time, to a day that no other has. Returns the longest wait for the route to show it. */
static double time_rewrites(subject *s, shunt_sample_cluster sample)
{
    shunt_sample_znode moved = {0};
    shunt_sample_znode late = {0};
    shunt_sample_metadata(&sample, false, 2 * SEGMENTS, &late);
    char path[128];
    snprintf(path, sizeof path, "/api/v1/route?sql=SELECT+*+FROM+events+WHERE+epochDay+%%3E+%d",
             SHUNT_SAMPLE_FIRST_DAY + SEGMENTS / (int)sample.partitions);
    int64_t longest = 0;
    for (uint32_t round = 1; round <= LARGE_ROUNDS; round++) {
        shunt_sample_metadata(&sample, false, round * (SEGMENTS / LARGE_ROUNDS) - 1, &moved);
        rig_set(s->cluster, moved.path, &late.bytes);
        int64_t start = now_ns();
        await_figure(s, path, "\"numPrunedSegments\":", SEGMENTS - round);
        int64_t waited = now_ns() - start;
        longest = SHUNT_MAX(longest, waited);
    }
    shunt_buf_fini(&moved.bytes);
    shunt_buf_fini(&late.bytes);
    return (double)longest;
}

/* The daemon is frozen until its session has expired. It counts the next one once it has checked everything. */
static double time_reconnect(subject *s)
{
    static const char label[] = "\nshunt_view_stale ";
    double sessions = rig_ask(&s->daemon, "/metrics", "\nshunt_zookeeper_sessions_total ");
    kill(s->daemon.pid, SIGSTOP);
    sleep(EXPIRY_S);
    kill(s->daemon.pid, SIGCONT);
    int64_t start = now_ns();
    await_figure(s, "/metrics", "\nshunt_zookeeper_sessions_total ", sessions + 1);
    await_figure(s, "/metrics", label, 0);
    return (double)(now_ns() - start);
}

static void measure_large_table(void)
{
    static subject s = {.cluster = "Large"};
    shunt_sample_cluster sample = shunt_sample_large(SEGMENTS);
    create_table(s.cluster, &sample);
    choose_table(&s, sample);
    rig_create(s.cluster, UNWATCHED_COPY, &s.views[1].bytes);
    printf("One table of %s segments; its external view is %s of gzip\n", shunt_term_count(SEGMENTS).text,
           shunt_term_bytes(s.views[1].bytes.len).text);

    int64_t start = now_ns();
    rig_serve(&s.daemon, s.cluster);
    print_time("Start, with every segment's metadata", (double)(now_ns() - start));
    expect(&s, s.status_path, "\"segments\":", SEGMENTS);
    print_figure("  requests to ZooKeeper", rig_ask(&s.daemon, "/metrics", "\nshunt_zookeeper_requests_total "), "");
    print_figure("  read from it", rig_ask(&s.daemon, "/metrics", "\nshunt_zookeeper_read_bytes_total ") / 1e6, " MB");
    print_figure("  the whole process, resident", rig_memory_bytes(&s.daemon, "VmRSS:") / 1e6, " MB");
    double floors[LARGE_ROUNDS];
    for (size_t round = 0; round < LARGE_ROUNDS; round++) {
        floors[round] = time_floor(&s, round);
        time_change(&s, round, LARGE_POLL_US);
    }
    double floor = median(floors, LARGE_ROUNDS);
    double change = median(s.times, LARGE_ROUNDS);
    print_time("Write acknowledged, to the znode fetched and inflated", floor);
    print_time("Write acknowledged, to the new answer over HTTP", change);
    print_figure("  against that floor", change / floor, "x");
    print_time("Metadata rewritten, to the new route: the longest", time_rewrites(&s, sample));
    print_time("Session expired, to a current view", time_reconnect(&s));
    print_figure("Idle: share of a core", idle_percent(&s), "%");
    finish(&s);
}

static void serve_tables(subject *s, int count)
{
    char name[32];
    shunt_sample_cluster sample = shunt_sample_large(24);
    sample.table = name;
    sample.partitions = 4;
    sample.servers = 12;
    for (int i = 0; i < count; i++) {
        snprintf(name, sizeof name, "table%04d", i);
        create_table(s->cluster, &sample);
        if (i == count / 2) {
            choose_table(s, sample);
        }
    }
    rig_serve(&s->daemon, s->cluster);
    expect(s, "/metrics", "\nshunt_tables ", count);
}

static double applying_ns(subject *s)
{
    return 1e9 * rig_ask(&s->daemon, "/metrics", "\nshunt_update_seconds_sum{stage=\"apply\"} ");
}

static void measure_many_tables(void)
{
    static subject few = {.cluster = "Few"};
    static subject many = {.cluster = "Many"};
    serve_tables(&few, FEW_TABLES);
    serve_tables(&many, MANY_TABLES);
    double few_apply = -applying_ns(&few);
    double many_apply = -applying_ns(&many);
    for (size_t round = 0; round < SMALL_ROUNDS; round++) {
        time_change(&few, round, 0);
        time_change(&many, round, 0);
    }
    few_apply += applying_ns(&few);
    many_apply += applying_ns(&many);
    double few_time = median(few.times, SMALL_ROUNDS);
    double many_time = median(many.times, SMALL_ROUNDS);
    printf("A change to one table of 24 segments\n");
    print_time("Write acknowledged, to the new answer: 35 tables", few_time);
    print_time("  3,500 tables", many_time);
    print_figure("  against 35", many_time / few_time, "x");
    print_time("Of that, the mean of the apply stage: 35 tables", few_apply / SMALL_ROUNDS);
    print_time("  3,500 tables", many_apply / SMALL_ROUNDS);
    print_figure("Idle with 3,500 tables", idle_percent(&many), "%");
    finish(&few);
    finish(&many);
}

/* Three replica groups, which each of 20 tables names as its instance partitions. */
static double time_plan(const char *cluster, uint32_t servers)
{
    char name[160];
    shunt_sample_cluster sample = shunt_sample_large(2 * servers / SHUNT_SAMPLE_REPLICAS);
    sample.selector = "multiStageReplicaGroup";
    sample.servers = servers;
    sample.partitions = servers / SHUNT_SAMPLE_REPLICAS;
    shunt_buf groups = {0};
    for (uint32_t server = 0; server < servers; server++) {
        if (server % sample.partitions == 0) {
            shunt_buf_printf(&groups, "%s\"0_%u\":[", server == 0 ? "{\"listFields\":{" : "],",
                             server / sample.partitions);
        }
        shunt_sample_server_name(&sample, server, name, sizeof name);
        shunt_buf_printf(&groups, "%s\"%s\"", server % sample.partitions == 0 ? "" : ",", name);
    }
    shunt_buf_puts(&groups, "]}}");
    for (int i = 0; i < PLANNED_TABLES; i++) {
        snprintf(name, sizeof name, "PROPERTYSTORE/INSTANCE_PARTITIONS/table%d_OFFLINE", i);
        rig_create(cluster, name, &groups);
        snprintf(name, sizeof name, "table%d", i);
        sample.table = name;
        create_table(cluster, &sample);
    }
    shunt_buf_fini(&groups);
    rig_daemon daemon;
    rig_serve(&daemon, cluster);
    double times[5];
    for (size_t round = 0; round < SHUNT_COUNT(times); round++) {
        int64_t start = rig_cpu_ns(&daemon);
        rig_ask(&daemon, "/api/v1/restart-plan", "\"waves\":[[");
        times[round] = (double)(rig_cpu_ns(&daemon) - start);
    }
    rig_stop(&daemon);
    return median(times, SHUNT_COUNT(times));
}

static void measure_plans(void)
{
    printf("A restart plan for %d multi-stage tables, in CPU time\n", PLANNED_TABLES);
    double few = time_plan("Plan99", 99);
    double many = time_plan("Plan990", 990);
    print_time("99 servers", few);
    print_time("990 servers", many);
    print_figure("  against 99", many / few, "x");
}

/* A strict table whose replicas fail at random has a great many causes, and so a large explanation. */
static void measure_slow_readers(void)
{
    enum { BROKEN_SEGMENTS = 50000, REPLICAS = 12 };
    static const char *const states[] = {"ONLINE", "ERROR", "OFFLINE"};
    shunt_sample_cluster sample = shunt_sample_large(BROKEN_SEGMENTS);
    sample.selector = "strictReplicaGroup";
    sample.domain = "";
    shunt_random random = {1};
    for (int external = 0; external <= 1; external++) {
        shunt_buf text = {0};
        shunt_buf bytes = {0};
        for (uint32_t at = 0; at < BROKEN_SEGMENTS * REPLICAS; at++) {
            char server[160];
            shunt_sample_server_name(&sample, at % REPLICAS * 2 + at / REPLICAS % 2, server, sizeof server);
            if (at % REPLICAS == 0) {
                shunt_buf_printf(&text, "%s\"s%u\":{", at == 0 ? "{\"mapFields\":{" : "},", at / REPLICAS);
            }
            shunt_buf_printf(&text, "%s\"%s\":\"%s\"", at % REPLICAS == 0 ? "" : ",", server,
                             states[external ? shunt_random_below(&random, 3) : 0]);
        }
        shunt_buf_puts(&text, "}}}");
        shunt_gzip gzip;
        shunt_gzip_begin(&gzip, &bytes);
        shunt_gzip_drain(&gzip, &text, true);
        rig_create("Broken", external ? "EXTERNALVIEW/events_OFFLINE" : "IDEALSTATES/events_OFFLINE", &bytes);
        shunt_buf_fini(&text);
        shunt_buf_fini(&bytes);
    }
    sample.segments = 0;
    create_table("Broken", &sample);
    rig_daemon daemon;
    rig_serve(&daemon, "Broken");
    double before = rig_memory_bytes(&daemon, "VmRSS:");
    int sockets[SLOW_READERS];
    for (size_t i = 0; i < SLOW_READERS; i++) {
        sockets[i] = rig_ask_and_stall(&daemon, "/api/v1/explain?table=events");
    }
    int64_t longest = 0;
    for (int64_t end = now_ns() + IDLE_S * 1000000000LL, start; (start = now_ns()) < end; usleep(10000)) {
        rig_ask(&daemon, "/health", "OK");
        int64_t waited = now_ns() - start;
        longest = SHUNT_MAX(longest, waited);
    }
    printf("%d clients that ask for a large explanation, and do not read it\n", SLOW_READERS);
    print_figure("Growth of the daemon's resident memory", (rig_memory_bytes(&daemon, "VmRSS:") - before) / 1e6, " MB");
    print_time("The longest wait for /health meanwhile", (double)longest);
    for (size_t i = 0; i < SLOW_READERS; i++) {
        close(sockets[i]);
    }
    rig_stop(&daemon);
}

int main(int count, char **words)
{
    if (count != 2) {
        rig_die("usage: bench_serve PATH_OF_SHUNT");
    }
    signal(SIGPIPE, SIG_IGN);
    setvbuf(stdout, NULL, _IOLBF, 0);
    rig_start(words[1]);
    measure_large_table();
    measure_many_tables();
    measure_plans();
    measure_slow_readers();
    return 0;
}
