/* Fails each allocation of each public call in turn. A call that says so is made again on the same objects, and the
 * answers must come out as they do with memory to spare. The sanitizers check for leaks and stray accesses. */
#include "routing/unit/core/fixture.h"

#include <stdio.h>

#include "common/base/bytes.h"
#include "common/base/hash.h"
#include "shunt/advice.h"
#include "shunt/event.h"
#include "support/failing_malloc.h"

static shunt_error err;
static size_t refusals;  /* calls that ran out of memory */
static uint64_t answers; /* a hash of all that was answered; a transcript would allocate */

static bool ran_out(shunt_status status, const char *call)
{
    if (status != SHUNT_OK && (status != SHUNT_ERR_NO_MEMORY || err.status != status || refusals++ > 0)) {
        fail_msg("%s: %s: %s", call, shunt_status_name(status), err.message);
    }
    return status != SHUNT_OK;
}

#define PERSIST(call)                                                                                                  \
    while (ran_out(call, #call)) {                                                                                     \
    }

static void note(uint64_t number)
{
    answers = shunt_hash((uint64_t[]){answers, number}, 2 * sizeof number);
}

static void note_text(const char *text)
{
    note(text != NULL ? shunt_hash(text, strlen(text)) : 0);
}

static void note_ids(shunt_id_list list)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < list.count; i++) {
        sum += shunt_hash(&list.ids[i], sizeof list.ids[i]);
    }
    note(sum);
}

/* Returns how many of the failures were reported. */
static size_t sweep(void (*story)(const fixture *f, const void *argument), const fixture *f, const void *argument)
{
    answers = refusals = 0;
    story(f, argument);
    uint64_t expected = answers;
    size_t reported = 0;
    for (size_t nth = 1;; nth++) {
        answers = refusals = 0;
        fail_allocation(nth);
        story(f, argument);
        bool reached = stop_failing_allocations();
        if (answers != expected) {
            fail_msg("allocation %zu changed the answer, and %s", nth,
                     refusals > 0 ? "was reported" : "went unreported");
        }
        reported += refusals;
        if (!reached) {
            return reported;
        }
    }
}

/* event.h */

enum { DEVICES = 40, LISTS = 3, NAMES = 30, NAME_BYTES = 7 };

static shunt_status fill_event(shunt_event *event)
{
    static char paths[DEVICES][16], names[LISTS + NAMES][NAME_BYTES];
    for (size_t i = 0; i < SHUNT_COUNT(names); i++) {
        shunt_store_be32(names[i], NAME_BYTES - 4);
        memcpy(names[i] + 4, (char[]){'s', (char)('0' + i / 10), (char)('0' + i % 10)}, NAME_BYTES - 4);
    }
    shunt_event_reset(event);
    shunt_status status = SHUNT_OK;
    for (size_t row = 0; row < DEVICES * LISTS && status == SHUNT_OK; row++) {
        char *path = paths[row % DEVICES];
        size_t len = (size_t)snprintf(path, sizeof paths[0], "root.a.d%zu", row % DEVICES);
        status = shunt_event_add(event, path, len, (shunt_name_list){names[row % LISTS], NAMES * NAME_BYTES}, &err);
    }
    return status == SHUNT_OK ? shunt_event_finish(event, &err) : status;
}

static void match_events(const fixture *f, const void *cache_bytes)
{
    static const char *const rules[][4] = {{"root.**.s31", "root.a.d1*.*", "root.b", "root.a.d2"},
                                           {"root.*.`d3`.s0*", "root.**.s00", "root.a.d7.s1", "root.c"},
                                           {"root.a.d1.none", "root.b.**", "root.a.x", "root.a.d"}};
    (void)f;
    shunt_pattern *patterns[SHUNT_COUNT(rules)];
    for (size_t i = 0; i < SHUNT_COUNT(rules); i++) {
        PERSIST(shunt_pattern_new(&patterns[i], &err));
        for (shunt_pattern_rule rule = 0; rule <= SHUNT_PATTERN_EXCLUDE_PREFIX; rule++) {
            PERSIST(shunt_pattern_add(patterns[i], rule, rules[i][rule], strlen(rules[i][rule]), &err));
        }
    }
    shunt_event *event;
    shunt_matcher *matcher;
    PERSIST(shunt_event_new(&event, &err));
    PERSIST(fill_event(event));
    for (size_t i = 0; i < shunt_event_device_count(event); i++) {
        note(shunt_hash(shunt_event_device_at(event, i)->names.bytes, shunt_event_device_at(event, i)->names.len));
    }
    PERSIST(shunt_matcher_new((const shunt_pattern *const *)patterns, SHUNT_COUNT(rules), *(const size_t *)cache_bytes,
                              &matcher, &err));
    for (int round = 0; round < 2; round++) {
        shunt_id_list found;
        PERSIST(shunt_matcher_match(matcher, event, &found.ids, &found.count, &err));
        assert_int_equal(found.count, 2);
        note_ids(found);
    }
    shunt_matcher_free(matcher);
    shunt_event_free(event);
    for (size_t i = 0; i < SHUNT_COUNT(rules); i++) {
        shunt_pattern_free(patterns[i]);
    }
}

