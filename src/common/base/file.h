/* Whole files and directories. */
#ifndef SHUNT_COMMON_BASE_FILE_H
#define SHUNT_COMMON_BASE_FILE_H

#include "common/base/buf.h"
#include "common/base/error.h"

/* Replaces the contents of `out` with those of a file or pipe. Errors name the path: SHUNT_ERR_IO, with errno left
 * set, or SHUNT_ERR_TOO_BIG past `max_bytes`. */
SHUNT_MUST_CHECK shunt_status shunt_file_read(const char *path, size_t max_bytes, shunt_buf *out, shunt_error *err);

/* Syncs a file, or a directory and all that it holds, and then the directory that it lies in. False with errno set. */
bool shunt_path_sync(const char *path);

/* Syncs only the directory that the path lies in. False with errno set. */
bool shunt_parent_sync(const char *path);

/* Deletes a directory and all that it holds, if it is there. False with errno set. */
bool shunt_directory_delete(const char *path);

#endif
