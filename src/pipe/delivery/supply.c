#include "pipe/delivery/supply.h"

#include "common/base/clock.h"

enum { MAX_BATCH_JOURNAL_BYTES = 8 << 20, SCOUTED_BYTES = 32 << 20 };

/* A processor's state is saved after this long, or after this much of the journal and several times its own size. */
enum { STATE_MS = 1000, STATE_JOURNAL_BYTES = 1 << 20, STATE_SIZES = 4 };

void shunt_supply_init(shunt_supply *supply, shunt_pipe *pipe)
{
    *supply = (shunt_supply){.feed.pipe = pipe,
                             .scout.pipe = pipe,
                             .overtaking.lookout.pipe = pipe,
                             .batch_bytes = (size_t)pipe->sink->batch_bytes};
}

void shunt_supply_reset(shunt_supply *supply)
{
    shunt_feed_fini(&supply->feed);
    shunt_feed_fini(&supply->scout);
    shunt_overtaking_doubt(&supply->overtaking);
    *supply = (shunt_supply){supply->feed, supply->scout, supply->overtaking, .batch_bytes = supply->batch_bytes};
}

/* When no record waits. */
static int64_t drain_ms(const shunt_supply *supply)
{
    int64_t patience = shunt_processor_idle_ms(supply->feed.processor);
    return patience >= 0 ? supply->active_ms + patience : INT64_MAX;
}

static int64_t quiet_ms(const shunt_supply *supply)
{
    return shunt_processor_quiet_ms(supply->feed.processor) >= 0 ? supply->quiet_ms : INT64_MAX;
}

int64_t shunt_supply_due(shunt_supply *supply, const shunt_consumer_state *state, int64_t now_ms, uint64_t *wake_at)
{
    const shunt_sink *sink = supply->feed.pipe->sink;
    uint64_t position = SHUNT_MAX(supply->feed.position, state->progress.position);
    bool waits = position < state->progress.wanted_end;
    *wake_at = position + (waits ? (uint64_t)sink->batch_bytes : 1);
    if (supply->feed.processor == NULL && !waits) {
        return now_ms;
    }
    if (supply->feed.processor == NULL && supply->due_ms == 0) { /* the records may have waited for long already */
        int64_t age_ms =
            position < state->progress.cursor ? INT64_MAX : shunt_clock_epoch_ms() - state->progress.oldest_ms;
        supply->due_ms = now_ms + sink->batch_delay_ms - SHUNT_MIN(SHUNT_MAX(age_ms, 0), sink->batch_delay_ms);
    }
    if (!waits) {
        supply->due_ms = 0;
        return SHUNT_MIN(supply->unmarked ? supply->marked_ms + STATE_MS : INT64_MAX,
                         SHUNT_MIN(drain_ms(supply), quiet_ms(supply)));
    }
    supply->due_ms = supply->due_ms != 0 ? supply->due_ms : now_ms + sink->batch_delay_ms;
    return state->hurried || state->progress.wanted_end >= *wake_at ? now_ms : supply->due_ms;
}

typedef struct filling {
    shunt_supply *supply;
    shunt_batch *batch;
    shunt_sink *sink;
    const shunt_window_check *check;
} filling;

static bool add_part(void *context, const shunt_entry *entry)
{
    const filling *f = context;
    return shunt_batch_add_shaped(f->batch, f->sink, entry, NULL);
}

static bool add_rows(void *context, const shunt_entry *entry)
{
    const filling *f = context;
    return (f->batch->is_repeat && shunt_window_spares(f->check, entry->device)) ||
           shunt_overtaking_sift(&f->supply->overtaking, entry, f->supply->feed.position, f->batch->is_repeat,
                                 (shunt_feed_outlet){add_part, NULL, context});
}

static bool add_statement(void *context, shunt_str path, shunt_str text)
{
    return shunt_batch_add_statement(((const filling *)context)->batch, path, text) != NULL;
}

