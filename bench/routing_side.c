/* shunt's side of the benchmark beside Pinot (tests/peers/pinot/src/Bench.java), which sends it one command a line and
 * reads one line of numbers back. Times are in ns.
 *
 *   load SOURCE      starts to follow a cluster afresh   -> wall, CPU, bytes held
 *   run WORD...      runs a command                      -> wall, CPU
 *   stage PATH FILE  holds a znode that was just written -> its length
 *   apply            follows the cluster to those writes -> wall, CPU, CPU of only inflating them
 *   route KIND COUNT routes the first COUNT queries      -> wall and CPU for each
 *   answer KIND N    query N, under three request ids    -> pairs of segment and server, and their checksum
 *   stream           routes pruned queries, first alone, then while another thread applies each staged znode in turn
 *                                                        -> the two 99th percentiles, and the updates applied */
#include <fcntl.h>
#include <inttypes.h>
#include <isa-l/igzip_lib.h>
#include <malloc.h>
#include <pthread.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/array.h"
#include "common/base/clock.h"
#include "common/base/file.h"
#include "demo/sample/cluster.h"
#include "demo/sample/gzip.h"
#include "routing/source/open.h"
#include "shunt/route.h"

enum { MOST_STAGED = 4, QUERIES = 1000, REQUEST_IDS = 3, STREAM_QUERIES = 500000 };
typedef enum query_kind { PRUNED, KEY_ALONE, UNPRUNED } query_kind;

/* ISA-L alone, which is the floor of reading a znode. */
static uint64_t only_inflate(const shunt_buf *bytes)
{
    static uint8_t window[256 << 10];
    static struct inflate_state state;
    isal_inflate_init(&state);
    state.crc_flag = ISAL_GZIP;
    state.next_in = (uint8_t *)bytes->data;
    state.avail_in = (uint32_t)bytes->len;
    uint64_t total = 0;
    int result;
    do {
        state.next_out = window;
        state.avail_out = sizeof window;
        result = isal_inflate(&state);
        total += sizeof window - state.avail_out;
    } while (result == ISAL_DECOMP_OK && state.avail_out == 0);
    return result == ISAL_DECOMP_OK ? total : 0;
}

static shunt_error err;
static shunt_cluster *cluster;
static shunt_route *route;
static shunt_sample_znode staged[MOST_STAGED];
static size_t staged_count;
static uint32_t days; /* in which a query's range can start */
static atomic_bool streaming;

static void must(shunt_status status)
{
    if (status != SHUNT_OK) {
        fprintf(stderr, "routing_side: %s\n", err.message);
        exit(1);
    }
}

typedef struct cost {
    int64_t wall, cpu;
} cost;

static cost since(cost start)
{
    return (cost){shunt_clock_ns(CLOCK_MONOTONIC) - start.wall, shunt_clock_ns(CLOCK_PROCESS_CPUTIME_ID) - start.cpu};
}

static size_t heap_bytes(void)
{
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

static const shunt_table *acquire(const shunt_snapshot **snapshot)
{
    const shunt_table *table;
    must(shunt_snapshot_acquire(shunt_cluster_router(cluster), snapshot, &err));
    must(shunt_snapshot_find_table(*snapshot, "events_OFFLINE", &table, &err));
    return table;
}

static void load(const char *source)
{
    static const shunt_cluster_options options = {.follow = true, .session_timeout_ms = 600000};
    shunt_cluster_free(cluster);
    size_t before = heap_bytes();
    cost start = since((cost){0});
    must(shunt_cluster_open(source, &options, &cluster, &err));
    must(shunt_cluster_load(cluster, &err));
    cost spent = since(start);
    must(shunt_cluster_follow(cluster, 10, &err)); /* an idle moment, in which the session gives back its buffers */
    printf("%" PRId64 " %" PRId64 " %zu\n", spent.wall, spent.cpu, heap_bytes() - before);

    const shunt_snapshot *snapshot;
    shunt_table_state state = {.size = sizeof state};
    shunt_table_get_state(acquire(&snapshot), &state);
    days = state.segments / state.partition_count - 10;
    shunt_snapshot_release(snapshot);
}

/* A verdict of "no" is as good an answer as "yes". */
static void run_command(const char *program, char *arguments)
{
    char *words[8] = {(char *)program};
    for (size_t i = 1; i + 1 < SHUNT_COUNT(words); i++) {
        words[i] = strsep(&arguments, " ");
    }
    int64_t start = shunt_clock_ns(CLOCK_MONOTONIC);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    pid_t pid;
    int status;
    struct rusage used = {0};
    bool answered = posix_spawn(&pid, program, &actions, NULL, words, environ) == 0 &&
                    wait4(pid, &status, 0, &used) == pid && WIFEXITED(status) && WEXITSTATUS(status) <= 1;
    must(answered ? SHUNT_OK : shunt_fail(&err, SHUNT_ERR_IO, "%s failed", program));
    posix_spawn_file_actions_destroy(&actions);
    timeradd(&used.ru_utime, &used.ru_stime, &used.ru_utime);
    printf("%" PRId64 " %" PRId64 "\n", shunt_clock_ns(CLOCK_MONOTONIC) - start,
           (int64_t)(used.ru_utime.tv_sec * 1000000 + used.ru_utime.tv_usec) * 1000);
}

/* Changes */

static void stage(const char *path, const char *file)
{
    must(staged_count < MOST_STAGED ? SHUNT_OK : shunt_fail(&err, SHUNT_ERR_TOO_BIG, "too much is staged"));
    shunt_sample_znode *znode = &staged[staged_count++];
    snprintf(znode->path, sizeof znode->path, "%s", path);
    shunt_buf_clear(&znode->bytes);
    must(shunt_file_read(file, SHUNT_MAX_ZNODE_BYTES, &znode->bytes, &err));
    printf("%zu\n", znode->bytes.len);
}

static void put_and_commit(const shunt_sample_znode *znodes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        must(shunt_sample_put(shunt_cluster_router(cluster), &znodes[i], &err));
    }
    must(shunt_router_commit(shunt_cluster_router(cluster), shunt_cluster_now_ms(cluster), &err));
}

