#include "routing/unit/core/fixture.h"

#define ALL "SELECT * FROM t_OFFLINE"

static void start(fixture *f)
{
    fixture_metadata(f, "s0", 100, 0);
    fixture_metadata(f, "s1", 105, 1);
    fixture_both(f, "s0:a,b s1:a,b");
    fixture_commit(f);
}

static void expect_text(const char *got, const char *part)
{
    if (got == NULL || strstr(got, part) == NULL) {
        fail_msg("\"%s\" lacks \"%s\"", got != NULL ? got : "(null)", part);
    }
}

static void a_bad_znode_marks_only_its_table_stale_and_leaves_the_last_good_view(void **state)
{
    static const struct {
        const char *path, *json, *says;
    } cases[] = {
        {"IDEALSTATES/t_OFFLINE", "{'mapFields':{'s0':{'Server_c_1':'ONLINE'},'s9", "the text ends"},
        {"IDEALSTATES/t_OFFLINE", "{'simpleFields':{'HYBRID_TABLE_TIME_BOUNDARY':'soon'}}", "'soon', not epoch ms"},
        {"IDEALSTATES/t_OFFLINE", "{'mapFields':{'a\\u0000b':{}}}", "has a NUL"},
        {"EXTERNALVIEW/t_OFFLINE", "", "expected an object"},
        {"PROPERTYSTORE/SEGMENT_LINEAGE/t_OFFLINE", "{'listFields':{'d':['s0','','COMPLETED',1],'e':['s1']}}", "'e'"},
        {"PROPERTYSTORE/SEGMENT_LINEAGE/t_OFFLINE", "{'listFields':{'e':['s0','s1','DONE',1]}}", "state 'DONE'"},
        {"PROPERTYSTORE/CONFIGS/TABLE/t_OFFLINE", "{'simpleFields':{'tableType':'OFFLINE'}}", "segmentsConfig"},
        {"PROPERTYSTORE/SEGMENTS/t_OFFLINE/s1", "{'simpleFields':", "the text ends"},
        {"PROPERTYSTORE/INSTANCE_PARTITIONS/t_OFFLINE", "{'listFields':{'0_-1':[]}}", "'0_-1'"},
        {"PROPERTYSTORE/INSTANCE_PARTITIONS/t_OFFLINE", "{'listFields':{'99999999999_1':[]}}", "limit"},
    };
    (void)state;
    for (size_t i = 0; i < SHUNT_COUNT(cases); i++) {
        void *opened;
        fixture_open(&opened);
        fixture *f = opened;
        start(f);
        assert_int_not_equal(fixture_try_put(f, cases[i].path, cases[i].json), SHUNT_OK);
        expect_text(f->err.message, cases[i].path);
        fixture_commit(f);
        assert_string_equal(fixture_state(f, "t_OFFLINE").stale_path, cases[i].path);
        expect_text(fixture_state(f, "t_OFFLINE").stale_cause, cases[i].says);
        assert_null(fixture_state(f, "t_REALTIME").stale_path);
        assert_string_equal(fixture_route(f, ALL " WHERE d < 103"), "s0@a");
        assert_string_equal(fixture_route(f, ALL), "s0@a s1@a");

        fixture_counted(f, SHUNT_COUNTER_SNAPSHOTS_PUBLISHED);
        assert_int_not_equal(fixture_try_put(f, cases[i].path, cases[i].json), SHUNT_OK);
        fixture_commit(f);
        assert_int_equal(fixture_counted(f, SHUNT_COUNTER_SNAPSHOTS_PUBLISHED), 0);
        fixture_close(&opened);
    }
}

static void an_assignment_stands_still_until_all_its_znodes_can_be_read(void **state)
{
    fixture *f = *state;
    start(f);
    assert_ok(shunt_router_put_unreadable(f->router, "PROPERTYSTORE/SEGMENT_LINEAGE/t_OFFLINE", "denied", &f->err),
              f->err);
    fixture_both(f, "merged:c s0:a,b s1:a,b");
    fixture_put(f, "CONFIGS/PARTICIPANT/Server_a_1", "{'simpleFields':{'queriesDisabled':true}}");
    fixture_commit(f);
    assert_string_equal(fixture_state(f, "t_OFFLINE").stale_cause, "denied");
    assert_string_equal(fixture_route(f, ALL), "s0@b s1@b");

    fixture_put(f, "PROPERTYSTORE/SEGMENT_LINEAGE/t_OFFLINE", "{'listFields':{'e':['s0,s1','merged','COMPLETED',1]}}");
    fixture_commit(f);
    assert_null(fixture_state(f, "t_OFFLINE").stale_path);
    assert_string_equal(fixture_route(f, ALL), "merged@c");
}

static void a_hybrid_query_fails_rather_than_miss_a_half_that_was_never_readable(void **state)
{
    fixture *f = *state;
    fixture_ideal(f, "s0:a");
    assert_int_not_equal(fixture_try_put(f, "EXTERNALVIEW/t_OFFLINE", "{"), SHUNT_OK);
    fixture_commit(f);
    assert_false(fixture_state(f, "t_OFFLINE").routed);
    expect_text(fixture_route(f, "SELECT * FROM t"), "t_OFFLINE has no routing: EXTERNALVIEW/t_OFFLINE: at byte 1");

    fixture_external(f, "s0:a");
    assert_ok(shunt_router_delete(f->router, "PROPERTYSTORE/SCHEMAS/t", &f->err), f->err);
    fixture_commit(f);
    assert_string_equal(fixture_route(f, "SELECT * FROM t"), "t_OFFLINE can have no time boundary: it has no schema");
}

