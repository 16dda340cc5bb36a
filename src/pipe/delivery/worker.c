#include "pipe/delivery/worker.h"

#include <sys/eventfd.h>

#include "common/base/log.h"
#include "common/base/random.h"
#include "common/base/threads.h"
#include "pipe/core/row_filter.h"
#include "pipe/sinks/reject_reader.h"
#include "pipe/wire/requests.h"

enum { FIRST_PAUSE_MS = 100, LONGEST_PAUSE_MS = 5000, IDLE_MS = 1000, UNUSED_MS = 10000 };
enum { MAX_BATCH_JOURNAL_BYTES = 8 << 20 };

/* A processor's state is saved after this long, or after this much of the journal and several times its own size. */
enum { STATE_MS = 1000, STATE_JOURNAL_BYTES = 1 << 20, STATE_SIZES = 4 };

typedef struct worker {
    shunt_pipe *pipe;
    pthread_mutex_t *lock;
    shunt_journal_reader reader;
    shunt_record record;
    shunt_row_filter filter;
    uint64_t sent, skipped;
    int64_t due_ms;     /* when the records that wait must go; 0 if none has been noticed */
    int64_t active_ms;  /* the end of the last batch */
    int64_t look_at_ms; /* the next idle round */
    int64_t marked_ms;
    uint64_t unmarked_bytes;
    bool unmarked; /* the newest mark is out of date */
    int64_t pause_ms;
    shunt_random random;
} worker;

typedef enum task { HALT, DELIVER, RESEND_REJECTS, LOOK_AROUND } task;

static shunt_window window_of(const worker *w)
{
    return (shunt_window){w->pipe->sink->resend.bytes, w->pipe->sink->resend.ms};
}

static void rest(worker *w)
{
    shunt_journal_reader_fini(&w->reader);
    shunt_record_fini(&w->record);
    shunt_row_filter_fini(&w->filter);
}

static shunt_status to_sink(void *context, const shunt_insert *insert, shunt_error *err)
{
    worker *w = context;
    for (size_t i = 0; i < insert->count; i++) {
        w->sent += shunt_request_size(&insert->entries[i]);
    }
    return shunt_sink_write(w->pipe->sink, insert, err);
}

/* With the lock. */
static void collect_counts(worker *w)
{
    shunt_pipe *pipe = w->pipe;
    shunt_counts *counts = &pipe->consumer.state.progress.counts;
    counts->rejected += pipe->rejects.kept;
    counts->rejects_dropped += pipe->rejects.dropped;
    counts->skipped += w->skipped;
    pipe->rejects.kept = pipe->rejects.dropped = w->skipped = 0;
    pipe->consumer.state.changes++;
}

/* With the lock. */
static void recover(worker *w)
{
    if (w->pipe->consumer.state.failing) {
        shunt_log(SHUNT_LOG_INFO, "pipe %s: working again", w->pipe->definition.name.ptr);
    }
    w->pipe->consumer.state.failing = false;
    w->pause_ms = FIRST_PAUSE_MS;
}

/* Records what the sink has been flushed of: a batch, if there is one, and a mark, if one is wanted or due. */
static shunt_status commit(worker *w, const shunt_batch *batch, bool wants_mark, shunt_error *err)
{
    shunt_pipe *pipe = w->pipe;
    shunt_mark mark = {.sent = w->sent, .ms = shunt_clock_steady_ms()};
    size_t state_bytes = shunt_processor_state_bytes(pipe->processor);
    w->unmarked = !wants_mark && state_bytes > 0 && mark.ms - w->marked_ms < STATE_MS &&
                  w->unmarked_bytes < STATE_JOURNAL_BYTES + STATE_SIZES * state_bytes;
    if (!w->unmarked) {
        shunt_processor_save(pipe->processor, &mark.state);
        if (mark.state.failed) {
            shunt_buf_fini(&mark.state);
            return shunt_fail_memory(err);
        }
        w->marked_ms = mark.ms;
        w->unmarked_bytes = 0;
    }
    if (pipe->rejects.kept > 0) {
        shunt_consumer_report(&pipe->consumer, &pipe->rejects.last, false);
    }
    pthread_mutex_lock(w->lock);
    if (batch != NULL) {
        shunt_progress_commit(&pipe->consumer.state.progress, batch);
        recover(w);
    }
    if (!w->unmarked) {
        shunt_progress_mark(&pipe->consumer.state.progress, mark, window_of(w));
    }
    collect_counts(w);
    pthread_mutex_unlock(w->lock);
    return SHUNT_OK;
}