static void events_patterns_and_matchers(void **state)
{
    (void)state;
    assert_true(sweep(match_events, NULL, &(size_t){1 << 20}) > 10);
    assert_true(sweep(match_events, NULL, &(size_t){500}) > 10);
}

/* route.h */

static void fill_cluster(fixture *f)
{
    fixture_put(f, "CONFIGS/PARTICIPANT/Server_a_1", "{'listFields':{'TAG_LIST':['blue']}}");
    fixture_put(f, "PROPERTYSTORE/LOGICAL/TABLE/both", "{'mapFields':{'physicalTableConfigMap':{'t_OFFLINE':'{}'}}}");
    fixture_put(f, "PROPERTYSTORE/SCHEMAS/both",
                "{'simpleFields':{'schemaJSON':'{`metricFieldSpecs`:[{`name`:`k`,`dataType`:`LONG`}]}'}}");
    fixture_ideal(f, "s0:a,b s1:a,b s2:b,c s3:a,c s4:c s5:a,c s6:a,b");
    fixture_external(f, "s0:a,b s1:a,b=ERROR s2:b,c s3:a=OFFLINE s4:c s6:a");
    for (int i = 0; i < 6; i++) {
        fixture_metadata(f, (char[]){'s', (char)('0' + i), '\0'}, 100 + 2 * i, i % 4);
    }
    fixture_commit(f);
}

static const shunt_table *offline_half(const fixture *f)
{
    const shunt_table *table;
    PERSIST(shunt_snapshot_find_table(f->snapshot, "t_OFFLINE", &table, &err));
    return table;
}

static void note_route(const shunt_route *route)
{
    note(shunt_route_table_count(route));
    for (size_t i = 0; i < shunt_route_table_count(route); i++) {
        const shunt_route_table *table = shunt_route_table_at(route, i);
        note(table->pruned_count);
        note_ids(table->unavailable_segments);
        for (size_t j = 0; j < table->server_count; j++) {
            note(shunt_route_server_at(table, j)->server);
            note_ids(shunt_route_server_at(table, j)->segments);
            note_ids(shunt_route_server_at(table, j)->optional_segments);
        }
    }
}

static const char *const queries[] = {
    "SELECT * FROM t WHERE (k = 1 OR k = 2 OR k = 4) AND d > 100.5 AND d < 109 AND NOT d BETWEEN 103 AND 104",
    "SET useFixedReplica = true; SELECT k FROM t_OFFLINE WHERE k = CAST(concat(lpad('', 1, '0'), '1', '') AS LONG)",
    "SELECT * FROM t WHERE d = toEpochDays(fromDateTime('1970-04-11', 'yyyy-MM-dd', 'UTC')) OR abs(k) = 1",
    "SELECT COUNT(*) FROM \"both\" WHERE k IN (1, 2)",
    "SELECT * FROM t WHERE NOT (d > 100 AND k = 5) AND k = '01' AND (d = 101 OR d = 100 OR d = 102)",
    "SELECT * FROM t WHERE dateTrunc('WEEK', d, 'DAYS', 'UTC', 'DAYS') = 95 OR k = 3 AND d = 0",
    "WITH w AS (SELECT x.* FROM t x) SELECT * FROM w LEFT JOIN t ON t.k = 1 WHERE w.k IN (SELECT 1) AND w.d < 101",
};

static void route_query(const fixture *f, const void *sql)
{
    shunt_route *route;
    PERSIST(shunt_route_new(&route, &err));
    PERSIST(shunt_route_sql(route, f->snapshot, sql, strlen(sql), NULL, &err));
    note_route(route);
    shunt_route_free(route);
}

