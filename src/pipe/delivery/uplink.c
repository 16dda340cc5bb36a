#include "pipe/delivery/uplink.h"

#include <stdlib.h>

enum { LONGEST_PAUSE_MS = 5000, FAILURES_AT_ONE_NODE = 4 };

/* New rows wait behind what the sender holds, so that is kept to two turns. */
enum { TURN_MS = 1000, FIRST_SHARE_BYTES = 16 << 10, LEAST_SHARE_BYTES = 1 << 10 };

/* IoTDB locks an account after five wrong passwords in a row. */
static const int64_t login_pauses_ms[] = {30000, 120000, 600000};

static void set_share(shunt_delivery *d, size_t bytes)
{
    if (shunt_overtaking_applies(d->pipe)) {
        d->share = SHUNT_MIN(SHUNT_MAX(bytes, LEAST_SHARE_BYTES), SHUNT_MAX_IN_FLIGHT_BYTES);
        d->supply.batch_bytes = SHUNT_MIN(d->share, (size_t)d->pipe->sink->batch_bytes);
    }
}

/* A batch that was quick shows only that the share is not too large. */
void shunt_uplink_measure_share(shunt_delivery *d, const shunt_batch *batch)
{
    int64_t took_ms = d->now_ms() - batch->queued_ms - d->pipe->sink->round_trip_ms;
    size_t in_a_turn = batch->queued_bytes * TURN_MS / (size_t)SHUNT_MAX(took_ms, TURN_MS / 4);
    set_share(d, took_ms > TURN_MS ? in_a_turn : SHUNT_MAX(d->share, in_a_turn));
}

void shunt_delivery_release_batch(shunt_delivery *d, shunt_batch *batch)
{
    if (batch != NULL && d->spare == NULL) {
        shunt_batch_reset(d->spare = batch);
    } else if (batch != NULL) {
        shunt_batch_fini(batch);
        free(batch);
    }
}

shunt_batch *shunt_delivery_new_batch(shunt_delivery *d)
{
    shunt_batch *batch = d->spare != NULL ? d->spare : calloc(1, sizeof *batch);
    d->spare = NULL;
    return batch;
}

void shunt_delivery_rest(shunt_delivery *d)
{
    shunt_feed_rest(&d->supply.feed);
    if (d->spare != NULL) {
        shunt_batch_fini(d->spare);
        free(d->spare);
        d->spare = NULL;
    }
}

/* Failing, and recovering */

static void fail(shunt_delivery *d, const shunt_error *err)
{
    d->is_failing = true;
    shunt_consumer_report(&d->pipe->consumer, err, true);
}

void shunt_delivery_recover(shunt_delivery *d)
{
    if (d->is_failing && !d->lacks_room) {
        d->is_failing = false;
        shunt_consumer_recover(&d->pipe->consumer);
    }
}

static int64_t back_off(shunt_delivery *d)
{
    int64_t pause_ms = d->pause_ms / 2 + shunt_random_below(&d->random, d->pause_ms / 2 + 1);
    d->pause_ms = SHUNT_MIN(2 * d->pause_ms, LONGEST_PAUSE_MS);
    return d->now_ms() + pause_ms;
}

void shunt_uplink_close(shunt_delivery *d)
{
    shunt_sink_close(d->pipe->sink);
    d->pipe->sink_is_open = d->is_connected = false;
    d->pipe->consumer.waiting_since_ms = 0;
    shunt_sender_cut(&d->sender, d->now_ms());
    d->needs_scout = d->sender.wants_probes;
    shunt_consumer_lock_progress(&d->pipe->consumer)->counts.resent_bytes += d->sender.resent_bytes;
    shunt_consumer_unlock_progress(&d->pipe->consumer, d->sender.resent_bytes > 0);
    d->sender.resent_bytes = 0;
}

void shunt_uplink_lose(shunt_delivery *d, const shunt_error *err)
{
    shunt_uplink_close(d);
    shunt_delivery_rest(d);
    fail(d, err);
    d->connect_at_ms = back_off(d);
}

void shunt_delivery_start_over(shunt_delivery *d)
{
    if (shunt_sender_awaited(&d->sender) != NULL) {
        shunt_uplink_close(d);
    }
    for (shunt_batch *batch; (batch = shunt_sender_abandon(&d->sender)) != NULL;) {
        shunt_delivery_release_batch(d, batch);
    }
    d->sender.out_of_memory = d->needs_scout = false;
    shunt_supply_reset(&d->supply);
}

void shunt_delivery_stumble(shunt_delivery *d, const shunt_error *err)
{
    shunt_delivery_start_over(d);
    fail(d, err);
    d->work_at_ms = back_off(d);
}

