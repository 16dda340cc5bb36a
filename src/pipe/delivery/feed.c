#include "pipe/delivery/feed.h"

#include "pipe/delivery/changes.h"

enum { OWN_RECORD_BYTES = 512 << 10 };

void shunt_feed_rest(shunt_feed *feed)
{
    shunt_journal_reader_fini(&feed->reader);
    shunt_record_fini(&feed->record);
    shunt_row_filter_fini(&feed->filter);
    shunt_buf_fini(&feed->text);
}

void shunt_feed_fini(shunt_feed *feed)
{
    shunt_feed_rest(feed);
    shunt_processor_free(feed->processor);
    *feed = (shunt_feed){.pipe = feed->pipe};
}

/* Takes the state, and frees it. */
static shunt_status start_at(shunt_feed *feed, uint64_t position, shunt_buf *state, shunt_error *err)
{
    shunt_processor_free(feed->processor);
    feed->processor = NULL;
    feed->position = position;
    feed->reader.journal = feed->pipe->dir->journal;
    feed->recipe = shunt_recipe_at(feed->pipe->recipe, position, &feed->recipe_until);
    shunt_row_filter_fini(&feed->filter);
    feed->filter.pattern = feed->recipe->source.pattern;
    shunt_status status =
        state->failed ? shunt_fail_memory(err)
                      : shunt_processor_new(&feed->recipe->clauses[SHUNT_PROCESSOR],
                                            &feed->recipe->clocks[SHUNT_PROCESSOR], &feed->text, &feed->processor, err);
    if (status == SHUNT_OK &&
        (status = shunt_processor_load(feed->processor, shunt_buf_str(state), err)) == SHUNT_ERR_CORRUPT) {
        status = err->status = SHUNT_ERR_INVALID; /* which cannot be passed, as damage in the journal can */
    }
    shunt_buf_fini(state);
    return status;
}

shunt_status shunt_feed_follow(shunt_feed *feed, const shunt_feed *leader, shunt_error *err)
{
    shunt_buf state = {0};
    shunt_processor_save(leader->processor, &state);
    return start_at(feed, leader->position, &state, err);
}

shunt_status shunt_feed_place(shunt_feed *feed, bool at_window, shunt_error *err)
{
    shunt_buf state = {0};
    const shunt_progress *progress = shunt_consumer_lock_progress(&feed->pipe->consumer);
    const shunt_mark *mark = &progress->marks[at_window ? 0 : progress->mark_count - 1];
    uint64_t start = mark->position, goal = at_window ? start : progress->position;
    shunt_buf_append(&state, mark->state.data, mark->state.len);
    shunt_consumer_unlock_progress(&feed->pipe->consumer, false);

    shunt_status status = start_at(feed, start, &state, err);
    while (feed->position < goal && (status == SHUNT_OK || status == SHUNT_ERR_CORRUPT)) {
        if (shunt_processor_state_bytes(feed->processor) == 0 && goal <= feed->recipe_until) {
            feed->position = goal;
        } else {
            status = shunt_feed_read(feed, goal, (shunt_feed_outlet){0}, &(shunt_advance){0}, err);
        }
    }
    return status == SHUNT_ERR_CORRUPT ? SHUNT_OK : status;
}

static shunt_status put_rows(void *context, const shunt_insert *insert, shunt_error *err)
{
    const shunt_feed_outlet *outlet = context;
    for (size_t i = 0; i < insert->count && outlet->rows != NULL; i++) {
        if (!outlet->rows(outlet->context, &insert->entries[i])) {
            return shunt_fail_memory(err);
        }
    }
    return SHUNT_OK;
}

/* One statement for each item, since the target refuses a statement whole if one of its series exists. */
static shunt_status put_creation(shunt_feed *feed, shunt_feed_outlet outlet, shunt_error *err)
{
    shunt_creation *creation = &feed->record.creation;
    shunt_creation_cut(creation, feed->recipe->source.pattern);
    if (shunt_processor_adapt(feed->processor, creation, err) != SHUNT_OK) {
        return err->status;
    }
    for (size_t i = 0; i < creation->count; i++) {
        shunt_buf_clear(&feed->text);
        shunt_creation_to_sql(&feed->text, creation->kind, &creation->items[i], 1);
        if (feed->text.failed ||
            !outlet.statement(outlet.context, creation->items[i].path, shunt_buf_str(&feed->text))) {
            return shunt_fail_memory(err);
        }
    }
    return SHUNT_OK;
}

