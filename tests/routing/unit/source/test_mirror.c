/* The ZooKeeper client and mirror, against a simulated server whose writes race with every request. */
#include <stdio.h>

#include "routing/limits.h"
#include "routing/source/cluster.h"
#include "routing/source/layout.h"
#include "routing/source/zk_mirror.h"
#include "routing/unit/source/simulated_zookeeper.h"
#include "shunt/route.h"
#include "support/unit.h"

enum { SEEDS = 300, SEGMENTS = 6, DAYS = 3, MOST_SEGMENTS = 20000 };

#define REPLICAS "{\"Server_a_1\":\"ONLINE\"}"

/* A source that reconnects at once, and the cluster that it feeds. */
typedef struct follower {
    simulated_zookeeper *server;
    shunt_cluster *cluster;
    shunt_mirror *mirror;
    shunt_zk_session *session;
} follower;

static shunt_status attach(void *state, shunt_cluster *cluster, shunt_error *err)
{
    follower *f = state;
    f->mirror = f->mirror != NULL ? f->mirror : shunt_mirror_new(cluster, "/P");
    shunt_zk_close(f->session);
    f->session = simulated_connect(f->server, err);
    return f->session != NULL ? shunt_mirror_attach(f->mirror, f->session, err) : err->status;
}

static shunt_status read_metadata(void *state, const char *table, const char *const *segments, size_t count,
                                  shunt_error *err)
{
    return shunt_mirror_read_segments(((follower *)state)->mirror, table, segments, count, err);
}

static void follower_init(follower *f, simulated_zookeeper *server, shunt_cluster_options options)
{
    shunt_error err;
    *f = (follower){.server = server};
    options.has_at = true;
    options.at_ms = 1000;
    assert_ok(shunt_cluster_new((shunt_source){.load = attach, .read_metadata = read_metadata, .state = f}, &options,
                                &f->cluster, &err),
              err);
    assert_ok(
        shunt_router_set(shunt_cluster_router(f->cluster), "pinot.broker.new.segment.expiration.seconds", "0", &err),
        err);
}

static void follower_fini(follower *f)
{
    shunt_zk_close(f->session);
    shunt_mirror_free(f->mirror);
    shunt_cluster_free(f->cluster);
}

static void reconnect(follower *f)
{
    shunt_error err;
    while (shunt_cluster_load(f->cluster, &err) != SHUNT_OK) {
        assert_string_equal(err.message, "the connection was closed");
    }
}

static void follow(follower *f, bool sync)
{
    shunt_error err;
    if (shunt_zk_wait(f->session, 0, &err) != SHUNT_OK || shunt_mirror_catch_up(f->mirror, sync, &err) != SHUNT_OK) {
        assert_string_equal(err.message, "the connection was closed");
        reconnect(f);
    }
}

/* The segments that a query reaches, as a bit for the number in each name. An unavailable one counts 32 higher. */
static uint64_t routed(shunt_cluster *cluster, const char *sql)
{
    const shunt_snapshot *snapshot;
    shunt_route *route;
    shunt_error err;
    assert_ok(shunt_snapshot_acquire(shunt_cluster_router(cluster), &snapshot, &err), err);
    assert_ok(shunt_route_new(&route, &err), err);
    uint64_t bits = shunt_route_sql(route, snapshot, sql, strlen(sql), NULL, NULL) == SHUNT_OK ? 0 : UINT64_MAX;
    const shunt_route_table *table = shunt_route_table_at(route, 0);
    for (size_t i = 0; table != NULL && i <= table->server_count; i++) {
        shunt_id_list ids =
            i < table->server_count ? shunt_route_server_at(table, i)->segments : table->unavailable_segments;
        for (size_t j = 0; j < ids.count; j++) {
            long number = strtol(shunt_table_segment_name(table->table, ids.ids[j]) + 1, NULL, 10);
            bits |= UINT64_C(1) << (number % 32 + (i < table->server_count ? 0 : 32));
        }
    }
    shunt_route_free(route);
    shunt_snapshot_release(snapshot);
    return bits;
}

