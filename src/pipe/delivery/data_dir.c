#include "pipe/delivery/data_dir.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/log.h"

/* Of the disk limit, one part in sixteen is for the reserve, one for rejects alone, and the rest for the journal and
 * the rejects. */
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
            if (shunt_directory_sync(resolved, err) != SHUNT_OK) {
                return err->status;
            }
        } else if (errno != EEXIST) {
            return shunt_fail_errno(err, "%s", above);
        }
    }
    return realpath(above, resolved) != NULL ? SHUNT_OK : shunt_fail_errno(err, "%s", path);
}

static shunt_status claim(shunt_data_dir *dir, shunt_error *err)
{
    const shunt_storage_options *options = &dir->options;
    if (make_directory(options->data, 0700, dir->data, err) != SHUNT_OK) {
        return err->status;
    }
    dir->lock_fd = open(dir->data, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (dir->lock_fd < 0 || flock(dir->lock_fd, LOCK_EX | LOCK_NB) != 0) {
        return errno == EWOULDBLOCK ? shunt_fail(err, SHUNT_ERR_UNAVAILABLE,
                                                 "%s: another gateway is using this directory", options->data)
                                    : shunt_fail_errno(err, "%s", options->data);
    }
    char rejects[PATH_MAX + 16], files[PATH_MAX + 16];
    snprintf(rejects, sizeof rejects, "%s/rejects", dir->data);
    snprintf(files, sizeof files, "%s/files", dir->data);
    if (make_directory(rejects, 0700, dir->reject_room.directory, err) != SHUNT_OK ||
        make_directory(options->files != NULL ? options->files : files, 0777, dir->files, err) != SHUNT_OK) {
        return err->status;
    }
    shunt_str below = shunt_str_of(dir->data);
    if (shunt_str_strip_prefix(&below, dir->files) &&
        (below.len == 0 || below.ptr[0] == '/' || dir->files[1] == '\0')) {
        return shunt_fail(err, SHUNT_ERR_INVALID,
                          "--files: %s holds the data directory, so a client could write over the journal", dir->files);
    }
    return SHUNT_OK;
}

shunt_status shunt_data_dir_open(shunt_data_dir *dir, const shunt_storage_options *options, const shunt_zone *zone,
                                 shunt_buf *checkpoint, shunt_error *err)
{
    int64_t part = options->disk_limit / PARTS;
    *dir = (shunt_data_dir){.options = *options,
                            .precision = options->precision,
                            .zone = zone,
                            .lock_fd = -1,
                            .journal_room = (uint64_t)(part * (PARTS - 2) - SMALL_FILES_BYTES),
                            .segment_bytes = (uint64_t)SHUNT_MIN(part, MAX_SEGMENT_BYTES),
                            .rejects_room = (uint64_t)(part * (PARTS * 3 / 4)),
                            .rejects_floor = (uint64_t)part,
                            .reserve.fd = -1,
                            .large.lock = PTHREAD_MUTEX_INITIALIZER,
                            .reject_room.reserve = &dir->reserve};
    dir->window_room = dir->journal_room / 4;
    dir->reject_room.segment_bytes = dir->segment_bytes / 4;
    dir->retain_bytes = SHUNT_MIN((uint64_t)options->retain_bytes, dir->journal_room / 2);
    assert(dir->journal_room / 2 >= SHUNT_LEAST_MAX_RECORD_BYTES);
    return claim(dir, err) != SHUNT_OK || shunt_reserve_open(&dir->reserve, dir->data, err) != SHUNT_OK
               ? err->status
               : shunt_state_file_open(&dir->state, dir->data, checkpoint, err);
}

shunt_status shunt_data_dir_open_journal(shunt_data_dir *dir, uint64_t known_end, shunt_error *err)
{
    if (dir->options.has_precision && dir->options.precision != dir->precision) {
        return shunt_fail(err, SHUNT_ERR_INVALID,
                          "--timestamp-precision: %s was made with %s, which cannot be changed; use a new directory",
                          dir->options.data, shunt_precision_name(dir->precision));
    }
    char path[PATH_MAX + 16];
    snprintf(path, sizeof path, "%s/journal", dir->data);
    shunt_journal_options options = {.directory = path, .segment_bytes = dir->segment_bytes, .known_end = known_end};
    shunt_error dropped = {0};
    shunt_status status = shunt_journal_open(&options, &dir->journal, &dropped, err);
    if (dropped.status != SHUNT_OK) {
        shunt_log(SHUNT_LOG_WARNING, "%s", dropped.message);
    }
    return status != SHUNT_OK ? status : shunt_directory_sync(dir->data, err);
}

void shunt_data_dir_rest(shunt_data_dir *dir)
{
    if (pthread_mutex_trylock(&dir->large.lock) != 0) {
        return;
    }
    if (!dir->large.was_used) {
        shunt_journal_reader_fini(&dir->large.reader);
        shunt_record_fini(&dir->large.record);
    }
    dir->large.was_used = false;
    pthread_mutex_unlock(&dir->large.lock);
}

void shunt_data_dir_close(shunt_data_dir *dir)
{
    shunt_journal_reader_fini(&dir->large.reader);
    shunt_record_fini(&dir->large.record);
    shunt_journal_free(dir->journal);
    shunt_state_file_close(&dir->state);
    shunt_reserve_close(&dir->reserve);
    if (dir->lock_fd >= 0) {
        close(dir->lock_fd);
    }
}

shunt_status shunt_read_record(shunt_journal_reader *reader, uint64_t limit, shunt_journal_record *found,
                               shunt_record *record, shunt_error *err)
{
    shunt_status status = shunt_journal_read(reader, limit, found, err);
    if (status == SHUNT_OK && (status = shunt_record_read(record, found->payload, err)) != SHUNT_OK) {
        shunt_error_wrap(err, "the journal at position %016" PRIx64, found->where.start);
        reader->position = status == SHUNT_ERR_CORRUPT ? found->where.end : found->where.start;
    }
    return status;
}