static uint64_t count_snapshots(void)
{
    return shunt_router_counter(shunt_cluster_router(cluster), SHUNT_COUNTER_SNAPSHOTS_PUBLISHED);
}

static void apply(void)
{
    cost start = since((cost){0});
    for (size_t i = 0; i < staged_count; i++) {
        only_inflate(&staged[i].bytes);
    }
    cost floor = since(start);
    start = since((cost){0});
    for (uint64_t before = count_snapshots(); count_snapshots() == before;) {
        must(shunt_cluster_follow(cluster, 1000, &err));
    }
    cost spent = since(start);
    staged_count = 0;
    printf("%" PRId64 " %" PRId64 " %" PRId64 "\n", spent.wall, spent.cpu, floor.cpu);
}

/* Queries */

/* Query `n` is the same as Bench.sql() writes. The table stays pinned until *snapshot is released. */
static const shunt_route_table *run_query(query_kind kind, uint64_t n, uint64_t request_id,
                                          const shunt_snapshot **snapshot)
{
    int64_t day = SHUNT_SAMPLE_FIRST_DAY + (int64_t)(n % QUERIES * 37 % days);
    const shunt_filter_node nodes[] = {
        {.kind = SHUNT_FILTER_AND, .count = 3},
        {.kind = SHUNT_FILTER_IN, .count = 1, .text = "memberId", .len = 8},
        {.kind = SHUNT_FILTER_INTEGER, .integer = (int64_t)(n % QUERIES * 7919)},
        {.kind = SHUNT_FILTER_AT_LEAST, .count = 1, .text = "epochDay", .len = 8},
        {.kind = SHUNT_FILTER_INTEGER, .integer = day},
        {.kind = SHUNT_FILTER_AT_MOST, .count = 1, .text = "epochDay", .len = 8},
        {.kind = SHUNT_FILTER_INTEGER, .integer = day + 9},
    };
    shunt_route_request request = {.size = sizeof request, .request_id = request_id};
    if (kind != UNPRUNED) {
        request.filter = kind == PRUNED ? nodes : nodes + 1;
        request.filter_nodes = kind == PRUNED ? SHUNT_COUNT(nodes) : 2;
    }
    const shunt_table *table = acquire(snapshot);
    must(shunt_route_filter(route, *snapshot, table, &request, &err));
    return shunt_route_table_at(route, 0);
}

static void run_and_release(query_kind kind, uint64_t n)
{
    const shunt_snapshot *snapshot;
    run_query(kind, n, n, &snapshot);
    shunt_snapshot_release(snapshot);
}

static void time_queries(query_kind kind, int64_t count)
{
    cost start = since((cost){0});
    for (int64_t n = 0; n < count; n++) {
        run_and_release(kind, (uint64_t)n);
    }
    cost spent = since(start);
    printf("%" PRId64 " %" PRId64 "\n", spent.wall / count, spent.cpu / count);
}

