#include "pipe/rejects/rejects.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "pipe/journal/state_file.h"
#include "pipe/model/rows.h"

enum { RECORD_BYTES = 1 << 20, LOOSE_RECORD_BYTES = 1024 };

struct shunt_rejects {
    shunt_reject_room *room;
    char path[PATH_MAX + 256];

    pthread_mutex_t lock; /* guards these, which only the writer changes, but for `on_disk` and the index's scratch */
    shunt_journal *log;
    shunt_reject_index index;
    shunt_stretch held;
    uint64_t on_disk, loose_bytes;

    /* The writer's. */
    shunt_item_writer writer;
    uint64_t next_number; /* after the items that are written */
    shunt_error failure;  /* in staging */
    shunt_arena scratch;
};

/* With the lock. */
static void measure(shunt_rejects *rejects)
{
    shunt_journal_extent extent =
        rejects->log != NULL ? shunt_journal_get_extent(rejects->log) : (shunt_journal_extent){0};
    rejects->room->on_disk += extent.written - extent.start - rejects->on_disk;
    rejects->on_disk = extent.written - extent.start;
}

/* With the lock. */
static void hold(shunt_rejects *rejects, shunt_stretch held)
{
    rejects->room->live += (held.end - held.start) - (rejects->held.end - rejects->held.start);
    rejects->held = held;
    measure(rejects);
}

static shunt_journal *log_of(shunt_rejects *rejects)
{
    pthread_mutex_lock(&rejects->lock);
    shunt_journal *log = rejects->log;
    pthread_mutex_unlock(&rejects->lock);
    return log;
}

static shunt_status open_log(shunt_rejects *rejects, bool ends_there, shunt_error *err)
{
    shunt_journal_options options = {.directory = rejects->path,
                                     .segment_bytes = rejects->room->segment_bytes,
                                     .known_end = rejects->held.end,
                                     .ends_there = ends_there};
    shunt_journal *log = NULL;
    if (shunt_journal_open(&options, &log, &(shunt_error){0}, err) != SHUNT_OK ||
        shunt_directory_sync(rejects->room->directory, err) != SHUNT_OK) {
        shunt_journal_free(log);
        return err->status;
    }
    pthread_mutex_lock(&rejects->lock);
    rejects->log = log;
    pthread_mutex_unlock(&rejects->lock);
    return SHUNT_OK;
}

static shunt_status load(shunt_item_reader *reader, uint64_t limit, shunt_error *err)
{
    shunt_status status = shunt_item_reader_load(reader, limit, err);
    if (status == SHUNT_ERR_CORRUPT) {
        shunt_log(SHUNT_LOG_ERROR, "%s", err->message);
    }
    return status == SHUNT_ERR_CORRUPT ? SHUNT_OK : status;
}

/* Brings the index up to date with records that have entered the log, or are leaving it. */
static shunt_status index_records(shunt_rejects *rejects, shunt_stretch records, bool entered, shunt_error *err)
{
    shunt_item_reader reader = {.records = {.journal = rejects->log, .position = records.start}};
    shunt_status status = SHUNT_OK;
    for (uint64_t at = records.start; at < records.end && status == SHUNT_OK; at = reader.records.position) {
        status = load(&reader, records.end, err);
        uint64_t loose = reader.records.position - at < LOOSE_RECORD_BYTES ? reader.records.position - at : 0;
        pthread_mutex_lock(&rejects->lock);
        rejects->loose_bytes += entered ? loose : -SHUNT_MIN(loose, rejects->loose_bytes);
        for (const shunt_item *item; status == SHUNT_OK && (item = shunt_item_read(&reader)) != NULL;) {
            if (!entered) {
                shunt_reject_index_forget(&rejects->index, item);
            } else if (!shunt_reject_index_count(&rejects->index, item, at)) {
                status = shunt_fail_memory(err);
            }
        }
        pthread_mutex_unlock(&rejects->lock);
        rejects->next_number = SHUNT_MAX(rejects->next_number, reader.next_number);
    }
    shunt_item_reader_fini(&reader);
    return status;
}

