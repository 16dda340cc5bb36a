/* Picking in a large table that was placed at random, which takes paths of its own. */
#include "support/unit.h"

#include "demo/sample/cluster.h"
#include "shunt/route.h"

enum { SEGMENTS = 8192, REQUESTS = SHUNT_SAMPLE_REPLICAS };

/* Notes each segment's server, and checks that none is routed twice and that no server gets far more than its share. */
static void collect(const shunt_route_table *routed, uint32_t servers, uint32_t *server_of)
{
    assert_int_equal(routed->server_count, servers);
    assert_int_equal(routed->unavailable_segments.count + routed->pruned_count, 0);
    for (size_t i = 0; i < routed->server_count; i++) {
        const shunt_route_server *to = shunt_route_server_at(routed, i);
        assert_in_range(to->segments.count, SEGMENTS / servers / 2, SEGMENTS / servers * 3 / 2);
        for (size_t j = 0; j < to->segments.count; j++) {
            assert_in_range(to->segments.ids[j], 1, SEGMENTS);
            assert_int_equal(server_of[to->segments.ids[j]], 0);
            server_of[to->segments.ids[j]] = to->server;
        }
    }
}

static void each_replica_takes_one_turn(void **state)
{
    const char *sql = *state;
    shunt_sample_cluster cluster = shunt_sample_large(SEGMENTS);
    cluster.random_placement = true;
    cluster.servers = 60;
    shunt_error err;
    shunt_router *router;
    const shunt_snapshot *snapshot;
    shunt_route *route;
    assert_ok(shunt_router_new(&router, &err), err);
    assert_ok(shunt_sample_write_all(&cluster, shunt_sample_put, router, &err), err);
    assert_ok(shunt_router_commit(router, shunt_sample_now(&cluster), &err), err);
    assert_ok(shunt_snapshot_acquire(router, &snapshot, &err), err);
    assert_ok(shunt_route_new(&route, &err), err);
    const shunt_table *table = shunt_snapshot_table_at(snapshot, 0);

    static uint32_t server_of[REQUESTS][SEGMENTS + 1];
    memset(server_of, 0, sizeof server_of);
    uint32_t turns[64] = {0};
    for (uint32_t id = 0; id < REQUESTS; id++) {
        shunt_route_options options = {.size = sizeof options, .request_id = id};
        assert_ok(shunt_route_sql(route, snapshot, sql, strlen(sql), &options, &err), err);
        collect(shunt_route_table_at(route, 0), cluster.servers, server_of[id]);
    }
    for (uint32_t segment = 1; segment <= SEGMENTS; segment++) {
        for (uint32_t id = 0; id < REQUESTS; id++) {
            assert_in_range(server_of[id][segment], 1, cluster.servers);
            assert_int_not_equal(server_of[id][segment], server_of[(id + 1) % REQUESTS][segment]);
            turns[server_of[id][segment]]++;
        }
    }
    for (uint32_t server = 1; server <= cluster.servers; server++) {
        assert_int_equal(turns[server], shunt_table_segments_on(table, server));
    }
    shunt_route_free(route);
    shunt_snapshot_release(snapshot);
    shunt_router_free(router);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(each_replica_takes_one_turn, "SELECT * FROM events_OFFLINE"),
        cmocka_unit_test_prestate(each_replica_takes_one_turn, "SELECT * FROM events_OFFLINE WHERE epochDay > 1"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