/* Znodes */

static void put_table(simulated_zookeeper *server, const char *pruners)
{
    char text[512];
    simulated_put(server, "/P/CONFIGS/PARTICIPANT/Server_a_1", "{}");
    simulated_put(
        server, "/P/PROPERTYSTORE/SCHEMAS/t",
        "{\"simpleFields\":{\"schemaJSON\":\"{\\\"schemaName\\\":\\\"t\\\",\\\"dateTimeFieldSpecs\\\":[{\\\"name\\\":"
        "\\\"day\\\",\\\"dataType\\\":\\\"INT\\\",\\\"format\\\":\\\"1:DAYS:EPOCH\\\"}]}\"}}");
    snprintf(text, sizeof text,
             "{\"id\":\"t_OFFLINE\",\"simpleFields\":{\"tableType\":\"OFFLINE\",\"tenants\":\"{}\",\"metadata\":\"{}\","
             "\"tableIndexConfig\":\"{}\",\"segmentsConfig\":\"{\\\"timeColumnName\\\":\\\"day\\\"}\","
             "\"routing\":\"{\\\"segmentPrunerTypes\\\":[%s]}\"}}",
             pruners);
    simulated_put(server, "/P/" SHUNT_TABLE_CONFIGS "/t_OFFLINE", text);
}

#define BY_TIME "\\\"time\\\""
#define IDEAL_STATE "/P/IDEALSTATES/t_OFFLINE"
#define EXTERNAL_VIEW "/P/EXTERNALVIEW/t_OFFLINE"
#define LINEAGE "/P/" SHUNT_LINEAGES "/t_OFFLINE"

/* Has segment i if bit i % 32 is set. */
static void put_assignment(simulated_zookeeper *server, const char *path, uint32_t bits, uint32_t count)
{
    shunt_buf text = {0};
    shunt_buf_puts(&text, "{\"mapFields\":{");
    for (uint32_t i = 0, listed = 0; i < count; i++) {
        if ((bits >> i % 32 & 1) != 0) {
            shunt_buf_printf(&text, "%s\"s%u\":" REPLICAS, listed++ > 0 ? "," : "", i);
        }
    }
    shunt_buf_puts(&text, "}}");
    simulated_put(server, path, shunt_buf_str(&text).ptr);
    shunt_buf_fini(&text);
}

/* Day 0 deletes it. */
static void put_metadata(simulated_zookeeper *server, uint32_t segment, uint32_t day, int padding)
{
    char path[128];
    char text[4096];
    snprintf(path, sizeof path, "/P/" SHUNT_SEGMENTS "/t_OFFLINE/s%u", segment);
    snprintf(text, sizeof text,
             "{\"simpleFields\":{\"segment.start.time\":\"%u\",\"segment.end.time\":\"%u\",\"segment.time.unit\":"
             "\"DAYS\"}}%*s",
             day, day, padding, "");
    if (day > 0) {
        simulated_put(server, path, text);
    } else {
        simulated_delete(server, path);
    }
}

/* Races */

static void write_anything(void *context)
{
    simulated_zookeeper *server = context;
    shunt_random *random = &server->random;
    uint32_t choice = shunt_random_below(random, 24);
    if (choice < 6) {
        put_metadata(server, shunt_random_below(random, SEGMENTS), shunt_random_below(random, DAYS + 1), 0);
    } else if (choice < 10) {
        put_assignment(server, choice < 8 ? IDEAL_STATE : EXTERNAL_VIEW, (uint32_t)shunt_random_next(random), SEGMENTS);
    } else if (choice == 10) {
        put_table(server, shunt_random_below(random, 4) > 0 ? BY_TIME : "");
    } else if (choice == 11) {
        simulated_put(server, LINEAGE, "{\"listFields\":{\"e\":[\"s0\",\"s1\",\"COMPLETED\",\"1\"]}}");
    } else if (choice == 12) {
        const char *paths[] = {LINEAGE, LINEAGE, IDEAL_STATE, EXTERNAL_VIEW, "/P/CONFIGS/PARTICIPANT/Server_a_1"};
        simulated_delete(server, paths[shunt_random_below(random, SHUNT_COUNT(paths))]);
    }
}

