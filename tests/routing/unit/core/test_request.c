/* Routing for a caller that has parsed the query: filters as trees, adaptive selection, and copies of names. */
#include <stdio.h>

#include "routing/unit/core/fixture.h"

// clang-format off
#define NODE(kind_, count_) {.kind = SHUNT_FILTER_##kind_, .count = (count_)}
#define ON(column, kind_, count_) {.kind = SHUNT_FILTER_##kind_, .count = (count_), .text = (column), .len = 1}
#define INTEGER(value) {.kind = SHUNT_FILTER_INTEGER, .integer = (value)}
#define REAL(value) {.kind = SHUNT_FILTER_REAL, .real = (value)}
#define TEXT(value) {.kind = SHUNT_FILTER_TEXT, .text = (value), .len = sizeof(value) - 1}
// clang-format on

enum { SEGMENTS = 4 };

/* Segment i holds day 10 * i and partition i. */
static void load(fixture *f)
{
    fixture_both(f, "s0:a,b s1:a,b s2:b,c s3:a,b,c");
    for (int i = 0; i < SEGMENTS; i++) {
        fixture_metadata(f, (char[]){'s', (char)('0' + i), '\0'}, 10 * i, i);
    }
    fixture_commit(f);
}

static const shunt_table *offline(const shunt_snapshot *snapshot)
{
    const shunt_table *table;
    assert_int_equal(shunt_snapshot_find_table(snapshot, "t_OFFLINE", &table, NULL), SHUNT_OK);
    return table;
}

static void mark(char *marks, const shunt_table *table, shunt_id_list segments, char with)
{
    for (size_t i = 0; i < segments.count; i++) {
        marks[shunt_table_segment_name(table, segments.ids[i])[1] - '0'] = with;
    }
}

/* The server of each segment, as in "a..b"; or the error. Checks that pruning alone keeps the same segments. */
static const char *ask(fixture *f, shunt_route_request request)
{
    static char servers[SEGMENTS + 1];
    strcpy(servers, "....");
    char routed[] = "....", kept[] = "....";
    const shunt_table *table = offline(f->snapshot);
    shunt_route *route;
    assert_ok(shunt_route_new(&route, &f->err), f->err);
    request.size = sizeof request;
    shunt_status status = shunt_route_filter(route, f->snapshot, table, &request, &f->err);
    assert_int_equal(shunt_route_table_count(route), status == SHUNT_OK);
    for (size_t i = 0; status == SHUNT_OK && i < shunt_route_table_at(route, 0)->server_count; i++) {
        const shunt_route_server *to = shunt_route_server_at(shunt_route_table_at(route, 0), i);
        mark(servers, table, to->segments, shunt_snapshot_server_name(f->snapshot, to->server)[strlen("Server_")]);
        mark(routed, table, to->segments, 'x');
    }
    shunt_id_list segments;
    assert_int_equal(shunt_route_prune(route, f->snapshot, table, &request, &segments, NULL), status);
    mark(kept, table, segments, 'x');
    assert_string_equal(kept, routed);
    shunt_route_free(route);
    return status == SHUNT_OK ? servers : f->err.message;
}

static void a_tree_prunes_or_names_its_fault(void **state)
{
    static const struct {
        const char *want;
        size_t count;
        shunt_filter_node nodes[7];
    } cases[] = {
        {"aaba", 0, {{0}}},
        {"aaba", 1, {NODE(OTHER, 0)}},
        {"aaba", 2, {NODE(NOT, 1), NODE(OTHER, 0)}},
        {"..ba", 2, {ON("d", GREATER, 1), INTEGER(10)}},
        {".aba", 2, {ON("d", AT_LEAST, 1), TEXT("10")}},
        {"a...", 2, {ON("d", LESS, 1), INTEGER(10)}},
        {"aa..", 2, {ON("d", AT_MOST, 1), INTEGER(10)}},
        {".a.a", 3, {ON("k", IN, 2), TEXT("007"), REAL(5.0)}},
        {"aaba", 2, {ON("x", IN, 1), INTEGER(1)}},
        {"a..a", 5, {NODE(OR, 2), ON("k", IN, 1), INTEGER(0), ON("k", IN, 1), INTEGER(3)}},
        {".a..", 6, {NODE(AND, 2), ON("d", IN, 2), INTEGER(30), INTEGER(10), ON("d", AT_MOST, 1), INTEGER(20)}},
        {"aaba", 5, {NODE(NOT, 1), NODE(AND, 2), ON("d", GREATER, 1), INTEGER(10), NODE(OTHER, 0)}},
        {"aa..", 3, {NODE(NOT, 1), ON("d", GREATER, 1), INTEGER(10)}},
        {"node 0: expected a condition", 1, {INTEGER(1)}},
        {"node 0: expected a condition", 1, {{.kind = 99}}},
        {"node 0: it cannot have 0 children", 1, {NODE(AND, 0)}},
        {"node 0: it cannot have 2 children", 2, {ON("k", IN, 2), INTEGER(1)}},
        {"node 1: expected a value", 2, {ON("k", IN, 1), NODE(OTHER, 0)}},
        {"node 3: expected a condition", 3, {NODE(AND, 2), NODE(NOT, 1), NODE(OTHER, 0)}},
        {"node 1: the filter has already ended", 2, {NODE(OTHER, 0), NODE(OTHER, 0)}},
        {"soon", 2, {ON("d", LESS, 1), TEXT("soon")}},
        {"partition column k", 2, {ON("k", IN, 1), TEXT("seven")}},
    };
    load(*state);
    for (size_t i = 0; i < SHUNT_COUNT(cases); i++) {
        const char *got = ask(*state, (shunt_route_request){.filter = cases[i].nodes, .filter_nodes = cases[i].count});
        if (strstr(got, cases[i].want) == NULL) {
            fail_msg("case %zu: got \"%s\", not \"%s\"", i, got, cases[i].want);
        }
    }
}

