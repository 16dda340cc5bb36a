#include "pipe/delivery/overtaking.h"

#include <assert.h>

#include "common/base/hash.h"

/* Only the last so many bytes of the journal count as new. */
enum { NEW_BYTES = 8 << 20, SCAN_STEP_BYTES = 8 << 20 };

typedef struct known_device {
    int64_t latest;
    shunt_span corrected; /* holds the times of its corrections */
    uint64_t owed_to, statement_at;
    uint64_t labels; /* a digest of its last row's */
    bool has_rows;
} known_device;

bool shunt_overtaking_applies(const shunt_pipe *pipe)
{
    return pipe->sink->realtime_first && !pipe->recipe->has_state;
}

void shunt_overtaking_tangle(const shunt_overtaking *overtaking, uint64_t position)
{
    const shunt_overtaking *o = overtaking;
    if (o->sent.end > 0 && (position > o->sent.start || o->corrections.points.count > 0)) {
        shunt_consumer *consumer = &o->lookout.pipe->consumer;
        shunt_progress *progress = shunt_consumer_lock_progress(consumer);
        bool grows = o->sent.end > progress->tangled_to;
        progress->tangled_to = SHUNT_MAX(progress->tangled_to, o->sent.end);
        shunt_consumer_unlock_progress(consumer, grows);
    }
}

void shunt_overtaking_doubt(shunt_overtaking *overtaking)
{
    overtaking->owed_to = overtaking->lookout.position;
    overtaking->left_out_to = 0;
}

void shunt_overtaking_fini(shunt_overtaking *overtaking)
{
    shunt_overtaking_tangle(overtaking, UINT64_MAX);
    shunt_feed_fini(&overtaking->lookout);
    shunt_map_fini(&overtaking->devices);
    shunt_arena_fini(&overtaking->memory);
    shunt_corrections_fini(&overtaking->corrections);
    *overtaking = (shunt_overtaking){.lookout = overtaking->lookout};
}

/* Looking out */

typedef struct looking {
    shunt_overtaking *overtaking;
    shunt_batch *batch; /* NULL while it only scans */
    uint64_t delivered_to;
} looking;

/* Sets *out to NULL if there are too many. False if memory ran out. */
static bool meet(shunt_overtaking *o, shunt_str path, known_device **out)
{
    *out = shunt_map_get(&o->devices, path);
    if (*out != NULL || o->devices.count == SHUNT_MAX_OVERTAKING_DEVICES) {
        return true;
    }
    shunt_str key = shunt_arena_copy(&o->memory, path);
    if (key.ptr == NULL || (*out = shunt_arena_alloc(&o->memory, 1, sizeof **out)) == NULL) {
        return false;
    }
    **out = (known_device){.latest = INT64_MIN, .corrected = {INT64_MAX, INT64_MIN}};
    return shunt_map_put(&o->devices, key, *out);
}

static bool may_meet_reject(shunt_rejects *rejects, const shunt_entry *entry, shunt_span times)
{
    shunt_reader names = shunt_reader_over(entry->names.packed);
    for (uint32_t column = 0; column < entry->names.count; column++) {
        if (shunt_rejects_may_hold(rejects, entry->device, shunt_reader_sized(&names), times)) {
            return true;
        }
    }
    return false;
}

static bool look_at_rows(void *context, const shunt_entry *entry)
{
    const looking *l = context;
    shunt_overtaking *o = l->overtaking;
    shunt_pipe *pipe = o->lookout.pipe;
    known_device *device = NULL;
    bool fits = meet(o, entry->device, &device);
    if (!fits || device == NULL) {
        return fits;
    }
    uint64_t record = o->lookout.position;
    shunt_span times = shunt_entry_times(entry);
    bool corrects = device->has_rows && times.first <= device->latest;
    bool goes = l->batch != NULL && SHUNT_MAX(o->statement_at, device->statement_at) <= l->delivered_to &&
                !may_meet_reject(pipe->rejects, entry, times);
    if (goes && corrects) {
        goes = shunt_corrections_add(&o->corrections, device, entry, device->latest, record);
        device->corrected.first = SHUNT_MIN(device->corrected.first, times.first);
        device->corrected.last = SHUNT_MAX(device->corrected.last, SHUNT_MIN(times.last, device->latest));
    }
    /* The attributes of a table's device have no time, so the backlog overwrites new ones. */
    uint64_t labels = entry->labels.len > 0 ? shunt_hash_str(entry->labels) : 0;
    bool is_last_write = !corrects && (!device->has_rows || labels == device->labels);
    device->owed_to = goes && is_last_write ? device->owed_to : record;
    device->labels = labels;
    device->latest = SHUNT_MAX(device->latest, times.last);
    device->has_rows = true;
    return !goes || shunt_batch_add_shaped(l->batch, pipe->sink, entry, NULL);
}