static shunt_status recover(shunt_rejects *rejects, const shunt_stretch *saved, shunt_error *err)
{
    shunt_stretch held = saved != NULL ? *saved : (shunt_stretch){0};
    rejects->held = (shunt_stretch){held.end, held.end};
    if (access(rejects->path, F_OK) != 0 && held.start == held.end) {
        return SHUNT_OK;
    }
    if (open_log(rejects, saved != NULL, err) != SHUNT_OK) {
        return err->status;
    }
    shunt_journal_extent extent = shunt_journal_get_extent(rejects->log);
    hold(rejects, (shunt_stretch){saved != NULL ? held.start : extent.start, extent.written});
    shunt_status status = index_records(rejects, rejects->held, true, err);
    shunt_item_writer_reset(&rejects->writer, rejects->next_number);
    return status;
}

shunt_status shunt_rejects_open(shunt_reject_room *room, const char *name, const shunt_stretch *saved,
                                shunt_rejects **out, shunt_error *err)
{
    shunt_rejects *rejects = malloc(sizeof *rejects);
    if (rejects == NULL) {
        return shunt_fail_memory(err);
    }
    *rejects = (shunt_rejects){.room = room, .lock = PTHREAD_MUTEX_INITIALIZER};
    snprintf(rejects->path, sizeof rejects->path, "%s/%s.log", room->directory, name);
    if (recover(rejects, saved, err) != SHUNT_OK) {
        shunt_rejects_free(rejects);
        return err->status;
    }
    *out = rejects;
    return SHUNT_OK;
}

void shunt_rejects_free(shunt_rejects *rejects)
{
    if (rejects != NULL) {
        shunt_journal_free(rejects->log);
        rejects->log = NULL;
        hold(rejects, (shunt_stretch){0});
        shunt_reject_index_fini(&rejects->index);
        shunt_item_writer_reset(&rejects->writer, 0);
        shunt_arena_fini(&rejects->scratch);
        free(rejects);
    }
}

static int remove_entry(const char *path, const struct stat *file, int kind, struct FTW *walk)
{
    (void)file;
    (void)kind;
    (void)walk;
    return remove(path);
}

void shunt_rejects_delete(shunt_rejects *rejects)
{
    if (rejects != NULL && rejects->log != NULL && nftw(rejects->path, remove_entry, 2, FTW_DEPTH | FTW_PHYS) != 0) {
        shunt_log(SHUNT_LOG_WARNING, "%s could not be deleted", rejects->path);
    }
    shunt_rejects_free(rejects);
}

shunt_reject_stats shunt_rejects_get_stats(shunt_rejects *rejects)
{
    pthread_mutex_lock(&rejects->lock);
    uint64_t live = rejects->held.end - rejects->held.start;
    shunt_reject_stats stats = {rejects->index.counts, rejects->held,
                                rejects->on_disk - SHUNT_MIN(live, rejects->on_disk), rejects->loose_bytes};
    pthread_mutex_unlock(&rejects->lock);
    return stats;
}

/* Writing */

static void end_record(shunt_rejects *rejects)
{
    shunt_error *failure = &rejects->failure;
    if (rejects->writer.count > 0 && failure->status == SHUNT_OK &&
        (rejects->log != NULL || open_log(rejects, true, failure) == SHUNT_OK ||
         (shunt_reserve_spend(rejects->room->reserve) && open_log(rejects, true, failure) == SHUNT_OK))) {
        shunt_item_writer_pack(&rejects->writer, shunt_journal_begin(rejects->log));
        failure->status = shunt_journal_stage(rejects->log, shunt_clock_epoch_ms(), &(shunt_stretch){0}, failure);
    }
}

static void stage_item(shunt_rejects *rejects, const shunt_item *item)
{
    shunt_item_write(&rejects->writer, item);
    if (rejects->writer.plain.len >= RECORD_BYTES) {
        end_record(rejects);
    }
}

/* For the writer, which needs no lock to read the index. */
static bool has_series(const shunt_rejects *rejects)
{
    return rejects->index.series.count > 0 || rejects->index.others.span_count > 0;
}

