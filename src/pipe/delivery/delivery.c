#include "pipe/delivery/delivery.h"

#include <stdlib.h>

#include "common/base/clock.h"

enum {
    FIRST_PAUSE_MS = 100,
    LONGEST_PAUSE_MS = 5000,
    IDLE_MS = 1000,
    UNUSED_MS = 10000,
    FAILURES_AT_ONE_NODE = 4,
    CHECKPOINT_PATIENCE_MS = 30000
};

/* New rows wait behind what the sender holds, so that is kept to two turns. They may take several shares at once. */
enum { TURN_MS = 1000, FIRST_SHARE_BYTES = 16 << 10, LEAST_SHARE_BYTES = 1 << 10, AHEAD_SHARES = 4 };

/* IoTDB locks an account after five wrong passwords in a row. */
static const int64_t login_pauses_ms[] = {30000, 120000, 600000};

void shunt_delivery_init(shunt_delivery *delivery, shunt_pipe *pipe, int64_t (*now_ms)(void))
{
    shunt_consumer_state state = shunt_consumer_read(&pipe->consumer);
    *delivery = (shunt_delivery){.pipe = pipe,
                                 .now_ms = now_ms,
                                 .review = {.pipe = pipe, .epoch_offset_ms = shunt_clock_epoch_ms() - now_ms()},
                                 .drops = state.progress.drops,
                                 .is_failing = state.failing,
                                 .pause_ms = FIRST_PAUSE_MS,
                                 .share = SIZE_MAX,
                                 .random = {(uint64_t)now_ms()}};
    shunt_supply_init(&delivery->supply, pipe);
    shunt_sender_init(&delivery->sender, pipe->sink);
    /* Rows may have gone ahead since the last checkpoint. */
    if (shunt_overtaking_applies(pipe) && state.progress.cursor < state.progress.wanted_end) {
        shunt_consumer_lock_progress(&pipe->consumer)->tangled_to = state.progress.wanted_end;
        shunt_consumer_unlock_progress(&pipe->consumer, true);
    }
}

static void set_share(shunt_delivery *d, size_t bytes)
{
    if (shunt_overtaking_applies(d->pipe)) {
        d->share = SHUNT_MIN(SHUNT_MAX(bytes, LEAST_SHARE_BYTES), SHUNT_MAX_IN_FLIGHT_BYTES);
        d->supply.batch_bytes = SHUNT_MIN(d->share, (size_t)d->pipe->sink->batch_bytes);
    }
}

/* A batch that was quick shows only that the share is not too large. */
static void measure_share(shunt_delivery *d, const shunt_batch *batch)
{
    int64_t took_ms = d->now_ms() - batch->queued_ms - d->pipe->sink->round_trip_ms;
    size_t in_a_turn = batch->queued_bytes * TURN_MS / (size_t)SHUNT_MAX(took_ms, TURN_MS / 4);
    set_share(d, took_ms > TURN_MS ? in_a_turn : SHUNT_MAX(d->share, in_a_turn));
}

static void release_batch(shunt_delivery *d, shunt_batch *batch)
{
    if (batch != NULL && d->spare == NULL) {
        shunt_batch_reset(d->spare = batch);
    } else if (batch != NULL) {
        shunt_batch_fini(batch);
        free(batch);
    }
}

static shunt_batch *new_batch(shunt_delivery *d)
{
    shunt_batch *batch = d->spare != NULL ? d->spare : calloc(1, sizeof *batch);
    d->spare = NULL;
    return batch;
}

static void rest(shunt_delivery *d)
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

static void recover(shunt_delivery *d)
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

static void disconnect(shunt_delivery *d)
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

static void lose_connection(shunt_delivery *d, const shunt_error *err)
{
    disconnect(d);
    rest(d);
    fail(d, err);
    d->connect_at_ms = back_off(d);
}

/* The next batch starts at the pipe's position. */
static void start_over(shunt_delivery *d)
{
    if (shunt_sender_awaited(&d->sender) != NULL) {
        disconnect(d);
    }
    for (shunt_batch *batch; (batch = shunt_sender_abandon(&d->sender)) != NULL;) {
        release_batch(d, batch);
    }
    d->sender.out_of_memory = d->needs_scout = false;
    shunt_supply_reset(&d->supply);
}

