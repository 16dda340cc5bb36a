/* Work follows the change: each test asserts, through the router's counters, what a change did not cost. */
#include "routing/unit/core/fixture.h"

#include "demo/sample/cluster.h"
#include "support/failing_malloc.h"

#define PUBLISHED SHUNT_COUNTER_SNAPSHOTS_PUBLISHED
#define TOUCHED SHUNT_COUNTER_SEGMENTS_TOUCHED
#define READS SHUNT_COUNTER_METADATA_READS
#define BATCHES SHUNT_COUNTER_METADATA_BATCHES

/* A reader for which segment sN holds day 100 + N and partition N % 4, unless it is `withheld`. */
static const char *withheld;
static bool reader_fails;

static shunt_status read_metadata(void *context, shunt_router *router, const char *table, const char *const *segments,
                                  size_t count, shunt_error *err)
{
    (void)router;
    assert_string_equal(table, "t_OFFLINE");
    for (size_t i = 0; i < count && !reader_fails; i++) {
        if (withheld == NULL || strcmp(segments[i], withheld) != 0) {
            fixture_metadata(context, segments[i], 100 + segments[i][1] - '0', (segments[i][1] - '0') % 4);
        }
    }
    return reader_fails ? shunt_fail(err, SHUNT_ERR_IO, "connection lost") : SHUNT_OK;
}

static void start(fixture *f, const char *entries)
{
    withheld = NULL;
    reader_fails = false;
    shunt_router_set_metadata_reader(f->router, read_metadata, f);
    fixture_both(f, entries);
    fixture_commit(f);
    for (shunt_counter counter = 0; counter <= SHUNT_COUNTER_TABLES_BUILT; counter++) {
        fixture_counted(f, counter);
    }
}

static void equal_inputs_publish_nothing_and_read_nothing(void **state)
{
    fixture *f = *state;
    start(f, "s0:a,b s1:a,b");
    fixture_both(f, "s0:a,b s1:a,b");
    fixture_external(f, "s1:b,a s0:b,a");
    fixture_metadata(f, "s0", 100, 0);
    fixture_put(f, "CONFIGS/PARTICIPANT/Server_a_1", "{'simpleFields':{'irrelevant':'1'}}");
    fixture_ideal(f, "s0:a s7:c"); /* undone before the commit */
    fixture_ideal(f, "s0:a,b s1:a,b");
    f->now_ms += DAY_MS;
    fixture_commit(f);
    assert_int_equal(fixture_counted(f, PUBLISHED), 0);
    assert_int_equal(fixture_counted(f, TOUCHED), 0);
    assert_int_equal(fixture_counted(f, READS), 0);
    assert_int_equal(shunt_snapshot_version(f->snapshot), 1);
}

static void partition_infos_are_replaced_only_when_they_change(void **state)
{
    fixture *f = *state;
    start(f, "s0:a,b s1:a,b");
    shunt_table_state first = fixture_state(f, "t_OFFLINE");

    fixture_external(f, "s0:a=CONSUMING,b s1:a,b");
    fixture_commit(f);
    assert_int_equal(fixture_state(f, "t_OFFLINE").partition_version, first.partition_version);
    assert_int_equal(fixture_state(f, "t_OFFLINE").replicated_version, first.replicated_version);

    fixture_external(f, "s0:b s1:a,b");
    fixture_commit(f);
    assert_int_equal(fixture_state(f, "t_OFFLINE").partition_version, first.partition_version);
    assert_int_not_equal(fixture_state(f, "t_OFFLINE").replicated_version, first.replicated_version);
    assert_int_equal(fixture_counted(f, TOUCHED), 2);
    assert_int_equal(fixture_counted(f, READS), 0);

    fixture_metadata(f, "s0", 100, 3);
    fixture_commit(f);
    assert_int_not_equal(fixture_state(f, "t_OFFLINE").partition_version, first.partition_version);
}

static void new_segments_ask_for_metadata_in_one_batch(void **state)
{
    fixture *f = *state;
    start(f, "s0:a");
    fixture_both(f, "s0:a s1:a s2:a s3:a");
    fixture_commit(f);
    assert_int_equal(fixture_counted(f, BATCHES), 1);
    assert_int_equal(fixture_counted(f, READS), 3);
    assert_int_equal(fixture_counted(f, PUBLISHED), 1);
    assert_string_equal(fixture_route(f, "SELECT * FROM t_OFFLINE WHERE k = 2"), "s2@a");
}

