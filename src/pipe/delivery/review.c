#include "pipe/delivery/review.h"

#include "common/base/log.h"
#include "pipe/delivery/changes.h"

enum {
    FIRST_RETRY_MS = 5000,
    LONGEST_RETRY_MS = 600000,
    SWEEP_MS = 1000,
    REVIEWED_BYTES_PER_MS = 256,
    LOOSE_BYTES = 64 << 10,
    MAX_ERASURES = 64
};
enum { STEP_BYTES = 1 << 20 };

void shunt_review_fini(shunt_review *review)
{
    shunt_pattern_free(review->pattern);
    review->pattern = NULL;
    review->kind = SHUNT_REVIEW_NONE;
    review->request = 0;
    review->retries = review->repeats = review->is_urgent = false;
}

/* Reviews that nobody asked for take a bounded share of the time, however many rejects there are. */
static int64_t cost_ms(const shunt_reject_stats *stats)
{
    return (int64_t)((stats->held.end - stats->held.start) / REVIEWED_BYTES_PER_MS);
}

static void finish(shunt_review *review, const shunt_reject_stats *stats, int64_t now_ms)
{
    shunt_consumer *consumer = &review->pipe->consumer;
    if (review->request != 0) {
        shunt_consumer_end_resend(consumer, review->request);
        shunt_log(SHUNT_LOG_INFO, "pipe %s: its rejects were sent again", consumer->name);
    }
    if (review->repeats) {
        shunt_consumer_lock_progress(consumer)->doubts_rejects = false;
        shunt_consumer_unlock_progress(consumer, true);
    }
    if (review->retries) {
        review->retry_pause_ms = SHUNT_MIN(2 * SHUNT_MAX(review->retry_pause_ms, FIRST_RETRY_MS), LONGEST_RETRY_MS);
        review->retry_at_ms = now_ms + review->retry_pause_ms + cost_ms(stats);
        review->retried_ms = now_ms + cost_ms(stats);
    }
    review->sweep_at_ms = now_ms + SWEEP_MS + cost_ms(stats);
    review->expiry_ms = now_ms + review->pipe->sink->resend.ms;
    shunt_review_fini(review);
}

static void begin(shunt_review *review, shunt_review_kind kind, const shunt_reject_stats *stats)
{
    shunt_review_fini(review);
    review->kind = kind;
    review->until = stats->held.end;
}

static void take_request(shunt_review *review)
{
    shunt_buf patterns = {0};
    uint64_t request = shunt_consumer_read_resend(&review->pipe->consumer, &patterns);
    if (request != 0 && !patterns.failed &&
        shunt_matching_parse(shunt_buf_str(&patterns), &review->pattern, &(shunt_error){0}) == SHUNT_OK) {
        review->request = request;
    }
    shunt_buf_fini(&patterns);
}

bool shunt_review_plan(shunt_review *review, const shunt_consumer_state *state, bool is_connected, int64_t now_ms)
{
    shunt_reject_stats stats = shunt_rejects_get_stats(review->pipe->rejects);
    const shunt_reject_counts *counts = &stats.counts;
    if (review->kind != SHUNT_REVIEW_NONE && stats.held.start >= review->until) {
        finish(review, &stats, now_ms);
        return false;
    }
    if (counts->may_pass == 0 || review->retry_at_ms == 0) {
        review->retry_pause_ms = FIRST_RETRY_MS;
        review->retry_at_ms = now_ms + FIRST_RETRY_MS;
    }
    bool overflows = counts->tombstones > SHUNT_MAX_TOMBSTONES || counts->erasures > MAX_ERASURES;
    if (!review->is_urgent &&
        (overflows || (counts->erasures > 0 && review->kind == SHUNT_REVIEW_SEND && !is_connected))) {
        begin(review, SHUNT_REVIEW_SWEEP, &stats);
        review->is_urgent = true;
    }
    bool is_asked = state->resend_request != review->request || (state->progress.doubts_rejects && !review->repeats);
    bool is_due = review->kind == SHUNT_REVIEW_NONE && now_ms >= review->retry_at_ms;
    if (is_connected && !review->is_urgent && (is_asked || is_due)) {
        begin(review, SHUNT_REVIEW_SEND, &stats);
        take_request(review);
        review->repeats = state->progress.doubts_rejects;
        review->retries = now_ms >= review->retry_at_ms;
        return true;
    }
    bool is_untidy = counts->tombstones + counts->erasures > 0 ||
                     stats.loose_bytes > LOOSE_BYTES + (stats.held.end - stats.held.start) / 2 ||
                     (counts->delivered > 0 && is_connected && now_ms >= review->expiry_ms);
    if (review->kind == SHUNT_REVIEW_NONE && is_untidy && now_ms >= review->sweep_at_ms) {
        begin(review, SHUNT_REVIEW_SWEEP, &stats);
    }
    return false;
}