static shunt_status forward(worker *w, const shunt_journal_record *found, bool is_new, shunt_batch *batch,
                            shunt_error *err)
{
    shunt_pipe *pipe = w->pipe;
    shunt_record *record = &w->record;
    shunt_span times = shunt_pipe_times(pipe, found->where.start);
    if (times.first > times.last) {
        return SHUNT_OK;
    }
    if (record->creation.count > 0) {
        shunt_creation_cut(&record->creation, pipe->source.pattern);
        shunt_status status = shunt_processor_adapt(pipe->processor, &record->creation, err);
        return status == SHUNT_OK ? shunt_sink_create(pipe->sink, &record->creation, err) : status;
    }
    if (!shunt_row_filter_apply(&w->filter, times, &record->insert)) {
        return shunt_fail_memory(err);
    }
    batch->points += is_new ? record->insert.points : 0;
    return record->insert.count == 0 ? SHUNT_OK
                                     : shunt_processor_run(pipe->processor, &record->insert, (shunt_outlet){to_sink, w},
                                                           is_new ? &w->skipped : &(uint64_t){0}, err);
}

/* False if it is no damage: retention has dropped these records. */
static bool report_damage(worker *w, uint64_t position, const shunt_error *damage)
{
    bool dropped = shunt_consumer_read(&w->pipe->consumer).progress.position > position;
    if (!dropped) {
        shunt_consumer_report(&w->pipe->consumer, damage, false);
    }
    return !dropped;
}

static shunt_status drain(worker *w, shunt_error *err)
{
    return shunt_processor_drain(w->pipe->processor, (shunt_outlet){to_sink, w}, err);
}

static shunt_status deliver(worker *w, shunt_error *err)
{
    shunt_pipe *pipe = w->pipe;
    int64_t started_ms = shunt_clock_steady_ms();
    pthread_mutex_lock(w->lock);
    uint64_t start = pipe->consumer.state.progress.position, cursor = pipe->consumer.state.progress.cursor,
             limit = pipe->consumer.state.progress.wanted_end;
    shunt_batch batch = {start, 0, pipe->consumer.state.progress.counts.dropped,
                         pipe->consumer.state.progress.oldest_ms};
    pthread_mutex_unlock(w->lock);

    uint64_t full_at = w->sent + (uint64_t)pipe->sink->batch_bytes;
    shunt_status status = SHUNT_OK;
    w->reader.position = start;
    while (status == SHUNT_OK && batch.end < limit && w->sent < full_at &&
           batch.end - start < MAX_BATCH_JOURNAL_BYTES) {
        shunt_journal_record found;
        status = shunt_read_record(&w->reader, limit, &found, &w->record, err);
        if (status == SHUNT_ERR_CORRUPT) {
            status = SHUNT_OK;
            if (!report_damage(w, batch.end, err)) {
                break;
            }
        } else if (status == SHUNT_OK) {
            batch.last_ms = found.written_ms;
            status = forward(w, &found, found.where.start >= cursor, &batch, err);
        }
        batch.end = w->reader.position;
    }
    bool ends = pipe->source.snapshot && batch.end >= limit;
    if (status != SHUNT_OK || (ends && drain(w, err) != SHUNT_OK) || shunt_sink_flush(pipe->sink, err) != SHUNT_OK) {
        return err->status;
    }
    w->due_ms = started_ms + (batch.end < limit ? 0 : pipe->sink->batch_delay_ms);
    w->active_ms = shunt_clock_steady_ms();
    w->look_at_ms = w->active_ms + IDLE_MS;
    w->unmarked_bytes += batch.end - start;
    return commit(w, &batch, ends, err);
}

