/* Opening a journal after any kind of stop. */
#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/array.h"
#include "pipe/journal/segments.h"

static int is_segment(const struct dirent *entry)
{
    return strspn(entry->d_name, "0123456789abcdef") == 16 && strcmp(entry->d_name + 16, ".log") == 0;
}

/* A damaged head is passed over: the name says as much, and each record has its own checksums. */
static shunt_status check_version(int fd, const char *path, shunt_error *err)
{
    char head[SHUNT_SEGMENT_HEAD] = {0};
    if (pread(fd, head, sizeof head, 0) < 0) {
        return shunt_fail_errno(err, "%s", path);
    }
    uint32_t version = shunt_load_be32(head + 8);
    if (shunt_load_be32(head + 20) == shunt_crc32c(head, 20) && version != SHUNT_JOURNAL_VERSION) {
        return shunt_fail(err, SHUNT_ERR_UNSUPPORTED, "%s has format version %" PRIu32 ", and this shunt reads only %d",
                          path, version, SHUNT_JOURNAL_VERSION);
    }
    return SHUNT_OK;
}

/* The last process may have died before a sync, or after one that failed and left the pages marked as clean. So all
 * that is not known to be synced is written again, and synced. */
static shunt_status adopt_segment(shunt_journal *journal, uint64_t start, shunt_error *err)
{
    shunt_segment_path path = shunt_journal_path(journal, start);
    int fd = open(path.text, O_RDWR | O_CLOEXEC);
    struct stat file = {0};
    shunt_status status =
        fd < 0 || fstat(fd, &file) != 0 ? shunt_fail_errno(err, "%s", path.text) : check_version(fd, path.text, err);
    uint64_t end = start + (uint64_t)SHUNT_MAX(file.st_size - SHUNT_SEGMENT_HEAD, 0);
    uint64_t known = SHUNT_MAX(journal->options.known_end, start);
    end = journal->options.ends_there ? SHUNT_MIN(end, known) : end;
    shunt_journal_segment found = {{start, end}, fd};
    if (status == SHUNT_OK && end > known &&
        (!shunt_journal_write_again(journal, &found, known) || journal->options.sync(fd) != 0)) {
        status = shunt_fail_errno(err, "syncing %s", path.text);
    }
    if (fd >= 0) {
        close(fd);
    }
    if (status != SHUNT_OK) {
        return status;
    }
    if (end == start) {
        return unlink(path.text) == 0 ? SHUNT_OK : shunt_fail_errno(err, "deleting %s", path.text);
    }
    if (!SHUNT_RESERVE(journal->segments, journal->capacity, journal->count + 1)) {
        return shunt_fail_memory(err);
    }
    if (journal->count > 0) {
        shunt_stretch *before = &journal->segments[journal->count - 1].held;
        before->end = SHUNT_MIN(before->end, start);
    }
    journal->segments[journal->count++] = (shunt_journal_segment){{start, end}, -1};
    return SHUNT_OK;
}

static int compare_names(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static shunt_status list_segments(shunt_journal *journal, shunt_error *err)
{
    struct dirent **entries;
    int count = scandir(journal->options.directory, &entries, is_segment, compare_names);
    if (count < 0) {
        return shunt_fail_errno(err, "%s", journal->options.directory);
    }
    shunt_status status = SHUNT_OK;
    for (int i = 0; i < count; i++) {
        if (status == SHUNT_OK) {
            status = adopt_segment(journal, strtoull(entries[i]->d_name, NULL, 16), err);
        }
        free(entries[i]);
    }
    free(entries);
    return status;
}

/* The end of the last whole record, or of what is known to have been synced. */
static shunt_status find_end(shunt_journal *journal, shunt_stretch held, uint64_t *end, shunt_error *err)
{
    *end = SHUNT_MIN(SHUNT_MAX(journal->options.known_end, held.start), held.end);
    shunt_journal_reader reader = {.journal = journal, .position = *end};
    shunt_status status = SHUNT_OK;
    while (reader.position < held.end && (status == SHUNT_OK || status == SHUNT_ERR_CORRUPT)) {
        shunt_journal_record record;
        status = shunt_journal_read(&reader, held.end, &record, err);
        *end = status == SHUNT_OK ? reader.position : *end;
    }
    shunt_journal_reader_fini(&reader);
    return status == SHUNT_ERR_CORRUPT ? SHUNT_OK : status;
}

static shunt_status settle_tail(shunt_journal *journal, shunt_error *dropped, shunt_error *err)
{
    shunt_journal_segment *last = &journal->segments[journal->count - 1];
    shunt_status status = find_end(journal, last->held, &journal->end, err);
    if (status != SHUNT_OK || journal->end < journal->options.known_end) {
        return status; /* its end is missing: the next write starts a new segment after the gap */
    }
    shunt_segment_path path = shunt_journal_path(journal, last->held.start);
    off_t size = shunt_segment_offset(last->held.start, journal->end);
    last->fd = open(path.text, O_RDWR | O_CLOEXEC);
    if (last->fd < 0 || ftruncate(last->fd, size) != 0 || journal->options.sync(last->fd) != 0) {
        return shunt_fail_errno(err, "%s", path.text);
    }
    if (journal->end < last->held.end) {
        shunt_error_set(dropped, SHUNT_ERR_TRUNCATED, "%s: dropped a torn record of %" PRIu64 " bytes at offset %jd",
                        path.text, last->held.end - journal->end, (intmax_t)size);
    }
    last->held.end = journal->end;
    journal->tail = *last;
    return SHUNT_OK;
}

shunt_status shunt_journal_recover(shunt_journal *journal, shunt_error *dropped, shunt_error *err)
{
    shunt_status status = list_segments(journal, err);
    if (status == SHUNT_OK && journal->count > 0) {
        status = settle_tail(journal, dropped, err);
    }
    if (status == SHUNT_OK && journal->options.sync(journal->directory_fd) != 0) {
        status = shunt_fail_errno(err, "syncing %s", journal->options.directory);
    }
    journal->end = SHUNT_MAX(journal->end, journal->options.known_end);
    journal->extent =
        (shunt_journal_extent){.start = journal->count > 0 ? journal->segments[0].held.start : journal->end,
                               .synced = journal->end,
                               .written = journal->end};
    return status;
}