/* The fault is at this end. */
static void stumble(shunt_delivery *d, const shunt_error *err)
{
    start_over(d);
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

static void connect_sink(shunt_delivery *d)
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
        lose_connection(d, &err);
        d->connect_at_ms = is_denied ? d->now_ms() + pause_ms : d->connect_at_ms;
        d->refused_logins += is_denied;
        return;
    }
    pipe->consumer.waiting_since_ms = 0;
    pipe->sink_is_open = d->is_connected = true;
    d->refused_logins = 0;
    d->look_at_ms = d->now_ms() + IDLE_MS;
    set_share(d, FIRST_SHARE_BYTES);
    bool has_left_out = d->supply.overtaking.left_out_to > shunt_consumer_read(&pipe->consumer).progress.position;
    if (d->check.is_in_doubt) {
        shunt_overtaking_doubt(&d->supply.overtaking);
    }
    if (went_back || (d->check.is_in_doubt && has_left_out)) {
        d->rewound_ms = d->now_ms();
        start_over(d);
    } else if (d->supply.feed.processor != NULL && pipe->sink->target.run != SHUNT_RUN_DURABLE) {
        shunt_processor_doubt(d->supply.feed.processor);
    }
}

static void send_call(shunt_delivery *d, const shunt_sink_call *call)
{
    shunt_error err = {0};
    begin_waiting(d);
    d->has_sent = true;
    if (d->pipe->sink->type->send(d->pipe->sink, call, &err) != SHUNT_OK) {
        lose_connection(d, &err);
    }
}

static void await_answer(shunt_delivery *d)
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
        lose_connection(d, &err);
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
        d->pause_ms = d->work_at_ms == 0 ? FIRST_PAUSE_MS : d->pause_ms;
        recover(d);
    }
    bool has_failed = shunt_sender_answer(sender, &answer, d->now_ms());
    shunt_insert_reset(&sink->left_out);
    if (has_failed) {
        fail(d, &err);
        d->needs_scout = sender->wants_probes;
    }
    if (has_failed && sink->has_spares && sender->failures % FAILURES_AT_ONE_NODE == 0) {
        disconnect(d);
    }
}

/* Batches */

static shunt_window window_of(const shunt_delivery *d)
{
    const shunt_sink *sink = d->pipe->sink;
    return sink->target.run == SHUNT_RUN_DURABLE
               ? (shunt_window){0}
               : (shunt_window){sink->resend.bytes, sink->resend.ms, d->pipe->dir->window_room};
}

static shunt_status record(shunt_delivery *d, shunt_batch *batch, shunt_error *err)
{
    shunt_window window = window_of(d);
    int64_t now_ms = d->now_ms();
    shunt_status status = shunt_review_record(&d->review, batch, window.bytes > 0 && window.ms > 0, now_ms, err);
    shunt_stretch rejects = shunt_rejects_get_stats(d->pipe->rejects).held;
    shunt_progress *progress = shunt_consumer_lock_progress(&d->pipe->consumer);
    bool changed = batch->advance.end > 0 || batch->bytes > 0 || batch->of_rejects || batch->advance.mark.state.len > 0;
    progress->rejects = rejects;
    progress->counts.rejects_dropped += batch->advance.counts.rejects_dropped;
    progress->counts.resent_bytes += d->sender.resent_bytes;
    if (status == SHUNT_OK && progress->drops == d->drops && !batch->of_rejects &&
        (changed || progress->mark_count > 1)) {
        shunt_progress_commit(progress, &batch->advance, now_ms, window);
    }
    shunt_consumer_unlock_progress(&d->pipe->consumer, changed);
    d->sender.resent_bytes = 0;
    return status;
}