/* The path of a statement that creates series is their device. Any other may concern all. */
static bool look_at_statement(void *context, shunt_str path, shunt_str text)
{
    shunt_overtaking *o = ((const looking *)context)->overtaking;
    known_device *device = NULL;
    if (shunt_sql_creates_series(text) && !meet(o, path, &device)) {
        return false;
    }
    *(device != NULL ? &device->statement_at : &o->statement_at) = o->lookout.position;
    return true;
}

/* Damage is passed here, and reported when its turn comes. */
static shunt_status look_at_record(looking *l, uint64_t limit, shunt_error *err)
{
    shunt_status status =
        shunt_feed_read(&l->overtaking->lookout, limit, (shunt_feed_outlet){look_at_rows, look_at_statement, l},
                        &(shunt_advance){0}, err);
    return status == SHUNT_ERR_CORRUPT ? SHUNT_OK : status;
}

static uint64_t start_of_new(const shunt_progress *progress, uint64_t position)
{
    uint64_t end = progress->wanted_end;
    return SHUNT_MAX(SHUNT_MAX(position, progress->cursor), end - SHUNT_MIN(end, NEW_BYTES));
}

bool shunt_overtaking_must_scan(const shunt_overtaking *overtaking, const shunt_progress *progress, uint64_t position)
{
    const shunt_feed *lookout = &overtaking->lookout;
    return lookout->processor == NULL ||
           lookout->position < SHUNT_MIN(start_of_new(progress, position), progress->wanted_end);
}

shunt_status shunt_overtaking_scan(shunt_overtaking *overtaking, const shunt_progress *progress, uint64_t position,
                                   shunt_error *err)
{
    shunt_feed *lookout = &overtaking->lookout;
    /* It starts with the window, which may be sent again. All that it knew before that is of no more use. */
    if (lookout->processor == NULL || lookout->position < progress->marks[0].position) {
        shunt_overtaking_fini(overtaking);
        return shunt_feed_place(lookout, true, err);
    }
    looking l = {.overtaking = overtaking};
    uint64_t end = SHUNT_MIN(start_of_new(progress, position), lookout->position + SCAN_STEP_BYTES);
    while (lookout->position < SHUNT_MIN(end, progress->wanted_end)) {
        if (look_at_record(&l, progress->wanted_end, err) != SHUNT_OK) {
            return err->status;
        }
    }
    return SHUNT_OK;
}

shunt_status shunt_overtaking_fill(shunt_overtaking *overtaking, const shunt_progress *progress, size_t max_bytes,
                                   shunt_batch *batch, shunt_error *err)
{
    shunt_overtaking *o = overtaking;
    assert(o->lookout.processor != NULL);
    if (o->corrections.last_record <= progress->position) {
        shunt_corrections_fini(&o->corrections);
    }
    looking l = {o, batch, progress->position};
    uint64_t start = o->lookout.position;
    while (o->lookout.position < progress->wanted_end) {
        if (batch->bytes >= max_bytes) { /* newer rows take the place of these */
            shunt_batch_reset(batch);
            start = o->owed_to = o->lookout.position;
        }
        if (look_at_record(&l, progress->wanted_end, err) != SHUNT_OK) {
            return err->status;
        }
    }
    batch->is_ahead = true;
    batch->advance.end = o->lookout.position;
    if (batch->first != NULL) {
        o->sent = (shunt_stretch){o->sent.end > 0 ? o->sent.start : start, o->lookout.position};
    }
    return SHUNT_OK;
}

void shunt_overtaking_settle(shunt_overtaking *overtaking, const shunt_batch *batch)
{
    for (const shunt_piece *piece = batch->first; piece != NULL && batch->has_reasons; piece = piece->next) {
        known_device *device =
            piece->state == SHUNT_PIECE_REFUSED ? shunt_map_get(&overtaking->devices, piece->entry.device) : NULL;
        if (device != NULL) {
            device->owed_to = SHUNT_MAX(device->owed_to, batch->advance.end);
        }
    }
    overtaking->accepted_to = batch->advance.end;
}

/* When their turn comes */

bool shunt_overtaking_sift(shunt_overtaking *overtaking, const shunt_entry *entry, uint64_t record, bool is_repeat,
                           shunt_feed_outlet outlet)
{
    shunt_overtaking *o = overtaking;
    const known_device *device = o->devices.count > 0 ? shunt_map_get(&o->devices, entry->device) : NULL;
    if (device == NULL) {
        return outlet.rows(outlet.context, entry);
    }
    if (!is_repeat && record > SHUNT_MAX(o->owed_to, device->owed_to) && record <= o->accepted_to) {
        o->left_out_to = record;
        return true;
    }
    shunt_span times = shunt_entry_times(entry);
    return record < o->corrections.last_record && times.first <= device->corrected.last &&
                   times.last >= device->corrected.first
               ? shunt_corrections_sift(&o->corrections, device, entry, record, outlet.rows, outlet.context)
               : outlet.rows(outlet.context, entry);
}
