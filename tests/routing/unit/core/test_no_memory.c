/* Fails each allocation of a whole history in turn. The sanitizers check for leaks and stray accesses. */
#include "support/unit.h"

#include "demo/sample/cluster.h"
#include "shunt/route.h"
#include "support/failing_malloc.h"

/* The znodes are made first, so that only the router allocates. One without a path stands for a commit. */
static shunt_sample_znode steps[200];
static size_t step_count;

static shunt_status record(void *context, const shunt_sample_znode *znode, shunt_error *err)
{
    (void)context;
    (void)err;
    assert_true(step_count < SHUNT_COUNT(steps) - 1);
    memcpy(steps[step_count].path, znode->path, sizeof znode->path);
    shunt_buf_append(&steps[step_count++].bytes, znode->bytes.data, znode->bytes.len);
    return SHUNT_OK;
}

static void write_history(void)
{
    shunt_sample_cluster cluster = {"t", "strictReplicaGroup", "", .segments = 70, .partitions = 2, .servers = 6};
    assert_int_equal(shunt_sample_write_all(&cluster, record, NULL, NULL), SHUNT_OK);
    step_count++;
    cluster.stopped_server = 1;
    shunt_sample_external_view(&cluster, false, &steps[step_count++]);
    cluster.segments = 75;
    shunt_sample_ideal_state(&cluster, false, &steps[step_count++]);
    step_count++;
    cluster = (shunt_sample_cluster){"t", "balanced", "", .segments = 9, .partitions = 3, .servers = 6};
    assert_int_equal(shunt_sample_write_all(&cluster, record, NULL, NULL), SHUNT_OK);
    step_count++;
}

/* Whatever has failed since, the newest snapshot must be whole. */
static shunt_status ask(shunt_router *router)
{
    static const char sql[] =
        "SELECT * FROM t_OFFLINE WHERE epochDay >= 18000 AND memberId IN (1, 2, 3, 4, 5, 6, 7, 8)";
    const shunt_snapshot *snapshot;
    if (shunt_snapshot_acquire(router, &snapshot, NULL) != SHUNT_OK) {
        return SHUNT_OK;
    }
    shunt_route *route;
    shunt_partition *partition = NULL;
    shunt_status status = shunt_route_new(&route, NULL);
    status = status == SHUNT_OK ? shunt_route_sql(route, snapshot, sql, strlen(sql), NULL, NULL) : status;
    if (status == SHUNT_OK) {
        assert_true(shunt_route_table_at(route, 0)->server_count > 0);
        status = shunt_partition_new(snapshot, shunt_route_table_at(route, 0)->table, 0, &partition, NULL);
    }
    shunt_partition_free(partition);
    shunt_route_free(route);
    shunt_snapshot_release(snapshot);
    return status;
}

static shunt_status play(void)
{
    shunt_router *router;
    shunt_status status = shunt_router_new(&router, NULL);
    shunt_status asked = SHUNT_OK;
    for (size_t i = 0; router != NULL && i < step_count; i++) {
        bool commits = steps[i].path[0] == '\0';
        shunt_status got =
            commits ? shunt_router_commit(router, INT64_C(1) << 41, NULL) : shunt_sample_put(router, &steps[i], NULL);
        assert_true(status == SHUNT_OK || got == status);
        status = got;
        asked = commits && asked == SHUNT_OK ? ask(router) : asked;
    }
    shunt_router_free(router);
    return status != SHUNT_OK ? status : asked;
}

static void every_failed_allocation_is_reported_and_leaves_snapshots_whole(void **state)
{
    (void)state;
    write_history();
    size_t nth = 0;
    for (bool reached = true; reached;) {
        fail_allocation(++nth);
        shunt_status status = play();
        reached = stop_failing_allocations();
        if (status != (reached ? SHUNT_ERR_NO_MEMORY : SHUNT_OK)) {
            fail_msg("allocation %zu: %s", nth, shunt_status_name(status));
        }
    }
    assert_true(nth > 300);
    for (size_t i = 0; i < step_count; i++) {
        shunt_buf_fini(&steps[i].bytes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_failed_allocation_is_reported_and_leaves_snapshots_whole)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
