#include "pipe/delivery/ledger.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/base/threads.h"

/* Of the disk limit, the rejects get two parts in sixteen, one of them only while they are sent again. */
enum { PARTS = 16, MAX_SEGMENT_BYTES = 16 << 20, SMALL_FILES_BYTES = 512 << 10 };

/* Makes a directory and those above it, durably, and gives its path without links. */
static shunt_status make_directory(const char *path, mode_t mode, char resolved[PATH_MAX], shunt_error *err)
{
    char above[PATH_MAX];
    if (snprintf(above, sizeof above, "%s/", path) >= (int)sizeof above || path[0] == '\0') {
        return shunt_fail(err, SHUNT_ERR_INVALID, "'%.200s' cannot name a directory", path);
    }
    for (char *slash = above; (slash = strchr(slash + 1, '/')) != NULL; *slash = '/') {
        *slash = '\0';
        if (mkdir(above, slash[1 + strspn(slash + 1, "/")] == '\0' ? mode : 0777) == 0) {
            snprintf(resolved, PATH_MAX, "%s/..", above);
            shunt_directory_sync(resolved);
        } else if (errno != EEXIST) {
            return shunt_fail_errno(err, "%s", above);
        }
    }
    return realpath(above, resolved) != NULL ? SHUNT_OK : shunt_fail_errno(err, "%s", path);
}

