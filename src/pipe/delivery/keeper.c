#include "pipe/delivery/keeper.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "common/base/log.h"
#include "common/base/threads.h"
#include "pipe/core/row_filter.h"

enum { SAVE_MS = 1000, PRESSED_MS = 5, BUSY_MS = 1, LOG_MS = 10000 };
enum { CENSUS_STEP_BYTES = 8 << 20, SAVED_BYTES_PER_MS = 1024 };

struct shunt_keeper {
    shunt_ledger *ledger;
    int news_fd;
    pthread_t thread;
    bool stopping; /* under the ledger's lock */
    int64_t save_at_ms, quiet_until_ms;
};

typedef struct survey {
    uint64_t end;              /* where it stopped */
    uint64_t taken;            /* points that the pipe wants */
    uint64_t left;             /* points that it does not, in records from `left_from` on */
    int64_t first_ms, last_ms; /* of the records that it wants */
} survey;

/* Counts the records that start in a stretch, which lies before `limit`. With no pipe, all points are left. */
static shunt_status count(shunt_ledger *ledger, const shunt_pipe *pipe, shunt_stretch stretch, uint64_t limit,
                          uint64_t left_from, survey *out, shunt_error *err)
{
    shunt_journal_reader reader = {.journal = ledger->journal, .position = stretch.start};
    shunt_row_filter filter = {.pattern = pipe != NULL ? pipe->source.pattern : NULL};
    shunt_record record = {0};
    shunt_status status = SHUNT_OK;
    *out = (survey){0};
    while (reader.position < stretch.end && (status == SHUNT_OK || status == SHUNT_ERR_CORRUPT)) {
        shunt_journal_record found;
        status = shunt_ledger_read(&reader, limit, &found, &record, err);
        uint64_t taken = 0;
        shunt_row_filter_reset(&filter);
        for (size_t i = 0; status == SHUNT_OK && pipe != NULL && i < record.insert.count; i++) {
            uint32_t points = 0;
            bool counted = shunt_row_filter_count(&filter, &record.insert.entries[i],
                                                  shunt_pipe_times(pipe, found.where.start), &points);
            status = counted ? SHUNT_OK : shunt_fail_memory(err);
            taken += points;
        }
        if (status == SHUNT_OK) {
            out->first_ms = out->taken == 0 && taken > 0 ? found.written_ms : out->first_ms;
            out->last_ms = found.written_ms;
            out->taken += taken;
            out->left += found.where.start >= left_from ? record.insert.points - taken : 0;
        }
    }
    out->end = reader.position;
    shunt_journal_reader_fini(&reader);
    shunt_row_filter_fini(&filter);
    shunt_record_fini(&record);
    return status == SHUNT_ERR_CORRUPT ? SHUNT_OK : status;
}

/* Takes one step in the first census that is not done. Only the holder of `change_lock` changes a census. */
static shunt_status take_census(shunt_ledger *ledger, bool *busy, shunt_error *err)
{
    size_t at = 0;
    while (at < ledger->count && !shunt_progress_is_counting(&ledger->pipes[at]->progress)) {
        at++;
    }
    if (at == ledger->count) {
        return SHUNT_OK;
    }
    shunt_progress *progress = &ledger->pipes[at]->progress;
    shunt_stretch step = {progress->census.start,
                          SHUNT_MIN(progress->census.start + CENSUS_STEP_BYTES, progress->census.end)};
    survey found;
    shunt_status status =
        count(ledger, ledger->pipes[at], step, progress->census.end, progress->adopts_from, &found, err);
    if (status == SHUNT_OK) {
        pthread_mutex_lock(&ledger->lock);
        progress->census.start = found.end;
        progress->counts.offered += found.taken;
        progress->oldest_ms = progress->oldest_ms != 0 ? progress->oldest_ms : found.first_ms;
        progress->adopts_from = shunt_progress_is_counting(progress) ? progress->adopts_from : UINT64_MAX;
        ledger->unwanted += found.left;
        ledger->changes++;
        pthread_mutex_unlock(&ledger->lock);
        *busy = true;
    }
    return status;
}

static bool may_speak(shunt_keeper *keeper)
{
    int64_t now = shunt_clock_steady_ms();
    bool may = now >= keeper->quiet_until_ms;
    keeper->quiet_until_ms = may ? now + LOG_MS : keeper->quiet_until_ms;
    return may;
}

