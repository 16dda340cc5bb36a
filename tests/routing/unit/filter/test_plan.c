#include "support/unit.h"

#include <inttypes.h>

#include "routing/unit/filter/planner.h"
#include "support/failing_malloc.h"

static planner table;
static shunt_buf sql, shown;

static void use_table(const char *time_type, const char *time_format, const char *key_type)
{
    planner_fini(&table);
    planner_init(&table, time_type, time_format, key_type);
}

static int set_up(void **state)
{
    (void)state;
    use_table("LONG", "1:MILLISECONDS:EPOCH", "LONG");
    return 0;
}

static int clean_up(void **state)
{
    (void)state;
    planner_fini(&table);
    shunt_buf_fini(&sql);
    shunt_buf_fini(&shown);
    return 0;
}

static const shunt_plan *plan_where(const char *filter)
{
    shunt_buf_clear(&sql);
    shunt_buf_printf(&sql, "SELECT * FROM t WHERE %s", filter);
    assert_ok(planner_run(&table, sql.data), table.err);
    shunt_buf_clear(&shown);
    return &table.plan;
}

static const char *rewritten(const char *filter)
{
    const shunt_plan *plan = plan_where(filter);
    if (plan->filter == NULL) {
        return "true";
    }
    shunt_expr_print(plan->filter, &shown);
    assert_int_equal(plan->never, shunt_str_is(shunt_buf_str(&shown), "false"));
    return shunt_buf_str(&shown).ptr;
}

static const char *times(const char *filter)
{
    const shunt_plan *plan = plan_where(filter);
    for (size_t i = 0; i < plan->span_count; i++) {
        shunt_buf_printf(&shown, "%s%" PRId64 "..", i > 0 ? " " : "", plan->spans[i].first);
        if (plan->spans[i].last != INT64_MAX) {
            shunt_buf_printf(&shown, "%" PRId64, plan->spans[i].last);
        }
    }
    return plan->timed ? shunt_buf_str(&shown).ptr : "any";
}

static void check_each(const char *(*describe)(const char *), const char *const cases[][2], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *got = describe(cases[i][0]);
        if (strcmp(got, cases[i][1]) != 0) {
            fail_msg("%s: expected \"%s\", got \"%s\"", cases[i][0], cases[i][1], got);
        }
    }
}

static void filters_are_rewritten(void **state)
{
    static const char *const cases[][2] = {
        {"5 < T.X AND city", "x > 5 AND city = true"},
        {"x = 1 AND (l = 2 AND (1 = 1 OR f = 3)) AND NOT x <> x", "x = 1 AND l = 2"},
        {"x = 1 OR l > 2 OR (x IN (2, 3) OR l = 4)", "l > 2 OR x IN (1, 2, 3) OR l = 4"},
        {"x IN (5.0, 5.00)", "x = 5"},
        {"x = 5.5", "false"},
        {"x = 5.5 OR x = 6.5", "x IN (5.5, 6.5)"},
        {"x >= 5.5 OR x < -5.5 OR x BETWEEN -1.5 AND 1.5", "x > 5 OR x < -5 OR x BETWEEN -1 AND 1"},
        {"x < 3000000000 AND l <> 1e30 AND f < 1e39", "true"},
        {"f >= 4294967297", "f > 4.294967296E9"},
        {"x > 1 AND city = 'a' AND x >= '3' AND x < 10 AND x <= 10", "x >= 3 AND x < 10 AND city = 'a'"},
        {"city > 9 AND city > 10", "city > '9'"},
        {"ts > ago('P1DT1.5S') OR ts = now() - 2 * 1000", "ts > 1699913598500 OR ts = 1699999998000"},
        {"l = dateAdd('month', 3, fromDateTime('2023-11-30', 'yyyy-MM-dd'))", "l = 1709164800000"},
        {"city = toDateTime(dateTrunc('day', now(), 'MILLISECONDS', '+05:30'), 'dd HH:mm')", "city = '14 18:30'"},
        {"city = concat(lower('AB'), 7 / 2, '-')", "city = 'ab-3.5'"},
        {"city = lower('É') AND ts IN (1, newFunction(2))", "city = lower('É') AND ts IN (1, newfunction(2))"},
        {"timeConvert(ts, 'MILLISECONDS', 'DAYS') = 19672", "ts >= 1699660800000 AND ts < 1699747200000"},
        {"timeConvert(ts, 'MILLISECONDS', 'DAYS') = 5", "timeconvert(ts, 'MILLISECONDS', 'DAYS') = 5"},
        {"dateTrunc('YEAR', ts) = 1672531200000", "ts >= 1672531200000 AND ts <= 1704067199999"},
        {"dateTrunc('YEAR', ts) = 1704067200000", "datetrunc('YEAR', ts) = 1704067200000"},
    };
    (void)state;
    check_each(rewritten, cases, SHUNT_COUNT(cases));
}

