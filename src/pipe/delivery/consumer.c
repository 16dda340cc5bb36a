#include "pipe/delivery/consumer.h"

#include <inttypes.h>

#include "common/base/log.h"
#include "common/base/threads.h"

void shunt_consumer_init(shunt_consumer *consumer, const char *name)
{
    *consumer = (shunt_consumer){.name = name, .lock = PTHREAD_MUTEX_INITIALIZER};
    shunt_condition_init(&consumer->wake);
    shunt_progress_init(&consumer->state.progress, 0);
}

void shunt_consumer_fini(shunt_consumer *consumer)
{
    shunt_progress_fini(&consumer->state.progress);
    shunt_buf_fini(&consumer->resend);
    pthread_cond_destroy(&consumer->wake);
}

static shunt_consumer_state *enter(shunt_consumer *consumer)
{
    pthread_mutex_lock(&consumer->lock);
    return &consumer->state;
}

static void leave(shunt_consumer *consumer)
{
    pthread_mutex_unlock(&consumer->lock);
}

shunt_consumer_state shunt_consumer_read(shunt_consumer *consumer)
{
    shunt_consumer_state copy = *enter(consumer);
    leave(consumer);
    return copy;
}

void shunt_consumer_offer(shunt_consumer *consumer, shunt_stretch records, uint64_t points, int64_t written_ms)
{
    shunt_progress_offer(&enter(consumer)->progress, records, points, written_ms);
    if (records.end >= consumer->wake_at) {
        consumer->wake_at = UINT64_MAX;
        pthread_cond_signal(&consumer->wake);
    }
    leave(consumer);
}

static void set_flag(shunt_consumer *consumer, bool *flag, bool value)
{
    shunt_consumer_state *state = enter(consumer);
    if (*flag != value) {
        *flag = value;
        state->failing &= !state->stopped;
        state->nudges++;
        pthread_cond_signal(&consumer->wake);
    }
    leave(consumer);
}

void shunt_consumer_set_stopped(shunt_consumer *consumer, bool stopped)
{
    set_flag(consumer, &consumer->state.stopped, stopped);
}

void shunt_consumer_set_halting(shunt_consumer *consumer, bool halting)
{
    set_flag(consumer, &consumer->halting, halting);
}

shunt_status shunt_consumer_ask_resend(shunt_consumer *consumer, shunt_str patterns, shunt_error *err)
{
    shunt_consumer_state *state = enter(consumer);
    shunt_str earlier = patterns.len > 0 ? shunt_buf_str(&consumer->resend) : SHUNT_STR("");
    shunt_buf all = {0};
    shunt_buf_append(&all, earlier.ptr, earlier.len);
    shunt_buf_puts(&all, patterns.len == 0 ? "root.**,table.**" : earlier.len > 0 ? "," : "");
    shunt_buf_append(&all, patterns.ptr, patterns.len);
    shunt_status status = all.failed ? shunt_fail_memory(err)
                          : all.len > SHUNT_MAX_MATCHING_BYTES
                              ? shunt_fail(err, SHUNT_ERR_TOO_BIG,
                                           "the patterns of the rejects that wait to be sent may have at most %d bytes",
                                           SHUNT_MAX_MATCHING_BYTES)
                              : SHUNT_OK;
    shunt_buf_fini(status == SHUNT_OK ? &consumer->resend : &all);
    if (status == SHUNT_OK) {
        consumer->resend = all;
        state->resend_request = ++state->nudges;
        pthread_cond_signal(&consumer->wake);
    }
    leave(consumer);
    return status;
}

uint64_t shunt_consumer_read_resend(shunt_consumer *consumer, shunt_buf *patterns)
{
    uint64_t request = enter(consumer)->resend_request;
    shunt_buf_append(patterns, consumer->resend.data, consumer->resend.len);
    leave(consumer);
    return request;
}

void shunt_consumer_end_resend(shunt_consumer *consumer, uint64_t request)
{
    shunt_consumer_state *state = enter(consumer);
    if (state->resend_request == request) {
        state->resend_request = 0;
        state->changes++;
        shunt_buf_fini(&consumer->resend);
    }
    leave(consumer);
}

void shunt_consumer_hurry(shunt_consumer *consumer, bool hurried)
{
    set_flag(consumer, &consumer->state.hurried, hurried);
}