static void settle(shunt_delivery *d, shunt_batch *batch)
{
    shunt_error err = {0};
    if (batch->is_ahead) {
        shunt_overtaking_settle(&d->supply.overtaking, batch);
    } else if (record(d, batch, &err) != SHUNT_OK) {
        d->lacks_room = !batch->of_rejects && (err.status == SHUNT_ERR_TOO_BIG || err.status == SHUNT_ERR_UNAVAILABLE);
        stumble(d, &err);
        return;
    }
    if (batch->advance.counts.evicted > 0) {
        shunt_error_set(&err, SHUNT_ERR_TOO_BIG,
                        "the sampler has more series than fit 'down-sampling.memory-limit-in-bytes', and does not thin "
                        "those that it forgets");
        shunt_consumer_report(&d->pipe->consumer, &err, false);
    }
    if (batch->advance.end > 0 || batch->of_rejects) {
        d->work_at_ms = 0;
        d->pause_ms = FIRST_PAUSE_MS;
        recover(d);
    }
    d->look_at_ms = batch->bytes > 0 ? d->now_ms() + IDLE_MS : d->look_at_ms;
    measure_share(d, batch);
    shunt_sender_remove(&d->sender);
    shunt_feed_fini(&d->supply.scout);
    release_batch(d, batch);
}

static void add_records(shunt_delivery *d, const shunt_progress *progress, int64_t now_ms)
{
    shunt_error err = {0};
    shunt_batch *batch = new_batch(d);
    if ((batch == NULL ? shunt_fail_memory(&err)
                       : shunt_supply_fill(&d->supply, progress, &d->check, batch, now_ms, &err)) != SHUNT_OK) {
        release_batch(d, batch);
        stumble(d, &err);
        return;
    }
    shunt_sender_add(&d->sender, batch, now_ms);
    shunt_overtaking_tangle(&d->supply.overtaking, d->supply.feed.position);
    d->is_rejects_turn = d->is_ahead_turn = true;
}

static void lose_lookout(shunt_delivery *d, const shunt_error *err)
{
    stumble(d, err);
    shunt_overtaking_fini(&d->supply.overtaking);
}

/* It reads ahead while the target is away too, so that new rows can go as soon as it is back. */
static bool scan_backlog(shunt_delivery *d, const shunt_progress *progress)
{
    shunt_overtaking *overtaking = &d->supply.overtaking;
    shunt_error err = {0};
    bool is_behind = d->supply.is_behind || (!d->is_connected && !shunt_progress_is_idle(progress));
    if (!is_behind || !shunt_overtaking_applies(d->pipe) ||
        !shunt_overtaking_must_scan(overtaking, progress, d->supply.feed.position)) {
        return false;
    }
    if (shunt_overtaking_scan(overtaking, progress, d->supply.feed.position, &err) != SHUNT_OK) {
        lose_lookout(d, &err);
    }
    return true;
}

/* While writers wait for room, only the backlog helps them. */
static bool may_overtake(const shunt_delivery *d, const shunt_consumer_state *state, int64_t now_ms)
{
    return shunt_overtaking_applies(d->pipe) && d->supply.is_behind && d->is_ahead_turn && now_ms >= d->ahead_at_ms &&
           !state->hurried && d->supply.overtaking.lookout.position < state->progress.wanted_end;
}

static void add_new_rows(shunt_delivery *d, const shunt_progress *progress, int64_t now_ms)
{
    shunt_overtaking *overtaking = &d->supply.overtaking;
    shunt_error err = {0};
    shunt_batch *batch = new_batch(d);
    d->is_ahead_turn = false;
    d->ahead_at_ms = now_ms + d->pipe->sink->batch_delay_ms;
    if ((batch == NULL
             ? shunt_fail_memory(&err)
             : shunt_overtaking_fill(overtaking, progress, AHEAD_SHARES * d->share, batch, &err)) != SHUNT_OK) {
        release_batch(d, batch);
        lose_lookout(d, &err);
    } else if (batch->first == NULL) {
        release_batch(d, batch);
    } else {
        shunt_sender_add(&d->sender, batch, now_ms);
        shunt_overtaking_tangle(overtaking, d->supply.feed.position);
    }
}

/* A sweep sends nothing, so it goes on whatever the target does. */
static void add_rejects(shunt_delivery *d, const shunt_progress *progress, int64_t now_ms)
{
    shunt_error err = {0};
    shunt_batch *batch = new_batch(d);
    bool is_sweep = d->review.kind == SHUNT_REVIEW_SWEEP, may_expire = d->is_connected && !progress->doubts_rejects;
    d->is_rejects_turn = false;
    if ((batch == NULL ? shunt_fail_memory(&err) : shunt_review_fill(&d->review, batch, may_expire, now_ms, &err)) !=
            SHUNT_OK ||
        (is_sweep && record(d, batch, &err) != SHUNT_OK)) {
        release_batch(d, batch);
        shunt_review_fini(&d->review);
        stumble(d, &err);
    } else if (is_sweep) {
        release_batch(d, batch);
    } else {
        shunt_sender_add(&d->sender, batch, now_ms);
    }
}

