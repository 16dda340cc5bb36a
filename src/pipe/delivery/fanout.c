#include "pipe/delivery/fanout.h"

#include "pipe/delivery/changes.h"

enum { LOG_MS = 60000 };

static shunt_status make_counter(shunt_fanout *fanout, shunt_error *err)
{
    const shunt_pipe_set *set = fanout->set;
    shunt_interest interests[SHUNT_MAX_PIPES];
    for (size_t i = 0; i < set->count; i++) {
        interests[i] = (shunt_interest){set->pipes[i]->recipe->source.pattern, set->pipes[i]->recipe->source.realtime};
    }
    return shunt_point_counter_new(interests, set->count, &fanout->counter, err);
}

static void add_share(shunt_fanout *fanout, shunt_pipe *pipe, shunt_stretch where, uint64_t points)
{
    if (pipe->staged.end == 0) {
        pipe->staged.start = where.start;
        fanout->touched[fanout->touched_count++] = pipe;
    }
    pipe->staged.end = where.end;
    pipe->staged_points += points;
}

static void note_unwanted(shunt_fanout *fanout, shunt_str device)
{
    size_t len = SHUNT_MIN(device.len, sizeof fanout->unwanted_device - 1);
    *(char *)mempcpy(fanout->unwanted_device, device.ptr, len) = '\0';
    if (shunt_log_is_due(&fanout->log, LOG_MS)) {
        shunt_log(SHUNT_LOG_WARNING, "no pipe wants some points of %s", fanout->unwanted_device);
    }
}

shunt_status shunt_fanout_stage(shunt_fanout *fanout, const shunt_insert *insert, shunt_stretch where, shunt_error *err)
{
    const shunt_pipe_set *set = fanout->set;
    if (insert->count == 0 || set->count == 0) {
        for (size_t i = 0; i < set->count; i++) {
            shunt_pipe *pipe = set->pipes[i];
            if ((pipe->sink->type->is_iotdb && shunt_pipe_source_takes_schema(&pipe->recipe->source, false)) ||
                shunt_changes_taken(pipe->recipe, pipe->sink, false) != 0) {
                add_share(fanout, pipe, where, 0);
            }
        }
        fanout->staged.accepted += insert->points;
        return SHUNT_OK;
    }
    shunt_shares shares;
    if ((fanout->counter == NULL && make_counter(fanout, err) != SHUNT_OK) ||
        shunt_point_counter_count(fanout->counter, insert, &shares, err) != SHUNT_OK) {
        return err->status;
    }
    for (size_t i = 0; i < shares.count; i++) {
        uint32_t place = shares.pipes[i];
        if (shares.points[place] > 0) {
            add_share(fanout, set->pipes[place], where, shares.points[place]);
        }
    }
    fanout->staged.accepted += insert->points;
    fanout->staged.unwanted += shares.unwanted;
    if (shares.unwanted > 0) {
        note_unwanted(fanout, shares.unwanted_device);
    }
    return SHUNT_OK;
}

void shunt_fanout_discard(shunt_fanout *fanout)
{
    for (size_t i = 0; i < fanout->touched_count; i++) {
        fanout->touched[i]->staged = (shunt_stretch){0};
        fanout->touched[i]->staged_points = 0;
    }
    fanout->touched_count = 0;
    fanout->staged = (shunt_totals){0};
}

void shunt_fanout_publish(shunt_fanout *fanout, uint64_t end, int64_t written_ms)
{
    fanout->staged.end = end;
    shunt_pipe_set_publish(fanout->set, fanout->staged, fanout->touched, fanout->touched_count, written_ms);
    shunt_fanout_discard(fanout);
}

shunt_status shunt_fanout_catch_up(shunt_fanout *fanout, shunt_error *err)
{
    shunt_pipe_set *set = fanout->set;
    shunt_journal_extent extent = shunt_journal_get_extent(set->dir.journal);
    shunt_journal_reader reader = {.journal = set->dir.journal, .position = shunt_pipe_set_totals(set).end};
    shunt_record record = {0};
    shunt_status status = SHUNT_OK;
    while (reader.position < extent.written && status == SHUNT_OK) {
        shunt_journal_record found = {.written_ms = 0};
        status = shunt_read_record(&reader, extent.written, &found, &record, err);
        if (status == SHUNT_OK) {
            status = shunt_fanout_stage(fanout, &record.insert, found.where, err);
        } else if (status == SHUNT_ERR_CORRUPT) {
            shunt_log(SHUNT_LOG_ERROR, "%s", err->message);
            status = SHUNT_OK;
        }
        shunt_fanout_publish(fanout, reader.position, found.written_ms);
    }
    shunt_journal_reader_fini(&reader);
    shunt_record_fini(&record);
    return status;
}

void shunt_fanout_forget(shunt_fanout *fanout)
{
    shunt_point_counter_free(fanout->counter);
    fanout->counter = NULL;
}