static void times_hold_every_match(void **state)
{
    static const char *const millis[][2] = {
        {"ts IN (30, 10, 30) AND ts <= 30", "10..10 30..30"},
        {"ts BETWEEN 1 AND 5 OR ts BETWEEN 3 AND 9 OR ts > 20", "1..9 21.."},
        {"ts < 0", ""},
        {"ts NOT BETWEEN 5 AND 9", "0..4 10.."},
        {"ts > 5 OR x = 1", "any"},
        {"NOT (ts > 5 OR x = 1)", "any"},
        {"NOT (ts > 5 AND x = 1)", "0.."},
        {"NOT (NOT (ts > 5 AND x = 1))", "6.."},
        {"NOT (ts < 15 OR (ts > 25 AND x = 1))", "15.."},
        {"NOT ts > 9223372036854775807", "0.."},
        {"ts > newFunction(5)", "any"},
    };
    static const char *const micros[][2] = {
        {"ts > 5500", "5.."},  {"ts > 5999", "6.."},      {"ts < 5500", "0..5"},
        {"ts < 5000", "0..4"}, {"NOT ts <= 5500", "5.."}, {"NOT ts = 5000", "0.."},
    };
    (void)state;
    check_each(times, millis, SHUNT_COUNT(millis));
    use_table("LONG", "1:MICROSECONDS:EPOCH", "LONG");
    check_each(times, micros, SHUNT_COUNT(micros));
}

static void a_split_query_gets_the_boundary_and_the_overrides(void **state)
{
    const shunt_field overrides[] = {{SHUNT_STR("bad("), SHUNT_STR("x")},
                                     {SHUNT_STR("TO_EPOCH_DAYS(l)"), SHUNT_STR("ts")}};
    (void)state;
    table.target.boundary_column = SHUNT_STR("ts");
    table.target.boundary_value = SHUNT_STR("100");
    table.target.overrides = (shunt_fields){overrides, SHUNT_COUNT(overrides)};
    assert_string_equal(rewritten("toEpochDays(L) > 7.5 AND x = 1"), "ts > 7 AND ts <= 100 AND x = 1");

    table.target.side = SHUNT_REALTIME;
    table.target.overrides.count = 0;
    assert_ok(shunt_plan_make(&table.context, &table.query, &table.target, &table.plan, &table.err), table.err);
    shunt_buf_clear(&shown);
    shunt_expr_print(table.plan.filter, &shown);
    assert_string_equal(shunt_buf_str(&shown).ptr, "toepochdays(l) > 7.5 AND x = 1 AND ts > '100'");
}

