#include "demo/sample/routing_bench.h"

#include <inttypes.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/base/clock.h"
#include "common/base/random.h"
#include "demo/sample/median.h"
#include "shunt/route.h"

enum { PLACES = 3, ROUNDS = 7 * PLACES, QUERY_ROUNDS = 9, SQL_SIZE = 160, MOST_QUERIES = 2000 };

/* After the first failure, every step does nothing. */
typedef struct bench {
    shunt_sample_cluster cluster;
    shunt_router *router;
    int64_t now_ms;
    int64_t load_ns;
    shunt_status status;
    shunt_error *err;
} bench;

static int64_t cpu_ns(void)
{
    return shunt_clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

static int64_t wall_ns(void)
{
    return shunt_clock_ns(CLOCK_MONOTONIC);
}

static void put(bench *b, const shunt_sample_znode *znode)
{
    if (b->status == SHUNT_OK) {
        b->status = shunt_sample_put(b->router, znode, b->err);
    }
}

static void commit(bench *b)
{
    if (b->status == SHUNT_OK) {
        b->status = shunt_router_commit(b->router, b->now_ms, b->err);
    }
}

static void expect(bench *b, const char *what, uint64_t got, uint64_t wanted)
{
    if (b->status == SHUNT_OK && got != wanted) {
        b->status = shunt_fail(b->err, SHUNT_ERR_INVALID, "benchmark: %s: expected %" PRIu64 ", found %" PRIu64, what,
                               wanted, got);
    }
}

static shunt_table_state offline_state(bench *b)
{
    shunt_table_state state = {.size = sizeof state};
    const shunt_snapshot *snapshot = NULL;
    if (b->status == SHUNT_OK) {
        b->status = shunt_snapshot_acquire(b->router, &snapshot, b->err);
    }
    if (snapshot != NULL) {
        shunt_table_get_state(shunt_snapshot_table_at(snapshot, 0), &state);
        shunt_snapshot_release(snapshot);
    }
    return state;
}

/* Loading */

static size_t heap_bytes(void)
{
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

static shunt_status timed_put(void *context, const shunt_sample_znode *znode, shunt_error *err)
{
    bench *b = context;
    int64_t start = wall_ns();
    shunt_status status = shunt_sample_put(b->router, znode, err);
    b->load_ns += wall_ns() - start;
    return status;
}

static void load(bench *b, shunt_routing_costs *out)
{
    size_t before = heap_bytes();
    b->status = shunt_router_new(&b->router, b->err);
    if (b->status == SHUNT_OK) {
        b->status = shunt_sample_write_all(&b->cluster, timed_put, b, b->err);
    }
    int64_t start = wall_ns();
    commit(b);
    out->cold_start_ns = (double)(b->load_ns + wall_ns() - start);
    out->bytes_per_segment = (double)(heap_bytes() - before) / b->cluster.segments;
    expect(b, "segments loaded", offline_state(b).segments, b->cluster.segments);
}

/* Changes */

typedef struct rounds {
    double total[ROUNDS], commit[ROUNDS];
    size_t count;
} rounds;

/* `metadata` may be NULL. */
static void time_change(bench *b, const shunt_sample_znode *assignment, const shunt_sample_znode *metadata, rounds *r)
{
    int64_t start = cpu_ns();
    if (metadata != NULL) {
        put(b, metadata);
    }
    put(b, assignment);
    int64_t read = wall_ns();
    commit(b);
    r->commit[r->count] = (double)(wall_ns() - read);
    r->total[r->count] = (double)(cpu_ns() - start);
    r->count++;
}

static shunt_change_cost summarize(rounds *r)
{
    return (shunt_change_cost){shunt_median(r->total, r->count), shunt_median(r->commit, r->count)};
}

/* Breaks the external view in each of several ways, and mends it, again and again. */
static shunt_change_cost break_external_view(bench *b, const shunt_sample_cluster *broken, size_t ways)
{
    shunt_sample_znode healthy = {0};
    shunt_sample_znode changed = {0};
    shunt_sample_external_view(&b->cluster, false, &healthy);
    rounds r = {0};
    for (size_t way = 0; way < ways; way++) {
        shunt_sample_external_view(&broken[way], false, &changed);
        for (size_t round = 0; round < ROUNDS / PLACES; round++) {
            time_change(b, &changed, NULL, &r);
            expect(b, "percent of replicas", offline_state(b).percent_of_replicas, 66);
            put(b, &healthy);
            commit(b);
            expect(b, "percent of replicas", offline_state(b).percent_of_replicas, 100);
        }
    }
    shunt_buf_fini(&healthy.bytes);
    shunt_buf_fini(&changed.bytes);
    return summarize(&r);
}

static void change_replicas(bench *b, shunt_routing_costs *out)
{
    shunt_sample_cluster broken[PLACES] = {b->cluster, b->cluster, b->cluster};
    broken[0].lagging_segment = 1;
    broken[1].lagging_segment = b->cluster.segments / 2;
    broken[2].lagging_segment = b->cluster.segments;
    out->replica_changed = break_external_view(b, broken, PLACES);
    broken[0] = b->cluster;
    broken[0].stopped_server = 1;
    out->server_stopped = break_external_view(b, broken, 1);
}

static void add_segment(bench *b, shunt_routing_costs *out)
{
    shunt_sample_cluster larger = b->cluster;
    larger.segments++;
    shunt_sample_znode before = {0};
    shunt_sample_znode after = {0};
    shunt_sample_znode metadata = {0};
    shunt_sample_ideal_state(&b->cluster, false, &before);
    shunt_sample_ideal_state(&larger, false, &after);
    shunt_sample_metadata(&larger, false, b->cluster.segments, &metadata);
    out->znode_bytes = before.bytes.len;

    rounds r = {0};
    while (r.count < ROUNDS) {
        time_change(b, &after, &metadata, &r);
        expect(b, "segments", offline_state(b).segments, larger.segments);
        put(b, &before);
        if (b->status == SHUNT_OK) {
            b->status = shunt_router_delete(b->router, metadata.path, b->err);
        }
        commit(b);
    }
    out->segment_added = summarize(&r);
    shunt_buf_fini(&before.bytes);
    shunt_buf_fini(&after.bytes);
    shunt_buf_fini(&metadata.bytes);
}

/* Queries */

typedef enum query_kind { TEN_SEGMENTS, KEY_ALONE, NO_FILTER, UNPRUNED } query_kind;

/* Keys and days are random, so that a query does not find its segments in the cache. */
static void write_query(const bench *b, query_kind kind, shunt_random *random, char *sql)
{
    uint32_t key = shunt_random_below(random, 1000000);
    uint32_t day =
        SHUNT_SAMPLE_FIRST_DAY + shunt_random_below(random, b->cluster.segments / b->cluster.partitions - 10);
    int len =
        snprintf(sql, SQL_SIZE, "SELECT COUNT(*) FROM %s%s", b->cluster.table, kind == UNPRUNED ? "_OFFLINE" : "");
    if (kind == TEN_SEGMENTS || kind == KEY_ALONE) {
        len += snprintf(sql + len, SQL_SIZE - (size_t)len, " WHERE memberId = %" PRIu32, key);
    }
    if (kind == TEN_SEGMENTS) {
        snprintf(sql + len, SQL_SIZE - (size_t)len, " AND epochDay BETWEEN %" PRIu32 " AND %" PRIu32, day, day + 9);
    }
}

static uint64_t run_query(bench *b, shunt_route *route, const char *sql, uint64_t request_id)
{
    shunt_route_options options = {.size = sizeof options, .request_id = request_id, .now_ms = b->now_ms};
    const shunt_snapshot *snapshot = NULL;
    if (b->status == SHUNT_OK) {
        b->status = shunt_snapshot_acquire(b->router, &snapshot, b->err);
    }
    b->status =
        b->status == SHUNT_OK ? shunt_route_sql(route, snapshot, sql, strlen(sql), &options, b->err) : b->status;
    uint64_t routed = 0;
    for (size_t i = 0; b->status == SHUNT_OK && i < shunt_route_table_count(route); i++) {
        const shunt_route_table *table = shunt_route_table_at(route, i);
        for (size_t j = 0; j < table->server_count; j++) {
            routed += shunt_route_server_at(table, j)->segments.count;
        }
    }
    shunt_snapshot_release(snapshot);
    return routed;
}

static shunt_query_cost time_queries(bench *b, shunt_route *route, query_kind kind, size_t count)
{
    static char queries[MOST_QUERIES][SQL_SIZE];
    shunt_random random = {kind};
    double times[QUERY_ROUNDS];
    uint64_t routed = 0;
    for (size_t round = 0; round < QUERY_ROUNDS; round++) {
        for (size_t i = 0; i < count; i++) {
            write_query(b, kind, &random, queries[i]);
        }
        int64_t start = cpu_ns();
        for (size_t i = 0; i < count; i++) {
            routed += run_query(b, route, queries[i], i);
        }
        times[round] = (double)(cpu_ns() - start) / (double)count;
    }
    if (kind == TEN_SEGMENTS || kind == UNPRUNED) {
        expect(b, "segments routed", routed, (kind == UNPRUNED ? b->cluster.segments : 10) * count * QUERY_ROUNDS);
    }
    return (shunt_query_cost){shunt_median(times, QUERY_ROUNDS), (double)routed / (double)(QUERY_ROUNDS * count)};
}

shunt_status shunt_routing_bench(const shunt_sample_cluster *cluster, shunt_routing_costs *out, shunt_error *err)
{
    bench b = {.cluster = *cluster, .now_ms = shunt_sample_now(cluster), .err = err};
    load(&b, out);
    change_replicas(&b, out);
    add_segment(&b, out);

    shunt_route *route = NULL;
    b.status = b.status == SHUNT_OK ? shunt_route_new(&route, err) : b.status;
    out->ten_segments = time_queries(&b, route, TEN_SEGMENTS, MOST_QUERIES);
    out->key_alone = time_queries(&b, route, KEY_ALONE, 500);
    out->unpruned = time_queries(&b, route, UNPRUNED, 12);
    out->no_filter = time_queries(&b, route, NO_FILTER, 12);
    shunt_route_free(route);
    shunt_router_free(b.router);
    return b.status;
}
