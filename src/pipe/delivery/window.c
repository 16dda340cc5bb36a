#include "pipe/delivery/window.h"

#include <stdlib.h>

#include "pipe/delivery/feed.h"

enum { NEVER, ONCE, TWICE, ALWAYS = UINT8_MAX, MAX_WITNESS_BYTES = 4096 };

typedef struct watched_device {
    shunt_witness witness; /* without a point if none can speak for it */
    int64_t latest;
    bool has_rows;
    char path[];
} watched_device;

void shunt_window_check_fini(shunt_window_check *check)
{
    for (size_t i = 0; i < check->devices.count; i++) {
        watched_device *device = check->devices.entries[i].value;
        shunt_buf_fini(&device->witness.point.bytes);
        free(device);
    }
    shunt_map_fini(&check->devices);
    shunt_rows_fini(&check->rows);
    *check = (shunt_window_check){.was_cut = check->was_cut};
}

static watched_device *watch(shunt_window_check *check, shunt_str path)
{
    watched_device *device = shunt_map_get(&check->devices, path);
    if (device == NULL && check->devices.count < SHUNT_MAX_WITNESSES &&
        (device = calloc(1, sizeof *device + path.len)) != NULL &&
        !shunt_map_put(&check->devices, (shunt_str){memcpy(device->path, path.ptr, path.len), path.len}, device)) {
        free(device);
        return NULL;
    }
    return device;
}

/* The point must be of the last write, and be new: one that an earlier write had left there would prove nothing. */
static bool watch_rows(void *context, const shunt_entry *entry)
{
    shunt_window_check *check = context;
    watched_device *device = watch(check, entry->device);
    shunt_rows *rows = &check->rows;
    if (device == NULL || entry->points == 0 || !shunt_rows_open(rows, entry)) {
        check->has_unwatched |= entry->points > 0;
        return device == NULL || entry->points == 0;
    }
    int64_t before = device->latest;
    bool had_rows = device->has_rows, repeats_time = false;
    for (uint32_t row = 0; row < entry->rows && shunt_rows_next(rows); row++) {
        repeats_time = row > 0 && rows->time <= device->latest;
        device->latest = device->has_rows ? SHUNT_MAX(device->latest, rows->time) : rows->time;
        device->has_rows = true;
    }
    bool is_new = !check->is_tangled && !repeats_time && (!had_rows || rows->time > before);
    device->witness.point.row.points = 0;
    for (size_t column = rows->count; is_new && column-- > 0;) {
        const shunt_cell *cell = &rows->cells[column];
        if (cell->value.type != SHUNT_TYPE_NULL && cell->value.bytes.len <= MAX_WITNESS_BYTES &&
            !shunt_rejects_may_hold(check->rejects, entry->device, cell->name, (shunt_span){rows->time, rows->time})) {
            shunt_held_point_set(&device->witness.point, rows, column);
            break;
        }
    }
    return true;
}

/* Creating again what exists changes nothing, so statements are repeated with any rows, and by themselves if there are
 * none. */
static bool watch_statement(void *context, shunt_str path, shunt_str text)
{
    shunt_window_check *check = context;
    (void)path;
    check->erases |= !shunt_str_strip_prefix(&text, "CREATE ");
    check->has_statements = true;
    return true;
}

static shunt_status watch_window(shunt_window_check *check, shunt_pipe *pipe, const shunt_sender *sender,
                                 const shunt_progress *progress, shunt_error *err)
{
    shunt_feed feed = {.pipe = pipe};
    uint64_t end = progress->position;
    shunt_status status = shunt_feed_place(&feed, true, err);
    while (feed.position < end && (status == SHUNT_OK || status == SHUNT_ERR_CORRUPT)) {
        check->is_tangled = feed.position < progress->tangled_to;
        status = shunt_feed_read(&feed, end, (shunt_feed_outlet){watch_rows, watch_statement, check},
                                 &(shunt_advance){0}, err);
    }
    shunt_feed_fini(&feed);
    check->is_tangled = end < progress->tangled_to;
    bool fits = true;
    for (size_t i = 0; i < sender->batch_count; i++) {
        for (const shunt_piece *piece = sender->batches[i]->first; piece != NULL && fits; piece = piece->next) {
            if (piece->state == SHUNT_PIECE_DONE) {
                fits = piece->statement.ptr != NULL ? watch_statement(check, piece->entry.device, piece->statement)
                                                    : watch_rows(check, &piece->entry);
            }
        }
    }
    return !fits ? shunt_fail_memory(err) : status == SHUNT_ERR_CORRUPT ? SHUNT_OK : status;
}