static int compare_u64(const void *a, const void *b)
{
    return SHUNT_ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

static uint32_t java_hash(const char *name)
{
    return (uint32_t)shunt_str_hash_java(shunt_str_of(name));
}

/* Balanced routing gives each segment to each of its candidates under one of three request ids in a row. */
static void answer(query_kind kind, uint64_t n)
{
    uint64_t *pairs = NULL;
    size_t count = 0;
    size_t capacity = 0;
    for (uint64_t request_id = 0; request_id < REQUEST_IDS; request_id++) {
        const shunt_snapshot *snapshot;
        const shunt_route_table *routed = run_query(kind, n, request_id, &snapshot);
        for (size_t i = 0; i < routed->server_count; i++) {
            const shunt_route_server *to = shunt_route_server_at(routed, i);
            uint64_t server = java_hash(shunt_snapshot_server_name(snapshot, to->server));
            must(SHUNT_RESERVE(pairs, capacity, count + to->segments.count) ? SHUNT_OK : shunt_fail_memory(&err));
            for (size_t j = 0; j < to->segments.count; j++) {
                pairs[count++] = server << 32 | java_hash(shunt_table_segment_name(routed->table, to->segments.ids[j]));
            }
        }
        shunt_snapshot_release(snapshot);
    }
    uint64_t distinct = 0;
    uint64_t checksum = 0;
    if (count > 0) {
        qsort(pairs, count, sizeof *pairs, compare_u64);
    }
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || pairs[i] != pairs[i - 1]) {
            distinct++;
            checksum += (pairs[i] ^ pairs[i] >> 29) * 0x9e3779b97f4a7c15U >> 24;
        }
    }
    free(pairs);
    printf("%" PRIu64 " %" PRIu64 "\n", distinct, checksum & INT64_MAX);
}

static void *stream_updates(void *applied)
{
    for (size_t *count = applied; atomic_load(&streaming); ++*count) {
        put_and_commit(&staged[*count % staged_count], 1);
    }
    return NULL;
}

static uint64_t slowest_percentile(void)
{
    static uint64_t times[STREAM_QUERIES];
    for (size_t n = 0; n < STREAM_QUERIES; n++) {
        int64_t start = shunt_clock_ns(CLOCK_MONOTONIC);
        run_and_release(PRUNED, n);
        times[n] = (uint64_t)(shunt_clock_ns(CLOCK_MONOTONIC) - start);
    }
    qsort(times, STREAM_QUERIES, sizeof *times, compare_u64);
    return times[STREAM_QUERIES - STREAM_QUERIES / 100];
}

static void stream(void)
{
    uint64_t quiet = slowest_percentile();
    size_t applied = 0;
    pthread_t writer;
    atomic_store(&streaming, true);
    bool started = staged_count > 0 && pthread_create(&writer, NULL, stream_updates, &applied) == 0;
    must(started ? SHUNT_OK : shunt_fail(&err, SHUNT_ERR_INVALID, "cannot start the updates"));
    uint64_t busy = slowest_percentile();
    atomic_store(&streaming, false);
    pthread_join(writer, NULL);
    put_and_commit(&staged[staged_count - 1], 1);
    staged_count = 0;
    printf("%" PRIu64 " %" PRIu64 " %zu\n", quiet, busy, applied);
}

int main(void)
{
    must(shunt_route_new(&route, &err));
    for (char line[4096]; fgets(line, sizeof line, stdin) != NULL; fflush(stdout)) {
        char *rest = line;
        const char *command = strsep(&rest, " \n");
        const char *first = rest != NULL ? strsep(&rest, " \n") : "";
        char *second = rest != NULL ? strsep(&rest, "\n") : (char[]){""};
        query_kind kind = strcmp(first, "pruned") == 0 ? PRUNED : strcmp(first, "key") == 0 ? KEY_ALONE : UNPRUNED;
        int64_t number = strtoll(second, NULL, 10);
        if (strcmp(command, "load") == 0) {
            load(first);
        } else if (strcmp(command, "run") == 0) {
            run_command(first, second);
        } else if (strcmp(command, "stage") == 0) {
            stage(first, second);
        } else if (cluster != NULL && strcmp(command, "apply") == 0) {
            apply();
        } else if (cluster != NULL && strcmp(command, "route") == 0 && number > 0) {
            time_queries(kind, number);
        } else if (cluster != NULL && strcmp(command, "answer") == 0) {
            answer(kind, (uint64_t)number);
        } else if (cluster != NULL && strcmp(command, "stream") == 0) {
            stream();
        } else {
            must(shunt_fail(&err, SHUNT_ERR_INVALID, "cannot do '%s'", command));
        }
    }
    shunt_route_free(route);
    shunt_cluster_free(cluster);
    return 0;
}