static shunt_status resend_rejects(worker *w, shunt_error *err)
{
    shunt_status status = shunt_rejects_resend(w->pipe->sink, err);
    pthread_mutex_lock(w->lock);
    /* A line that cannot be read is the operator's to mend, and must not hold up the pipe. */
    w->pipe->consumer.state.resend_wanted =
        status != SHUNT_OK && status != SHUNT_ERR_CORRUPT && status != SHUNT_ERR_TOO_BIG;
    collect_counts(w);
    pthread_mutex_unlock(w->lock);
    if (status == SHUNT_OK) {
        shunt_log(SHUNT_LOG_INFO, "pipe %s: its rejects were sent again", w->pipe->definition.name.ptr);
    }
    return status;
}

/* What an idle worker does each second; less often if it has never had anything to do. */
static shunt_status look_around(worker *w, shunt_error *err)
{
    shunt_pipe *pipe = w->pipe;
    int64_t now = shunt_clock_steady_ms();
    rest(w);
    shunt_status status = shunt_sink_check(pipe->sink, err);
    int64_t patience = shunt_processor_idle_ms(pipe->processor);
    w->look_at_ms = now + (w->sent > 0 || patience >= 0 ? IDLE_MS : UNUSED_MS);
    if (status == SHUNT_OK && patience >= 0 && now - w->active_ms >= patience && w->due_ms == 0) {
        w->unmarked = true;
        status = drain(w, err);
        status = status == SHUNT_OK ? shunt_sink_flush(pipe->sink, err) : status;
    }
    status = status == SHUNT_OK && w->unmarked ? commit(w, NULL, true, err) : status;
    if (status == SHUNT_OK) {
        pthread_mutex_lock(w->lock);
        size_t marks = pipe->consumer.state.progress.mark_count;
        shunt_progress_expire(&pipe->consumer.state.progress, w->sent, now, window_of(w));
        pipe->consumer.state.changes += marks != pipe->consumer.state.progress.mark_count;
        pthread_mutex_unlock(w->lock);
    }
    return status;
}

static task await_task(worker *w)
{
    shunt_pipe *pipe = w->pipe;
    const shunt_progress *progress = &pipe->consumer.state.progress;
    task next = HALT;
    pthread_mutex_lock(w->lock);
    while (!pipe->consumer.halting && next == HALT) {
        int64_t now = shunt_clock_steady_ms();
        bool idle = shunt_progress_is_idle(progress);
        w->due_ms = idle ? 0 : w->due_ms != 0 ? w->due_ms : now + pipe->sink->batch_delay_ms;
        pipe->consumer.wake_at = progress->position + (idle ? 1 : (uint64_t)pipe->sink->batch_bytes);
        if (pipe->consumer.state.resend_wanted) {
            next = RESEND_REJECTS;
        } else if (!idle &&
                   (now >= w->due_ms || progress->wanted_end >= pipe->consumer.wake_at || pipe->consumer.hurried)) {
            next = DELIVER;
        } else if (now >= w->look_at_ms) {
            next = LOOK_AROUND;
        } else {
            if (idle) {
                recover(w);
            }
            shunt_condition_wait(&pipe->consumer.wake, w->lock, SHUNT_MIN(idle ? INT64_MAX : w->due_ms, w->look_at_ms));
        }
    }
    pipe->consumer.wake_at = UINT64_MAX;
    pthread_mutex_unlock(w->lock);
    return next;
}

