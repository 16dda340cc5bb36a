/* Advice on the sample clusters: known answers, and failed allocations. */
#include "support/unit.h"

#include "demo/sample/story.h"
#include "shunt/advice.h"
#include "support/failing_malloc.h"

typedef struct loaded {
    shunt_router *router;
    const shunt_snapshot *snapshot;
    shunt_advice *advice;
    shunt_error err;
} loaded;

/* Without a cluster, the story's first scene. */
static void load(loaded *l, const shunt_sample_cluster *cluster)
{
    assert_ok(shunt_router_new(&l->router, &l->err), l->err);
    assert_ok(cluster != NULL ? shunt_sample_write_all(cluster, shunt_sample_put, l->router, &l->err)
                              : shunt_story_write(0, shunt_sample_put, l->router, &l->err),
              l->err);
    assert_ok(shunt_router_commit(l->router, INT64_C(1) << 41, &l->err), l->err);
    assert_ok(shunt_snapshot_acquire(l->router, &l->snapshot, &l->err), l->err);
    assert_ok(shunt_advice_new(&l->advice, &l->err), l->err);
}

static void unload(loaded *l)
{
    shunt_advice_free(l->advice);
    shunt_snapshot_release(l->snapshot);
    shunt_router_free(l->router);
}

static void three_replica_groups_on_120_servers_make_three_waves(void **state)
{
    (void)state;
    shunt_sample_cluster cluster = shunt_sample_large(1000);
    for (; cluster.stopped_server < 100; cluster.stopped_server += 45) {
        loaded l;
        load(&l, &cluster);
        const shunt_restart_plan *plan;
        assert_ok(shunt_plan_restart(l.advice, l.snapshot, NULL, &plan, &l.err), l.err);
        uint32_t server = 0;
        for (const shunt_wave *wave = plan->waves; wave != NULL; wave = wave->next) {
            assert_int_equal(wave->servers.count, 40);
            for (size_t i = 0; i < wave->servers.count; i++) {
                char name[160];
                shunt_sample_server_name(&cluster, server++, name, sizeof name);
                assert_string_equal(shunt_snapshot_server_name(l.snapshot, wave->servers.ids[i]), name);
            }
        }
        assert_int_equal(server, 120);
        assert_null(plan->held);
        unload(&l);
    }
}

static void the_one_segment_that_takes_out_thousands_is_named(void **state)
{
    (void)state;
    shunt_sample_cluster cluster = {"t", "strictReplicaGroup", "", 4000, 2, 6, .failed_segment = 8};
    loaded l;
    load(&l, &cluster);
    const shunt_table_explanation *why;
    assert_ok(shunt_explain_table(l.advice, l.snapshot, shunt_snapshot_table_at(l.snapshot, 0), &why, &l.err), l.err);
    assert_non_null(why->causes);
    assert_null(why->causes->next);
    assert_int_equal(why->causes->unavailable, 2000);
    assert_string_equal(why->causes->text,
                        "t_OFFLINE_18003_18003_001 is ERROR on Server_pinot-server-001_8098, "
                        "Server_pinot-server-003_8098 and Server_pinot-server-005_8098. Strict replica groups then "
                        "keep those servers from 1,999 more segments.");
    unload(&l);
}

/* Sets *answer to what the call gave. */
static shunt_status ask(loaded *l, int question, const void **answer)
{
    static const char sql[] = "SELECT * FROM orders WHERE memberId IN (1, 2) AND (abs(epochDay) > 3 OR memberId = 1)";
    static const char segment[] = "orders_OFFLINE_18001_18001_001";
    static const char *const servers[] = {"Server_pinot-server-002_8098"};
    const shunt_table *table;
    assert_ok(shunt_snapshot_find_table(l->snapshot, "orders_OFFLINE", &table, &l->err), l->err);
    shunt_drain_options options = {sizeof options, servers, 1, .pool = &(int32_t){2}, .min_replicas = 2};
    switch (question) {
    case 0:
        return shunt_explain_table(l->advice, l->snapshot, table, (const shunt_table_explanation **)answer, NULL);
    case 1:
        return shunt_explain_segment(l->advice, l->snapshot, table, segment, (const shunt_segment_explanation **)answer,
                                     NULL);
    case 2:
        return shunt_explain_query(l->advice, l->snapshot, sql, strlen(sql), NULL, segment,
                                   (const shunt_query_explanation **)answer, NULL);
    case 3:
        return shunt_check_drain(l->advice, l->snapshot, &options, (const shunt_drain_result **)answer, NULL);
    case 4:
        return shunt_check_return(l->advice, l->snapshot, &options, (const shunt_return_result **)answer, NULL);
    default:
        options = (shunt_drain_options){.size = sizeof options, .min_replicas = 2};
        return shunt_plan_restart(l->advice, l->snapshot, &options, (const shunt_restart_plan **)answer, NULL);
    }
}

static void every_failed_allocation_is_reported(void **state)
{
    (void)state;
    loaded l;
    load(&l, NULL);
    for (int question = 0; question < 6; question++) {
        size_t nth = 0;
        for (bool reached = true; reached;) {
            shunt_advice_free(l.advice);
            assert_ok(shunt_advice_new(&l.advice, &l.err), l.err);
            const void *answer;
            fail_allocation(++nth);
            shunt_status status = ask(&l, question, &answer);
            reached = stop_failing_allocations();
            if (status != (reached ? SHUNT_ERR_NO_MEMORY : SHUNT_OK) || reached != (answer == NULL)) {
                fail_msg("question %d, allocation %zu: %s", question, nth, shunt_status_name(status));
            }
            assert_int_equal(ask(&l, question, &answer), SHUNT_OK);
        }
        assert_true(nth > 2);
    }
    unload(&l);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(three_replica_groups_on_120_servers_make_three_waves),
        cmocka_unit_test(the_one_segment_that_takes_out_thousands_is_named),
        cmocka_unit_test(every_failed_allocation_is_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
