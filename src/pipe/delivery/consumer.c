#include "pipe/delivery/consumer.h"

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

void shunt_consumer_ask_resend(shunt_consumer *consumer)
{
    set_flag(consumer, &consumer->state.resend_wanted, true);
}

void shunt_consumer_hurry(shunt_consumer *consumer, bool hurried)
{
    set_flag(consumer, &consumer->hurried, hurried);
}

uint64_t shunt_consumer_save(shunt_consumer *consumer, uint64_t end, uint64_t *changes, shunt_buf *out)
{
    shunt_consumer_state *state = enter(consumer);
    shunt_progress_float(&state->progress, end);
    uint64_t floor = shunt_progress_floor(&state->progress);
    *changes += state->changes;
    if (out != NULL) {
        shunt_progress_save(&state->progress, out);
    }
    leave(consumer);
    return floor;
}

void shunt_consumer_give_way(shunt_consumer *consumer, uint64_t position)
{
    shunt_consumer_state *state = enter(consumer);
    if (!state->failing) {
        shunt_progress_give_way(&state->progress, position);
    }
    leave(consumer);
}

void shunt_consumer_count(shunt_consumer *consumer, uint64_t end, uint64_t points, int64_t first_ms)
{
    shunt_progress *progress = &enter(consumer)->progress;
    progress->census.start = end;
    progress->counts.offered += points;
    progress->oldest_ms = progress->oldest_ms != 0 ? progress->oldest_ms : first_ms;
    progress->adopts_from = shunt_progress_is_counting(progress) ? progress->adopts_from : UINT64_MAX;
    leave(consumer);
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
        }
        state->error = *error;
        state->error_ms = now;
        state->failing |= failing;
    }
    leave(consumer);
}
