/* Routes that a snapshot shares between queries must be those that it would have worked out for each. */
#include <pthread.h>

#include "support/unit.h"

#include "common/base/hash.h"
#include "demo/sample/cluster.h"
#include "shunt/route.h"

enum { SEGMENTS = 2048, PARTITIONS = 4, REQUEST_IDS = 12, THREADS = 3, ROUNDS = 3 };

static const struct {
    const char *sql;
    bool is_shared;
} queries[] = {
    {"SELECT * FROM events_OFFLINE", true},
    {"SELECT * FROM events", true},
    {"SELECT * FROM events_OFFLINE WHERE memberId = 1", true},
    {"SELECT * FROM events_OFFLINE WHERE memberId = 3", true},
    {"SELECT * FROM events_OFFLINE WHERE memberId = 1 AND epochDay < 18400", true},
    {"SET useFixedReplica = true; SELECT * FROM events_OFFLINE", true},
    {"SELECT * FROM events_OFFLINE WHERE epochDay > 18100", false},
    {"SELECT * FROM events_OFFLINE WHERE memberId IN (1, 2, 3, 4, 5, 6)", false},
};

enum { QUERIES = SHUNT_COUNT(queries) };

typedef struct asker {
    const shunt_snapshot *snapshot;
    pthread_t thread;
    uint64_t digests[QUERIES][REQUEST_IDS];
    size_t shared[QUERIES];
    bool failed;
} asker;

static uint64_t digest_route(const shunt_route_table *routed)
{
    uint64_t digest = routed->pruned_count + ((uint64_t)routed->unavailable_segments.count << 32);
    for (size_t i = 0; i < routed->server_count; i++) {
        const shunt_route_server *to = shunt_route_server_at(routed, i);
        digest += shunt_hash(to->segments.ids, to->segments.count * sizeof(uint32_t)) * (2 * to->server + 1);
    }
    return digest;
}

static void ask(asker *a, shunt_route *route, size_t query, uint64_t id)
{
    shunt_route_options options = {.size = sizeof options, .request_id = id};
    if (shunt_route_sql(route, a->snapshot, queries[query].sql, strlen(queries[query].sql), &options, NULL) !=
        SHUNT_OK) {
        a->failed = true;
        return;
    }
    a->digests[query][id] = digest_route(shunt_route_table_at(route, 0));
    a->shared[query] += shunt_route_table_at(route, 0)->shared_id != 0;
}

static void *ask_all(void *context)
{
    asker *a = context;
    shunt_route *route;
    a->failed = shunt_route_new(&route, NULL) != SHUNT_OK;
    for (size_t i = 0; i < (size_t)ROUNDS * QUERIES * REQUEST_IDS && !a->failed; i++) {
        ask(a, route, i % QUERIES, i / QUERIES % REQUEST_IDS);
    }
    shunt_route_free(route);
    return NULL;
}

/* Deleting a znode and putting it again makes a new snapshot of the table, which shares nothing yet. */
static const shunt_snapshot *renew(shunt_router *router, const shunt_sample_cluster *cluster,
                                   shunt_sample_znode *scratch)
{
    shunt_error err;
    const shunt_snapshot *snapshot;
    shunt_sample_metadata(cluster, false, 0, scratch);
    assert_ok(shunt_router_delete(router, scratch->path, &err), err);
    assert_ok(shunt_router_commit(router, shunt_sample_now(cluster), &err), err);
    shunt_sample_metadata(cluster, false, 0, scratch);
    assert_ok(shunt_sample_put(router, scratch, &err), err);
    assert_ok(shunt_router_commit(router, shunt_sample_now(cluster), &err), err);
    assert_ok(shunt_snapshot_acquire(router, &snapshot, &err), err);
    return snapshot;
}

static void check_cluster(shunt_sample_cluster cluster, bool has_room_for_all)
{
    shunt_error err;
    shunt_router *router;
    shunt_route *route;
    shunt_sample_znode scratch = {0};
    assert_ok(shunt_router_new(&router, &err), err);
    assert_ok(shunt_route_new(&route, &err), err);
    assert_ok(shunt_sample_write_all(&cluster, shunt_sample_put, router, &err), err);
    asker alone = {0};
    for (uint64_t id = 0; id < REQUEST_IDS; id++) {
        for (size_t query = 0; query < QUERIES; query++) {
            alone.snapshot = renew(router, &cluster, &scratch);
            ask(&alone, route, query, id);
            assert_true(!alone.failed && alone.shared[query] == 0);
            shunt_snapshot_release(alone.snapshot);
        }
    }
    static asker askers[THREADS];
    const shunt_snapshot *snapshot = renew(router, &cluster, &scratch);
    for (asker *a = askers; a < askers + THREADS; a++) {
        *a = (asker){.snapshot = snapshot};
        assert_int_equal(pthread_create(&a->thread, NULL, ask_all, a), 0);
    }
    size_t shared[QUERIES] = {0};
    for (asker *a = askers; a < askers + THREADS; a++) {
        assert_int_equal(pthread_join(a->thread, NULL), 0);
        assert_false(a->failed);
        assert_memory_equal(a->digests, alone.digests, sizeof alone.digests);
        for (size_t query = 0; query < QUERIES; query++) {
            shared[query] += a->shared[query];
        }
    }
    for (size_t query = 0; query < QUERIES; query++) {
        assert_true(queries[query].is_shared ? shared[query] > 0 || !has_room_for_all : shared[query] == 0);
    }
    shunt_snapshot_release(snapshot);
    shunt_buf_fini(&scratch.bytes);
    shunt_route_free(route);
    shunt_router_free(router);
}

static void shared_routes_equal_fresh_ones(void **state)
{
    (void)state;
    shunt_sample_cluster cluster = shunt_sample_large(SEGMENTS);
    cluster.partitions = PARTITIONS;
    cluster.servers = 12;
    check_cluster(cluster, true);
    cluster.selector = "replicaGroup";
    cluster.random_placement = true;
    cluster.stopped_server = 1; /* so that a request id counts modulo 6, and the room runs out */
    cluster.failed_segment = 7;
    check_cluster(cluster, false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(shared_routes_equal_fresh_ones)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