static shunt_status start(worker *w, shunt_error *err)
{
    shunt_pipe *pipe = w->pipe;
    shunt_buf state = {0};
    pthread_mutex_lock(w->lock);
    shunt_progress_rewind(&pipe->consumer.state.progress);
    shunt_buf_append(&state, pipe->consumer.state.progress.marks[0].state.data,
                     pipe->consumer.state.progress.marks[0].state.len);
    pthread_mutex_unlock(w->lock);
    shunt_status status =
        state.failed ? shunt_fail_memory(err) : shunt_processor_load(pipe->processor, shunt_buf_str(&state), err);
    shunt_buf_fini(&state);
    if (status == SHUNT_OK && !pipe->sink_is_open) {
        status = shunt_sink_open(pipe->sink, err);
        pipe->sink_is_open = true;
    }
    w->sent = w->skipped = w->unmarked_bytes = 0;
    w->unmarked = false;
    w->due_ms = w->active_ms = w->marked_ms = shunt_clock_steady_ms();
    w->look_at_ms = w->active_ms + IDLE_MS;
    return status;
}

static shunt_status run(worker *w, shunt_error *err)
{
    shunt_status status = start(w, err);
    for (task next; status == SHUNT_OK && (next = await_task(w)) != HALT;) {
        status = next == DELIVER ? deliver(w, err) : next == LOOK_AROUND ? look_around(w, err) : resend_rejects(w, err);
    }
    return status == SHUNT_OK && w->unmarked ? commit(w, NULL, true, err) : status;
}

/* False if the pipe is being halted. */
static bool back_off(worker *w, const shunt_error *failure)
{
    shunt_pipe *pipe = w->pipe;
    shunt_sink_close(pipe->sink);
    pipe->sink_is_open = false;
    rest(w);
    int64_t until = shunt_clock_steady_ms() + w->pause_ms / 2 + shunt_random_below(&w->random, w->pause_ms / 2 + 1);
    w->pause_ms = SHUNT_MIN(2 * w->pause_ms, LONGEST_PAUSE_MS);
    w->skipped = 0;
    shunt_consumer_report(&pipe->consumer, failure, true);
    pthread_mutex_lock(w->lock);
    collect_counts(w);
    shunt_progress_rewind(&pipe->consumer.state.progress);
    while (!pipe->consumer.halting && shunt_clock_steady_ms() < until) {
        shunt_condition_wait(&pipe->consumer.wake, w->lock, until);
    }
    bool goes_on = !pipe->consumer.halting;
    pthread_mutex_unlock(w->lock);
    return goes_on;
}

static void *work(void *pipe)
{
    shunt_pipe *own = pipe;
    worker w = {.pipe = own,
                .lock = &own->consumer.lock,
                .reader.journal = own->dir->journal,
                .filter.pattern = own->source.pattern,
                .pause_ms = FIRST_PAUSE_MS,
                .random = {(uint64_t)shunt_clock_ns(CLOCK_REALTIME)}};
    shunt_error err = {0};
    bool goes_on = true;
    while (goes_on) {
        goes_on = run(&w, &err) != SHUNT_OK && back_off(&w, &err);
    }
    rest(&w);
    return NULL;
}

void shunt_worker_launch(shunt_pipe *pipe)
{
    if (!pipe->has_worker && !shunt_consumer_read(&pipe->consumer).stopped) {
        shunt_error err = {0};
        pipe->has_worker = shunt_thread_start(&pipe->worker, "pipe", work, pipe, &err) == SHUNT_OK;
        if (!pipe->has_worker) {
            shunt_consumer_report(&pipe->consumer, &err, true);
        }
    }
}

void shunt_worker_interrupt(shunt_pipe *pipe)
{
    if (pipe->has_worker) {
        shunt_consumer_set_halting(&pipe->consumer, true);
        eventfd_write(pipe->cancel_fd, 1);
    }
}

void shunt_worker_halt(shunt_pipe *pipe)
{
    if (pipe->has_worker) {
        shunt_worker_interrupt(pipe);
        pthread_join(pipe->worker, NULL);
        eventfd_read(pipe->cancel_fd, &(eventfd_t){0});
        shunt_consumer_set_halting(&pipe->consumer, false);
        pipe->has_worker = false;
    }
    shunt_sink_close(pipe->sink);
    pipe->sink_is_open = false;
}
