/* What the log of a pipe's rejects holds, and how. docs/pipe/journal-format.md has the bytes.
 *
 * A record is a compressed run of items. Items are numbered in the order of writing, and some cancel earlier ones.
 * Threads: a writer or reader belongs to one. */
#ifndef SHUNT_PIPE_REJECTS_ITEMS_H
#define SHUNT_PIPE_REJECTS_ITEMS_H

#include "pipe/core/record.h"
#include "pipe/journal/journal.h"

/* Why points are set aside. */
typedef struct shunt_reason {
    int code; /* SHUNT_CODE_OK for a reject that was delivered after all, and is kept in case the target loses it */
    shunt_str message;
    bool may_pass;    /* it is tried again without being asked */
    int64_t since_ms; /* when it was first given; 0 for now */
} shunt_reason;

typedef enum shunt_item_kind {
    SHUNT_ITEM_POINTS = 1, /* `entry`, of one column, and `reason` */
    SHUNT_ITEM_STATEMENT,  /* `text`, its path in `entry.device`, and `reason` */
    SHUNT_ITEM_TOMBSTONE,  /* `series` was written at `times.first` */
    SHUNT_ITEM_ERASURE     /* the points at `times` of the series that the patterns in `text` match are to go */
} shunt_item_kind;

typedef struct shunt_item {
    shunt_item_kind kind;
    uint64_t number;
    shunt_entry entry;
    shunt_str text;
    shunt_reason reason;
    uint64_t series; /* a hash of its path */
    shunt_span times;
} shunt_item;

/* Zero-initialised, it is empty. */
typedef struct shunt_item_writer {
    shunt_buf plain, reason, last_reason;
    uint64_t first_number, count;
} shunt_item_writer;

void shunt_item_write(shunt_item_writer *writer, const shunt_item *item);

/* Appends the payload of a record with the items written so far, and starts on the next. */
void shunt_item_writer_pack(shunt_item_writer *writer, shunt_buf *out);

/* Drops the items, and frees its memory. The next item has this number. */
void shunt_item_writer_reset(shunt_item_writer *writer, uint64_t number);

/* Zero it, and set `records.journal` and `records.position`. */
typedef struct shunt_item_reader {
    shunt_journal_reader records;
    shunt_buf plain;
    shunt_reader in;
    shunt_record record;
    shunt_item item;
    uint64_t next_number;
} shunt_item_reader;

/* Unpacks the next record. Errors: as shunt_journal_read(). */
SHUNT_MUST_CHECK shunt_status shunt_item_reader_load(shunt_item_reader *reader, uint64_t limit, shunt_error *err);

/* The record's next item, valid until the next call; or NULL. */
const shunt_item *shunt_item_read(shunt_item_reader *reader);
void shunt_item_reader_fini(shunt_item_reader *reader);

#endif
