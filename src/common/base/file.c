#include "common/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { READ_STEP = 4096 };

static shunt_status read_all(int fd, const char *path, size_t max_bytes, shunt_buf *out, shunt_error *err)
{
    struct stat about;
    size_t expected = fstat(fd, &about) == 0 && S_ISREG(about.st_mode) ? (size_t)about.st_size : 0;
    while (SHUNT_MAX(expected, out->len) <= max_bytes) {
        char *to = shunt_buf_reserve(out, expected > out->len ? expected - out->len + READ_STEP : READ_STEP);
        if (to == NULL) {
            return shunt_fail_memory(err);
        }
        ssize_t got = read(fd, to, out->capacity - out->len - 1);
        if (got == 0) {
            return SHUNT_OK;
        }
        if (got < 0 && errno != EINTR) {
            return shunt_fail_errno(err, "%s", path);
        }
        out->len += got > 0 ? (size_t)got : 0;
    }
    return shunt_fail(err, SHUNT_ERR_TOO_BIG, "%s: larger than the limit of %zu bytes", path, max_bytes);
}

shunt_status shunt_file_read(const char *path, size_t max_bytes, shunt_buf *out, shunt_error *err)
{
    shunt_buf_clear(out);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        return shunt_fail_errno(err, "%s", path);
    }
    shunt_status status = read_all(fd, path, max_bytes, out, err);
    int cause = errno;
    close(fd);
    errno = cause;
    return status;
}

static bool sync_one(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool synced = fd >= 0 && (fsync(fd) == 0 || errno == EINVAL); /* some file systems cannot sync a directory */
    int cause = errno;
    if (fd >= 0) {
        close(fd);
    }
    errno = cause;
    return synced;
}

bool shunt_parent_sync(const char *path)
{
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    return sync_one(dirname(copy)) || errno == EACCES; /* one may write in a directory that one cannot read */
}

static int sync_entry(const char *path, const struct stat *about, int type, struct FTW *where)
{
    (void)about;
    (void)type;
    (void)where;
    return sync_one(path) ? 0 : -1;
}

bool shunt_path_sync(const char *path)
{
    return nftw(path, sync_entry, 8, FTW_DEPTH | FTW_PHYS) == 0 && shunt_parent_sync(path);
}

static int remove_entry(const char *path, const struct stat *about, int type, struct FTW *where)
{
    (void)about;
    (void)type;
    (void)where;
    return remove(path);
}

bool shunt_directory_delete(const char *path)
{
    return nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0 || errno == ENOENT;
}