/* It stays valid, as only the writer changes the index. */
static const shunt_rejected_series *find(shunt_rejects *rejects, shunt_str device, shunt_str name, uint64_t *hash)
{
    pthread_mutex_lock(&rejects->lock);
    const shunt_rejected_series *series = shunt_reject_index_find(&rejects->index, device, name, hash);
    pthread_mutex_unlock(&rejects->lock);
    return series;
}

bool shunt_rejects_may_hold(shunt_rejects *rejects, shunt_str device, shunt_str name, shunt_span times)
{
    const shunt_rejected_series *series = has_series(rejects) ? find(rejects, device, name, &(uint64_t){0}) : NULL;
    return series != NULL && shunt_rejected_series_spans(series, times);
}

static void stage_tombstones(shunt_rejects *rejects, const shunt_entry *entry,
                             const shunt_rejected_series *const *series, const uint64_t *hashes)
{
    shunt_rows rows = {0};
    bool opened = shunt_rows_open(&rows, entry);
    while (opened && shunt_rows_next(&rows)) {
        shunt_span time = {rows.time, rows.time};
        for (size_t i = 0; i < rows.count; i++) {
            if (series[i] != NULL && rows.cells[i].value.type != SHUNT_TYPE_NULL &&
                shunt_rejected_series_spans(series[i], time)) {
                stage_item(rejects, &(shunt_item){.kind = SHUNT_ITEM_TOMBSTONE, .series = hashes[i], .times = time});
            }
        }
    }
    rejects->writer.plain.failed |= !opened;
    shunt_rows_fini(&rows);
}

static void replace_attributes(shunt_rejects *rejects, const shunt_entry *entry)
{
    shunt_carried_attributes *carried = &rejects->index.attributes;
    shunt_table_label label;
    for (shunt_reader labels = shunt_reader_over(entry->labels); shunt_label_next(&labels, &label);) {
        pthread_mutex_lock(&rejects->lock);
        bool differs = shunt_carried_attributes_differ(carried, entry->device, &label);
        uint64_t hash = differs ? shunt_attribute_hash(carried, entry->device, &label) : 0;
        pthread_mutex_unlock(&rejects->lock);
        if (differs) {
            stage_item(rejects, &(shunt_item){.kind = SHUNT_ITEM_TOMBSTONE,
                                              .series = hash,
                                              .times = {SHUNT_ATTRIBUTE_TIME, SHUNT_ATTRIBUTE_TIME}});
        }
    }
}

bool shunt_rejects_stage_write(shunt_rejects *rejects, const shunt_entry *entry)
{
    if (!has_series(rejects)) {
        return false;
    }
    replace_attributes(rejects, entry);
    shunt_arena_reset(&rejects->scratch);
    const shunt_rejected_series **series = shunt_arena_alloc(&rejects->scratch, entry->names.count, sizeof(void *));
    uint64_t *hashes = shunt_arena_alloc(&rejects->scratch, entry->names.count, sizeof *hashes);
    if (series == NULL || hashes == NULL) {
        rejects->failure.status = shunt_fail_memory(&rejects->failure);
        return false;
    }
    bool may_pass = false, overlaps = false;
    shunt_span times = shunt_entry_times(entry);
    shunt_reader names = shunt_reader_over(entry->names.packed);
    for (size_t i = 0; i < entry->names.count; i++) {
        series[i] = find(rejects, entry->device, shunt_reader_sized(&names), &hashes[i]);
        overlaps |= series[i] != NULL && shunt_rejected_series_spans(series[i], times);
        for (const shunt_cause *cause = series[i] != NULL && series[i]->path.len > 0 ? series[i]->causes : NULL;
             cause != NULL; cause = cause->next) {
            may_pass |= cause->reason.may_pass;
        }
    }
    if (overlaps) {
        stage_tombstones(rejects, entry, series, hashes);
    }
    return may_pass;
}

static bool stage_reject(shunt_rejects *rejects, const shunt_item *reject)
{
    pthread_mutex_lock(&rejects->lock);
    bool expected = shunt_reject_index_expect(&rejects->index, reject, rejects->held.end);
    pthread_mutex_unlock(&rejects->lock);
    stage_item(rejects, reject);
    return expected;
}