static void route_without_sql(const fixture *f, const void *scores)
{
    const shunt_filter_node filter[] = {
        {SHUNT_FILTER_AND, 2, {0}, 0},       {SHUNT_FILTER_AT_LEAST, 1, {.text = "d"}, 1},
        {SHUNT_FILTER_INTEGER, 0, {101}, 0}, {SHUNT_FILTER_IN, 2, {.text = "k"}, 1},
        {SHUNT_FILTER_INTEGER, 0, {1}, 0},   {SHUNT_FILTER_TEXT, 0, {.text = "2"}, 1}};
    const shunt_route_request request = {.size = sizeof request,
                                         .filter = filter,
                                         .filter_nodes = SHUNT_COUNT(filter),
                                         .scores = scores,
                                         .score_count = scores != NULL ? 4 : 0};
    const shunt_table *table = offline_half(f);
    shunt_route *route;
    shunt_id_list kept;
    shunt_partition *partition;
    PERSIST(shunt_route_new(&route, &err));
    PERSIST(shunt_route_prune(route, f->snapshot, table, &request, &kept, &err));
    note_ids(kept);
    PERSIST(shunt_route_filter(route, f->snapshot, table, &request, &err));
    note_route(route);
    PERSIST(shunt_route_whole_table(route, f->snapshot, table, NULL, &err));
    note_route(route);
    PERSIST(shunt_partition_new(f->snapshot, table, 1, &partition, &err));
    note_ids(partition->replicated_segments);
    note_ids(partition->servers);
    shunt_partition_free(partition);
    shunt_route_free(route);
}

static void routes(void **state)
{
    fill_cluster(*state);
    for (size_t i = 0; i < SHUNT_COUNT(queries); i++) {
        assert_true(sweep(route_query, *state, queries[i]) > 3);
    }
    assert_true(sweep(route_without_sql, *state, NULL) > 3);
    assert_true(sweep(route_without_sql, *state, (double[]){0, 3, 2, 1}) > 3);
}

/* advice.h */

static void explain_query(const fixture *f, const void *sql)
{
    shunt_advice *advice;
    const shunt_query_explanation *part;
    PERSIST(shunt_advice_new(&advice, &err));
    PERSIST(shunt_explain_query(advice, f->snapshot, sql, strlen(sql), NULL, "s1", &part, &err));
    for (; part != NULL; part = part->next) {
        note_text(part->filter);
        note_text(part->skipped);
        note_text(part->segment_text);
        note_ids(part->unavailable);
        if (part->loss != NULL) {
            note_text(part->loss->text);
            note_text(part->loss->instead);
            note_ids(part->loss->left_out);
            note_ids(part->loss->cut);
        }
        for (const shunt_pruner_explanation *pruner = part->pruners; pruner != NULL; pruner = pruner->next) {
            note_text(pruner->text);
            note_ids(pruner->unjudged);
        }
        for (const shunt_predicate_explanation *term = part->predicates; term != NULL; term = term->next) {
            note_text(term->sql);
            note_text(term->text);
        }
        for (const shunt_server_share *share = part->servers; share != NULL; share = share->next) {
            note(share->segments);
        }
    }
    shunt_advice_free(advice);
}

static void explain_table(const fixture *f, const void *segment_name)
{
    shunt_advice *advice;
    const shunt_table_explanation *table;
    const shunt_segment_explanation *segment;
    PERSIST(shunt_advice_new(&advice, &err));
    PERSIST(shunt_explain_table(advice, f->snapshot, offline_half(f), &table, &err));
    for (const shunt_cause *cause = table->causes; cause != NULL; cause = cause->next) {
        note_text(cause->text);
        note_ids(cause->servers);
        note_ids(cause->segments);
    }
    note_text(table->boundary->text);
    note_ids(table->boundary->waiting);
    for (const shunt_gap *gap = table->boundary->gaps; gap != NULL; gap = gap->next) {
        note_text(gap->text);
    }
    PERSIST(shunt_explain_segment(advice, f->snapshot, offline_half(f), segment_name, &segment, &err));
    note_text(segment->text);
    for (const shunt_replica_explanation *replica = segment->replicas; replica != NULL; replica = replica->next) {
        note_text(replica->text);
    }
    shunt_advice_free(advice);
}