static void keys_are_hashed_as_the_column_stores_them(void **state)
{
    static const char *const cases[][3] = {
        {"LONG", "k = '007'", "7"},
        {"LONG", "k IN (7.0, '7')", "7"},
        {"DOUBLE", "k = 5", "5.0"},
        {"DOUBLE", "k = '1e7'", "1.0E7"},
        {"FLOAT", "k = 1 / 3", "0.33333334"},
        {"BYTES", "k = '0AFF'", "0aff"},
        {"BOOLEAN", "k", "1"},
        {"TIMESTAMP", "k = '1970-01-01 00:00:02'", "2000"},
        {"STRING", "k = '007'", "007"},
        {"STRING", "k = 7.50", "7.5"},
        {"BIG_DECIMAL", "k = 5", NULL},
        {"DOUBLE", "k = 2e23", NULL},
        {"LONG", "NOT k = 7", NULL},
        {"LONG", "k = 7 OR x = 1", NULL},
    };
    (void)state;
    for (size_t i = 0; i < SHUNT_COUNT(cases); i++) {
        use_table("LONG", "EPOCH", cases[i][0]);
        shunt_key_filter *keys = plan_where(cases[i][1])->keys;
        shunt_partition_ids found = {.all = true};
        if (keys != NULL) {
            assert_ok(shunt_key_filter_partitions(keys, 0, table.function, &found, &table.err), table.err);
        }
        if (cases[i][2] == NULL ? !found.all
                                : found.count != 1 || found.ids[0] != planner_partition(&table, cases[i][2])) {
            fail_msg("%s on %s", cases[i][1], cases[i][0]);
        }
    }
}

static void options_are_read(void **state)
{
    (void)state;
    assert_ok(planner_run(&table, "SET USEFIXEDREPLICA = TRUE; SET sampler = ' small '; SELECT * FROM db.t "
                                  "OPTION(useFixedReplica=false, numReplicaGroupsToQuery = 2)"),
              table.err);
    assert_true(shunt_str_is(table.query.table, "db.t") && shunt_str_is(table.query.sampler, "small"));
    assert_true(table.query.fixed_replica == SHUNT_YES && table.query.replica_groups == 2);
    assert_false(table.query.reads_no_table);
    assert_ok(planner_run(&table, "SELECT 1 AS one, now()"), table.err);
    assert_true(table.query.reads_no_table);
}

static void what_pinot_refuses_is_an_error(void **state)
{
    static const char *const cases[][2] = {
        {"SELECT x", "names no table"},
        {"SELECT citty FROM t", "citty: table t has no such column; did you mean city?"},
        {"SELECT x AS y FROM t WHERE y = 1", "y: table t has no such column"},
        {"SELECT * FROM t WHERE x = NULL", "x = NULL: nothing can be compared with NULL"},
        {"SELECT * FROM t WHERE x IN (1, l)", "only constants"},
        {"SELECT * FROM t WHERE 1", "expected a condition"},
        {"SELECT * FROM t WHERE ts = 'soon'", "ts = 'soon': "},
        {"SELECT * FROM t WHERE ts = ' 5'", "ts = ' 5': "},
        {"SELECT * FROM t WHERE ts > ago('1h')", "ago('1h'): expected a duration"},
        {"SELECT * FROM t WHERE x > 'a' AND l = 1", "x > 'a': cannot read 'a' as INT"},
        {"SELECT city, count(*) FROM t", "city: beside an aggregate it needs a GROUP BY"},
        {"SELECT x, count(*) FROM t GROUP BY city", "x: it is neither an aggregate nor in GROUP BY"},
        {"SELECT x FROM t ORDER BY 2", "from 1 to 1"},
        {"SELECT x AS a, l AS a FROM t", "two items"},
        {"SET numReplicaGroupsToQuery = 0; SELECT * FROM t", "option numReplicaGroupsToQuery: expected"},
        {"SET orderedPreferredPools = '1|a'; SELECT * FROM t", "option orderedPreferredPools: expected"},
    };
    (void)state;
    for (size_t i = 0; i < SHUNT_COUNT(cases); i++) {
        table.err.message[0] = '\0';
        if (planner_run(&table, cases[i][0]) != SHUNT_ERR_INVALID || strstr(table.err.message, cases[i][1]) == NULL) {
            fail_msg("%s: got \"%s\"", cases[i][0], table.err.message);
        }
    }
    assert_ok(planner_run(&table, "SELECT city, newAggregate(x) FROM t GROUP BY city"), table.err);
}