uint64_t shunt_consumer_save(shunt_consumer *consumer, uint64_t end, uint64_t *changes, bool lean, shunt_buf *out)
{
    shunt_consumer_state *state = enter(consumer);
    shunt_progress_float(&state->progress, end);
    uint64_t floor = shunt_progress_floor(&state->progress);
    *changes += state->changes;
    if (out != NULL) {
        consumer->saving_rewinds = state->progress.rewinds;
        consumer->saving_rejects_start = state->progress.rejects.start;
        shunt_progress_save(&state->progress, lean, out);
        shunt_buf_sized(out, shunt_buf_str(&consumer->resend));
    }
    leave(consumer);
    return floor;
}

uint64_t shunt_consumer_saved(shunt_consumer *consumer)
{
    shunt_consumer_state *state = enter(consumer);
    if (state->saved_rewinds != consumer->saving_rewinds) {
        state->saved_rewinds = consumer->saving_rewinds;
        state->nudges++;
        pthread_cond_signal(&consumer->wake);
    }
    uint64_t start = consumer->saving_rejects_start;
    leave(consumer);
    return start;
}

void shunt_consumer_give_way(shunt_consumer *consumer, uint64_t position)
{
    shunt_consumer_state *state = enter(consumer);
    uint64_t start = state->progress.marks[0].position;
    shunt_progress_give_way(&state->progress, position);
    if (state->failing && state->progress.marks[0].position > start) {
        shunt_log(SHUNT_LOG_WARNING,
                  "pipe %s: writers need the room, so %" PRIu64
                  " bytes that its target has confirmed cannot be sent again if it has lost them",
                  consumer->name, state->progress.marks[0].position - start);
    }
    leave(consumer);
}

void shunt_consumer_count(shunt_consumer *consumer, uint64_t end, uint64_t points, int64_t first_ms)
{
    shunt_progress_count(&enter(consumer)->progress, end, points, first_ms);
    shunt_consumer_unlock_progress(consumer, true);
}

bool shunt_consumer_drop(shunt_consumer *consumer, shunt_stretch lost, uint64_t points, int64_t last_ms)
{
    shunt_consumer_state *state = enter(consumer);
    bool stuck = (state->stopped || state->failing) && state->progress.cursor == lost.start;
    if (stuck) {
        shunt_progress_drop(&state->progress, lost.end, points);
        state->progress.oldest_ms = SHUNT_MAX(state->progress.oldest_ms, last_ms);
        state->changes++;
    }
    leave(consumer);
    return stuck;
}

void shunt_consumer_report(shunt_consumer *consumer, const shunt_error *error, bool failing)
{
    enum { REPEAT_MS = 60000, SAME_START = 40 };
    shunt_consumer_state *state = enter(consumer);
    int64_t now = shunt_clock_epoch_ms();
    bool similar = error->status != SHUNT_ERR_CORRUPT && strncmp(error->message, state->error.message, SAME_START) == 0;
    if (!consumer->halting) {
        if (!similar || now / REPEAT_MS != state->error_ms / REPEAT_MS) {
            shunt_log(SHUNT_LOG_WARNING, "pipe %s: %s", consumer->name, error->message);
            consumer->has_logged_failure |= failing;
        }
        state->error = *error;
        state->error_ms = now;
        state->failing |= failing;
    }
    leave(consumer);
}

void shunt_consumer_recover(shunt_consumer *consumer)
{
    shunt_consumer_state *state = enter(consumer);
    if (state->failing && consumer->has_logged_failure) {
        shunt_log(SHUNT_LOG_INFO, "pipe %s: working again", consumer->name);
    }
    state->failing = consumer->has_logged_failure = false;
    leave(consumer);
}

bool shunt_consumer_wait(shunt_consumer *consumer, uint64_t nudges, uint64_t wake_at, int64_t until_ms)
{
    const shunt_consumer_state *state = enter(consumer);
    while (!consumer->halting && state->nudges == nudges && state->progress.wanted_end < wake_at &&
           shunt_clock_steady_ms() < until_ms) {
        consumer->wake_at = wake_at;
        shunt_condition_wait(&consumer->wake, &consumer->lock, until_ms);
    }
    consumer->wake_at = UINT64_MAX;
    bool goes_on = !consumer->halting;
    leave(consumer);
    return goes_on;
}

shunt_progress *shunt_consumer_lock_progress(shunt_consumer *consumer)
{
    return &enter(consumer)->progress;
}

void shunt_consumer_unlock_progress(shunt_consumer *consumer, bool changed)
{
    consumer->state.changes += changed;
    leave(consumer);
}