static void answer_days(shunt_cluster *cluster, uint64_t out[DAYS])
{
    for (int day = 1; day <= DAYS; day++) {
        char sql[64];
        snprintf(sql, sizeof sql, "SELECT * FROM t WHERE day = %d", day);
        out[day - 1] = routed(cluster, sql);
    }
}

static void the_view_always_ends_equal_to_a_fresh_read(void **state)
{
    (void)state;
    size_t pruned = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        simulated_zookeeper server = {.random = {seed}, .before_request = write_anything, .context = &server};
        put_table(&server, BY_TIME);
        put_assignment(&server, IDEAL_STATE, UINT32_MAX, SEGMENTS);
        put_assignment(&server, EXTERNAL_VIEW, UINT32_MAX, SEGMENTS);
        follower live;
        follower_init(&live, &server, (shunt_cluster_options){.follow = true, .all_metadata = seed % 4 == 0});
        server.cut_after = shunt_random_below(&server.random, 8000);
        reconnect(&live);
        for (uint32_t steps = shunt_random_below(&server.random, 30); steps > 0; steps--) {
            server.cut_after = server.cut_after != 0 ? server.cut_after : shunt_random_below(&server.random, 6000);
            write_anything(&server);
            follow(&live, steps % 3 == 0);
        }
        server.before_request = NULL;
        server.cut_after = 0;
        follow(&live, true);
        uint64_t followed[DAYS];
        shunt_error err;
        shunt_cluster_set_clock(live.cluster, shunt_cluster_now_ms(live.cluster) + 1); /* which ends every grace */
        assert_ok(shunt_cluster_commit(live.cluster, &err), err);
        answer_days(live.cluster, followed);
        follower_fini(&live);

        follower fresh;
        follower_init(&fresh, &server, (shunt_cluster_options){0});
        reconnect(&fresh);
        uint64_t expected[DAYS];
        answer_days(fresh.cluster, expected);
        if (memcmp(followed, expected, sizeof expected) != 0) {
            fail_msg("seed %d: the view that was followed differs from a fresh read", (int)seed);
        }
        pruned += expected[0] != expected[1];
        follower_fini(&fresh);
        simulated_fini(&server);
    }
    assert_true(pruned > SEEDS / 4);
}

/* A controller that replaces segment n with n + 1 for ever, in Pinot's steps. */
typedef struct replacer {
    simulated_zookeeper server;
    uint32_t step;
    shunt_cluster *cluster;
    size_t commits;
} replacer;

static void replace_on(void *context)
{
    enum { STEPS = 7 };
    replacer *r = context;
    for (uint32_t writes = shunt_random_below(&r->server.random, 4); writes > 0; writes--, r->step++) {
        uint32_t from = r->step / STEPS % 32;
        uint32_t to = (from + 1) % 32;
        uint32_t step = r->step % STEPS;
        char text[128];
        snprintf(text, sizeof text, "{\"listFields\":{\"e\":[\"s%u\",\"s%u\",\"%s\",\"1\"]}}", from, to,
                 step == 0 ? "IN_PROGRESS" : "COMPLETED");
        if (step == 0 || step == 3) {
            simulated_put(&r->server, LINEAGE, text);
        } else if (step < 6) {
            put_assignment(&r->server, step % 3 == 1 ? IDEAL_STATE : EXTERNAL_VIEW,
                           1U << to | (step < 3 ? 1U << from : 0), 32);
        } else {
            simulated_put(&r->server, LINEAGE, "{}");
        }
    }
}

static shunt_status check_one_segment(void *context, shunt_error *err)
{
    (void)err;
    replacer *r = context;
    uint64_t bits = routed(r->cluster, "SELECT * FROM t");
    assert_true(__builtin_popcountll(bits) == 1 && bits <= UINT32_MAX);
    r->commits++;
    return SHUNT_OK;
}

