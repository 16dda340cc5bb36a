/* A file of JSON lines that is only appended to, by one owner. A crash or a full disk may leave half a line at its end,
 * which the next open removes.
 *
 * Threads: one at a time. A lock on the file keeps out other pipes and other processes. */
#ifndef SHUNT_PIPE_SINKS_LINE_FILE_H
#define SHUNT_PIPE_SINKS_LINE_FILE_H

#include <limits.h>

#include "common/base/buf.h"
#include "common/base/error.h"

typedef struct shunt_line_file {
    char path[PATH_MAX];  /* absolute */
    size_t confined_from; /* from this offset on, the path may pass through no link; 0 if it may anywhere */
    bool is_open, unsynced;
    int fd;
    uint64_t size;      /* without `lines` */
    int64_t started_ms; /* when its first line was written, as nearly as the file system knows */
    int64_t rotated_ms;
    shunt_buf lines; /* whole lines that are not yet written */
} shunt_line_file;

/* Makes the file and its directories if need be. Errors: SHUNT_ERR_EXISTS if it has another owner; SHUNT_ERR_IO. */
SHUNT_MUST_CHECK shunt_status shunt_line_file_open(shunt_line_file *file, shunt_error *err);

/* Writes `lines` and empties them. If the file was moved or deleted since the last sync, it starts a new one. */
SHUNT_MUST_CHECK shunt_status shunt_line_file_write(shunt_line_file *file, shunt_error *err);

/* Writes, then syncs. */
SHUNT_MUST_CHECK shunt_status shunt_line_file_sync(shunt_line_file *file, shunt_error *err);

/* Syncs, renames "rows.jsonl" to such a name as "rows-20240229T120000.000Z.jsonl", and starts a new file. */
SHUNT_MUST_CHECK shunt_status shunt_line_file_rotate(shunt_line_file *file, shunt_error *err);
void shunt_line_file_close(shunt_line_file *file);

#endif