static void stop_servers(const fixture *f, const void *options)
{
    shunt_advice *advice;
    const shunt_drain_result *drain;
    const shunt_return_result *returned;
    const shunt_restart_plan *plan;
    PERSIST(shunt_advice_new(&advice, &err));
    PERSIST(shunt_check_drain(advice, f->snapshot, options, &drain, &err));
    note(drain->safe);
    for (const shunt_table_loss *loss = drain->tables; loss != NULL; loss = loss->next) {
        note_ids(loss->unavailable);
        note_ids(loss->below_minimum);
        note_ids(loss->without_redundancy);
    }
    PERSIST(shunt_check_return(advice, f->snapshot, options, &returned, &err));
    for (const shunt_server_load *load = returned->servers; load != NULL; load = load->next) {
        note(load->missing);
    }
    PERSIST(shunt_plan_restart(advice, f->snapshot, options, &plan, &err));
    for (const shunt_wave *wave = plan->waves; wave != NULL; wave = wave->next) {
        note_ids(wave->servers);
    }
    for (const shunt_held_server *held = plan->held; held != NULL; held = held->next) {
        note_text(held->text);
    }
    shunt_advice_free(advice);
}

static void check_health(const fixture *f, const void *unused)
{
    shunt_advice *advice;
    const shunt_table_health *health;
    (void)unused;
    PERSIST(shunt_advice_new(&advice, &err));
    for (size_t i = 0; i < shunt_snapshot_table_count(f->snapshot); i++) {
        PERSIST(shunt_check_health(advice, f->snapshot, shunt_snapshot_table_at(f->snapshot, i), NULL, &health, &err));
        note_text(health->kind);
        note_ids(health->settling);
        for (const shunt_problem *problem = health->problems; problem != NULL; problem = problem->next) {
            note_text(problem->text);
            note_ids(problem->segments);
        }
    }
    shunt_advice_free(advice);
}

static void advice(void **state)
{
    static const char *const servers[] = {"Server_b_1", "Server_c_1"}, *const tables[] = {"t"};
    static const shunt_drain_options options[] = {
        {sizeof options[0], servers, SHUNT_COUNT(servers), .ignore_single_replica = true},
        {sizeof options[0], .tag = "blue", .tables = tables, .table_count = 1, .min_replicas = 2}};
    fill_cluster(*state);
    for (size_t i = 0; i < SHUNT_COUNT(queries); i++) {
        assert_true(sweep(explain_query, *state, queries[i]) > 3);
    }
    assert_true(sweep(explain_table, *state, "s3") > 3);
    assert_true(sweep(stop_servers, *state, &options[0]) > 1);
    assert_true(sweep(stop_servers, *state, &options[1]) > 1);

    static const char consuming[] = "{'mapFields':{'t__0__0__x':{'Server_a_1':'CONSUMING','Server_b_1':'CONSUMING'},"
                                    "'t__1__0__x':{'Server_a_1':'OFFLINE'}}}";
    fixture_put(*state, "IDEALSTATES/t_REALTIME", consuming);
    fixture_put(*state, "EXTERNALVIEW/t_REALTIME", consuming);
    fixture_put(*state, "LIVEINSTANCES/Server_a_1", "{'simpleFields':{'" SHUNT_SESSION_START_FIELD "':'%lld'}}",
                (long long)START_MS);
    fixture_put(*state, "LIVEINSTANCES/Server_b_1", "{}");
    fixture_put(*state, "EXTERNALVIEW/brokerResource", "{}");
    fixture_commit(*state);
    assert_true(sweep(check_health, *state, NULL) > 1);
    assert_true(sweep(stop_servers, *state, &options[0]) > 1);
}

/* router.h, beyond the puts and commits of a sample cluster. A router that has failed is replaced. */

static shunt_status put(shunt_router *router, const char *path, const char *json)
{
    return shunt_router_put(router, path, json, strlen(json), &err);
}

static shunt_status read_metadata(void *context, shunt_router *router, const char *table, const char *const *segments,
                                  size_t count, shunt_error *reader_err)
{
    static const char json[] = "{\"simpleFields\":{\"segment.total.docs\":\"0\",\"segment.push.time\":\"1\"}}";
    (void)context;
    shunt_status status = SHUNT_OK;
    for (size_t i = 0; i < count && status == SHUNT_OK; i++) {
        char path[100];
        snprintf(path, sizeof path, "PROPERTYSTORE/SEGMENTS/%s/%s", table, segments[i]);
        status = shunt_router_put(router, path, json, strlen(json), reader_err);
    }
    return status;
}