static void a_tree_has_a_greatest_depth(void **state)
{
    load(*state);
    shunt_filter_node nodes[SHUNT_MAX_FILTER_DEPTH + 2] = {0};
    for (size_t i = 0; i <= SHUNT_MAX_FILTER_DEPTH; i++) {
        nodes[i] = (shunt_filter_node)NODE(NOT, 1);
    }
    shunt_route_request request = {.filter = nodes + 1, .filter_nodes = SHUNT_COUNT(nodes) - 1};
    assert_string_equal(ask(*state, request), "aaba");
    request = (shunt_route_request){.filter = nodes, .filter_nodes = SHUNT_COUNT(nodes)};
    assert_non_null(strstr(ask(*state, request), "limit of 100"));
}

static void configure(fixture *f, const char *selector)
{
    fixture_put(f, "PROPERTYSTORE/CONFIGS/TABLE/t_OFFLINE",
                "{'simpleFields':{'tableType':'OFFLINE','tenants':'{}','metadata':'{}','tableIndexConfig':'{}',"
                "'segmentsConfig':'{`timeColumnName`:`d`}',"
                "'routing':'{`instanceSelectorType`:`%s`,`segmentPrunerTypes`:[`empty`]}',"
                "'tableSamplers':'[{`name`:`two`,`type`:`firstN`,`properties`:{`numSegments`:`2`}}]'}}",
                selector);
    fixture_commit(f);
}

static void samplers_and_the_empty_pruner_apply(void **state)
{
    fixture *f = *state;
    load(f);
    fixture_put(f, "PROPERTYSTORE/SEGMENTS/t_OFFLINE/s0", "{'simpleFields':{'segment.total.docs':'0'}}");
    configure(f, "replicaGroup");
    assert_string_equal(ask(f, (shunt_route_request){.request_id = 1}), ".bcb");
    assert_string_equal(ask(f, (shunt_route_request){.sampler = "TWO"}), ".a..");
    assert_string_equal(ask(f, (shunt_route_request){.sampler = "other"}), ".aba");
}

/* Scores for the servers a, b and c. */
static const char *ask_scored(fixture *f, shunt_route_request request, double a, double b, double c)
{
    double scores[8] = {0};
    for (uint32_t id = 1; id < shunt_snapshot_server_limit(f->snapshot); id++) {
        scores[id] = (double[]){a, b, c}[shunt_snapshot_server_name(f->snapshot, id)[strlen("Server_")] - 'a'];
    }
    request.scores = scores;
    request.score_count = SHUNT_COUNT(scores);
    return ask(f, request);
}