static void long_lists_and_chains_are_planned(void **state)
{
    enum { VALUES = 100000 };
    static const struct {
        const char *first, *before_value, *last;
        size_t spans;
    } shapes[] = {
        {"ts IN (0", ", ", ")", VALUES + 1},
        {"ts = 0", " OR ts = ", "", VALUES + 1},
        {"ts > 0", " AND NOT ts = ", "", VALUES + 1},
    };
    (void)state;
    for (size_t i = 0; i < SHUNT_COUNT(shapes); i++) {
        shunt_buf filter = {0};
        shunt_buf_puts(&filter, shapes[i].first);
        for (int value = VALUES; value > 0; value--) {
            shunt_buf_printf(&filter, "%s%d", shapes[i].before_value, 2 * value);
        }
        shunt_buf_puts(&filter, shapes[i].last);
        assert_int_equal(plan_where(shunt_buf_str(&filter).ptr)->span_count, shapes[i].spans);
        shunt_buf_fini(&filter);
    }
}

static void a_warm_arena_needs_no_allocation(void **state)
{
    static const char query[] = "SELECT COUNT(*) FROM t WHERE k IN (3, 2, 1) AND ts BETWEEN ago('PT1H') AND now()";
    (void)state;
    table.target.boundary_column = SHUNT_STR("ts");
    table.target.boundary_value = SHUNT_STR("1699999999999");
    assert_ok(planner_run(&table, query), table.err);
    size_t before = allocations_made();
    assert_ok(planner_run(&table, query), table.err);
    assert_int_equal(allocations_made(), before);
}

/* A longer name moves the ends of the arena's blocks, so that each place that allocates gets its turn to fail. */
static void a_failed_allocation_is_reported(void **state)
{
    const shunt_field override = {SHUNT_STR("x + 1"), SHUNT_STR("l")};
    (void)state;
    table.target.boundary_column = SHUNT_STR("ts");
    table.target.boundary_value = SHUNT_STR("1699999999999");
    table.target.overrides = (shunt_fields){&override, 1};
    for (int padding = 1; padding < 8000; padding += 16) {
        shunt_buf_clear(&sql);
        shunt_buf_printf(
            &sql,
            "SET a = 1; SELECT \"f%0*d\"(t.x) AS y, count(*) FROM t WHERE (k = 1 OR k = 2) AND x + 1 > 1.5 AND "
            "city > 1 AND city > toDateTime(now(), 'yyyy') AND NOT ts IN (5, 4) AND "
            "dateTrunc('DAY', ts) > 1699920000000 GROUP BY y",
            padding, 0);
        bool failed = true;
        for (size_t nth = 1; failed; nth++) {
            shunt_arena_fini(&table.queries);
            fail_allocation(nth);
            shunt_status status = planner_run(&table, sql.data);
            failed = stop_failing_allocations();
            assert_int_equal(status, failed ? SHUNT_ERR_NO_MEMORY : SHUNT_OK);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(filters_are_rewritten, set_up),
        cmocka_unit_test_setup(times_hold_every_match, set_up),
        cmocka_unit_test_setup(a_split_query_gets_the_boundary_and_the_overrides, set_up),
        cmocka_unit_test_setup(keys_are_hashed_as_the_column_stores_them, set_up),
        cmocka_unit_test_setup(options_are_read, set_up),
        cmocka_unit_test_setup(what_pinot_refuses_is_an_error, set_up),
        cmocka_unit_test_setup(long_lists_and_chains_are_planned, set_up),
        cmocka_unit_test_setup(a_warm_arena_needs_no_allocation, set_up),
        cmocka_unit_test_setup(a_failed_allocation_is_reported, set_up),
    };
    return cmocka_run_group_tests(tests, NULL, clean_up);
}