static bool holds_rejects(const shunt_delivery *d)
{
    return d->sender.batch_count > 0 && d->sender.batches[0]->of_rejects;
}

/* Returns true if it has begun or ended a review. */
static bool plan_review(shunt_delivery *d, const shunt_consumer_state *state, int64_t now_ms)
{
    shunt_review_kind before = d->review.kind;
    if (!holds_rejects(d) && shunt_review_plan(&d->review, state, d->is_connected, now_ms)) {
        (d->review.request != 0 ? shunt_lessons_fini : shunt_lessons_doubt)(&d->sender.lessons);
        return true;
    }
    return d->review.kind != before;
}

static bool may_review(const shunt_delivery *d, const shunt_progress *progress)
{
    if (d->review.kind == SHUNT_REVIEW_NONE || holds_rejects(d) ||
        shunt_rejects_get_stats(d->pipe->rejects).untrimmed_bytes >= d->pipe->dir->rejects_floor) {
        return false;
    }
    return d->review.kind == SHUNT_REVIEW_SWEEP ||
           (d->is_connected && (d->lacks_room || progress->position == progress->cursor));
}

/* Rows that are sent again hide what the target had lost, so a restart must not have to find that out anew. */
static bool awaits_checkpoint(const shunt_delivery *d, const shunt_consumer_state *state, int64_t now_ms)
{
    return state->saved_rewinds != state->progress.rewinds && now_ms < d->rewound_ms + CHECKPOINT_PATIENCE_MS;
}

static bool takes_records(const shunt_delivery *d)
{
    return d->is_connected && !d->lacks_room && !d->review.is_urgent && shunt_sender_has_room(&d->sender) &&
           d->sender.queued_bytes / 2 < d->share;
}

/* Rejects and records take turns, and so do the backlog and new rows that pass it. Returns false if nothing is due, and
 * then brings the pause forward to when something is. */
static bool add_batch(shunt_delivery *d, const shunt_consumer_state *state, int64_t now_ms, shunt_pause *pause)
{
    if (plan_review(d, state, now_ms) || scan_backlog(d, &state->progress)) {
        return true;
    }
    d->lacks_room = d->lacks_room && shunt_review_check_room(&d->review, &(shunt_error){0}) != SHUNT_OK;
    bool waits = awaits_checkpoint(d, state, now_ms);
    uint64_t wake_at = UINT64_MAX;
    int64_t due_ms = !waits && takes_records(d) ? shunt_supply_due(&d->supply, state, now_ms, &wake_at) : INT64_MAX;
    if (may_review(d, &state->progress) && (d->is_rejects_turn || due_ms > now_ms)) {
        bool may_go = d->review.kind == SHUNT_REVIEW_SWEEP || d->sender.batch_count == 0;
        if (may_go) {
            add_rejects(d, &state->progress, now_ms);
        }
        return may_go;
    }
    if (due_ms <= now_ms) {
        (may_overtake(d, state, now_ms) ? add_new_rows : add_records)(d, &state->progress, now_ms);
        return true;
    }
    bool polls = waits || d->lacks_room || d->review.kind != SHUNT_REVIEW_NONE;
    pause->wake_at = wake_at;
    pause->until_ms = SHUNT_MIN(pause->until_ms, SHUNT_MIN(due_ms, polls ? now_ms + FIRST_PAUSE_MS : INT64_MAX));
    return false;
}