static void missing_metadata_is_asked_for_again_and_costs_nothing_until_it_comes(void **state)
{
    fixture *f = *state;
    start(f, "s0:a");
    withheld = "s1";
    fixture_both(f, "s0:a s1:a");
    fixture_commit(f);
    assert_string_equal(fixture_route(f, "SELECT * FROM t_OFFLINE WHERE k = 0"), "s0@a s1@a");
    fixture_counted(f, READS);
    fixture_counted(f, TOUCHED);
    fixture_counted(f, PUBLISHED);

    f->now_ms = shunt_router_next_timer(f->router);
    fixture_commit(f);
    assert_int_equal(fixture_counted(f, READS), 1);
    assert_int_equal(fixture_counted(f, TOUCHED), 0);
    assert_int_equal(fixture_counted(f, PUBLISHED), 0);

    withheld = NULL;
    fixture_external(f, "s0:a=CONSUMING s1:a"); /* a change asks too, without waiting for the timer */
    fixture_commit(f);
    assert_int_equal(fixture_counted(f, READS), 1);
    assert_string_equal(fixture_route(f, "SELECT * FROM t_OFFLINE WHERE k = 0"), "s0@a");
    assert_int_equal(shunt_router_next_timer(f->router), INT64_MAX);
}

static void a_failed_read_publishes_nothing_and_loses_nothing(void **state)
{
    fixture *f = *state;
    start(f, "s0:a");
    reader_fails = true;
    fixture_both(f, "s0:a s1:b");
    assert_int_equal(shunt_router_commit(f->router, f->now_ms, &f->err), SHUNT_ERR_IO);
    assert_string_equal(f->err.message, "connection lost");
    assert_int_equal(fixture_counted(f, PUBLISHED), 0);
    reader_fails = false;
    fixture_commit(f);
    assert_string_equal(fixture_route(f, "SELECT * FROM t_OFFLINE WHERE d = 101"), "s1@b");
}

static void expect_boundary(fixture *f, const char *value, uint64_t touched)
{
    fixture_commit(f);
    assert_string_equal(fixture_state(f, "t_OFFLINE").time_value, value);
    assert_int_equal(fixture_counted(f, TOUCHED), touched);
}

static void the_boundary_moves_back_only_with_the_segment_that_holds_it(void **state)
{
    fixture *f = *state;
    start(f, "s0:a s1:a s5:a s9:a");
    expect_boundary(f, "108", 0);
    fixture_both(f, "s0:a s5:a s9:a");
    expect_boundary(f, "108", 1);
    fixture_external(f, "s0:a s5:a s9:a=OFFLINE");
    expect_boundary(f, "108", 1);
    fixture_metadata(f, "s9", 107, 1);
    expect_boundary(f, "106", 1);
    fixture_both(f, "s0:a s5:a");
    expect_boundary(f, "104", 1);
    fixture_put(f, "IDEALSTATES/t_OFFLINE",
                "{'simpleFields':{'HYBRID_TABLE_TIME_BOUNDARY':'%lld'},"
                "'mapFields':{'s0':{'Server_a_1':'ONLINE'},'s5':{'Server_a_1':'ONLINE'}}}",
                (long long)(50 * DAY_MS));
    expect_boundary(f, "50", 0);
}

static void a_new_segment_expires_on_time_with_no_other_change(void **state)
{
    fixture *f = *state;
    start(f, "s0:a");
    fixture_ideal(f, "s0:a s1:a");
    fixture_commit(f);
    assert_int_equal(shunt_router_next_timer(f->router), START_MS + 300001);
    fixture_counted(f, PUBLISHED);

    f->now_ms = START_MS + 300000;
    fixture_commit(f);
    assert_int_equal(fixture_counted(f, PUBLISHED), 0);
    assert_int_equal(fixture_state(f, "t_OFFLINE").new_segments, 1);
    f->now_ms++;
    fixture_commit(f);
    assert_string_equal(fixture_route(f, "SELECT * FROM t_OFFLINE"), "s0@a s1@-");
    assert_int_equal(shunt_router_next_timer(f->router), INT64_MAX);
}

static void partition_metadata_is_shared_and_freed_when_unused(void **state)
{
    fixture *f = *state;
    start(f, "s0:a s1:a s4:a s5:a s8:a");
    assert_int_equal(shunt_router_counter(f->router, SHUNT_COUNTER_PARTITION_FUNCTIONS), 1);
    assert_int_equal(shunt_router_counter(f->router, SHUNT_COUNTER_PARTITION_SETS), 2);

    const shunt_snapshot *pinned;
    assert_ok(shunt_snapshot_acquire(f->router, &pinned, &f->err), f->err);
    fixture_both(f, "s0:a");
    fixture_commit(f);
    assert_int_equal(shunt_router_counter(f->router, SHUNT_COUNTER_PARTITION_SETS), 2);
    shunt_snapshot_release(pinned);
    fixture_commit(f);
    assert_int_equal(shunt_router_counter(f->router, SHUNT_COUNTER_PARTITION_SETS), 1);

    fixture_both(f, "");
    fixture_commit(f);
    assert_int_equal(shunt_router_counter(f->router, SHUNT_COUNTER_PARTITION_FUNCTIONS), 0);
    assert_int_equal(shunt_router_counter(f->router, SHUNT_COUNTER_PARTITION_SETS), 0);
}

