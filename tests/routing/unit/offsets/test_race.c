/* Which replicas a controller's answers show to have caught up. Server a is settled or young, and b is young. */
#include "routing/offsets/race.h"
#include "routing/unit/core/fixture.h"

#define SEGMENT "t__0__1__20240101T0000Z"

enum { NONE = -1, MOST_LOOKS = 3 };

typedef struct look {
    int a, b, stream_end; /* NONE where the answer does not say */
} look;

static void write_replica(shunt_buf *out, const char *server, int offset, int stream_end)
{
    if (offset == NONE) {
        shunt_buf_puts(out, "null");
        return;
    }
    shunt_buf_printf(out,
                     "{\"serverName\":\"%s\",\"partitionOffsetInfo\":{\"currentOffsetsMap\":{\"0\":\"%d\"},"
                     "\"latestUpstreamOffsetMap\":{\"0\":\"%d\"}}}",
                     server, offset, stream_end);
}

static void start_race(fixture *f, shunt_race *race, bool a_is_settled, const char *ideal_state)
{
    static const char session[] = "{'simpleFields':{'" SHUNT_SESSION_START_FIELD "':'%lld'}}";
    static const char states[] = "{'mapFields':{'" SEGMENT "':{'Server_a_1':'%s','Server_b_1':'%s'}}}";
    fixture_put(f, "LIVEINSTANCES/Server_a_1", session, a_is_settled ? 1 : (long long)START_MS);
    fixture_put(f, "LIVEINSTANCES/Server_b_1", session, (long long)START_MS);
    fixture_put(f, "IDEALSTATES/t_REALTIME", states, ideal_state, ideal_state);
    fixture_put(f, "EXTERNALVIEW/t_REALTIME", states, ideal_state, "CONSUMING");
    fixture_commit(f);
    const shunt_table *table;
    assert_ok(shunt_snapshot_find_table(f->snapshot, "t_REALTIME", &table, &f->err), f->err);
    shunt_evidence evidence = shunt_evidence_complete(&f->snapshot->state, NULL);
    assert_true(shunt_race_init(race, &f->snapshot->state, table, &evidence));
}

static shunt_status take(fixture *f, shunt_race *race, look seen)
{
    shunt_buf_clear(&f->text);
    shunt_buf_puts(&f->text, "{\"_segmentToConsumingInfoMap\":{\"" SEGMENT "\":[");
    write_replica(&f->text, "Server_a_1", seen.a, seen.stream_end);
    shunt_buf_putc(&f->text, ',');
    write_replica(&f->text, "Server_b_1", seen.b, seen.stream_end);
    shunt_buf_puts(&f->text, "]}}");
    return shunt_race_take(race, shunt_buf_str(&f->text), &f->err);
}

static shunt_race_standing standing_of_b(const shunt_race *race)
{
    const shunt_racer *last = &race->racers[race->count - 1];
    assert_string_equal(shunt_server_name(race->state, last->server), "Server_b_1");
    return last->standing;
}

static void a_replica_must_reach_its_mark(void **state)
{
    static const struct {
        const char *name;
        bool a_is_settled;
        look looks[MOST_LOOKS];
        shunt_race_standing b;
    } cases[] = {
        {"level", true, {{50, 50, 50}}, SHUNT_RACE_CAUGHT_UP},
        {"level, in a table that always lags", true, {{50, 50, 900}}, SHUNT_RACE_CAUGHT_UP},
        {"one row short", true, {{50, 49, 50}}, SHUNT_RACE_BEHIND},
        {"always a little short, while rows come", true, {{50, 48, 50}, {60, 58, 60}}, SHUNT_RACE_CAUGHT_UP},
        {"gaining, but far behind", true, {{900, 10, 900}, {910, 200, 910}, {920, 400, 920}}, SHUNT_RACE_BEHIND},
        {"it committed after reaching its mark", true, {{50, 50, 50}, {60, NONE, 60}}, SHUNT_RACE_CAUGHT_UP},
        {"it does not answer", true, {{50, NONE, 50}}, SHUNT_RACE_UNKNOWN},
        {"both young, and level at the start", false, {{1, 1, 900}}, SHUNT_RACE_SHORT_OF_STREAM},
        {"both young, and then at the end", false, {{1, 1, 900}, {905, 900, 910}}, SHUNT_RACE_CAUGHT_UP},
        {"both young, and the end is not known", false, {{1, 1, NONE}}, SHUNT_RACE_UNKNOWN},
        {"alone, and at the end", true, {{NONE, 50, 50}}, SHUNT_RACE_CAUGHT_UP},
        {"alone, and the end is not known", true, {{NONE, 50, NONE}}, SHUNT_RACE_UNKNOWN},
    };
    fixture *f = *state;
    for (size_t i = 0; i < SHUNT_COUNT(cases); i++) {
        shunt_race race;
        start_race(f, &race, cases[i].a_is_settled, "CONSUMING");
        for (size_t j = 0; j < MOST_LOOKS && cases[i].looks[j].a != 0; j++) {
            assert_ok(take(f, &race, cases[i].looks[j]), f->err);
        }
        if (standing_of_b(&race) != cases[i].b) {
            fail_msg("%s: %d, not %d", cases[i].name, standing_of_b(&race), cases[i].b);
        }
        shunt_race_fini(&race);
    }
}

static void one_that_still_consumes_a_committed_segment_has_not_caught_up(void **state)
{
    fixture *f = *state;
    shunt_race race;
    start_race(f, &race, true, "ONLINE");
    assert_ok(take(f, &race, (look){NONE, 50, 50}), f->err);
    assert_int_equal(standing_of_b(&race), SHUNT_RACE_UNKNOWN);
    shunt_race_fini(&race);
}

static void other_answers_prove_nothing(void **state)
{
    fixture *f = *state;
    shunt_race race;
    start_race(f, &race, true, "CONSUMING");
    assert_int_equal(shunt_race_take(&race, SHUNT_STR("<html>"), &f->err), SHUNT_ERR_CORRUPT);
    assert_int_equal(shunt_race_take(&race, SHUNT_STR("[]"), &f->err), SHUNT_ERR_CORRUPT);
    assert_int_equal(take(f, &race, (look){NONE, NONE, NONE}), SHUNT_ERR_NOT_FOUND);
    assert_int_equal(standing_of_b(&race), SHUNT_RACE_UNKNOWN);
    shunt_race_fini(&race);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_replica_must_reach_its_mark),
        FIXTURE_TEST(one_that_still_consumes_a_committed_segment_has_not_caught_up),
        FIXTURE_TEST(other_answers_prove_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
