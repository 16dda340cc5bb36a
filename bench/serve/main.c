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
#include "common/terminal/terminal.h"
#include "rig.h"

enum {
    SEGMENTS = 380000,
    FEW_TABLES = 35,
    MANY_TABLES = 3500,
    LARGE_ROUNDS = 41,
    SMALL_ROUNDS = 1001,
    LARGE_POLL_US = 250, /* so that asking does not take one of the cores */
    IDLE_S = 6,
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

/* A target of 0 is none. */
static void print_figure(const char *label, double value, char unit, double target)
{
    printf("  %-54s %9.2f%c", label, value, unit);
    if (target > 0) {
        printf("   target %.0f%c: %s", target, unit, value <= target ? "met" : "missed");
    }
    putchar('\n');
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
    double floors[LARGE_ROUNDS];
    for (size_t round = 0; round < LARGE_ROUNDS; round++) {
        floors[round] = time_floor(&s, round);
        time_change(&s, round, LARGE_POLL_US);
    }
    double floor = median(floors, LARGE_ROUNDS);
    double change = median(s.times, LARGE_ROUNDS);
    print_time("Write acknowledged, to the znode fetched and inflated", floor);
    print_time("Write acknowledged, to the new answer over HTTP", change);
    print_figure("  against that floor", change / floor, 'x', 2);
    print_figure("Idle: share of a core", idle_percent(&s), '%', 0);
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
    print_figure("  against 35", many_time / few_time, 'x', 2);
    print_time("Of that, the mean of the apply stage: 35 tables", few_apply / SMALL_ROUNDS);
    print_time("  3,500 tables", many_apply / SMALL_ROUNDS);
    print_figure("Idle with 3,500 tables", idle_percent(&many), '%', 1);
    finish(&few);
    finish(&many);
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
    return 0;
}