static bool is_stuck(const shunt_pipe *pipe)
{
    return pipe->stopped || pipe->failing;
}

/* The worker may come back to life while the records are counted; then nothing is dropped. */
static shunt_status drop_for(shunt_keeper *keeper, shunt_pipe *pipe, uint64_t target, shunt_error *err)
{
    shunt_ledger *ledger = keeper->ledger;
    shunt_progress *progress = &pipe->progress;
    pthread_mutex_lock(&ledger->lock);
    bool due = is_stuck(pipe) && !shunt_progress_is_counting(progress) && shunt_progress_floor(progress) < target;
    shunt_stretch lost = {progress->cursor, SHUNT_MIN(target, progress->wanted_end)};
    pthread_mutex_unlock(&ledger->lock);
    survey found;
    shunt_status status = due ? count(ledger, pipe, lost, target, UINT64_MAX, &found, err) : SHUNT_OK;
    if (!due || status != SHUNT_OK) {
        return status;
    }
    pthread_mutex_lock(&ledger->lock);
    if (is_stuck(pipe) && progress->cursor == lost.start) {
        shunt_progress_drop(progress, target, found.taken);
        progress->oldest_ms = SHUNT_MAX(progress->oldest_ms, found.last_ms);
        ledger->changes++;
        if (found.taken > 0 && may_speak(keeper)) {
            shunt_log(SHUNT_LOG_WARNING, "pipe %s: the disk is full, and %" PRIu64 " points have been dropped so far",
                      pipe->definition.name.ptr, progress->counts.dropped);
        }
    }
    pthread_mutex_unlock(&ledger->lock);
    return SHUNT_OK;
}

static shunt_status drop_unclaimed(shunt_keeper *keeper, uint64_t target, shunt_error *err)
{
    shunt_ledger *ledger = keeper->ledger;
    survey found;
    shunt_status status = count(ledger, NULL, (shunt_stretch){ledger->unclaimed_from, target}, target, 0, &found, err);
    if (status == SHUNT_OK && target > ledger->unclaimed_from) {
        pthread_mutex_lock(&ledger->lock);
        ledger->unclaimed_from = target;
        ledger->unclaimed -= SHUNT_MIN(found.left, ledger->unclaimed);
        ledger->unwanted += found.left;
        ledger->changes++;
        pthread_mutex_unlock(&ledger->lock);
        if (may_speak(keeper)) {
            shunt_log(SHUNT_LOG_WARNING, "the disk is full and there is no pipe: the oldest rows are being dropped");
        }
    }
    return status;
}

/* Pipes give up their windows for sending again, except that a failing one needs its own, and loses it only to the
 * policy. */
static shunt_status make_room(shunt_keeper *keeper, uint64_t target, shunt_error *err)
{
    shunt_ledger *ledger = keeper->ledger;
    pthread_mutex_lock(&ledger->lock);
    for (size_t i = 0; i < ledger->count; i++) {
        shunt_pipe *pipe = ledger->pipes[i];
        if (!pipe->failing) {
            shunt_progress_give_way(&pipe->progress, target);
        }
        if (!pipe->failing && !shunt_progress_is_idle(&pipe->progress)) {
            pthread_cond_signal(&pipe->wake); /* so that it does not linger */
        }
    }
    pthread_mutex_unlock(&ledger->lock);
    if (!ledger->options->drops_oldest) {
        return SHUNT_OK;
    }
    shunt_status status = ledger->count == 0 ? drop_unclaimed(keeper, target, err) : SHUNT_OK;
    for (size_t i = 0; i < ledger->count && status == SHUNT_OK; i++) {
        status = drop_for(keeper, ledger->pipes[i], target, err);
    }
    return status;
}