static void the_best_pool_and_then_the_lowest_score_win(void **state)
{
    fixture *f = *state;
    fixture_put(f, "CONFIGS/PARTICIPANT/Server_a_1", "{'mapFields':{'pool':{'x':'1'}}}");
    fixture_put(f, "CONFIGS/PARTICIPANT/Server_c_1", "{'mapFields':{'pool':{'x':'2'}}}");
    load(f);
    shunt_route_request pooled = {.preferred_pools = (int32_t[]){7, 2, 1}, .preferred_pool_count = 3};
    for (int balanced = 0; balanced < 2; balanced++) {
        configure(f, balanced ? "balanced" : "replicaGroup");
        assert_string_equal(ask_scored(f, (shunt_route_request){0}, 3, 2, 1), "bbcc");
        assert_string_equal(ask_scored(f, (shunt_route_request){0}, 1, 3, 2), "aaca");
        assert_string_equal(ask_scored(f, pooled, 5, 1, 9), "aacc");
        /* 't' hashes to 116, so the fixed replica is the first of two, or the third of three. */
        assert_string_equal(ask_scored(f, (shunt_route_request){.fixed_replica = 1}, 3, 1, 2),
                            balanced ? "bbbb" : "aabc");
    }
    assert_string_equal(ask_scored(f, (shunt_route_request){0}, 1, 1, 1), "aaba");
    configure(f, "replicaGroup");
    assert_string_equal(ask(f, pooled), "aaba");
    assert_string_equal(ask_scored(f, (shunt_route_request){0}, 0, 1, -1), "aacc");
}

static void chance_spreads_queries_evenly(void **state)
{
    fixture *f = *state;
    load(f);
    for (int balanced = 0; balanced < 2; balanced++) {
        configure(f, balanced ? "balanced" : "replicaGroup");
        int times[3] = {0};
        for (uint64_t id = 0; id < 600; id++) {
            /* Balanced draws lots if a candidate has no statistics; a replica group does so among equals. */
            const char *got = ask_scored(f, (shunt_route_request){.request_id = id}, 1, balanced ? -1 : 1, 1);
            assert_true(balanced || got[0] == got[1]);
            times[got[3] - 'a']++;
        }
        for (size_t i = 0; i < SHUNT_COUNT(times); i++) {
            assert_in_range(times[i], 150, 250);
        }
    }
}

static void a_copy_of_the_names_stays_right(void **state)
{
    fixture *f = *state;
    char copy[400][8] = {0};
    const shunt_snapshot *earlier = NULL;
    /* Each round drops the first 70 names and adds 70, so that ids are freed and used again. */
    for (int round = 0; round < 6; round++) {
        shunt_buf json = {0};
        for (int i = 70 * round; i < 70 * round + 200; i++) {
            shunt_buf_printf(&json, "%s'n%d':{}", json.len == 0 ? "{'mapFields':{" : ",", i);
        }
        shunt_buf_puts(&json, "}}");
        assert_ok(fixture_try_put(f, "IDEALSTATES/t_OFFLINE", shunt_buf_str(&json).ptr), f->err);
        shunt_buf_fini(&json);
        fixture_commit(f);

        const shunt_table *table = offline(f->snapshot), *before = earlier != NULL ? offline(earlier) : NULL;
        int renamed = 0;
        for (uint32_t id = 0; (id = shunt_table_next_renamed(table, before, id)) != 0; renamed++) {
            const char *name = shunt_table_segment_name(table, id);
            snprintf(copy[id], sizeof copy[id], "%s", name != NULL ? name : "");
        }
        assert_int_equal(renamed, round == 0 ? 200 : 140);
        for (uint32_t id = 1; id < SHUNT_COUNT(copy); id++) {
            const char *name = shunt_table_segment_name(table, id);
            assert_string_equal(copy[id], name != NULL ? name : "");
        }
        assert_int_equal(shunt_table_next_renamed(table, table, 0), 0);
        shunt_snapshot_release(earlier);
        assert_ok(shunt_snapshot_acquire(f->router, &earlier, &f->err), f->err);
    }
    shunt_snapshot_release(earlier);
}

static void an_unusable_time_format_shows_in_the_state(void **state)
{
    fixture *f = *state;
    load(f);
    assert_null(fixture_state(f, "t_OFFLINE").time_fault);
    assert_null(fixture_state(f, "t_REALTIME").time_fault);
    fixture_put(f, "PROPERTYSTORE/SCHEMAS/t",
                "{'simpleFields':{'schemaJSON':'{`dateTimeFieldSpecs`:[{`name`:`d`,`dataType`:`INT`,"
                "`format`:`1:MOONS:EPOCH`}]}'}}");
    fixture_commit(f);
    assert_non_null(strstr(fixture_state(f, "t_OFFLINE").time_fault, "MOONS"));
    assert_non_null(strstr(fixture_state(f, "t_REALTIME").time_fault, "MOONS"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_tree_prunes_or_names_its_fault),
        FIXTURE_TEST(a_tree_has_a_greatest_depth),
        FIXTURE_TEST(samplers_and_the_empty_pruner_apply),
        FIXTURE_TEST(the_best_pool_and_then_the_lowest_score_win),
        FIXTURE_TEST(chance_spreads_queries_evenly),
        FIXTURE_TEST(a_copy_of_the_names_stays_right),
        FIXTURE_TEST(an_unusable_time_format_shows_in_the_state),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