/* By halves, since taking out one column costs as much as the entry is wide. The depth is at most 20. */
static bool stage_columns(shunt_rejects *rejects, const shunt_entry *entry,
                          shunt_reason reason) /* NOLINT(misc-no-recursion) */
{
    if (entry->names.count == 1 || entry->points == 0) {
        return entry->points == 0 ||
               stage_reject(rejects, &(shunt_item){.kind = SHUNT_ITEM_POINTS, .entry = *entry, .reason = reason});
    }
    shunt_entry halves[2];
    return shunt_entry_split_columns(entry, entry->names.count / 2, entry->names.count, &rejects->scratch, halves) &&
           stage_columns(rejects, &halves[0], reason) && stage_columns(rejects, &halves[1], reason);
}

void shunt_rejects_stage(shunt_rejects *rejects, const shunt_entry *entry, shunt_str statement, shunt_reason reason)
{
    shunt_arena_reset(&rejects->scratch);
    shunt_item as_statement = {SHUNT_ITEM_STATEMENT, .entry = {.device = entry->device, .points = 1}, .text = statement,
                               .reason = reason};
    if (statement.ptr != NULL ? !stage_reject(rejects, &as_statement) : !stage_columns(rejects, entry, reason)) {
        rejects->failure.status = shunt_fail_memory(&rejects->failure);
    }
}

void shunt_rejects_stage_erasure(shunt_rejects *rejects, shunt_str patterns, shunt_span times)
{
    if (has_series(rejects)) {
        stage_item(rejects, &(shunt_item){.kind = SHUNT_ITEM_ERASURE, .text = patterns, .times = times});
    }
}

static shunt_status write_staged(shunt_rejects *rejects, shunt_error *err)
{
    end_record(rejects);
    shunt_status status = rejects->failure.status;
    if (status != SHUNT_OK) {
        *err = rejects->failure;
    } else if (rejects->log != NULL && rejects->writer.first_number != rejects->next_number &&
               (status = shunt_journal_write(rejects->log, err)) == SHUNT_ERR_TOO_BIG &&
               shunt_reserve_spend(rejects->room->reserve)) {
        status = shunt_journal_write(rejects->log, err);
    }
    rejects->next_number = status == SHUNT_OK ? rejects->writer.first_number : rejects->next_number;
    rejects->failure.status = SHUNT_OK;
    shunt_item_writer_reset(&rejects->writer, rejects->next_number);
    if (rejects->log != NULL) {
        shunt_journal_rest(rejects->log); /* which drops what could not be written */
    }
    return status;
}

shunt_status shunt_rejects_write(shunt_rejects *rejects, uint64_t start, shunt_error *err)
{
    shunt_stretch before = rejects->held;
    if (write_staged(rejects, err) != SHUNT_OK) {
        return err->status;
    }
    shunt_stretch held = {SHUNT_MAX(start, before.start),
                          rejects->log != NULL ? shunt_journal_get_extent(rejects->log).written : before.end};
    if (held.start == before.start && held.end == before.end) {
        return SHUNT_OK;
    }
    bool is_empty = held.start == held.end;
    /* The records are stored. Whatever fails from here on is made good by the next start. */
    shunt_error failure;
    if (is_empty ? shunt_journal_seal(rejects->log, &failure) != SHUNT_OK
                 : index_records(rejects, (shunt_stretch){before.end, held.end}, true, &failure) != SHUNT_OK ||
                       index_records(rejects, (shunt_stretch){before.start, held.start}, false, &failure) != SHUNT_OK) {
        shunt_log(SHUNT_LOG_ERROR, "%s", failure.message);
    }
    pthread_mutex_lock(&rejects->lock);
    if (is_empty) {
        shunt_reject_index_fini(&rejects->index);
        rejects->loose_bytes = 0;
    }
    hold(rejects, held);
    pthread_mutex_unlock(&rejects->lock);
    return SHUNT_OK;
}

shunt_status shunt_rejects_sync(shunt_rejects *rejects, shunt_error *err)
{
    shunt_journal *log = log_of(rejects);
    return log != NULL ? shunt_journal_sync(log, err) : SHUNT_OK;
}

