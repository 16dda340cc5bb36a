#include "pipe/delivery/delivery.h"

#include "common/base/clock.h"

enum { UNUSED_MS = 10000, CHECKPOINT_PATIENCE_MS = 30000 };
enum { AHEAD_SHARES = 4 }; /* what new rows may take at once, when they pass the backlog */

void shunt_delivery_init(shunt_delivery *delivery, shunt_pipe *pipe, int64_t (*now_ms)(void))
{
    shunt_consumer_state state = shunt_consumer_read(&pipe->consumer);
    *delivery = (shunt_delivery){.pipe = pipe,
                                 .now_ms = now_ms,
                                 .review = {.pipe = pipe, .epoch_offset_ms = shunt_clock_epoch_ms() - now_ms()},
                                 .drops = state.progress.drops,
                                 .is_failing = state.failing,
                                 .pause_ms = SHUNT_FIRST_PAUSE_MS,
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
        shunt_delivery_stumble(d, &err);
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
        d->pause_ms = SHUNT_FIRST_PAUSE_MS;
        shunt_delivery_recover(d);
    }
    d->look_at_ms = batch->bytes > 0 ? d->now_ms() + SHUNT_IDLE_MS : d->look_at_ms;
    shunt_uplink_measure_share(d, batch);
    shunt_sender_remove(&d->sender);
    shunt_feed_fini(&d->supply.scout);
    shunt_delivery_release_batch(d, batch);
}

static void add_records(shunt_delivery *d, const shunt_progress *progress, int64_t now_ms)
{
    shunt_error err = {0};
    shunt_batch *batch = shunt_delivery_new_batch(d);
    if ((batch == NULL ? shunt_fail_memory(&err)
                       : shunt_supply_fill(&d->supply, progress, &d->check, batch, now_ms, &err)) != SHUNT_OK) {
        shunt_delivery_release_batch(d, batch);
        shunt_delivery_stumble(d, &err);
        return;
    }
    shunt_sender_add(&d->sender, batch, now_ms);
    shunt_overtaking_tangle(&d->supply.overtaking, d->supply.feed.position);
    d->is_rejects_turn = d->is_ahead_turn = true;
}

static void lose_lookout(shunt_delivery *d, const shunt_error *err)
{
    shunt_delivery_stumble(d, err);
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
    shunt_batch *batch = shunt_delivery_new_batch(d);
    d->is_ahead_turn = false;
    d->ahead_at_ms = now_ms + d->pipe->sink->batch_delay_ms;
    if ((batch == NULL
             ? shunt_fail_memory(&err)
             : shunt_overtaking_fill(overtaking, progress, AHEAD_SHARES * d->share, batch, &err)) != SHUNT_OK) {
        shunt_delivery_release_batch(d, batch);
        lose_lookout(d, &err);
    } else if (batch->first == NULL) {
        shunt_delivery_release_batch(d, batch);
    } else {
        shunt_sender_add(&d->sender, batch, now_ms);
        shunt_overtaking_tangle(overtaking, d->supply.feed.position);
    }
}

/* A sweep sends nothing, so it goes on whatever the target does. */
static void add_rejects(shunt_delivery *d, const shunt_progress *progress, int64_t now_ms)
{
    shunt_error err = {0};
    shunt_batch *batch = shunt_delivery_new_batch(d);
    bool is_sweep = d->review.kind == SHUNT_REVIEW_SWEEP, may_expire = d->is_connected && !progress->doubts_rejects;
    d->is_rejects_turn = false;
    if ((batch == NULL ? shunt_fail_memory(&err) : shunt_review_fill(&d->review, batch, may_expire, now_ms, &err)) !=
            SHUNT_OK ||
        (is_sweep && record(d, batch, &err) != SHUNT_OK)) {
        shunt_delivery_release_batch(d, batch);
        shunt_review_fini(&d->review);
        shunt_delivery_stumble(d, &err);
    } else if (is_sweep) {
        shunt_delivery_release_batch(d, batch);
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
    pause->until_ms = SHUNT_MIN(pause->until_ms, SHUNT_MIN(due_ms, polls ? now_ms + SHUNT_FIRST_PAUSE_MS : INT64_MAX));
    return false;
}

/* What an idle pipe does each second; less often if it has never had anything to do. */
static void look_around(shunt_delivery *d, const shunt_consumer_state *state, int64_t now_ms)
{
    shunt_sink *sink = d->pipe->sink;
    shunt_error err = {0};
    bool has_rejects = state->progress.rejects.start < state->progress.rejects.end;
    d->look_at_ms = now_ms + (d->has_sent || has_rejects || state->progress.mark_count > 1 ? SHUNT_IDLE_MS : UNUSED_MS);
    shunt_delivery_rest(d);
    if (sink->type->check != NULL && sink->type->check(sink, &err) != SHUNT_OK) {
        shunt_uplink_lose(d, &err);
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
        shunt_delivery_stumble(d, &err);
    } else if (settled != NULL) {
        settle(d, settled);
    } else if (d->is_connected && d->needs_scout && shunt_sender_awaited(&d->sender) == NULL) {
        d->needs_scout = false;
        if (d->supply.feed.processor != NULL &&
            shunt_supply_scout(&d->supply, &d->sender, progress, &d->check, &err) != SHUNT_OK) {
            shunt_delivery_stumble(d, &err);
        }
    } else if (d->is_connected && (call = shunt_sender_next(&d->sender, now_ms)) != NULL) {
        shunt_uplink_send(d, call);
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
        shunt_delivery_start_over(d);
        shunt_overtaking_fini(&d->supply.overtaking);
    }
    if (!d->is_connected && now_ms >= d->connect_at_ms) {
        shunt_uplink_connect(d);
        return at_once;
    }
    if (drive_sender(d, &state.progress, now_ms) || (now_ms >= d->work_at_ms && add_batch(d, &state, now_ms, &pause))) {
        return at_once;
    }
    if (shunt_sender_awaited(&d->sender) != NULL) {
        shunt_uplink_await_answer(d);
        return at_once;
    }
    bool is_idle = d->is_connected && d->sender.batch_count == 0;
    if (is_idle && now_ms >= d->look_at_ms) {
        look_around(d, &state, now_ms);
        return at_once;
    }
    if (is_idle && shunt_progress_is_idle(&state.progress) && now_ms >= d->work_at_ms) {
        shunt_delivery_recover(d);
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
            shunt_uplink_await_answer(delivery);
        }
    }
    shunt_uplink_close(delivery);
    shunt_delivery_start_over(delivery);
    shunt_delivery_rest(delivery);
    shunt_overtaking_fini(&delivery->supply.overtaking);
    shunt_review_fini(&delivery->review);
    shunt_window_check_fini(&delivery->check);
    shunt_sender_fini(&delivery->sender);
}