/* The sink */

static void begin_waiting(shunt_delivery *d)
{
    if (d->pipe->consumer.waiting_since_ms == 0) {
        d->pipe->consumer.waiting_since_ms = d->now_ms();
    }
}

void shunt_uplink_connect(shunt_delivery *d)
{
    shunt_pipe *pipe = d->pipe;
    shunt_error err = {0};
    bool went_back = false;
    begin_waiting(d);
    if ((!pipe->sink_is_open && shunt_sink_open(pipe->sink, &err) != SHUNT_OK) ||
        shunt_window_verify(&d->check, pipe, &d->sender, &went_back, &err) != SHUNT_OK) {
        bool is_denied = err.status == SHUNT_ERR_DENIED;
        int64_t pause_ms = login_pauses_ms[SHUNT_MIN(d->refused_logins, SHUNT_COUNT(login_pauses_ms) - 1)];
        if (is_denied) {
            shunt_error_wrap(&err, "trying again in %d s, or at START PIPE", (int)(pause_ms / 1000));
        }
        shunt_uplink_lose(d, &err);
        d->connect_at_ms = is_denied ? d->now_ms() + pause_ms : d->connect_at_ms;
        d->refused_logins += is_denied;
        return;
    }
    pipe->consumer.waiting_since_ms = 0;
    pipe->sink_is_open = d->is_connected = true;
    d->refused_logins = 0;
    d->look_at_ms = d->now_ms() + SHUNT_IDLE_MS;
    set_share(d, FIRST_SHARE_BYTES);
    bool has_left_out = d->supply.overtaking.left_out_to > shunt_consumer_read(&pipe->consumer).progress.position;
    if (d->check.is_in_doubt) {
        shunt_overtaking_doubt(&d->supply.overtaking);
    }
    if (went_back || (d->check.is_in_doubt && has_left_out)) {
        d->rewound_ms = d->now_ms();
        shunt_delivery_start_over(d);
    } else if (d->supply.feed.processor != NULL && pipe->sink->target.run != SHUNT_RUN_DURABLE) {
        shunt_processor_doubt(d->supply.feed.processor);
    }
}

void shunt_uplink_send(shunt_delivery *d, const shunt_sink_call *call)
{
    shunt_error err = {0};
    begin_waiting(d);
    d->has_sent = true;
    shunt_sink *sink = d->pipe->sink;
    if (sink->type->send != NULL && sink->type->send(sink, call, &err) != SHUNT_OK) {
        shunt_uplink_lose(d, &err);
    }
}

void shunt_uplink_await_answer(shunt_delivery *d)
{
    shunt_sink *sink = d->pipe->sink;
    shunt_sender *sender = &d->sender;
    const shunt_flight *flight = &sender->flights[sender->first_flight];
    shunt_str device = flight->batch != NULL ? flight->first->entry.device : flight->call.entries->device;
    bool counts = flight->batch != NULL && sender->void_flights == 0;
    shunt_reply_status answer = {.code = SHUNT_CODE_OK};
    shunt_error err = {0};
    begin_waiting(d);
    if (sink->type->report != NULL && sink->type->report(sink, &flight->call, &answer, &err) != SHUNT_OK) {
        shunt_uplink_lose(d, &err);
        return;
    }
    d->pipe->consumer.waiting_since_ms = 0;
    if (shunt_judge(&answer) != SHUNT_ACCEPTED) {
        shunt_progress *progress = shunt_consumer_lock_progress(&d->pipe->consumer);
        progress->tangled_to =
            SHUNT_MAX(progress->tangled_to, SHUNT_MAX(d->supply.feed.position, d->supply.scout.position));
        shunt_consumer_unlock_progress(&d->pipe->consumer, true);
        shunt_error_set(&err, SHUNT_ERR_UNAVAILABLE,
                        "the target does not take writes, the oldest of which is to %.*s: %d: %.*s",
                        SHUNT_STR_ARG(device), answer.code, SHUNT_STR_ARG(answer.message));
    } else if (counts) {
        d->pause_ms = d->work_at_ms == 0 ? SHUNT_FIRST_PAUSE_MS : d->pause_ms;
        shunt_delivery_recover(d);
    }
    bool has_failed = shunt_sender_answer(sender, &answer, d->now_ms());
    shunt_insert_reset(&sink->left_out);
    if (has_failed) {
        fail(d, &err);
        d->needs_scout = sender->wants_probes;
    }
    if (has_failed && sink->has_spares && sender->failures % FAILURES_AT_ONE_NODE == 0) {
        shunt_uplink_close(d);
    }
}