shunt_status shunt_rejects_trim(shunt_rejects *rejects, uint64_t saved_start, shunt_error *err)
{
    shunt_journal *log = log_of(rejects);
    shunt_status status = log != NULL ? shunt_journal_trim(log, saved_start, 0, err) : SHUNT_OK;
    pthread_mutex_lock(&rejects->lock);
    measure(rejects);
    pthread_mutex_unlock(&rejects->lock);
    return status;
}

/* Reading */

typedef struct reading {
    shunt_rejects *rejects;
    shunt_reject_visitor *visit;
    void *context;
    shunt_arena parts;
    shunt_buf labels;
    bool stopped, out_of_memory;
} reading;

static bool is_cancelled(shunt_rejects *rejects, const shunt_item *reject)
{
    pthread_mutex_lock(&rejects->lock);
    bool cancelled = false;
    bool may_be = rejects->index.counts.tombstones + rejects->index.counts.erasures > 0;
    for (uint32_t row = 0; may_be && row < SHUNT_MAX(reject->entry.rows, 1) && !cancelled; row++) {
        cancelled = shunt_reject_index_cancels(&rejects->index, reject, shunt_entry_time(&reject->entry, row));
    }
    pthread_mutex_unlock(&rejects->lock);
    return cancelled;
}

static shunt_item with_live_attributes(reading *r, const shunt_item *stored)
{
    shunt_item reject = *stored;
    if (stored->entry.labels.len > 0) {
        shunt_buf_clear(&r->labels);
        pthread_mutex_lock(&r->rejects->lock);
        shunt_reject_index_labels(&r->rejects->index, stored, &r->labels);
        pthread_mutex_unlock(&r->rejects->lock);
        r->out_of_memory |= r->labels.failed;
        reject.entry.labels = r->labels.failed ? stored->entry.labels : shunt_buf_str(&r->labels);
    }
    return reject;
}

/* By halves, until each part is live or is one cancelled row. The depth is at most 32. */
static void visit_live(reading *r, shunt_item reject) /* NOLINT(misc-no-recursion) */
{
    if (!is_cancelled(r->rejects, &reject)) {
        r->stopped = !r->visit(r->context, &reject);
        return;
    }
    shunt_entry halves[2] = {0};
    r->out_of_memory |= reject.entry.rows > 1 && !shunt_entry_split_rows(&reject.entry, &r->parts, halves);
    r->stopped = r->out_of_memory;
    for (size_t i = 0; i < 2 && !r->stopped; i++) {
        reject.entry = halves[i];
        if (reject.entry.points > 0) {
            visit_live(r, reject);
        }
    }
}

shunt_status shunt_rejects_read(shunt_rejects *rejects, shunt_stretch *unread, size_t bytes,
                                shunt_reject_visitor *visit, void *context, shunt_error *err)
{
    shunt_item_reader reader = {.records = {.journal = log_of(rejects), .position = unread->start}};
    reading r = {rejects, visit, context, .stopped = false};
    shunt_status status = SHUNT_OK;
    for (size_t seen = 0; unread->start < unread->end && seen < bytes && !r.stopped && status == SHUNT_OK;
         seen += reader.plain.len) {
        status = load(&reader, unread->end, err);
        for (const shunt_item *item; !r.stopped && (item = shunt_item_read(&reader)) != NULL;) {
            if (item->kind <= SHUNT_ITEM_STATEMENT) {
                shunt_arena_reset(&r.parts);
                visit_live(&r, with_live_attributes(&r, item));
            }
        }
        status = r.out_of_memory ? shunt_fail_memory(err) : status;
        unread->start = r.stopped ? unread->start : reader.records.position;
    }
    shunt_item_reader_fini(&reader);
    shunt_arena_fini(&r.parts);
    shunt_buf_fini(&r.labels);
    return status;
}

void shunt_rejects_survey(shunt_rejects *rejects, void (*visit)(void *context, const shunt_rejected_series *series),
                          void *context)
{
    pthread_mutex_lock(&rejects->lock);
    for (size_t i = 0; i < rejects->index.series.count; i++) {
        visit(context, rejects->index.series.entries[i].value);
    }
    if (rejects->index.others.causes != NULL) {
        visit(context, &rejects->index.others);
    }
    pthread_mutex_unlock(&rejects->lock);
}
