/* The log is a journal, and has an intake of its own, which syncs it off the loop and keeps what must wait. */
#include "pipe/listeners/publish_rejects.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/log.h"
#include "pipe/journal/state_file.h"

enum { RECORD_KIND = 1, SEGMENTS = 16, RECORD_HEAD_BYTES = 24 };

struct shunt_publish_rejects {
    shunt_publish_rejects_options options;
    shunt_journal *journal;
    shunt_intake *intake;
    shunt_stretch held; /* what is written, and counted in `on_disk` */
    uint64_t kept, staged, dropped;
};

static bool read_record(const shunt_journal_record *record, shunt_refused_publish *publish)
{
    shunt_reader in = shunt_reader_over(record->payload);
    bool is_known = shunt_reader_u8(&in) == RECORD_KIND;
    publish->code = (int)shunt_reader_be32(&in);
    shunt_str *texts[] = {&publish->topic, &publish->client, &publish->user, &publish->cause, &publish->payload};
    for (size_t i = 0; i < SHUNT_COUNT(texts); i++) {
        *texts[i] = shunt_reader_sized(&in);
    }
    publish->received_ms = record->written_ms;
    return is_known && !in.failed;
}

static void write_record(shunt_buf *out, const shunt_refused_publish *publish)
{
    shunt_buf_u8(out, RECORD_KIND);
    shunt_buf_be32(out, (uint32_t)publish->code);
    shunt_str texts[] = {publish->topic, publish->client, publish->user, publish->cause, publish->payload};
    for (size_t i = 0; i < SHUNT_COUNT(texts); i++) {
        shunt_buf_sized(out, texts[i]);
    }
}

shunt_status shunt_publish_rejects_read(shunt_publish_rejects *rejects, uint64_t *position, size_t bytes,
                                        shunt_publish_visitor *visit, void *context, bool *has_more, shunt_error *err)
{
    *has_more = false;
    if (rejects == NULL) {
        return SHUNT_OK;
    }
    uint64_t start = SHUNT_MAX(*position, rejects->held.start);
    shunt_journal_reader reader = {.journal = rejects->journal, .position = start};
    shunt_status status = SHUNT_OK;
    for (bool goes_on = true; goes_on && reader.position < rejects->held.end && reader.position - start < bytes;) {
        shunt_journal_record record;
        shunt_refused_publish publish;
        status = shunt_journal_read(&reader, rejects->held.end, &record, err);
        if (status == SHUNT_ERR_CORRUPT) {
            shunt_log(SHUNT_LOG_ERROR, "%s", err->message);
            status = SHUNT_OK;
            continue;
        }
        goes_on = status == SHUNT_OK && (!read_record(&record, &publish) || visit(context, &publish));
    }
    *position = reader.position;
    *has_more = reader.position < rejects->held.end;
    shunt_journal_reader_fini(&reader);
    return status;
}

static bool count_one(void *count, const shunt_refused_publish *publish)
{
    (void)publish;
    ++*(uint64_t *)count;
    return true;
}

/* Adds those before `end`. */
static shunt_status count(shunt_publish_rejects *rejects, uint64_t end, uint64_t *out, shunt_error *err)
{
    return shunt_publish_rejects_read(rejects, &(uint64_t){0}, (size_t)(end - rejects->held.start), count_one, out,
                                      &(bool){0}, err);
}

static void note_extent(shunt_publish_rejects *rejects)
{
    shunt_journal_extent extent = shunt_journal_get_extent(rejects->journal);
    *rejects->options.on_disk += (extent.written - extent.start) - (rejects->held.end - rejects->held.start);
    rejects->held = (shunt_stretch){extent.start, extent.written};
}

/* False if the oldest segment cannot go yet. */
static bool drop_oldest(shunt_publish_rejects *rejects)
{
    shunt_error err = {0};
    uint64_t start = rejects->held.start, end = shunt_journal_boundary(rejects->journal, start + 1), lost = 0;
    if (count(rejects, end, &lost, &err) != SHUNT_OK ||
        shunt_journal_trim(rejects->journal, end, 0, &err) != SHUNT_OK) {
        shunt_log(SHUNT_LOG_ERROR, "%s", err.message);
    }
    note_extent(rejects);
    if (rejects->held.start == start) {
        return false;
    }
    rejects->kept -= SHUNT_MIN(lost, rejects->kept);
    rejects->dropped += lost;
    return true;
}

/* ---- What its intake needs ---- */

static bool has_room(void *context, uint64_t end, shunt_error *obstacle)
{
    shunt_publish_rejects *rejects = context;
    while (end - rejects->held.start > rejects->options.room_bytes) {
        if (!rejects->options.drops_oldest || !drop_oldest(rejects)) {
            shunt_error_set(
                obstacle, SHUNT_ERR_UNAVAILABLE,
                "the refused publishes have filled their room; see SHOW MQTT REJECTS, and DROP MQTT REJECTS");
            return false;
        }
    }
    if (!shunt_intake_has_room(rejects->options.rows, end - rejects->held.end)) {
        shunt_error_set(obstacle, SHUNT_ERR_UNAVAILABLE,
                        "the gateway is at its disk limit, and cannot keep a refused publish");
        return false;
    }
    return true;
}