typedef struct filling {
    const shunt_review *review;
    shunt_batch *batch;
    int64_t expired_ms; /* rejects that were delivered before this have left the window */
    const shunt_reason *reason;
    bool out_of_memory;
} filling;

static bool is_chosen(const shunt_review *review, const shunt_item *reject)
{
    if (reject->reason.code == SHUNT_CODE_OK) {
        return review->repeats;
    }
    return (review->retries && reject->reason.may_pass) ||
           (review->request != 0 &&
            shunt_matching_takes(review->pattern, reject->entry.device, shunt_reject_name(reject)));
}

static bool is_same_reason(const shunt_reason *a, const shunt_reason *b)
{
    return a->code == b->code && a->may_pass == b->may_pass && a->since_ms == b->since_ms &&
           shunt_str_equal(a->message, b->message);
}

static bool add_reject(void *context, const shunt_item *reject)
{
    filling *f = context;
    bool chosen = is_chosen(f->review, reject);
    if (!chosen && reject->reason.code == SHUNT_CODE_OK && reject->reason.since_ms <= f->expired_ms) {
        return true;
    }
    if (f->reason == NULL || !is_same_reason(f->reason, &reject->reason)) {
        f->reason = shunt_batch_keep_reason(f->batch, reject->reason);
    }
    if (f->reason == NULL) {
        f->out_of_memory = true;
    } else if (reject->kind == SHUNT_ITEM_STATEMENT) {
        shunt_piece *piece = shunt_batch_add_statement(f->batch, reject->entry.device, reject->text);
        f->out_of_memory = piece == NULL;
        if (piece != NULL) {
            piece->reason = f->reason;
            bool may_send = f->review->pipe->sink->type->is_iotdb && !shunt_sql_deletes(reject->text);
            piece->state = chosen && may_send ? SHUNT_PIECE_PENDING : SHUNT_PIECE_KEPT;
        }
    } else if (chosen) {
        f->out_of_memory = !shunt_batch_add_shaped(f->batch, f->review->pipe->sink, &reject->entry, f->reason);
    } else {
        shunt_piece *piece = shunt_batch_add(f->batch, &reject->entry);
        f->out_of_memory = piece == NULL;
        if (piece != NULL) {
            piece->reason = f->reason;
            piece->state = SHUNT_PIECE_KEPT;
        }
    }
    return !f->out_of_memory;
}

shunt_status shunt_review_fill(shunt_review *review, shunt_batch *batch, bool may_expire, int64_t now_ms,
                               shunt_error *err)
{
    const shunt_pipe *pipe = review->pipe;
    filling f = {review, batch,
                 .expired_ms = may_expire ? now_ms + review->epoch_offset_ms - pipe->sink->resend.ms : INT64_MIN};
    shunt_stretch unread = {shunt_rejects_get_stats(pipe->rejects).held.start, review->until};
    shunt_status status = shunt_rejects_read(pipe->rejects, &unread, STEP_BYTES, add_reject, &f, err);
    batch->of_rejects = true;
    batch->rejects_end = unread.start;
    return f.out_of_memory ? shunt_fail_memory(err) : status;
}

shunt_status shunt_review_check_room(const shunt_review *review, shunt_error *err)
{
    const shunt_data_dir *dir = review->pipe->dir;
    if (dir->reject_room.live >= dir->rejects_room) {
        return shunt_fail(err, SHUNT_ERR_TOO_BIG,
                          "the rejects have filled their share of --disk-limit; see SHOW REJECTS %s SUMMARY, then use "
                          "RESEND REJECTS or DROP REJECTS",
                          review->pipe->definition.name.ptr);
    }
    shunt_journal_extent extent = shunt_journal_get_extent(dir->journal);
    if (dir->reject_room.on_disk > dir->rejects_floor &&
        dir->reject_room.on_disk + extent.written - extent.start > dir->journal_room + dir->rejects_floor) {
        return shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "new rejects wait for room below --disk-limit");
    }
    return SHUNT_OK;
}

static bool count_points(void *points, const shunt_item *reject)
{
    *(uint64_t *)points += reject->reason.code != SHUNT_CODE_OK ? reject->entry.points : 0;
    return true;
}

