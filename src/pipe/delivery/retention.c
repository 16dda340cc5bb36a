#include "pipe/delivery/retention.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "common/base/log.h"
#include "common/base/threads.h"
#include "pipe/core/row_filter.h"
#include "pipe/delivery/checkpoint.h"

enum { SAVE_MS = 1000, PRESSED_MS = 5, BUSY_MS = 1, LOG_MS = 10000 };
enum { CENSUS_STEP_BYTES = 8 << 20, SAVED_BYTES_PER_MS = 1024 };
enum { LEAST_RESERVE_BYTES = 256 << 10, BEHIND_MS = 5000 };

struct shunt_retention {
    shunt_pipe_set *set;
    int news_fd;
    bool running;
    pthread_t thread;

    pthread_mutex_t round_lock; /* held for a round, or by the loop for a pause */
    shunt_standpoint saved;
    int64_t save_at_ms;
    uint64_t reserved_backlog;
    shunt_log_throttle log;

    _Atomic uint64_t freed_to; /* all before this has left the disk */
    _Atomic uint64_t free_to;  /* writers wait until it has reached this; 0 if none does */
    shunt_doorbell bell;
};

typedef struct survey {
    uint64_t end;              /* where it stopped */
    uint64_t taken;            /* points that the pipe wants */
    uint64_t left;             /* points that it does not, in records from `left_from` on */
    int64_t first_ms, last_ms; /* of the records that it wants */
} survey;