static shunt_status on_staged(void *context, const shunt_insert *insert, shunt_stretch where, shunt_error *err)
{
    (void)insert;
    (void)where;
    (void)err;
    ((shunt_publish_rejects *)context)->staged++;
    return SHUNT_OK;
}

static void on_written(void *context, uint64_t end, int64_t written_ms)
{
    shunt_publish_rejects *rejects = context;
    (void)end;
    (void)written_ms;
    rejects->kept += rejects->staged;
    rejects->staged = 0;
    note_extent(rejects);
}

static void on_discarded(void *context)
{
    ((shunt_publish_rejects *)context)->staged = 0;
}

/* ---- Opening, adding and dropping ---- */

static shunt_status start(shunt_publish_rejects *rejects, struct event_base *base, const char *directory,
                          shunt_error *err)
{
    const shunt_publish_rejects_options *options = &rejects->options;
    shunt_journal_options log = {.directory = directory, .segment_bytes = options->room_bytes / SEGMENTS};
    if (shunt_journal_open(&log, &rejects->journal, &(shunt_error){0}, err) != SHUNT_OK ||
        shunt_directory_sync(options->data, err) != SHUNT_OK) {
        return err->status;
    }
    note_extent(rejects);
    if (count(rejects, rejects->held.end, &rejects->kept, err) != SHUNT_OK) {
        return err->status;
    }
    shunt_intake_options intake = {.journal = rejects->journal,
                                   .readers = {on_staged, on_written, on_discarded, has_room, NULL, rejects},
                                   .syncs_later = options->syncs_later,
                                   .is_aside = true,
                                   .full_timeout_ms = options->full_timeout_ms,
                                   .max_record_bytes = options->room_bytes,
                                   .max_waiting_bytes = options->room_bytes};
    return shunt_intake_new(base, &intake, &rejects->intake, err);
}

shunt_status shunt_publish_rejects_open(struct event_base *base, const shunt_publish_rejects_options *options,
                                        shunt_publish_rejects **out, shunt_error *err)
{
    char directory[PATH_MAX + 16];
    snprintf(directory, sizeof directory, "%s/mqtt-rejects", options->data);
    *out = NULL;
    if (!options->makes_directory && access(directory, F_OK) != 0) {
        return SHUNT_OK;
    }
    shunt_publish_rejects *rejects = malloc(sizeof *rejects);
    if (rejects == NULL) {
        return shunt_fail_memory(err);
    }
    *rejects = (shunt_publish_rejects){.options = *options};
    if (start(rejects, base, directory, err) != SHUNT_OK) {
        shunt_publish_rejects_close(rejects);
        return err->status;
    }
    *out = rejects;
    return SHUNT_OK;
}

void shunt_publish_rejects_close(shunt_publish_rejects *rejects)
{
    if (rejects != NULL) {
        shunt_intake_free(rejects->intake);
        shunt_journal_free(rejects->journal);
        free(rejects);
    }
}

shunt_code shunt_publish_rejects_add(shunt_publish_rejects *rejects, const shunt_refused_publish *publish,
                                     bool may_wait, shunt_ticket *ticket, shunt_error *err)
{
    shunt_buf record = {0};
    write_record(&record, publish);
    shunt_code code;
    if (record.failed) {
        code = shunt_refuse_memory(err);
    } else if (!may_wait && !shunt_intake_has_room(rejects->intake, RECORD_HEAD_BYTES + record.len)) {
        rejects->dropped++;
        code = shunt_refuse(err, SHUNT_CODE_WRITE_REJECTED, "there is no room for a refused publish");
    } else {
        code = shunt_intake_put(rejects->intake, shunt_buf_str(&record), ticket, err);
    }
    shunt_buf_fini(&record);
    return code;
}

shunt_status shunt_publish_rejects_drop(shunt_publish_rejects *rejects, shunt_error *err)
{
    if (rejects == NULL) {
        return SHUNT_OK;
    }
    shunt_intake_settle(rejects->intake);
    shunt_intake_rest(rejects->intake);
    bool dropped = shunt_journal_seal(rejects->journal, err) == SHUNT_OK &&
                   shunt_journal_trim(rejects->journal, rejects->held.end, 0, err) == SHUNT_OK;
    note_extent(rejects);
    rejects->kept = 0;
    return count(rejects, rejects->held.end, &rejects->kept, err) == SHUNT_OK && dropped ? SHUNT_OK : err->status;
}

shunt_publish_rejects_stats shunt_publish_rejects_get_stats(const shunt_publish_rejects *rejects)
{
    if (rejects == NULL) {
        return (shunt_publish_rejects_stats){.obstacle = ""};
    }
    shunt_intake_stats intake = shunt_intake_get_stats(rejects->intake);
    return (shunt_publish_rejects_stats){rejects->kept, rejects->dropped, intake.waiting_requests, intake.obstacle};
}