/* Under drop-oldest. Sets *keeps to false if it is the rejects of other pipes that fill the room. */
static shunt_status drop_oldest(const shunt_review *review, uint64_t *dropped, bool *keeps, shunt_error *err)
{
    const shunt_data_dir *dir = review->pipe->dir;
    shunt_rejects *rejects = review->pipe->rejects;
    shunt_stretch held = shunt_rejects_get_stats(rejects).held;
    while (dir->reject_room.live >= dir->rejects_room && held.start < held.end) {
        uint64_t points = 0;
        if (shunt_rejects_read(rejects, &held, 1, count_points, &points, err) != SHUNT_OK ||
            shunt_rejects_write(rejects, held.start, err) != SHUNT_OK) {
            return err->status;
        }
        *dropped += points;
    }
    *keeps = dir->reject_room.live < dir->rejects_room;
    return SHUNT_OK;
}

static void stage_piece(shunt_review *review, const shunt_batch *batch, const shunt_piece *piece, bool target_may_lose,
                        int64_t now_ms)
{
    shunt_rejects *rejects = review->pipe->rejects;
    if (!batch->of_rejects && piece->statement.ptr == NULL && shunt_rejects_stage_write(rejects, &piece->entry) &&
        piece->state == SHUNT_PIECE_DONE) {
        review->retry_at_ms =
            SHUNT_MIN(review->retry_at_ms, review->retried_ms + FIRST_RETRY_MS); /* their cause seems to have passed */
    }
    if (!batch->of_rejects && shunt_sql_deletes(piece->statement) && piece->state == SHUNT_PIECE_DONE) {
        shunt_changes_erase_rejects(rejects, piece->entry.device, piece->statement);
    }
    if (piece->entry.points == 0 || (piece->state == SHUNT_PIECE_DONE && !(batch->of_rejects && target_may_lose))) {
        return;
    }
    shunt_reason reason = *piece->reason;
    if (piece->state == SHUNT_PIECE_DONE && reason.code != SHUNT_CODE_OK) {
        reason = (shunt_reason){.code = SHUNT_CODE_OK, .message = SHUNT_STR("")};
    }
    /* A statement that is refused each time that the window is sent again is kept once. */
    if (piece->statement.ptr == NULL || !batch->is_repeat) {
        reason.since_ms = reason.since_ms != 0 ? reason.since_ms : now_ms + review->epoch_offset_ms;
        shunt_rejects_stage(rejects, &piece->entry, piece->statement, reason);
    }
}

static void report(const shunt_review *review, const shunt_piece *piece)
{
    shunt_error error;
    shunt_error_set(&error, SHUNT_ERR_INVALID, "the target refused a write; see SHOW REJECTS: %.*s: %d: %.*s",
                    SHUNT_STR_ARG(piece->entry.device), piece->reason->code, SHUNT_STR_ARG(piece->reason->message));
    shunt_consumer_report(&review->pipe->consumer, &error, false);
}

shunt_status shunt_review_record(shunt_review *review, shunt_batch *batch, bool target_may_lose, int64_t now_ms,
                                 shunt_error *err)
{
    shunt_stretch held = shunt_rejects_get_stats(review->pipe->rejects).held;
    if (!batch->has_reasons && held.start == held.end) {
        return SHUNT_OK;
    }
    const shunt_piece *example = NULL;
    uint64_t refused = 0;
    for (const shunt_piece *piece = batch->first; piece != NULL && !batch->of_rejects; piece = piece->next) {
        example = piece->state == SHUNT_PIECE_REFUSED && piece->entry.points > 0 ? piece : example;
        refused += piece->state == SHUNT_PIECE_REFUSED ? piece->entry.points : 0;
    }
    bool keeps = true;
    shunt_counts *counts = &batch->advance.counts;
    if (refused > 0 && ((review->pipe->dir->options.drops_oldest &&
                         drop_oldest(review, &counts->rejects_dropped, &keeps, err) != SHUNT_OK) ||
                        (keeps && shunt_review_check_room(review, err) != SHUNT_OK))) {
        return err->status;
    }
    for (shunt_piece *piece = batch->first; piece != NULL; piece = piece->next) {
        piece->state = keeps ? piece->state : SHUNT_PIECE_DONE;
        stage_piece(review, batch, piece, target_may_lose, now_ms);
    }
    if (shunt_rejects_write(review->pipe->rejects, batch->rejects_end, err) != SHUNT_OK) {
        return err->status;
    }
    counts->rejected = batch->is_repeat ? 0 : refused;
    counts->rejects_dropped += keeps ? 0 : counts->rejected;
    if (example != NULL) {
        report(review, example);
    }
    return SHUNT_OK;
}