static shunt_status read_records(shunt_supply *supply, uint64_t limit, uint64_t drops, filling *f, shunt_error *err)
{
    shunt_feed *feed = &supply->feed;
    uint64_t start = feed->position;
    /* It stops if another record like the last would not fit, as what is left over would cost a call of its own. */
    for (size_t before = 0; feed->position < limit && 2 * f->batch->bytes - before < supply->batch_bytes &&
                            feed->position - start < MAX_BATCH_JOURNAL_BYTES;) {
        before = f->batch->bytes;
        shunt_status status =
            shunt_feed_read(feed, limit, (shunt_feed_outlet){add_rows, add_statement, f}, &f->batch->advance, err);
        if (status != SHUNT_OK && status != SHUNT_ERR_CORRUPT) {
            return status;
        }
        /* It is no damage if retention has dropped these records. */
        if (status == SHUNT_ERR_CORRUPT && shunt_consumer_read(&feed->pipe->consumer).progress.drops == drops) {
            shunt_consumer_report(&feed->pipe->consumer, err, false);
        }
    }
    supply->unmarked_bytes += feed->position - start;
    return SHUNT_OK;
}

static shunt_status release(shunt_supply *supply, bool has_read, filling *f, bool *wants_mark, int64_t now_ms,
                            shunt_error *err)
{
    shunt_feed *feed = &supply->feed;
    shunt_feed_outlet outlet = {add_rows, NULL, f};
    if (has_read ? feed->pipe->recipe->source.snapshot : now_ms >= drain_ms(supply)) {
        *wants_mark = true;
        return shunt_feed_release(feed, true, outlet, err);
    }
    if (now_ms < quiet_ms(supply)) {
        return SHUNT_OK;
    }
    supply->quiet_ms = now_ms + shunt_processor_quiet_ms(feed->processor);
    return shunt_feed_release(feed, false, outlet, err);
}

static shunt_status mark_if_due(shunt_supply *supply, bool wanted, shunt_advance *advance, int64_t now_ms,
                                shunt_error *err)
{
    size_t state_bytes = shunt_processor_state_bytes(supply->feed.processor);
    advance->has_mark = wanted || state_bytes == 0 || (supply->unmarked && now_ms - supply->marked_ms >= STATE_MS) ||
                        supply->unmarked_bytes >= STATE_JOURNAL_BYTES + STATE_SIZES * state_bytes;
    if (advance->has_mark) {
        shunt_processor_save(supply->feed.processor, &advance->mark.state);
        supply->marked_ms = now_ms;
        supply->unmarked_bytes = 0;
        supply->unmarked = false;
    }
    return advance->mark.state.failed ? shunt_fail_memory(err) : SHUNT_OK;
}

static shunt_status place(shunt_supply *supply, const shunt_progress *progress, int64_t now_ms, shunt_error *err)
{
    if (shunt_feed_place(&supply->feed, false, err) != SHUNT_OK) {
        return err->status;
    }
    if (progress->target.run != SHUNT_RUN_DURABLE) {
        shunt_processor_doubt(supply->feed.processor);
    }
    supply->unmarked = progress->marks[progress->mark_count - 1].position < supply->feed.position;
    supply->due_ms = supply->active_ms = supply->marked_ms = now_ms;
    return SHUNT_OK;
}