/* Saves if that is due, or would let a segment go, and deletes what it can. `target` is 0 unless writers wait. */
static shunt_status save_and_trim(shunt_keeper *keeper, uint64_t target, shunt_error *err)
{
    shunt_ledger *ledger = keeper->ledger;
    pthread_mutex_lock(&ledger->lock);
    uint64_t floor = shunt_ledger_floor(ledger), end = ledger->end, start = ledger->freed_to;
    bool changed = ledger->changes != ledger->saved_changes;
    pthread_mutex_unlock(&ledger->lock);
    uint64_t retain = SHUNT_MIN(ledger->retain_bytes, end - SHUNT_MIN(target, end));
    uint64_t first_end = shunt_journal_boundary(ledger->journal, start + 1);
    bool frees = end - start > retain && floor >= first_end && ledger->saved_floor < first_end &&
                 (first_end < end || target > 0);
    shunt_status status = SHUNT_OK;
    int64_t now = shunt_clock_steady_ms();
    if (frees || (changed && now >= keeper->save_at_ms)) {
        status = shunt_ledger_save(ledger, err);
        /* A large state, which is a processor's, is saved less often. */
        keeper->save_at_ms = now + SHUNT_MAX(SAVE_MS, (int64_t)(ledger->slots.used[0] / SAVED_BYTES_PER_MS));
    }
    status = status == SHUNT_OK ? shunt_journal_trim(ledger->journal, ledger->saved_floor, retain, err) : status;
    uint64_t freed_to = shunt_journal_get_extent(ledger->journal).start;
    if (freed_to > start) {
        pthread_mutex_lock(&ledger->lock);
        ledger->freed_to = freed_to;
        bool awaited = ledger->free_to != 0;
        ledger->free_to = freed_to >= ledger->free_to ? 0 : ledger->free_to;
        pthread_mutex_unlock(&ledger->lock);
        if (awaited) {
            eventfd_write(keeper->news_fd, 1);
        }
    }
    return status;
}

/* Returns how long to wait before the next round. */
static int64_t do_round(shunt_keeper *keeper, uint64_t free_to)
{
    shunt_ledger *ledger = keeper->ledger;
    shunt_error err = {0};
    bool busy = false;
    pthread_mutex_lock(&ledger->change_lock);
    uint64_t target = free_to != 0 ? shunt_journal_boundary(ledger->journal, free_to) : 0;
    pthread_mutex_lock(&ledger->lock);
    target = SHUNT_MIN(target, ledger->end);
    pthread_mutex_unlock(&ledger->lock);
    bool well = take_census(ledger, &busy, &err) == SHUNT_OK;
    well &= target == 0 || make_room(keeper, target, &err) == SHUNT_OK;
    well &= save_and_trim(keeper, target, &err) == SHUNT_OK;
    pthread_mutex_unlock(&ledger->change_lock);
    if (!well && may_speak(keeper)) {
        shunt_log(SHUNT_LOG_ERROR, "%s", err.message);
    }
    return !well ? SAVE_MS : busy ? BUSY_MS : target != 0 ? PRESSED_MS : SAVE_MS;
}

static void *keep(void *context)
{
    shunt_keeper *keeper = context;
    shunt_ledger *ledger = keeper->ledger;
    pthread_mutex_lock(&ledger->lock);
    while (!keeper->stopping) {
        uint64_t free_to = ledger->free_to;
        ledger->keeper_called = false;
        pthread_mutex_unlock(&ledger->lock);
        int64_t pause_ms = do_round(keeper, free_to);
        pthread_mutex_lock(&ledger->lock);
        if (!keeper->stopping && !ledger->keeper_called) {
            shunt_condition_wait(&ledger->keeper_wake, &ledger->lock, shunt_clock_steady_ms() + 1 + pause_ms);
        }
    }
    pthread_mutex_unlock(&ledger->lock);
    return NULL;
}

shunt_status shunt_keeper_start(shunt_ledger *ledger, int news_fd, shunt_keeper **out, shunt_error *err)
{
    shunt_keeper *keeper = malloc(sizeof *keeper);
    if (keeper == NULL) {
        return shunt_fail_memory(err);
    }
    *keeper = (shunt_keeper){.ledger = ledger, .news_fd = news_fd};
    shunt_status status = shunt_thread_start(&keeper->thread, "keeper", keep, keeper, err);
    if (status != SHUNT_OK) {
        free(keeper);
        return status;
    }
    *out = keeper;
    return SHUNT_OK;
}

void shunt_keeper_stop(shunt_keeper *keeper)
{
    if (keeper != NULL) {
        pthread_mutex_lock(&keeper->ledger->lock);
        keeper->stopping = true;
        shunt_ledger_call_keeper(keeper->ledger);
        pthread_mutex_unlock(&keeper->ledger->lock);
        pthread_join(keeper->thread, NULL);
        free(keeper);
    }
}