static void a_lineage_that_never_rests_shows_each_row_once(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS / 5; seed++) {
        replacer r = {.server = {.random = {seed}, .before_request = replace_on, .context = &r}};
        put_table(&r.server, "");
        put_assignment(&r.server, IDEAL_STATE, 1, 1);
        put_assignment(&r.server, EXTERNAL_VIEW, 1, 1);
        follower f;
        follower_init(&f, &r.server, (shunt_cluster_options){.follow = seed % 2 == 0});
        r.cluster = f.cluster;
        shunt_cluster_set_tap(f.cluster, (shunt_tap){.commit = check_one_segment, .context = &r});
        reconnect(&f);
        for (int turn = 0; seed % 2 == 0 && turn < 40; turn++) {
            r.server.cut_after =
                r.server.cut_after != 0 ? r.server.cut_after : shunt_random_below(&r.server.random, 30000);
            follow(&f, true);
        }
        assert_true(r.commits > (seed % 2 == 0 ? 20 : 0));
        follower_fini(&f);
        simulated_fini(&r.server);
    }
}

/* Load */

static void put_large_table(simulated_zookeeper *server)
{
    put_table(server, BY_TIME);
    put_assignment(server, IDEAL_STATE, UINT32_MAX, MOST_SEGMENTS);
    put_assignment(server, EXTERNAL_VIEW, UINT32_MAX, MOST_SEGMENTS - 2);
    for (uint32_t i = 0; i < MOST_SEGMENTS; i++) {
        put_metadata(server, i, 1, 700);
    }
}

static void a_start_keeps_within_its_window(void **state)
{
    (void)state;
    simulated_zookeeper server = {0};
    put_large_table(&server);
    for (int i = 0; i < 8; i++) {
        char path[64];
        snprintf(path, sizeof path, "/P/IDEALSTATES/u%d_OFFLINE", i);
        put_assignment(&server, path, UINT32_MAX, MOST_SEGMENTS);
    }
    follower f;
    follower_init(&f, &server, (shunt_cluster_options){.follow = true});
    reconnect(&f);
    assert_in_range(server.reads, MOST_SEGMENTS, MOST_SEGMENTS + 20);
    assert_in_range(server.most_owed, SHUNT_ZK_WINDOW_BYTES / 2, SHUNT_ZK_WINDOW_BYTES);
    assert_true(server.largest_request < 256 << 10);
    follower_fini(&f);
    simulated_fini(&server);
}

static void health_reads_only_the_metadata_of_segments_that_lack_a_replica(void **state)
{
    (void)state;
    simulated_zookeeper server = {0};
    put_large_table(&server);
    follower f;
    follower_init(&f, &server, (shunt_cluster_options){.metadata_use = SHUNT_FOR_STATUS});
    reconnect(&f);
    assert_int_equal(server.reads, 5 + 2); /* an instance, a schema, a config and both assignments */
    follower_fini(&f);
    simulated_fini(&server);
}

static void an_old_server_is_named_as_such(void **state)
{
    (void)state;
    simulated_zookeeper server = {.is_old = true};
    put_table(&server, "");
    put_assignment(&server, IDEAL_STATE, 1, 1);
    put_assignment(&server, EXTERNAL_VIEW, 1, 1);
    for (int follows = 0; follows < 2; follows++) {
        follower f;
        shunt_error err;
        follower_init(&f, &server, (shunt_cluster_options){.follow = follows});
        assert_int_equal(shunt_cluster_load(f.cluster, &err), SHUNT_ERR_UNSUPPORTED);
        assert_non_null(strstr(err.message, "older than 3.6"));
        follower_fini(&f);
    }
    simulated_fini(&server);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_view_always_ends_equal_to_a_fresh_read),
        cmocka_unit_test(a_lineage_that_never_rests_shows_each_row_once),
        cmocka_unit_test(a_start_keeps_within_its_window),
        cmocka_unit_test(health_reads_only_the_metadata_of_segments_that_lack_a_replica),
        cmocka_unit_test(an_old_server_is_named_as_such),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