static shunt_status put_change(shunt_feed *feed, bool is_history, shunt_feed_outlet outlet, shunt_error *err)
{
    const shunt_sink *sink = feed->pipe->sink;
    shunt_cut cut;
    if (!shunt_changes_cut(feed->recipe, sink, is_history, &feed->record.change, &feed->record.insert.arena, &cut)) {
        return shunt_fail_memory(err);
    }
    for (size_t next = 0; !cut.is_empty; cut.is_empty = next == cut.change.paths.count) {
        shunt_buf_clear(&feed->text);
        shunt_str path = shunt_changes_print(&feed->text, sink, &cut.change, &next);
        if (feed->text.failed || !outlet.statement(outlet.context, path, shunt_buf_str(&feed->text))) {
            return shunt_fail_memory(err);
        }
    }
    return SHUNT_OK;
}

static shunt_status put_record(shunt_feed *feed, uint64_t position, shunt_feed_outlet outlet, shunt_counts *counts,
                               shunt_error *err)
{
    const shunt_pipe_source *source = &feed->recipe->source;
    shunt_record *record = &feed->record;
    shunt_span times = shunt_pipe_times(feed->pipe, source, position);
    if (record->kind == SHUNT_RECORD_CHANGE) {
        return outlet.statement != NULL ? put_change(feed, position < feed->pipe->definition.history_end, outlet, err)
                                        : SHUNT_OK;
    }
    if (record->kind == SHUNT_RECORD_CREATION) {
        bool wanted = outlet.statement != NULL && feed->pipe->sink->type->is_iotdb &&
                      shunt_pipe_source_takes_schema(source, position < feed->pipe->definition.history_end) &&
                      (record->creation.kind == SHUNT_SCHEMA_DATABASE ? source->takes_databases : source->takes_series);
        return wanted ? put_creation(feed, outlet, err) : SHUNT_OK;
    }
    if (times.first > times.last) {
        return SHUNT_OK;
    }
    if (!shunt_row_filter_apply(&feed->filter, times, &record->insert)) {
        return shunt_fail_memory(err);
    }
    counts->delivered += record->insert.points;
    shunt_status status = record->insert.count == 0
                              ? SHUNT_OK
                              : shunt_processor_run(feed->processor, &record->insert, (shunt_outlet){put_rows, &outlet},
                                                    &counts->skipped, err);
    counts->evicted += shunt_processor_take_evictions(feed->processor);
    return status;
}

static shunt_status read_with(shunt_feed *feed, shunt_journal_reader *reader, uint64_t limit, shunt_feed_outlet outlet,
                              shunt_advance *advance, shunt_error *err)
{
    shunt_journal_record found;
    reader->position = feed->position;
    shunt_status status = shunt_read_record(reader, limit, &found, &feed->record, err);
    advance->end = feed->position = reader->position;
    if (status != SHUNT_OK) {
        return status;
    }
    shunt_catalogue_offer(feed->pipe->dir->catalogue, &found, &feed->record);
    advance->last_ms = found.written_ms;
    return put_record(feed, found.where.start, outlet, &advance->counts, err);
}

shunt_status shunt_feed_read(shunt_feed *feed, uint64_t limit, shunt_feed_outlet outlet, shunt_advance *advance,
                             shunt_error *err)
{
    if (feed->position >= feed->recipe_until && shunt_feed_follow(feed, feed, err) != SHUNT_OK) {
        return err->status;
    }
    uint64_t start = feed->position;
    feed->reader.max_bytes = OWN_RECORD_BYTES;
    shunt_status status = read_with(feed, &feed->reader, limit, outlet, advance, err);
    if (status != SHUNT_ERR_TOO_BIG || feed->position != start) {
        return status;
    }
    shunt_shared_reader *large = &feed->pipe->dir->large;
    shunt_record own = feed->record;
    shunt_journal_reader_fini(&feed->reader); /* many pipes may wait here */
    pthread_mutex_lock(&large->lock);
    large->reader.journal = feed->reader.journal;
    large->was_used = true;
    feed->record = large->record;
    status = read_with(feed, &large->reader, limit, outlet, advance, err);
    large->record = feed->record;
    if (large->reader.window.len > SHUNT_MAX_KEPT_BUFFER_BYTES) {
        shunt_journal_reader_fini(&large->reader);
    }
    pthread_mutex_unlock(&large->lock);
    feed->record = own;
    return status;
}

shunt_status shunt_feed_release(shunt_feed *feed, bool for_good, shunt_feed_outlet outlet, shunt_error *err)
{
    if (feed->position >= feed->recipe_until && shunt_feed_follow(feed, feed, err) != SHUNT_OK) {
        return err->status;
    }
    return (for_good ? shunt_processor_drain : shunt_processor_release_quiet)(feed->processor,
                                                                              (shunt_outlet){put_rows, &outlet}, err);
}
