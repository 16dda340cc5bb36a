/* The durable log: checksummed records in a directory of segment files. docs/pipe/journal-format.md has the bytes.
 *
 * A position counts the bytes of all records ever written, so it orders records and never changes. Records are staged,
 * then written together, then synced together: the busier the log, the fewer calls it makes for each.
 *
 * Threads: one stages and writes. Any may sync, trim, or read through a reader of its own, up to the written end.
 * Failure: a failed write leaves nothing of its records. After a failed sync the kernel may have marked the pages
 * clean without storing them, so writes are refused until a later sync has written them again and succeeded. */
#ifndef SHUNT_PIPE_JOURNAL_JOURNAL_H
#define SHUNT_PIPE_JOURNAL_JOURNAL_H

#include <sys/types.h>

#include "common/base/buf.h"
#include "common/base/error.h"

#define SHUNT_MAX_RECORD_BYTES ((size_t)512 << 20)

typedef struct shunt_journal shunt_journal;

typedef struct shunt_journal_options {
    const char *directory;
    uint64_t segment_bytes; /* a segment is closed once it holds this much */
    uint64_t known_end;     /* a position that was synced: whatever is missing before it is damage, not a torn write */
    ssize_t (*write)(int fd, const void *bytes, size_t len, off_t offset); /* NULL for pwrite() */
    int (*sync)(int fd);                                                   /* NULL for fdatasync() */
    bool ends_there; /* whatever lies after `known_end` is dropped */
} shunt_journal_options;

/* Makes the directory if need be, and drops a torn last record; `dropped` then says so, and is otherwise left alone.
 * It reads only the last segment. The caller keeps other processes out. */
SHUNT_MUST_CHECK shunt_status shunt_journal_open(const shunt_journal_options *options, shunt_journal **out,
                                                 shunt_error *dropped, shunt_error *err);
void shunt_journal_free(shunt_journal *journal);

/* The positions of a record, or of a run of them: from `start` up to, but not including, `end`. */
typedef struct shunt_stretch {
    uint64_t start, end;
} shunt_stretch;

/* Starts a record. Append its payload to the buffer, then call shunt_journal_stage(). */
shunt_buf *shunt_journal_begin(shunt_journal *journal);

/* Errors: SHUNT_ERR_NO_MEMORY, SHUNT_ERR_TOO_BIG; the record is then dropped, and those before it stay staged. */
SHUNT_MUST_CHECK shunt_status shunt_journal_stage(shunt_journal *journal, int64_t now_ms, shunt_stretch *where,
                                                  shunt_error *err);

/* Hands all staged records to the kernel, or none: then they stay staged.
 * Errors: SHUNT_ERR_TOO_BIG if the disk is full, and otherwise SHUNT_ERR_IO. */
SHUNT_MUST_CHECK shunt_status shunt_journal_write(shunt_journal *journal, shunt_error *err);

/* The payload of a staged record. */
shunt_str shunt_journal_staged(const shunt_journal *journal, shunt_stretch where);

/* Drops the staged records from this position on. */
void shunt_journal_discard(shunt_journal *journal, uint64_t position);

/* Syncs and ends the last segment, which cannot be trimmed while it may grow. For the writer, when the disk is full. */
SHUNT_MUST_CHECK shunt_status shunt_journal_seal(shunt_journal *journal, shunt_error *err);

/* Frees the staging memory, and drops what is staged. */
void shunt_journal_rest(shunt_journal *journal);

/* Makes all that was written durable. */
SHUNT_MUST_CHECK shunt_status shunt_journal_sync(shunt_journal *journal, shunt_error *err);

/* Deletes the oldest segments that lie wholly before `passed`, while the journal is larger than `retain_bytes`. */
SHUNT_MUST_CHECK shunt_status shunt_journal_trim(shunt_journal *journal, uint64_t passed, uint64_t retain_bytes,
                                                 shunt_error *err);

/* The first end of a segment at or after the position; the written end if there is none. */
uint64_t shunt_journal_boundary(shunt_journal *journal, uint64_t position);

typedef struct shunt_journal_extent {
    uint64_t start, synced, written;
    uint64_t syncs;
    uint64_t failed_syncs; /* a record that was waiting when this grew must not be acknowledged */
} shunt_journal_extent;

shunt_journal_extent shunt_journal_get_extent(shunt_journal *journal);

typedef struct shunt_journal_record {
    shunt_stretch where;
    int64_t written_ms;
    shunt_str payload; /* valid until the reader's next use */
} shunt_journal_record;

/* Zero it, and set `journal`. `position` may be set to that of any record at any time. */
typedef struct shunt_journal_reader {
    shunt_journal *journal;
    uint64_t position;
    size_t max_bytes; /* unless 0, it reads no larger record */
    bool is_open;
    int fd;
    uint64_t segment;      /* the start of the open one */
    uint64_t window_start; /* the position of the first byte in `window` */
    shunt_buf window;
} shunt_journal_reader;

/* Reads the record at `position`, which must be before `limit`, and moves past it.
 * Errors: SHUNT_ERR_CORRUPT names the file and offset of damage; `position` is then the next record that can be read,
 * or `limit`. After any other it has not moved. SHUNT_ERR_TOO_BIG is for a record past `max_bytes`. */
SHUNT_MUST_CHECK shunt_status shunt_journal_read(shunt_journal_reader *reader, uint64_t limit,
                                                 shunt_journal_record *record, shunt_error *err);

/* Frees its file and memory. It may be used again. */
void shunt_journal_reader_fini(shunt_journal_reader *reader);

#endif
