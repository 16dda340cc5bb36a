/* A data directory, open: its paths, its journal and state file, and how the disk limit is divided.
 *
 * Threads: any may read it. Nothing here changes once the journal is open, but for what the members guard themselves.
 */
#ifndef SHUNT_PIPE_DELIVERY_DATA_DIR_H
#define SHUNT_PIPE_DELIVERY_DATA_DIR_H

#include <limits.h>

#include "pipe/catalogue/catalogue.h"
#include "pipe/journal/journal.h"
#include "pipe/journal/state_file.h"
#include "pipe/rejects/rejects.h"

typedef struct shunt_storage_options {
    const char *data;
    const char *files; /* NULL for "files" in the data directory */
    bool has_precision;
    shunt_precision precision;
    int64_t disk_limit, retain_bytes;
    bool drops_oldest;
} shunt_storage_options;

/* The one place where pipes read large records, in turn. So such a record is in memory once, however many want it. */
typedef struct shunt_shared_reader {
    pthread_mutex_t lock;
    shunt_journal_reader reader;
    shunt_record record;
    bool was_used;
} shunt_shared_reader;

typedef struct shunt_data_dir {
    shunt_storage_options options;
    shunt_precision precision;
    const shunt_zone *zone; /* the machine's */
    char data[PATH_MAX], files[PATH_MAX];
    int lock_fd;
    shunt_state_file state;
    shunt_journal *journal;
    shunt_catalogue *catalogue; /* or NULL; whoever opens it sets this before any pipe runs */
    shunt_reserve reserve;
    shunt_shared_reader large;
    uint64_t journal_room;  /* which the rejects share */
    uint64_t window_room;   /* of that, for one pipe's resend window */
    uint64_t rejects_room;  /* of that, for the rejects */
    uint64_t rejects_floor; /* beside it, for rejects that come while the journal is full */
    uint64_t segment_bytes, retain_bytes;
    shunt_reject_room reject_room;
} shunt_data_dir;

/* Makes the directory if need be, keeps other processes out of it, and gives the saved checkpoint, which may be empty.
 * Call shunt_data_dir_close() even if it fails. */
SHUNT_MUST_CHECK shunt_status shunt_data_dir_open(shunt_data_dir *dir, const shunt_storage_options *options,
                                                  const shunt_zone *zone, shunt_buf *checkpoint, shunt_error *err);

/* `known_end` is the checkpoint's. */
SHUNT_MUST_CHECK shunt_status shunt_data_dir_open_journal(shunt_data_dir *dir, uint64_t known_end, shunt_error *err);
void shunt_data_dir_close(shunt_data_dir *dir);

/* Frees the shared reader's memory and file, unless it was used since the last call. */
void shunt_data_dir_rest(shunt_data_dir *dir);

/* shunt_journal_read() and shunt_record_read() in one. */
SHUNT_MUST_CHECK shunt_status shunt_read_record(shunt_journal_reader *reader, uint64_t limit,
                                                shunt_journal_record *found, shunt_record *record, shunt_error *err);

#endif