shunt_status shunt_supply_fill(shunt_supply *supply, const shunt_progress *progress, const shunt_window_check *check,
                               shunt_batch *batch, int64_t now_ms, shunt_error *err)
{
    shunt_feed *feed = &supply->feed;
    if (feed->processor == NULL && place(supply, progress, now_ms, err) != SHUNT_OK) {
        return err->status;
    }
    uint64_t start = feed->position = SHUNT_MAX(feed->position, progress->position);
    filling f = {supply, batch, feed->pipe->sink, check};
    batch->is_repeat = start < progress->cursor;
    if (read_records(supply, batch->is_repeat ? progress->cursor : progress->wanted_end, progress->drops, &f, err) !=
        SHUNT_OK) {
        return err->status;
    }
    bool has_read = feed->position > start, has_caught_up = feed->position >= progress->wanted_end, wants_mark = false;
    supply->is_behind = !has_caught_up;
    supply->active_ms = has_read ? now_ms : supply->active_ms;
    supply->due_ms = now_ms + (has_caught_up ? f.sink->batch_delay_ms : 0);
    if (has_caught_up && release(supply, has_read, &f, &wants_mark, now_ms, err) != SHUNT_OK) {
        return err->status;
    }
    supply->unmarked |= has_read || batch->bytes > 0;
    batch->advance.sent = batch->bytes;
    batch->advance.counts = batch->is_repeat ? (shunt_counts){0} : batch->advance.counts;
    return mark_if_due(supply, wants_mark, &batch->advance, now_ms, err);
}

typedef struct scouting {
    shunt_supply *supply;
    shunt_probes *probes;
    bool met_statement;
    const shunt_window_check *check; /* while it reads records that were delivered before */
} scouting;

static bool consider_part(void *context, const shunt_entry *entry, bool alone, const shunt_reply_status *refusal)
{
    const scouting *s = context;
    (void)alone;
    /* A row that passed a CREATE would make its series with the target's defaults, so that is the last resort. */
    if (refusal == NULL && (!s->met_statement || s->probes->by_series)) {
        shunt_probes_consider(s->probes, entry);
    }
    return true;
}

static bool consider_shaped(void *context, const shunt_entry *entry)
{
    const scouting *s = context;
    return shunt_sink_shape(s->supply->scout.pipe->sink, entry, (shunt_shaper){consider_part, context});
}

static bool consider_rows(void *context, const shunt_entry *entry)
{
    const scouting *s = context;
    if (s->check != NULL && shunt_window_spares(s->check, entry->device)) {
        return true; /* it would not be sent again in its turn, nor would what has overwritten it */
    }
    return shunt_overtaking_sift(&s->supply->overtaking, entry, s->supply->scout.position, true,
                                 (shunt_feed_outlet){consider_shaped, NULL, context});
}

static bool consider_statement(void *context, shunt_str path, shunt_str text)
{
    (void)path;
    (void)text;
    return ((scouting *)context)->met_statement = true;
}

shunt_status shunt_supply_scout(shunt_supply *supply, shunt_sender *sender, const shunt_progress *progress,
                                const shunt_window_check *check, shunt_error *err)
{
    shunt_feed *scout = &supply->scout;
    scouting s = {supply, &sender->probes, false, NULL};
    uint64_t limit = progress->wanted_end;
    shunt_probes_begin_round(s.probes);
    for (size_t i = 0; i < sender->batch_count; i++) {
        for (const shunt_piece *piece = sender->batches[i]->first; piece != NULL; piece = piece->next) {
            s.met_statement |= piece->state == SHUNT_PIECE_PENDING && piece->statement.ptr != NULL;
            if (piece->state == SHUNT_PIECE_PENDING && piece->statement.ptr == NULL) {
                consider_part(&s, &piece->entry, false, NULL);
            }
        }
    }
    shunt_status status = scout->processor == NULL ? shunt_feed_follow(scout, &supply->feed, err) : SHUNT_OK;
    for (uint64_t end = SHUNT_MIN(limit, scout->position + SCOUTED_BYTES);
         scout->position < end && !shunt_probes_are_full(s.probes) &&
         (status == SHUNT_OK || status == SHUNT_ERR_CORRUPT);) {
        s.check = scout->position < progress->cursor ? check : NULL;
        status = shunt_feed_read(scout, limit, (shunt_feed_outlet){consider_rows, consider_statement, &s},
                                 &(shunt_advance){0}, err);
    }
    if (scout->position >= limit) {
        shunt_probes_end_sweep(s.probes);
        shunt_feed_fini(scout);
    }
    return status == SHUNT_ERR_CORRUPT ? SHUNT_OK : status;
}