static void servers_and_schemas_change_without_touching_a_segment(void **state)
{
    fixture *f = *state;
    start(f, "s0:a,b s1:a,b");
    assert_ok(shunt_router_exclude(f->router, "Server_a_1", true, &f->err), f->err);
    fixture_put(f, "PROPERTYSTORE/SCHEMAS/t",
                "{'simpleFields':{'schemaJSON':'{`dimensionFieldSpecs`:[{`name`:`x`,`dataType`:`INT`}]}'}}");
    fixture_commit(f);
    assert_string_equal(fixture_route(f, "SELECT x FROM t_OFFLINE"), "s0@b s1@b");
    assert_int_equal(fixture_counted(f, TOUCHED), 0);
    assert_int_equal(fixture_counted(f, SHUNT_COUNTER_TABLES_BUILT), 0);
}

/* Returns how many allocations the change took. */
static size_t change_one_replica(fixture *f, uint32_t segments)
{
    shunt_sample_cluster cluster = shunt_sample_large(segments);
    assert_ok(shunt_sample_write_all(&cluster, shunt_sample_put, f->router, &f->err), f->err);
    fixture_commit(f);
    cluster.lagging_segment = segments / 2;
    shunt_sample_znode znode = {0};
    shunt_sample_external_view(&cluster, false, &znode);
    fixture_counted(f, TOUCHED);
    fixture_counted(f, SHUNT_COUNTER_BYTES_PARSED);
    fixture_counted(f, SHUNT_COUNTER_BYTES_SKIPPED);

    assert_ok(shunt_sample_put(f->router, &znode, &f->err), f->err);
    size_t before = allocations_made();
    fixture_commit(f);
    assert_int_equal(fixture_state(f, "events_OFFLINE").percent_of_replicas, 66);
    assert_int_equal(fixture_counted(f, TOUCHED), 1);
    assert_in_range(fixture_counted(f, SHUNT_COUNTER_BYTES_PARSED), 1, 20 << 10);
    assert_true(fixture_counted(f, SHUNT_COUNTER_BYTES_SKIPPED) > 300 * (uint64_t)segments);
    shunt_buf_fini(&znode.bytes);
    return allocations_made() - before;
}

static void one_replica_costs_the_same_in_a_larger_table(void **state)
{
    size_t small = change_one_replica(*state, 2000);
    assert_in_range(change_one_replica(*state, 20000), 1, small + 2);
}

static void a_warm_route_allocates_nothing(void **state)
{
    static const char sql[] = "SELECT * FROM t WHERE k IN (0, 1) AND d > 90";
    fixture *f = *state;
    start(f, "s0:a,b s1:a,b s2:b,c s9:c");
    shunt_route *route;
    assert_ok(shunt_route_new(&route, &f->err), f->err);
    assert_ok(shunt_route_sql(route, f->snapshot, sql, strlen(sql), NULL, &f->err), f->err);
    size_t before = allocations_made();
    assert_ok(shunt_route_sql(route, f->snapshot, sql, strlen(sql), NULL, &f->err), f->err);
    assert_int_equal(allocations_made(), before);
    assert_int_equal(shunt_route_table_at(route, 0)->pruned_count, 2);
    shunt_route_free(route);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(equal_inputs_publish_nothing_and_read_nothing),
        FIXTURE_TEST(partition_infos_are_replaced_only_when_they_change),
        FIXTURE_TEST(new_segments_ask_for_metadata_in_one_batch),
        FIXTURE_TEST(missing_metadata_is_asked_for_again_and_costs_nothing_until_it_comes),
        FIXTURE_TEST(a_failed_read_publishes_nothing_and_loses_nothing),
        FIXTURE_TEST(the_boundary_moves_back_only_with_the_segment_that_holds_it),
        FIXTURE_TEST(a_new_segment_expires_on_time_with_no_other_change),
        FIXTURE_TEST(partition_metadata_is_shared_and_freed_when_unused),
        FIXTURE_TEST(servers_and_schemas_change_without_touching_a_segment),
        FIXTURE_TEST(one_replica_costs_the_same_in_a_larger_table),
        FIXTURE_TEST(a_warm_route_allocates_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
