/* How far one pipe has come through the journal, and where it would go back to. No I/O and no locks.
 *
 *        marks[0]        position       cursor            wanted_end
 *   --------|---------------|-------------|-------------------|-------->
 *           sent again after a failure    |      backlog      | nothing for this pipe
 *
 * `position` is behind `cursor` only while the window is being sent again. Points are counted once, as the cursor
 * passes them, so offered = delivered + dropped + damaged + backlog. */
#ifndef SHUNT_PIPE_DELIVERY_PROGRESS_H
#define SHUNT_PIPE_DELIVERY_PROGRESS_H

#include "common/base/reader.h"
#include "pipe/journal/journal.h"

enum { SHUNT_MAX_MARKS = 16 };

/* A place from which the pipe can start again. */
typedef struct shunt_mark {
    uint64_t position;
    uint64_t sent;   /* bytes given to the sink until then, since the worker started */
    int64_t ms;      /* on the steady clock */
    shunt_buf state; /* the processor's */
} shunt_mark;

typedef struct shunt_counts {
    uint64_t offered, delivered, dropped, damaged;
    uint64_t rejected, skipped, rejects_dropped;
} shunt_counts;

typedef struct shunt_progress {
    shunt_mark marks[SHUNT_MAX_MARKS]; /* oldest first; never none */
    size_t mark_count;
    uint64_t position, cursor, wanted_end;
    int64_t oldest_ms;    /* about when the first record of the backlog was written */
    shunt_stretch census; /* history whose points are not yet in `offered` */
    uint64_t adopts_from; /* in the census, what this pipe leaves from here on is wanted by none */
    shunt_counts counts;
} shunt_progress;

/* What a worker has flushed. */
typedef struct shunt_batch {
    uint64_t end;
    uint64_t points;         /* of its records from the cursor on */
    uint64_t dropped_before; /* the pipe's count when the batch began */
    int64_t last_ms;         /* when its last record was written */
} shunt_batch;

/* How much to send again. Both bound it. */
typedef struct shunt_window {
    int64_t bytes, ms;
} shunt_window;

void shunt_progress_init(shunt_progress *progress, uint64_t position);
void shunt_progress_fini(shunt_progress *progress);

static inline bool shunt_progress_is_idle(const shunt_progress *progress)
{
    return progress->position >= progress->wanted_end;
}

static inline bool shunt_progress_is_counting(const shunt_progress *progress)
{
    return progress->census.start < progress->census.end;
}

uint64_t shunt_progress_backlog(const shunt_progress *progress);

/* Moves an idle pipe on to `end`, before which nothing more is for it. */
void shunt_progress_float(shunt_progress *progress, uint64_t end);

/* Records were written that hold these points for the pipe. */
void shunt_progress_offer(shunt_progress *progress, shunt_stretch records, uint64_t points, int64_t written_ms);

/* Forgets the backlog's count, for a new source, and asks for a census of it up to `end`. */
void shunt_progress_recount(shunt_progress *progress, uint64_t end);

/* If part of the batch was dropped while it was on its way, that part counts as delivered after all. */
void shunt_progress_commit(shunt_progress *progress, const shunt_batch *batch);

/* Adds a mark at `position`, taking its state, and lets go of those that have left the window. */
void shunt_progress_mark(shunt_progress *progress, shunt_mark mark, shunt_window window);
void shunt_progress_expire(shunt_progress *progress, uint64_t sent, int64_t now_ms, shunt_window window);

/* Lets go of the marks before a position, except the newest. */
void shunt_progress_give_way(shunt_progress *progress, uint64_t position);

/* Goes back to the oldest mark. */
void shunt_progress_rewind(shunt_progress *progress);

/* Gives up all before a position; `points` are those from the cursor on. */
void shunt_progress_drop(shunt_progress *progress, uint64_t position, uint64_t points);

/* Its part of a checkpoint. Load into a new one; false if memory ran out. */
void shunt_progress_save(const shunt_progress *progress, shunt_buf *out);
bool shunt_progress_load(shunt_progress *progress, shunt_reader *in);

/* The journal must keep all from here on. */
uint64_t shunt_progress_floor(const shunt_progress *progress);

#endif
