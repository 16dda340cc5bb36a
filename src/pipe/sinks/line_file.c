#include "pipe/sinks/line_file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/calendar.h"
#include "common/base/clock.h"

/* Syncs a directory that was opened only as a place. One that cannot be read cannot be synced, and is let pass. */
static bool sync_directory(int place)
{
    int fd = openat(place, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool synced = fd < 0 ? errno == EACCES : fsync(fd) == 0;
    if (fd >= 0) {
        close(fd);
    }
    return synced;
}

static int open_step(int directory, const char *name, bool last, int flags)
{
    if (last) {
        int fd = openat(directory, name, flags | O_RDWR | O_APPEND | O_CREAT | O_NONBLOCK | O_NOCTTY, 0666);
        if (fd >= 0 && !sync_directory(directory)) {
            close(fd);
            return -1;
        }
        return fd;
    }
    int fd = openat(directory, name, flags | O_PATH | O_DIRECTORY);
    if (fd < 0 && errno == ENOENT && (mkdirat(directory, name, 0777) == 0 || errno == EEXIST) &&
        sync_directory(directory)) {
        fd = openat(directory, name, flags | O_PATH | O_DIRECTORY);
    }
    return fd;
}

/* Walks the path a step at a time, so that a link cannot be slipped in between a check and its use. */
static int open_path(const shunt_line_file *file, bool directory_only)
{
    char path[sizeof file->path];
    memcpy(path, file->path, sizeof path);
    int fd = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    for (char *rest = path, *name; fd >= 0 && (name = strsep(&rest, "/")) != NULL;) {
        if (rest == NULL ? !directory_only : *name != '\0') {
            bool confined = file->confined_from > 0 && (size_t)(name - path) >= file->confined_from;
            int next = open_step(fd, name, rest == NULL, O_CLOEXEC | (confined ? O_NOFOLLOW : 0)), cause = errno;
            close(fd);
            fd = next;
            errno = cause;
        }
    }
    return fd;
}

/* Whether the text starts as one of the sink's lines does, as far as it goes. */
static bool is_ours(shunt_str text)
{
    static const char *const starts[] = {"{\"device\":", "{\"database\":", "{\"delete\":"};
    bool found = false;
    for (size_t i = 0; i < SHUNT_COUNT(starts); i++) {
        found |= memcmp(text.ptr, starts[i], SHUNT_MIN(text.len, strlen(starts[i]))) == 0;
    }
    return found;
}

/* Cuts off a last line of ours that has no end. Anyone else's text gets an end instead. */
static bool mend_last_line(int fd, off_t size)
{
    char bytes[4096];
    off_t start = size;
    for (const char *newline = NULL; start > 0 && newline == NULL;) {
        size_t len = (size_t)SHUNT_MIN(start, (off_t)sizeof bytes);
        start -= (off_t)len;
        if (pread(fd, bytes, len, start) != (ssize_t)len) {
            return false;
        }
        newline = memrchr(bytes, '\n', len);
        start += newline != NULL ? newline + 1 - bytes : 0;
    }
    ssize_t len = pread(fd, bytes, sizeof bytes, start);
    if (len <= 0) {
        return len == 0;
    }
    if (is_ours((shunt_str){bytes, strnlen(bytes, (size_t)len)})) { /* a lost page reads as NULs */
        return ftruncate(fd, start) == 0;
    }
    return write(fd, "\n", 1) == 1;
}

static bool measure(shunt_line_file *file)
{
    struct statx found;
    if (statx(file->fd, "", AT_EMPTY_PATH, STATX_SIZE | STATX_BTIME, &found) != 0) {
        return false;
    }
    file->size = found.stx_size;
    file->started_ms = (found.stx_mask & STATX_BTIME) != 0 ? found.stx_btime.tv_sec * 1000 : shunt_clock_epoch_ms();
    return true;
}

static shunt_status claim(shunt_line_file *file, shunt_error *err)
{
    struct stat found;
    if (flock(file->fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        return shunt_fail(err, SHUNT_ERR_EXISTS, "%s: another pipe writes to this file", file->path);
    }
    if (fstat(file->fd, &found) != 0) {
        return shunt_fail_errno(err, "%s", file->path);
    }
    if (!S_ISREG(found.st_mode)) {
        return shunt_fail(err, SHUNT_ERR_IO, "%s: not a regular file, so it cannot be synced", file->path);
    }
    return mend_last_line(file->fd, found.st_size) && measure(file) ? SHUNT_OK
                                                                    : shunt_fail_errno(err, "%s", file->path);
}

shunt_status shunt_line_file_open(shunt_line_file *file, shunt_error *err)
{
    file->fd = open_path(file, false);
    if (file->fd < 0) {
        bool link = file->confined_from > 0 && (errno == ELOOP || errno == ENOTDIR);
        return shunt_fail_errno(err, "%s%s", file->path, link ? " (links are not followed)" : "");
    }
    shunt_status status = claim(file, err);
    file->is_open = status == SHUNT_OK;
    if (!file->is_open) {
        close(file->fd);
    }
    return status;
}

static bool is_still_there(const shunt_line_file *file)
{
    struct stat named, held;
    return stat(file->path, &named) == 0 && fstat(file->fd, &held) == 0 && named.st_ino == held.st_ino &&
           named.st_dev == held.st_dev;
}

shunt_status shunt_line_file_write(shunt_line_file *file, shunt_error *err)
{
    if (file->lines.failed) {
        return shunt_fail_memory(err);
    }
    if (file->lines.len > 0 && file->is_open && !file->unsynced && !is_still_there(file)) {
        close(file->fd);
        file->is_open = false;
    }
    shunt_status status = file->lines.len > 0 && !file->is_open ? shunt_line_file_open(file, err) : SHUNT_OK;
    if (file->size == 0) {
        file->started_ms = shunt_clock_epoch_ms();
    }
    for (size_t done = 0; status == SHUNT_OK && done < file->lines.len;) {
        ssize_t wrote = write(file->fd, file->lines.data + done, file->lines.len - done);
        if (wrote < 0 && errno != EINTR) {
            status = shunt_fail_errno(err, "%s", file->path);
            mend_last_line(file->fd, lseek(file->fd, 0, SEEK_END));
        }
        done += wrote > 0 ? (size_t)wrote : 0;
        file->unsynced = true;
    }
    file->size += status == SHUNT_OK ? file->lines.len : 0;
    file->lines.len = 0;
    return status;
}

shunt_status shunt_line_file_sync(shunt_line_file *file, shunt_error *err)
{
    shunt_status status = shunt_line_file_write(file, err);
    if (status == SHUNT_OK && file->unsynced && fdatasync(file->fd) != 0) {
        return shunt_fail_errno(err, "syncing %s", file->path);
    }
    file->unsynced = false;
    return status;
}

/* The latest time in the names of the files that were closed before; 0 if there are none, or they cannot be listed. */
static int64_t last_rotation_ms(int directory, const char *name, size_t stem)
{
    int fd = openat(directory, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = fd >= 0 ? fdopendir(fd) : NULL;
    if (listing == NULL) {
        if (fd >= 0) {
            close(fd);
        }
        return 0;
    }
    int64_t last = 0;
    for (const struct dirent *entry; (entry = readdir(listing)) != NULL;) {
        struct tm time = {0};
        int64_t ms;
        const char *rest =
            strncmp(entry->d_name, name, stem) == 0 ? strptime(entry->d_name + stem, "-%Y%m%dT%H%M%S.", &time) : NULL;
        if (rest != NULL && strnlen(rest, 4) == 4 && rest[3] == 'Z' && strcmp(rest + 4, name + stem) == 0 &&
            shunt_str_to_i64((shunt_str){rest, 3}, &ms)) {
            ms += timegm(&time) * SHUNT_SECOND_MS;
            last = SHUNT_MAX(last, ms);
        }
    }
    closedir(listing);
    return last;
}

/* The time is moved on where it must be, so that the names sort in the order of their rows and replace nothing. */
static bool rename_by_time(shunt_line_file *file, int directory)
{
    const char *name = strrchr(file->path, '/') + 1, *dot = strrchr(name + 1, '.');
    int stem = (int)(dot != NULL ? (size_t)(dot - name) : strlen(name));
    char closed[sizeof file->path];
    struct stat found;
    if (file->rotated_ms == 0) { /* the clock may have been set back since the last run */
        file->rotated_ms = last_rotation_ms(directory, name, (size_t)stem);
    }
    do {
        file->rotated_ms = SHUNT_MAX(shunt_clock_epoch_ms(), file->rotated_ms + 1);
        shunt_civil t = shunt_civil_from_ms(file->rotated_ms);
        snprintf(closed, sizeof closed, "%.*s-%04d%02d%02dT%02d%02d%02d.%03dZ%s", stem, name, t.year, t.month, t.day,
                 t.hour, t.minute, t.second, t.millisecond, name + stem);
    } while (fstatat(directory, closed, &found, AT_SYMLINK_NOFOLLOW) == 0);
    return renameat(directory, name, directory, closed) == 0;
}

shunt_status shunt_line_file_rotate(shunt_line_file *file, shunt_error *err)
{
    shunt_status status = shunt_line_file_sync(file, err);
    if (status == SHUNT_OK && is_still_there(file)) {
        int directory = open_path(file, true);
        if (directory < 0 || !rename_by_time(file, directory)) {
            status = shunt_fail_errno(err, "rotating %s", file->path);
        }
        if (directory >= 0) {
            close(directory);
        }
    }
    shunt_line_file_close(file);
    if (status != SHUNT_OK) {
        return status;
    }
    return shunt_line_file_open(file, err); /* which syncs the directory */
}

void shunt_line_file_close(shunt_line_file *file)
{
    if (file->is_open) {
        close(file->fd);
    }
    file->is_open = file->unsynced = false;
    shunt_buf_fini(&file->lines);
}