static shunt_status take_step(shunt_router *router, int step)
{
    static const char *const znodes[][2] = {
        {"CONFIGS/CLUSTER/c", "{\"simpleFields\":{\"pinot.broker.use.fixed.replica\":\"true\"}}"},
        {"CONFIGS/PARTICIPANT/Server_a_1",
         "{\"listFields\":{\"TAG_LIST\":[\"x\"]},\"mapFields\":{\"pool\":{\"x\":1}}}"},
        {"PROPERTYSTORE/CONFIGS/TABLE/t_OFFLINE",
         "{\"simpleFields\":{\"tableType\":\"OFFLINE\",\"tenants\":\"{}\",\"metadata\":\"{}\",\"segmentsConfig\":\"{}"
         "\","
         "\"tableIndexConfig\":\"{}\",\"routing\":\"{\\\"segmentPrunerTypes\\\":[\\\"empty\\\"]}\"}}"},
        {"PROPERTYSTORE/INSTANCE_PARTITIONS/t_OFFLINE", "{\"listFields\":{\"0_0\":[\"Server_a_1\"]}}"},
        {"PROPERTYSTORE/SEGMENT_LINEAGE/t_OFFLINE", "{\"listFields\":{\"e\":[\"s0\",\"s1\",\"IN_PROGRESS\",\"1\"]}}"},
        {"PROPERTYSTORE/LOGICAL/TABLE/l", "{\"mapFields\":{\"physicalTableConfigMap\":{\"t_OFFLINE\":\"{}\"}}}"},
        {"IDEALSTATES/t_OFFLINE",
         "{\"mapFields\":{\"s0\":{\"Server_a_1\":\"ONLINE\"},\"s1\":{\"Server_a_1\":\"ONLINE\"}}}"},
        {"EXTERNALVIEW/t_OFFLINE", "{\"mapFields\":{\"s0\":{\"Server_a_1\":\"ONLINE\"}}}"}};
    switch (step - (int)SHUNT_COUNT(znodes)) {
    case 0:
        return shunt_router_set(router, "shunt.time.zone", "Europe/Berlin", &err);
    case 2:
        return shunt_router_exclude(router, "Server_a_1", true, &err);
    case 4:
        return shunt_router_put_unreadable(router, "PROPERTYSTORE/SCHEMAS/t", "denied", &err);
    case 6:
        return shunt_router_delete(router, "PROPERTYSTORE/SEGMENT_LINEAGE/t_OFFLINE", &err);
    case 8:
        return shunt_router_delete(router, "IDEALSTATES/t_OFFLINE", &err);
    default:
        return step < (int)SHUNT_COUNT(znodes) ? put(router, znodes[step][0], znodes[step][1])
                                               : shunt_router_commit(router, START_MS, &err);
    }
}

static shunt_status live_once(void)
{
    enum { STEPS = 18 };
    shunt_router *router = NULL;
    shunt_status status = shunt_router_new(&router, &err);
    answers = 0;
    for (int step = 0; step < STEPS && status == SHUNT_OK; step++) {
        shunt_router_set_metadata_reader(router, read_metadata, NULL);
        status = take_step(router, step);
        const shunt_snapshot *snapshot;
        if (shunt_snapshot_acquire(router, &snapshot, NULL) == SHUNT_OK) {
            shunt_table_state state = {.size = sizeof state};
            shunt_table_get_state(shunt_snapshot_table_at(snapshot, 0), &state);
            note(state.segments * 100 + state.unavailable_segments);
            note_text(state.stale_cause);
            shunt_snapshot_release(snapshot);
        }
    }
    shunt_router_free(router);
    return status;
}

static void follow_cluster(const fixture *f, const void *argument)
{
    (void)f;
    (void)argument;
    PERSIST(live_once());
}

static void routers(void **state)
{
    (void)state;
    assert_true(sweep(follow_cluster, NULL, NULL) > 50);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(events_patterns_and_matchers), FIXTURE_TEST(routes),
                                       FIXTURE_TEST(advice), cmocka_unit_test(routers)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