/* Counts the records that start in a stretch, which lies before `limit`. With no pipe, all points are left. */
static shunt_status count(shunt_journal *journal, const shunt_pipe *pipe, shunt_stretch stretch, uint64_t limit,
                          uint64_t left_from, survey *out, shunt_error *err)
{
    shunt_journal_reader reader = {.journal = journal, .position = stretch.start};
    shunt_row_filter filter = {.pattern = pipe != NULL ? pipe->recipe->source.pattern : NULL};
    shunt_record record = {0};
    shunt_status status = SHUNT_OK;
    *out = (survey){0};
    while (reader.position < stretch.end && (status == SHUNT_OK || status == SHUNT_ERR_CORRUPT)) {
        shunt_journal_record found;
        status = shunt_read_record(&reader, limit, &found, &record, err);
        uint64_t taken = 0;
        shunt_row_filter_reset(&filter);
        for (size_t i = 0; status == SHUNT_OK && pipe != NULL && i < record.insert.count; i++) {
            uint32_t points = 0;
            bool counted =
                shunt_row_filter_count(&filter, &record.insert.entries[i],
                                       shunt_pipe_times(pipe, &pipe->recipe->source, found.where.start), &points);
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

/* Takes one step in the first census that is not done. */
static shunt_status take_census(shunt_pipe_set *set, bool *busy, shunt_error *err)
{
    for (size_t i = 0; i < set->count && !*busy; i++) {
        shunt_progress progress = shunt_consumer_read(&set->pipes[i]->consumer).progress;
        shunt_stretch step = {progress.census.start,
                              SHUNT_MIN(progress.census.start + CENSUS_STEP_BYTES, progress.census.end)};
        survey found;
        *busy = shunt_progress_is_counting(&progress);
        if (*busy) {
            if (count(set->dir.journal, set->pipes[i], step, progress.census.end, progress.adopts_from, &found, err) !=
                SHUNT_OK) {
                return err->status;
            }
            shunt_consumer_count(&set->pipes[i]->consumer, found.end, found.taken, found.first_ms);
            shunt_pipe_set_disown(set, 0, found.left);
        }
    }
    return SHUNT_OK;
}

/* The worker may come back to life while the records are counted; then nothing is dropped. */
static shunt_status drop_for(shunt_retention *r, shunt_pipe *pipe, uint64_t target, shunt_error *err)
{
    shunt_consumer_state state = shunt_consumer_read(&pipe->consumer);
    const shunt_progress *progress = &state.progress;
    if (!(state.stopped || state.failing) || shunt_progress_is_counting(progress) ||
        shunt_progress_floor(progress) >= target) {
        return SHUNT_OK;
    }
    survey found;
    shunt_stretch lost = {progress->cursor, SHUNT_MIN(target, progress->wanted_end)};
    if (count(r->set->dir.journal, pipe, lost, target, UINT64_MAX, &found, err) != SHUNT_OK) {
        return err->status;
    }
    if (shunt_consumer_drop(&pipe->consumer, (shunt_stretch){lost.start, target}, found.taken, found.last_ms) &&
        found.taken > 0 && shunt_log_is_due(&r->log, LOG_MS)) {
        shunt_log(SHUNT_LOG_WARNING, "pipe %s: the disk is full, and %" PRIu64 " points have been dropped so far",
                  pipe->definition.name.ptr, progress->counts.dropped + found.taken);
    }
    return SHUNT_OK;
}

static shunt_status drop_unclaimed(shunt_retention *r, uint64_t target, shunt_error *err)
{
    survey found;
    shunt_stretch lost = {shunt_pipe_set_totals(r->set).unclaimed_from, target};
    shunt_status status = count(r->set->dir.journal, NULL, lost, target, 0, &found, err);
    if (status == SHUNT_OK && lost.start < target) {
        shunt_pipe_set_disown(r->set, target, found.left);
        if (shunt_log_is_due(&r->log, LOG_MS)) {
            shunt_log(SHUNT_LOG_WARNING, "the disk is full and there is no pipe: the oldest rows are being dropped");
        }
    }
    return status;
}

/* `target` is 0 unless writers wait. */
static shunt_status make_room(shunt_retention *r, uint64_t target, shunt_error *err)
{
    shunt_pipe_set *set = r->set;
    bool drops = target != 0 && set->dir.options.drops_oldest;
    shunt_status status = drops && set->count == 0 ? drop_unclaimed(r, target, err) : SHUNT_OK;
    for (size_t i = 0; i < set->count && status == SHUNT_OK; i++) {
        shunt_consumer_hurry(&set->pipes[i]->consumer, target != 0);
        shunt_consumer_give_way(&set->pipes[i]->consumer, target);
        status = drops ? drop_for(r, set->pipes[i], target, err) : SHUNT_OK;
    }
    return status;
}

shunt_status shunt_retention_save(shunt_retention *retention, shunt_error *err)
{
    retention->saved.changes = UINT64_MAX; /* after a failure, the next round tries again */
    return shunt_checkpoint_save(retention->set, &retention->saved, err);
}

/* Saves if that is due, or would let a segment go, and deletes what it can. */
static shunt_status save_and_trim(shunt_retention *r, uint64_t end, uint64_t target, shunt_error *err)
{
    const shunt_data_dir *dir = &r->set->dir;
    shunt_standpoint now = shunt_pipe_set_survey(r->set, NULL, false, NULL);
    uint64_t start = r->freed_to, retain = SHUNT_MIN(dir->retain_bytes, end - target);
    uint64_t first_end = shunt_journal_boundary(dir->journal, start + 1);
    bool frees =
        end - start > retain && now.floor >= first_end && r->saved.floor < first_end && (first_end < end || target > 0);
    if (frees || (now.changes != r->saved.changes && shunt_clock_steady_ms() >= r->save_at_ms)) {
        /* A large state, which is a processor's, is saved less often. */
        r->save_at_ms =
            shunt_clock_steady_ms() + SHUNT_MAX(SAVE_MS, (int64_t)(dir->state.used[0] / SAVED_BYTES_PER_MS));
        if (shunt_retention_save(r, err) != SHUNT_OK) {
            return err->status;
        }
    }
    uint64_t unretained = end - start > retain ? shunt_journal_boundary(dir->journal, end - retain) : start;
    uint64_t passed = SHUNT_MIN(r->saved.floor, unretained);
    passed = passed < first_end ? start : shunt_catalogue_release(dir->catalogue, passed);
    shunt_status status = shunt_journal_trim(dir->journal, passed, retain, err);
    r->freed_to = shunt_journal_get_extent(dir->journal).start;
    uint64_t awaited = r->free_to;
    if (r->freed_to > start && awaited != 0) {
        atomic_compare_exchange_strong(&r->free_to, &awaited, r->freed_to >= awaited ? 0 : awaited);
        eventfd_write(r->news_fd, 1);
    }
    return status;
}

/* Enough for the rejects of a segment, once a pipe is so far behind that its backlog could fill the disk. */
static void fill_reserve(shunt_retention *r)
{
    shunt_data_dir *dir = &r->set->dir;
    uint64_t backlog = 0;
    bool is_behind = r->reserved_backlog > 0;
    for (size_t i = 0; i < r->set->count; i++) {
        shunt_consumer_state state = shunt_consumer_read(&r->set->pipes[i]->consumer);
        uint64_t bytes = state.progress.wanted_end - SHUNT_MIN(state.progress.position, state.progress.wanted_end);
        is_behind |= bytes > 0 &&
                     (state.failing || state.stopped || shunt_clock_epoch_ms() - state.progress.oldest_ms > BEHIND_MS);
        backlog = SHUNT_MAX(backlog, bytes);
    }
    r->reserved_backlog = is_behind && backlog >= LEAST_RESERVE_BYTES ? SHUNT_MIN(backlog, dir->segment_bytes) : 0;
    shunt_reserve_fill(&dir->reserve, LEAST_RESERVE_BYTES + r->reserved_backlog);
}

/* The position up to which the journal must be freed, or 0. */
static uint64_t pressure(shunt_retention *r, uint64_t end)
{
    const shunt_data_dir *dir = &r->set->dir;
    uint64_t taken = end + dir->reject_room.on_disk, over = taken - SHUNT_MIN(taken, dir->journal_room);
    return SHUNT_MAX(SHUNT_MAX(over > r->freed_to ? over : 0, (uint64_t)r->free_to),
                     dir->reserve.is_short ? r->freed_to + 1 : 0);
}

int64_t shunt_retention_round(shunt_retention *retention)
{
    shunt_retention *r = retention;
    shunt_error err = {0};
    bool busy = false;
    pthread_mutex_lock(&r->round_lock);
    uint64_t end = shunt_pipe_set_totals(r->set).end, free_to = pressure(r, end);
    uint64_t target = free_to != 0 ? shunt_journal_boundary(r->set->dir.journal, free_to) : 0;
    target = SHUNT_MIN(target, end);
    bool well = take_census(r->set, &busy, &err) == SHUNT_OK;
    well &= make_room(r, target, &err) == SHUNT_OK;
    well &= save_and_trim(r, end, target, &err) == SHUNT_OK;
    fill_reserve(r);
    shunt_data_dir_rest(&r->set->dir);
    if (!well && shunt_log_is_due(&r->log, LOG_MS)) {
        shunt_log(SHUNT_LOG_ERROR, "%s", err.message);
    }
    pthread_mutex_unlock(&r->round_lock);
    return !well ? SAVE_MS : busy ? BUSY_MS : target == 0 ? SAVE_MS : r->free_to != 0 ? PRESSED_MS : SAVE_MS / 10;
}

static void *run(void *context)
{
    shunt_retention *r = context;
    for (int64_t pause_ms = 0; shunt_doorbell_wait(&r->bell, pause_ms) != SHUNT_DOORBELL_CLOSED;) {
        pause_ms = 1 + shunt_retention_round(r);
    }
    return NULL;
}

shunt_retention *shunt_retention_new(shunt_pipe_set *set)
{
    shunt_retention *r = malloc(sizeof *r);
    if (r != NULL) {
        *r = (shunt_retention){.set = set,

                               .round_lock = PTHREAD_MUTEX_INITIALIZER,
                               .freed_to = shunt_journal_get_extent(set->dir.journal).start};
        shunt_doorbell_init(&r->bell);
    }
    return r;
}

shunt_status shunt_retention_start(shunt_retention *retention, int news_fd, shunt_error *err)
{
    retention->news_fd = news_fd;
    retention->running = shunt_thread_start(&retention->thread, "retention", run, retention, err) == SHUNT_OK;
    return retention->running ? SHUNT_OK : err->status;
}

void shunt_retention_stop(shunt_retention *retention)
{
    if (retention != NULL && retention->running) {
        shunt_doorbell_ring(&retention->bell, SHUNT_DOORBELL_CLOSED);
        pthread_join(retention->thread, NULL);
        retention->running = false;
    }
}

void shunt_retention_free(shunt_retention *retention)
{
    shunt_retention_stop(retention);
    free(retention);
}

void shunt_retention_pause(shunt_retention *retention)
{
    pthread_mutex_lock(&retention->round_lock);
}

void shunt_retention_resume(shunt_retention *retention)
{
    pthread_mutex_unlock(&retention->round_lock);
    shunt_retention_wake(retention);
}

void shunt_retention_wake(shunt_retention *retention)
{
    shunt_doorbell_ring(&retention->bell, SHUNT_DOORBELL_RUNG);
}

void shunt_retention_ask_for_room(shunt_retention *retention, uint64_t position)
{
    if (position > atomic_exchange(&retention->free_to, position)) {
        shunt_retention_wake(retention);
    }
}

bool shunt_retention_has_room(shunt_retention *retention, uint64_t end)
{
    const shunt_data_dir *dir = &retention->set->dir;
    uint64_t taken = end + dir->reject_room.on_disk, freed_to = retention->freed_to;
    bool is_over = taken - freed_to > dir->journal_room;
    if (is_over || dir->reserve.is_short) {
        shunt_retention_ask_for_room(retention, is_over ? taken - dir->journal_room : freed_to + 1);
        return false;
    }
    return true;
}
