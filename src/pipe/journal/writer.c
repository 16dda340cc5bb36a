/* Opening and closing a journal, and all that changes it: staging, writing, syncing and trimming. */
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/array.h"
#include "pipe/journal/segments.h"
#include "pipe/limits.h"

shunt_status shunt_journal_open(const shunt_journal_options *options, shunt_journal **out, shunt_error *dropped,
                                shunt_error *err)
{
    shunt_journal *journal = calloc(1, sizeof *journal + strlen(options->directory) + 1);
    if (journal == NULL) {
        return shunt_fail_memory(err);
    }
    journal->options = *options;
    journal->options.directory = memcpy(journal + 1, options->directory, strlen(options->directory) + 1);
    journal->options.write = options->write != NULL ? options->write : pwrite;
    journal->options.sync = options->sync != NULL ? options->sync : fdatasync;
    journal->tail.fd = -1;
    pthread_mutex_init(&journal->sync_lock, NULL);
    pthread_mutex_init(&journal->lock, NULL);
    bool there = mkdir(options->directory, 0700) == 0 || errno == EEXIST;
    journal->directory_fd = there ? open(options->directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    shunt_status status = journal->directory_fd < 0 ? shunt_fail_errno(err, "%s", options->directory)
                                                    : shunt_journal_recover(journal, dropped, err);
    if (status != SHUNT_OK) {
        shunt_journal_free(journal);
        return status;
    }
    *out = journal;
    return SHUNT_OK;
}

void shunt_journal_free(shunt_journal *journal)
{
    if (journal == NULL) {
        return;
    }
    for (size_t i = 0; i < journal->count; i++) {
        if (journal->segments[i].fd >= 0) {
            close(journal->segments[i].fd);
        }
    }
    if (journal->directory_fd >= 0) {
        close(journal->directory_fd);
    }
    pthread_mutex_destroy(&journal->sync_lock);
    pthread_mutex_destroy(&journal->lock);
    shunt_buf_fini(&journal->staged);
    free(journal->segments);
    free(journal);
}

shunt_buf *shunt_journal_begin(shunt_journal *journal)
{
    journal->record_start = journal->staged.len;
    shunt_buf_put(&journal->staged, (char[SHUNT_RECORD_HEAD]){SHUNT_RECORD_MAGIC}, SHUNT_RECORD_HEAD);
    return &journal->staged;
}

shunt_status shunt_journal_stage(shunt_journal *journal, int64_t now_ms, shunt_stretch *where, shunt_error *err)
{
    shunt_buf *staged = &journal->staged;
    size_t len = staged->len - journal->record_start - SHUNT_RECORD_HEAD;
    if (staged->failed || len > SHUNT_MAX_RECORD_BYTES) {
        shunt_status status = staged->failed
                                  ? shunt_fail_memory(err)
                                  : shunt_fail(err, SHUNT_ERR_TOO_BIG, "a record of %zu bytes is too large", len);
        staged->len = journal->record_start;
        staged->failed = false;
        return status;
    }
    char *head = staged->data + journal->record_start;
    *where = (shunt_stretch){journal->end + journal->record_start, journal->end + staged->len};
    shunt_store_be32(head + 4, (uint32_t)len);
    shunt_store_be64(head + 8, (uint64_t)now_ms);
    shunt_store_be32(head + 16, shunt_crc32c(head + SHUNT_RECORD_HEAD, len));
    shunt_store_be32(head + 20, shunt_record_head_crc(head, where->start));
    return SHUNT_OK;
}

static shunt_status fail_write(const char *path, shunt_error *err)
{
    shunt_status status = errno == ENOSPC || errno == EDQUOT ? SHUNT_ERR_TOO_BIG : SHUNT_ERR_IO;
    char cause[128];
    return shunt_fail(err, status, "%s: %s", path, strerror_r(errno, cause, sizeof cause));
}

/* The segment before it stays open until a sync has covered it. */
static shunt_status add_segment(shunt_journal *journal, shunt_error *err)
{
    shunt_segment_path path = shunt_journal_path(journal, journal->end);
    shunt_journal_segment made = {{journal->end, journal->end},
                                  open(path.text, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600)};
    shunt_status status = SHUNT_OK;
    if (made.fd < 0 || !shunt_journal_write_head(journal, &made)) {
        status = fail_write(path.text, err);
    } else {
        pthread_mutex_lock(&journal->lock);
        if (SHUNT_RESERVE(journal->segments, journal->capacity, journal->count + 1)) {
            journal->tail = journal->segments[journal->count++] = made;
        } else {
            status = shunt_fail_memory(err);
        }
        pthread_mutex_unlock(&journal->lock);
    }
    if (status != SHUNT_OK && made.fd >= 0) {
        close(made.fd);
        unlink(path.text);
    }
    return status;
}

static bool clear_debris(shunt_journal *journal)
{
    journal->has_debris =
        ftruncate(journal->tail.fd, shunt_segment_offset(journal->tail.held.start, journal->end)) != 0;
    return !journal->has_debris;
}

static shunt_status write_staged(shunt_journal *journal, shunt_error *err)
{
    shunt_journal_segment *tail = &journal->tail;
    if (journal->has_debris && !clear_debris(journal)) {
        return shunt_fail_errno(err, "%s", shunt_journal_path(journal, tail->held.start).text);
    }
    if (tail->fd < 0 || journal->end - tail->held.start >= journal->options.segment_bytes) {
        shunt_status status = add_segment(journal, err);
        if (status != SHUNT_OK) {
            return status;
        }
    }
    if (!shunt_journal_write_all(journal, tail->fd, shunt_buf_str(&journal->staged),
                                 shunt_segment_offset(tail->held.start, journal->end))) {
        shunt_status status = fail_write(shunt_journal_path(journal, tail->held.start).text, err);
        clear_debris(journal);
        return status;
    }
    journal->end += journal->staged.len;
    pthread_mutex_lock(&journal->lock);
    journal->extent.written = journal->segments[journal->count - 1].held.end = journal->end;
    pthread_mutex_unlock(&journal->lock);
    return SHUNT_OK;
}

shunt_status shunt_journal_write(shunt_journal *journal, shunt_error *err)
{
    pthread_mutex_lock(&journal->lock);
    shunt_status status = journal->unsafe ? shunt_fail(err, SHUNT_ERR_IO, "%s", journal->sync_error.message) : SHUNT_OK;
    pthread_mutex_unlock(&journal->lock);
    if (status == SHUNT_OK && journal->staged.len > 0) {
        status = write_staged(journal, err);
    }
    if (status == SHUNT_OK) {
        (journal->staged.len > SHUNT_MAX_KEPT_BUFFER_BYTES ? shunt_buf_fini : shunt_buf_clear)(&journal->staged);
    }
    return status;
}

shunt_str shunt_journal_staged(const shunt_journal *journal, shunt_stretch where)
{
    return (shunt_str){journal->staged.data + (where.start - journal->end) + SHUNT_RECORD_HEAD,
                       (size_t)(where.end - where.start) - SHUNT_RECORD_HEAD};
}

void shunt_journal_discard(shunt_journal *journal, uint64_t position)
{
    assert(position >= journal->end && position - journal->end <= journal->staged.len);
    journal->staged.len = (size_t)(position - journal->end);
}

void shunt_journal_rest(shunt_journal *journal)
{
    shunt_buf_fini(&journal->staged);
}

/* Syncs the first segment that needs it. Called with both locks; lets go of `lock` meanwhile. */
static shunt_status sync_segment(shunt_journal *journal)
{
    size_t at = journal->count - 1;
    while (at > 0 && journal->segments[at - 1].held.end > journal->extent.synced) {
        at--;
    }
    shunt_journal_segment segment = journal->segments[at];
    uint64_t from = SHUNT_MAX(journal->extent.synced, segment.held.start);
    bool again = journal->unsafe;
    pthread_mutex_unlock(&journal->lock);
    bool synced = (!again || shunt_journal_write_again(journal, &segment, from)) &&
                  journal->options.sync(segment.fd) == 0 &&
                  (from > segment.held.start || journal->options.sync(journal->directory_fd) == 0);
    int cause = errno;
    pthread_mutex_lock(&journal->lock);
    if (!synced) {
        errno = cause;
        journal->unsafe = true;
        journal->extent.failed_syncs++;
        return shunt_fail_errno(&journal->sync_error, "syncing %s",
                                shunt_journal_path(journal, segment.held.start).text);
    }
    assert(segment.held.end <= journal->extent.written);
    journal->extent.synced = segment.held.end;
    journal->extent.syncs++;
    for (size_t i = at > 0 ? at - 1 : 0; i <= at && i + 1 < journal->count; i++) {
        if (journal->segments[i].fd >= 0 && journal->segments[i].held.end <= journal->extent.synced) {
            close(journal->segments[i].fd);
            journal->segments[i].fd = -1;
        }
    }
    return SHUNT_OK;
}

shunt_status shunt_journal_sync(shunt_journal *journal, shunt_error *err)
{
    pthread_mutex_lock(&journal->sync_lock);
    pthread_mutex_lock(&journal->lock);
    shunt_status status = SHUNT_OK;
    for (uint64_t goal = journal->extent.written; status == SHUNT_OK && journal->extent.synced < goal;) {
        status = sync_segment(journal);
    }
    journal->unsafe = status != SHUNT_OK;
    if (journal->unsafe) {
        shunt_error_set(err, status, "%s", journal->sync_error.message);
    }
    pthread_mutex_unlock(&journal->lock);
    pthread_mutex_unlock(&journal->sync_lock);
    return status;
}

shunt_status shunt_journal_seal(shunt_journal *journal, shunt_error *err)
{
    if (journal->tail.fd < 0 || journal->end == journal->tail.held.start || journal->has_debris) {
        return SHUNT_OK;
    }
    shunt_status status = shunt_journal_sync(journal, err);
    if (status == SHUNT_OK) {
        pthread_mutex_lock(&journal->lock);
        journal->segments[journal->count - 1].fd = -1;
        pthread_mutex_unlock(&journal->lock);
        close(journal->tail.fd);
        journal->tail.fd = -1;
    }
    return status;
}

/* Takes the oldest segment off the list, if it may go. A sync counts on the list keeping its places. */
static bool retire_segment(shunt_journal *journal, uint64_t passed, uint64_t retain_bytes, shunt_journal_segment *gone)
{
    pthread_mutex_lock(&journal->sync_lock);
    pthread_mutex_lock(&journal->lock);
    shunt_journal_segment *oldest = journal->segments;
    bool retired = journal->count > 0 && (journal->count > 1 || oldest->fd < 0) &&
                   oldest->held.end <= SHUNT_MIN(passed, journal->extent.synced) &&
                   journal->extent.written - oldest->held.start > retain_bytes;
    if (retired) {
        *gone = *oldest;
        memmove(oldest, oldest + 1, --journal->count * sizeof *oldest);
        journal->extent.start = journal->count > 0 ? oldest->held.start : journal->extent.written;
    }
    pthread_mutex_unlock(&journal->lock);
    pthread_mutex_unlock(&journal->sync_lock);
    return retired;
}

shunt_status shunt_journal_trim(shunt_journal *journal, uint64_t passed, uint64_t retain_bytes, shunt_error *err)
{
    for (shunt_journal_segment gone; retire_segment(journal, passed, retain_bytes, &gone);) {
        shunt_segment_path path = shunt_journal_path(journal, gone.held.start);
        if (gone.fd >= 0) {
            close(gone.fd);
        }
        if (unlink(path.text) != 0 && errno != ENOENT) {
            return shunt_fail_errno(err, "deleting %s", path.text);
        }
    }
    return SHUNT_OK;
}
