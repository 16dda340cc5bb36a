/* A batch: what some records of the journal, or some rejects, have become on their way to a sink.
 *
 * It is a list of pieces, each an entry or a statement, and owns all that they point to. Pieces are divided as refusals
 * are narrowed down.
 *
 * Invariant: two points of one series stand in the order in which they were written, and no row passes a statement.
 * Threads: the worker's. There is no I/O. */
#ifndef SHUNT_PIPE_DELIVERY_BATCH_H
#define SHUNT_PIPE_DELIVERY_BATCH_H

#include "pipe/delivery/progress.h"
#include "pipe/model/rows.h"
#include "pipe/model/table.h"
#include "pipe/rejects/items.h"
#include "pipe/wire/refusal.h"

typedef enum shunt_piece_state {
    SHUNT_PIECE_PENDING,
    SHUNT_PIECE_SENT,
    SHUNT_PIECE_DONE,
    SHUNT_PIECE_REFUSED,
    SHUNT_PIECE_KEPT /* a reject that is not being sent this time */
} shunt_piece_state;

typedef struct shunt_piece {
    struct shunt_piece *next;
    shunt_entry entry;          /* of a statement: only `device`, which is its path, and one point */
    shunt_str statement;        /* absent for rows */
    const shunt_reason *reason; /* if it is refused or kept, or comes from the rejects */
    uint8_t state;
    uint8_t repeats; /* times that it was sent again although it had been confirmed */
    uint8_t strikes; /* failures that were put down to the target or the link */
    bool was_sent, was_realigned;
    bool alone;     /* it needs a call to itself */
    bool suspected; /* likewise, until its series is known to be good */
    bool compares;  /* a statement whose object exists */
} shunt_piece;

/* Zero-initialised, it is empty. */
typedef struct shunt_batch {
    shunt_piece *first, *last;
    size_t bytes; /* about what its calls will take */
    shunt_arena arena;
    shunt_advance advance; /* what its delivery does for the pipe's progress */

    unsigned kinds; /* a bit for each kind of entry that was added */
    bool has_reasons;
    bool is_repeat; /* its records were delivered before */
    bool is_ahead;  /* it passes the backlog, and so does nothing for the progress */
    bool of_rejects;
    uint64_t rejects_end; /* then: where in their log it ends */

    int64_t queued_ms;   /* when the sender took it */
    size_t queued_bytes; /* what the sender then held, with it */
} shunt_batch;

/* It keeps its memory for the next batch. */
void shunt_batch_reset(shunt_batch *batch);
void shunt_batch_fini(shunt_batch *batch);

/* These copy what they are given, and return NULL if memory ran out. */
shunt_piece *shunt_batch_add(shunt_batch *batch, const shunt_entry *entry);
shunt_piece *shunt_batch_add_statement(shunt_batch *batch, shunt_str path, shunt_str statement);
const shunt_reason *shunt_batch_keep_reason(shunt_batch *batch, shunt_reason reason);

/* Adds an entry in the form in which the sink can send it. `reason` is NULL, or the batch's. False if memory ran out.
 */
bool shunt_batch_add_shaped(shunt_batch *batch, shunt_sink *sink, const shunt_entry *entry, const shunt_reason *reason);

/* Puts a copy of a piece after it, with another entry, whose memory must be the batch's. NULL if memory ran out. */
shunt_piece *shunt_batch_insert(shunt_batch *batch, shunt_piece *after, const shunt_entry *entry);

/* These divide a piece in two, of which the piece stays the first. One part may have no points. False if memory ran
 * out. The second part has the columns from `first` up to `end`, or the later half of the rows. */
bool shunt_batch_split_columns(shunt_batch *batch, shunt_piece *piece, size_t first, size_t end);
bool shunt_batch_split_rows(shunt_batch *batch, shunt_piece *piece);

/* A change is sent with nothing else in flight. If a call before it were refused, it would be run twice, and that call
 * would be sent again into what the change had made. */
bool shunt_piece_is_barrier(const shunt_piece *piece);

enum { SHUNT_TABLE_KIND = 6 };

/* One call to IoTDB holds entries of one kind. */
static inline unsigned shunt_entry_kind(const shunt_entry *entry)
{
    return shunt_is_table_path(entry->device) ? SHUNT_TABLE_KIND : 2 * entry->form + entry->aligned;
}

static inline bool shunt_batch_is_mixed(const shunt_batch *batch)
{
    return (batch->kinds & (batch->kinds - 1)) != 0;
}

/* Reorders the pieces into few runs of one kind, keeping each device's order. Where clients of several kinds take
 * turns, the order of arrival would cost a call for each insert. False if memory ran out. */
bool shunt_batch_group(shunt_batch *batch);

#endif
