#include "pipe/journal/state_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "common/base/bytes.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "pipe/journal/checksum.h"
#include "pipe/limits.h"

#define MAGIC "shuntsta"

enum { VERSION = 2, HEAD = 28, RESERVED_BYTES = 64 * 1024 };
enum { CHECKSUM_AT = 8, VERSION_AT = 12, SEQUENCE_AT = 16, LENGTH_AT = 24 };

shunt_status shunt_directory_sync(const char *path, shunt_error *err)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    /* Some file systems have no such call, and a directory may be open to writing but not to reading. */
    bool synced = fd >= 0 ? fsync(fd) == 0 || errno == EINVAL : errno == EACCES;
    shunt_status status = synced ? SHUNT_OK : shunt_fail_errno(err, "syncing %s", path);
    if (fd >= 0) {
        close(fd);
    }
    return status;
}

static bool is_whole(shunt_str bytes)
{
    size_t len = bytes.len >= HEAD ? shunt_load_be32(bytes.ptr + LENGTH_AT) : 0;
    return bytes.len >= HEAD && len <= bytes.len - HEAD && memcmp(bytes.ptr, MAGIC, 8) == 0 &&
           shunt_load_be32(bytes.ptr + CHECKSUM_AT) == shunt_crc32c(bytes.ptr + VERSION_AT, HEAD - VERSION_AT + len);
}

static shunt_status take(shunt_state_file *file, const char *path, shunt_str bytes, shunt_buf *document,
                         shunt_error *err)
{
    uint32_t version = shunt_load_be32(bytes.ptr + VERSION_AT);
    if (version == 0 || version > VERSION) {
        return shunt_fail(err, SHUNT_ERR_UNSUPPORTED,
                          "%s has format version %" PRIu32 ", and this shunt reads up to %d", path, version, VERSION);
    }
    if (shunt_load_be64(bytes.ptr + SEQUENCE_AT) > file->sequence) {
        file->sequence = shunt_load_be64(bytes.ptr + SEQUENCE_AT);
        file->version = version;
        shunt_buf_clear(document);
        shunt_buf_append(document, bytes.ptr + HEAD, shunt_load_be32(bytes.ptr + LENGTH_AT));
    }
    return document->failed ? shunt_fail_memory(err) : SHUNT_OK;
}

static shunt_status open_copy(shunt_state_file *file, int copy, shunt_buf *document, int *damaged, shunt_error *err)
{
    char path[PATH_MAX + 16];
    snprintf(path, sizeof path, "%s/state.%d", file->directory, copy);
    file->fds[copy] = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (file->fds[copy] < 0 || (errno = posix_fallocate(file->fds[copy], 0, RESERVED_BYTES)) != 0) {
        return shunt_fail_errno(err, "%s", path);
    }
    shunt_buf bytes = {0};
    shunt_status status = shunt_file_read(path, SHUNT_MAX_STATE_BYTES, &bytes, err);
    size_t used = status == SHUNT_OK ? bytes.len : 0;
    while (used > 0 && bytes.data[used - 1] == '\0') {
        used--;
    }
    file->used[copy] = used;
    if (status == SHUNT_OK && is_whole(shunt_buf_str(&bytes))) {
        status = take(file, path, shunt_buf_str(&bytes), document, err);
    } else if (used > 0) {
        shunt_log(SHUNT_LOG_WARNING, "%s is torn or damaged", path);
        ++*damaged;
    }
    shunt_buf_fini(&bytes);
    return status;
}

shunt_status shunt_state_file_open(shunt_state_file *file, const char *directory, shunt_buf *document, shunt_error *err)
{
    *file = (shunt_state_file){.directory = directory, .fds = {-1, -1}};
    int damaged = 0;
    if (open_copy(file, 0, document, &damaged, err) != SHUNT_OK ||
        open_copy(file, 1, document, &damaged, err) != SHUNT_OK) {
        return err->status;
    }
    if (damaged == 2) {
        return shunt_fail(err, SHUNT_ERR_CORRUPT,
                          "%s: state.0 and state.1 are both damaged. Restore them, or delete them and create the pipes "
                          "again; the journal's rows are then kept for the first one",
                          directory);
    }
    return shunt_directory_sync(directory, err);
}

void shunt_state_file_close(shunt_state_file *file)
{
    for (int copy = 0; copy < 2 && file->directory != NULL; copy++) {
        if (file->fds[copy] >= 0) {
            close(file->fds[copy]);
        }
    }
    file->directory = NULL;
}

void shunt_state_file_begin(shunt_buf *bytes)
{
    shunt_buf_append(bytes, (char[HEAD]){MAGIC}, HEAD);
}

static shunt_status fail_write(const shunt_state_file *file, int copy, shunt_error *err)
{
    shunt_status status = errno == ENOSPC || errno == EDQUOT ? SHUNT_ERR_TOO_BIG : SHUNT_ERR_IO;
    char cause[128];
    return shunt_fail(err, status, "%s/state.%d: %s", file->directory, copy, strerror_r(errno, cause, sizeof cause));
}

shunt_status shunt_state_file_write(shunt_state_file *file, shunt_buf *bytes, shunt_error *err)
{
    int copy = (int)((file->sequence + 1) % 2);
    size_t len = bytes->len, stale = file->used[copy] - SHUNT_MIN(file->used[copy], len);
    char *after = len <= SHUNT_MAX_STATE_BYTES ? shunt_buf_reserve(bytes, stale) : NULL;
    if (after == NULL) {
        return shunt_fail_memory(err);
    }
    memset(after, 0, stale); /* a dropped pipe's password must not linger */
    shunt_store_be32(bytes->data + VERSION_AT, VERSION);
    shunt_store_be64(bytes->data + SEQUENCE_AT, file->sequence + 1);
    shunt_store_be32(bytes->data + LENGTH_AT, (uint32_t)(len - HEAD));
    shunt_store_be32(bytes->data + CHECKSUM_AT, shunt_crc32c(bytes->data + VERSION_AT, len - VERSION_AT));
    if ((errno = posix_fallocate(file->fds[copy], 0, (off_t)len)) != 0) {
        return fail_write(file, copy, err);
    }
    file->used[copy] = len + stale;
    ssize_t wrote = 0;
    for (size_t done = 0; done < len + stale && wrote >= 0; done += (size_t)wrote) {
        wrote = pwrite(file->fds[copy], bytes->data + done, len + stale - done, (off_t)done);
    }
    if (wrote < 0 || fdatasync(file->fds[copy]) != 0) {
        return fail_write(file, copy, err);
    }
    file->used[copy] = len;
    file->sequence++;
    return SHUNT_OK;
}