/* What an idle pipe does each second; less often if it has never had anything to do. */
static void look_around(shunt_delivery *d, const shunt_consumer_state *state, int64_t now_ms)
{
    shunt_sink *sink = d->pipe->sink;
    shunt_error err = {0};
    bool has_rejects = state->progress.rejects.start < state->progress.rejects.end;
    d->look_at_ms = now_ms + (d->has_sent || has_rejects || state->progress.mark_count > 1 ? IDLE_MS : UNUSED_MS);
    rest(d);
    if (sink->type->check != NULL && sink->type->check(sink, &err) != SHUNT_OK) {
        lose_connection(d, &err);
        return;
    }
    if (state->progress.position == state->progress.cursor) {
        shunt_window_check_fini(&d->check);
    }
    if (shunt_progress_is_idle(&state->progress)) {
        shunt_overtaking_fini(&d->supply.overtaking);
    }
    shunt_progress *progress = shunt_consumer_lock_progress(&d->pipe->consumer);
    size_t marks = progress->mark_count;
    shunt_progress_expire(progress, now_ms, window_of(d));
    shunt_consumer_unlock_progress(&d->pipe->consumer, marks != progress->mark_count);
}

/* Returns false if the sender has nothing to record or to send. */
static bool drive_sender(shunt_delivery *d, const shunt_progress *progress, int64_t now_ms)
{
    shunt_error err = {0};
    shunt_batch *settled = shunt_sender_settled(&d->sender);
    const shunt_sink_call *call = NULL;
    if (d->sender.out_of_memory) {
        err.status = shunt_fail_memory(&err);
        stumble(d, &err);
    } else if (settled != NULL) {
        settle(d, settled);
    } else if (d->is_connected && d->needs_scout && shunt_sender_awaited(&d->sender) == NULL) {
        d->needs_scout = false;
        if (d->supply.feed.processor != NULL &&
            shunt_supply_scout(&d->supply, &d->sender, progress, &d->check, &err) != SHUNT_OK) {
            stumble(d, &err);
        }
    } else if (d->is_connected && (call = shunt_sender_next(&d->sender, now_ms)) != NULL) {
        send_call(d, call);
    } else {
        return d->sender.out_of_memory;
    }
    return true;
}

shunt_pause shunt_delivery_step(shunt_delivery *delivery)
{
    shunt_delivery *d = delivery;
    shunt_consumer_state state = shunt_consumer_read(&d->pipe->consumer);
    int64_t now_ms = d->now_ms();
    shunt_pause at_once = {state.nudges, UINT64_MAX, 0}, pause = {state.nudges, UINT64_MAX, INT64_MAX};
    if (state.progress.drops != d->drops) {
        d->drops = state.progress.drops;
        start_over(d);
        shunt_overtaking_fini(&d->supply.overtaking);
    }
    if (!d->is_connected && now_ms >= d->connect_at_ms) {
        connect_sink(d);
        return at_once;
    }
    if (drive_sender(d, &state.progress, now_ms) || (now_ms >= d->work_at_ms && add_batch(d, &state, now_ms, &pause))) {
        return at_once;
    }
    if (shunt_sender_awaited(&d->sender) != NULL) {
        await_answer(d);
        return at_once;
    }
    bool is_idle = d->is_connected && d->sender.batch_count == 0;
    if (is_idle && now_ms >= d->look_at_ms) {
        look_around(d, &state, now_ms);
        return at_once;
    }
    if (is_idle && shunt_progress_is_idle(&state.progress) && now_ms >= d->work_at_ms) {
        recover(d);
    }
    int64_t next_ms = !d->is_connected ? d->connect_at_ms : is_idle ? d->look_at_ms : d->sender.resume_ms;
    pause.until_ms = SHUNT_MIN(SHUNT_MIN(pause.until_ms, next_ms), now_ms < d->work_at_ms ? d->work_at_ms : INT64_MAX);
    return pause;
}

void shunt_delivery_fini(shunt_delivery *delivery)
{
    for (shunt_batch *settled; (settled = shunt_sender_settled(&delivery->sender)) != NULL ||
                               shunt_sender_awaited(&delivery->sender) != NULL;) {
        if (settled != NULL) {
            settle(delivery, settled);
        } else {
            await_answer(delivery);
        }
    }
    disconnect(delivery);
    start_over(delivery);
    rest(delivery);
    shunt_overtaking_fini(&delivery->supply.overtaking);
    shunt_review_fini(&delivery->review);
    shunt_window_check_fini(&delivery->check);
    shunt_sender_fini(&delivery->sender);
}
