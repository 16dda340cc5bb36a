/* A small document that is replaced as a whole: two private files, state.0 and state.1, written in turn and in place.
 *
 * A crash tears at most the one being written, and a full disk does not stop a write that fits the space they hold. */
#ifndef SHUNT_PIPE_JOURNAL_STATE_FILE_H
#define SHUNT_PIPE_JOURNAL_STATE_FILE_H

#include "common/base/buf.h"
#include "common/base/error.h"

/* Zero-initialised, it is closed. */
typedef struct shunt_state_file {
    const char *directory;
    int fds[2];
    size_t used[2];    /* the bytes of each that may not be zero */
    uint64_t sequence; /* of the newest; its last bit is its copy */
    uint32_t version;  /* of the document that was read */
} shunt_state_file;

/* Gives the newest whole document, or none for a new directory, whose path it borrows.
 * Errors: SHUNT_ERR_CORRUPT if both files are damaged, SHUNT_ERR_UNSUPPORTED for a later version. */
SHUNT_MUST_CHECK shunt_status shunt_state_file_open(shunt_state_file *file, const char *directory, shunt_buf *document,
                                                    shunt_error *err);
void shunt_state_file_close(shunt_state_file *file);

/* Begin an empty buffer, append the document, and write it, which also syncs it. Errors: SHUNT_ERR_TOO_BIG if the disk
 * is full. */
void shunt_state_file_begin(shunt_buf *bytes);
SHUNT_MUST_CHECK shunt_status shunt_state_file_write(shunt_state_file *file, shunt_buf *bytes, shunt_error *err);

/* Makes a directory's entries durable, where that is allowed. */
SHUNT_MUST_CHECK shunt_status shunt_directory_sync(const char *path, shunt_error *err);

#endif