static shunt_status claim_directory(shunt_ledger *ledger, shunt_error *err)
{
    const shunt_gateway_options *options = ledger->options;
    shunt_status status = make_directory(options->data, 0700, ledger->data, err);
    if (status != SHUNT_OK) {
        return status;
    }
    ledger->lock_fd = open(ledger->data, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (ledger->lock_fd < 0 || flock(ledger->lock_fd, LOCK_EX | LOCK_NB) != 0) {
        return errno == EWOULDBLOCK ? shunt_fail(err, SHUNT_ERR_UNAVAILABLE,
                                                 "%s: another gateway is using this directory", options->data)
                                    : shunt_fail_errno(err, "%s", options->data);
    }
    char path[PATH_MAX + 16];
    snprintf(path, sizeof path, "%s/rejects", ledger->data);
    status = make_directory(path, 0700, ledger->rejects, err);
    snprintf(path, sizeof path, "%s/files", ledger->data);
    status = status == SHUNT_OK
                 ? make_directory(options->files != NULL ? options->files : path, 0777, ledger->files, err)
                 : status;
    shunt_str below = shunt_str_of(ledger->data);
    if (status == SHUNT_OK && shunt_str_strip_prefix(&below, ledger->files) &&
        (below.len == 0 || below.ptr[0] == '/' || ledger->files[1] == '\0')) {
        return shunt_fail(err, SHUNT_ERR_INVALID,
                          "--files: %s holds the data directory, so a client could write over the journal",
                          ledger->files);
    }
    return status;
}

static shunt_status load(shunt_ledger *ledger, shunt_error *err)
{
    shunt_buf saved = {0};
    shunt_status status = shunt_slots_open(&ledger->slots, ledger->data, &saved, err);
    if (status == SHUNT_OK && saved.len > 0) {
        status = shunt_ledger_decode(ledger, shunt_buf_str(&saved), err);
    }
    shunt_buf_fini(&saved);
    const shunt_gateway_options *options = ledger->options;
    if (status == SHUNT_OK && options->has_precision && options->precision != ledger->precision) {
        return shunt_fail(err, SHUNT_ERR_INVALID,
                          "--timestamp-precision: %s was made with %s, which cannot be changed; use a new directory",
                          options->data, shunt_precision_name(ledger->precision));
    }
    return status;
}

static shunt_status open_journal(shunt_ledger *ledger, shunt_error *err)
{
    char path[PATH_MAX + 16];
    snprintf(path, sizeof path, "%s/journal", ledger->data);
    shunt_journal_options options = {
        .directory = path, .segment_bytes = ledger->segment_bytes, .known_end = ledger->end};
    shunt_error dropped = {0};
    shunt_status status = shunt_journal_open(&options, &ledger->journal, &dropped, err);
    if (dropped.status != SHUNT_OK) {
        shunt_log(SHUNT_LOG_WARNING, "%s", dropped.message);
    }
    if (status == SHUNT_OK) {
        ledger->freed_to = shunt_journal_get_extent(ledger->journal).start;
        shunt_directory_sync(ledger->data);
    }
    return status;
}

shunt_status shunt_ledger_open(const shunt_gateway_options *options, const shunt_zone *zone, shunt_ledger **out,
                               shunt_error *err)
{
    shunt_ledger *ledger = calloc(1, sizeof *ledger);
    if (ledger == NULL) {
        return shunt_fail_memory(err);
    }
    int64_t part = options->disk_limit / PARTS;
    ledger->options = options;
    ledger->zone = zone;
    ledger->precision = options->precision;
    ledger->lock_fd = -1;
    ledger->journal_room = (uint64_t)(part * (PARTS - 2) - SMALL_FILES_BYTES);
    ledger->segment_bytes = (uint64_t)SHUNT_MIN(part, MAX_SEGMENT_BYTES);
    ledger->retain_bytes = SHUNT_MIN((uint64_t)options->retain_bytes, ledger->journal_room / 2);
    ledger->reject_room.limit = part;
    ledger->reject_room.drops_oldest = options->drops_oldest;
    pthread_mutex_init(&ledger->change_lock, NULL);
    pthread_mutex_init(&ledger->lock, NULL);
    shunt_condition_init(&ledger->keeper_wake);
    shunt_status status = claim_directory(ledger, err);
    status = status == SHUNT_OK ? load(ledger, err) : status;
    status = status == SHUNT_OK ? open_journal(ledger, err) : status;
    if (status != SHUNT_OK) {
        shunt_ledger_free(ledger);
        return status;
    }
    *out = ledger;
    return SHUNT_OK;
}

void shunt_ledger_free(shunt_ledger *ledger)
{
    if (ledger == NULL) {
        return;
    }
    for (size_t i = 0; i < ledger->count; i++) {
        shunt_pipe_free(ledger->pipes[i]);
    }
    free(ledger->pipes);
    shunt_journal_free(ledger->journal);
    shunt_slots_close(&ledger->slots);
    if (ledger->lock_fd >= 0) {
        close(ledger->lock_fd);
    }
    pthread_cond_destroy(&ledger->keeper_wake);
    pthread_mutex_destroy(&ledger->lock);
    pthread_mutex_destroy(&ledger->change_lock);
    free(ledger);
}

uint64_t shunt_ledger_floor(shunt_ledger *ledger)
{
    uint64_t floor = ledger->count > 0 ? ledger->end : ledger->unclaimed_from;
    for (size_t i = 0; i < ledger->count; i++) {
        shunt_progress *progress = &ledger->pipes[i]->progress;
        shunt_progress_float(progress, ledger->end);
        floor = SHUNT_MIN(floor, shunt_progress_floor(progress));
    }
    return floor;
}

shunt_status shunt_ledger_save(shunt_ledger *ledger, shunt_error *err)
{
    shunt_buf bytes = {0};
    shunt_slots_begin(&bytes);
    pthread_mutex_lock(&ledger->lock);
    uint64_t floor = shunt_ledger_floor(ledger), changes = ledger->changes;
    shunt_ledger_encode(ledger, &bytes);
    pthread_mutex_unlock(&ledger->lock);
    /* In this order, no saved position is past the synced end. */
    shunt_status status = shunt_journal_sync(ledger->journal, err);
    status = status == SHUNT_OK ? shunt_slots_write(&ledger->slots, &bytes, err) : status;
    shunt_buf_fini(&bytes);
    if (status == SHUNT_OK) {
        ledger->saved_floor = floor;
        ledger->saved_changes = changes;
    }
    return status;
}

shunt_pipe *shunt_ledger_find(const shunt_ledger *ledger, shunt_str name, size_t *place)
{
    int order = 1;
    for (*place = 0; *place < ledger->count; ++*place) {
        order = shunt_str_compare_java(ledger->pipes[*place]->definition.name, name);
        if (order >= 0) {
            break;
        }
    }
    return order == 0 ? ledger->pipes[*place] : NULL;
}

shunt_status shunt_ledger_read(shunt_journal_reader *reader, uint64_t limit, shunt_journal_record *found,
                               shunt_record *record, shunt_error *err)
{
    shunt_status status = shunt_journal_read(reader, limit, found, err);
    if (status == SHUNT_OK && (status = shunt_record_read(record, found->payload, err)) != SHUNT_OK) {
        shunt_error_wrap(err, "the journal at position %016" PRIx64, found->where.start);
        reader->position = status == SHUNT_ERR_CORRUPT ? found->where.end : found->where.start;
    }
    return status;
}