static shunt_status recall(shunt_window_check *check, shunt_sink *sink, shunt_error *err)
{
    shunt_witness **witnesses = calloc(check->devices.count + 1, sizeof(shunt_witness *));
    if (witnesses == NULL) {
        return shunt_fail_memory(err);
    }
    size_t count = 0;
    for (size_t i = 0; i < check->devices.count; i++) {
        watched_device *device = check->devices.entries[i].value;
        device->witness.recall = SHUNT_UNKNOWN;
        witnesses[count] = &device->witness;
        count += device->witness.point.row.points > 0;
    }
    /* A link may be too poor for the questions, and yet carry rows. */
    bool asks = count > 0 && !check->was_cut && sink->type->recall != NULL;
    shunt_status status = asks ? sink->type->recall(sink, witnesses, count, err) : SHUNT_OK;
    check->was_cut = status != SHUNT_OK;
    free(witnesses);
    return status;
}

static shunt_recall worst_of(const shunt_window_check *check)
{
    shunt_recall worst = check->has_unwatched || check->erases || (check->has_statements && check->devices.count == 0)
                             ? SHUNT_UNKNOWN
                             : SHUNT_HELD;
    for (size_t i = 0; i < check->devices.count; i++) {
        worst = SHUNT_MAX(worst, ((const watched_device *)check->devices.entries[i].value)->witness.recall);
    }
    return worst;
}

/* How often a row may be repeated. Behind a load balancer session ids fall without a restart, so they alone do not
 * start the window over while it is being sent again. */
static unsigned repeats_for(shunt_recall worst, shunt_target before, shunt_target now, bool is_repeating)
{
    bool is_new_gateway = before.run != 0 && now.run != 0;
    bool restarted = before.node == now.node && now.session <= before.session;
    if (worst == SHUNT_HELD) {
        return NEVER;
    }
    if (is_new_gateway || (restarted && (worst == SHUNT_MISSING || !is_repeating))) {
        return ALWAYS;
    }
    return restarted || worst == SHUNT_MISSING ? TWICE : ONCE;
}

static bool is_held(const shunt_window_check *check, shunt_str path)
{
    const watched_device *device = check->erases ? NULL : shunt_map_get(&check->devices, path);
    return device != NULL && device->witness.recall == SHUNT_HELD;
}

bool shunt_window_spares(const shunt_window_check *check, shunt_str device)
{
    return check->spares && is_held(check, device);
}

static bool may_be_lost(void *check, const shunt_piece *piece)
{
    return piece->statement.ptr != NULL || !is_held(check, piece->entry.device);
}

shunt_status shunt_window_verify(shunt_window_check *check, shunt_pipe *pipe, shunt_sender *sender, bool *went_back,
                                 shunt_error *err)
{
    shunt_progress before = shunt_consumer_read(&pipe->consumer).progress;
    shunt_target now = pipe->sink->target;
    bool may_have_lost = before.target.run != SHUNT_RUN_DURABLE &&
                         (before.target.run == 0 || before.target.run != now.run) && pipe->sink->resend.bytes > 0 &&
                         pipe->sink->resend.ms > 0;
    unsigned times = NEVER;
    if (may_have_lost) {
        shunt_window_check_fini(check);
        check->rejects = pipe->rejects;
        if (watch_window(check, pipe, sender, &before, err) != SHUNT_OK || recall(check, pipe->sink, err) != SHUNT_OK) {
            return err->status;
        }
        times = repeats_for(worst_of(check), before.target, now, before.position < before.cursor);
        /* Midway, a device's last point may be there although an older row has just been written over a newer one. */
        check->spares = before.position == before.cursor;
    }
    check->is_in_doubt = may_have_lost;
    bool has_resent = may_have_lost && shunt_rejects_get_stats(pipe->rejects).counts.delivered > 0;
    shunt_progress *progress = shunt_consumer_lock_progress(&pipe->consumer);
    *went_back = times != NEVER && shunt_progress_go_back(progress, times);
    progress->doubts_rejects |= has_resent;
    progress->target = now;
    shunt_consumer_unlock_progress(&pipe->consumer, true);
    if (!*went_back) {
        shunt_sender_repeat(sender, times, may_be_lost, check);
    }
    return SHUNT_OK;
}
