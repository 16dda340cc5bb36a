/* How much a sender holds for a long link. The simulation covers what it sends. */
#include "support/unit.h"

#include "pipe/delivery/sender.h"

enum { MIB = 1 << 20, ROUND_TRIP_MS = 200, ROUNDS = 200 };

/* Keeps it full of batches of 1 MiB, for a link that takes so long for each. Returns the most that it held. */
static size_t most_held(int64_t ms_for_each)
{
    static const shunt_sink_type type = {0};
    shunt_sink sink = {.type = &type, .batch_bytes = MIB, .in_flight_bytes = 48 * MIB, .round_trip_ms = ROUND_TRIP_MS};
    shunt_sender sender;
    shunt_sender_init(&sender, &sink);
    shunt_batch batches[SHUNT_MAX_BATCHES] = {0};
    size_t added = 0, most = 0;
    for (int64_t round = 0, now_ms = 0; round < ROUNDS; round++) {
        while (shunt_sender_has_room(&sender)) {
            shunt_batch *batch = &batches[added++ % SHUNT_MAX_BATCHES];
            shunt_batch_reset(batch);
            assert_non_null(
                shunt_batch_add(batch, &(shunt_entry){.device = SHUNT_STR("root.a.d"), .rows = 1, .points = 1}));
            batch->bytes = MIB;
            shunt_sender_add(&sender, batch, now_ms);
        }
        most = SHUNT_MAX(most, sender.queued_bytes);
        while (shunt_sender_next(&sender, now_ms) != NULL) {
        }
        now_ms = SHUNT_MAX(now_ms + ms_for_each, sender.flights[sender.first_flight].sent_ms + ROUND_TRIP_MS);
        assert_false(shunt_sender_answer(&sender, &(shunt_reply_status){.code = SHUNT_CODE_OK}, now_ms));
        assert_non_null(shunt_sender_settled(&sender));
        shunt_sender_remove(&sender);
    }
    shunt_sender_fini(&sender);
    for (size_t i = 0; i < SHUNT_MAX_BATCHES; i++) {
        shunt_batch_fini(&batches[i]);
    }
    return most;
}

static void only_a_fast_link_takes_all_the_memory_that_is_allowed(void **state)
{
    (void)state;
    assert_int_equal(most_held(1), 48 * MIB);
    assert_int_equal(most_held(1000), 8 * MIB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(only_a_fast_link_takes_all_the_memory_that_is_allowed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