static void extreme_ids_and_times_overflow_nothing(void **state)
{
    static const char *const numbers[] = {"9223372036854775807", "-9223372036854775808", "2147483647", "-2", "4", "x"};
    fixture *f = *state;
    start(f);
    for (size_t i = 0; i < SHUNT_COUNT(numbers); i++) {
        const char *n = numbers[i];
        fixture_put(f, "PROPERTYSTORE/SEGMENTS/t_OFFLINE/s1",
                    "{'simpleFields':{'segment.start.time':'0','segment.end.time':'%s','segment.time.unit':'DAYS',"
                    "'segment.push.time':'%s','segment.partition.metadata':'{`columnPartitionMap`:{`k`:{"
                    "`functionName`:`Modulo`,`numPartitions`:2147483647,`partitions`:[%s]}}}'}}",
                    n, n, n);
        fixture_commit(f);
        assert_string_equal(fixture_route(f, ALL " WHERE d = 1"), "s1@a");
        const shunt_table *table = shunt_snapshot_table_at(f->snapshot, 0);
        shunt_partition *invalid;
        assert_ok(shunt_partition_new(f->snapshot, table, SHUNT_PARTITION_INVALID, &invalid, &f->err), f->err);
        assert_int_equal(invalid->segments.count, 1);
        shunt_partition_free(invalid);
        assert_int_equal(shunt_partition_new(f->snapshot, table, 4, &invalid, NULL), SHUNT_ERR_NOT_FOUND);
    }
    f->now_ms = INT64_MAX;
    fixture_ideal(f, "s0:a,b s1:a,b s2:a");
    fixture_commit(f);
    assert_int_equal(fixture_state(f, "t_OFFLINE").new_segments, 1);
    assert_null(shunt_snapshot_table_at(f->snapshot, SIZE_MAX));
    assert_null(shunt_snapshot_server_name(f->snapshot, UINT32_MAX));
    assert_null(shunt_table_segment_name(shunt_snapshot_table_at(f->snapshot, 0), UINT32_MAX));
}

static void more_partition_functions_than_the_index_files_still_prune(void **state)
{
    enum { SEGMENTS = 40 };
    fixture *f = *state;
    shunt_buf entries = {0};
    for (int i = 0; i < SEGMENTS; i++) {
        shunt_buf path = {0};
        shunt_buf_printf(&path, "PROPERTYSTORE/SEGMENTS/t_OFFLINE/s%d", i);
        fixture_put(f, shunt_buf_str(&path).ptr,
                    "{'simpleFields':{'segment.partition.metadata':'{`columnPartitionMap`:{`k`:{`functionName`:"
                    "`Modulo`,`numPartitions`:%d,`partitions`:[0]}}}'}}",
                    SEGMENTS + 3 - i);
        shunt_buf_fini(&path);
        shunt_buf_printf(&entries, "%ss%d:a", i > 0 ? " " : "", i);
    }
    fixture_both(f, shunt_buf_str(&entries).ptr);
    fixture_commit(f);
    assert_string_equal(fixture_route(f, ALL " WHERE k = 20"), "s23@a s33@a s38@a s39@a");
    shunt_partition *first;
    assert_ok(shunt_partition_new(f->snapshot, shunt_snapshot_table_at(f->snapshot, 0), 0, &first, &f->err), f->err);
    assert_int_equal(first->segments.count, 1);
    shunt_partition_free(first);
    fixture_both(f, "s39:a");
    fixture_commit(f);
    assert_string_equal(fixture_route(f, ALL " WHERE k = 20"), "s39@a");
    shunt_buf_fini(&entries);
}

static void mistakes_in_names_and_settings_are_named(void **state)
{
    fixture *f = *state;
    start(f);
    assert_string_equal(fixture_route(f, "SELECT * FROM tt"), "there is no table 'tt'; did you mean 't'?");
    assert_string_equal(fixture_route(f, "SELECT * FROM orders_OFFLINE"), "there is no table 'orders_OFFLINE'");
    assert_int_equal(shunt_router_set(f->router, "pinot.broker.use.fixed.replica", "yes", &f->err), SHUNT_ERR_INVALID);
    expect_text(f->err.message, "'yes', not true or false");
    assert_int_equal(shunt_router_set(f->router, "shunt.time.zone", "Mars/Olympus", &f->err), SHUNT_ERR_INVALID);
    assert_int_equal(shunt_router_set(f->router, "pinot.broker.timeoutMs", "1", NULL), SHUNT_ERR_NOT_FOUND);
}

static void the_callers_setting_wins_over_the_clusters(void **state)
{
    fixture *f = *state;
    fixture_put(f, "CONFIGS/CLUSTER/c", "{'simpleFields':{'pinot.all.new.segment.expiration.seconds':'10'}}");
    start(f);
    fixture_ideal(f, "s0:a,b s1:a,b s2:a");
    fixture_commit(f);
    assert_int_equal(shunt_router_next_timer(f->router), START_MS + 10001);
    assert_ok(shunt_router_set(f->router, "pinot.broker.new.segment.expiration.seconds", "20", &f->err), f->err);
    fixture_commit(f);
    fixture_ideal(f, "s0:a,b s1:a,b s3:a");
    fixture_commit(f);
    assert_int_equal(shunt_router_next_timer(f->router), START_MS + 20001);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bad_znode_marks_only_its_table_stale_and_leaves_the_last_good_view),
        FIXTURE_TEST(an_assignment_stands_still_until_all_its_znodes_can_be_read),
        FIXTURE_TEST(a_hybrid_query_fails_rather_than_miss_a_half_that_was_never_readable),
        FIXTURE_TEST(extreme_ids_and_times_overflow_nothing),
        FIXTURE_TEST(more_partition_functions_than_the_index_files_still_prune),
        FIXTURE_TEST(mistakes_in_names_and_settings_are_named),
        FIXTURE_TEST(the_callers_setting_wins_over_the_clusters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
