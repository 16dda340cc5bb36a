/* How far one pipe has come through the journal, and where it would go back to.
 *
 *        marks[0]        position       cursor            wanted_end
 *   --------|---------------|-------------|-------------------|-------->
 *           |  the window   | sent again  |      backlog      | nothing for this pipe
 *
 * The target has confirmed all before `cursor`, but may yet lose what is in the window. `position` is behind `cursor`
 * only while that is being sent again.
 *
 * Invariants: points are counted once, as the cursor passes them, so offered = delivered + dropped + damaged + backlog.
 * No mark lies past `position`. Threads: one at a time. There is no I/O. */
#ifndef SHUNT_PIPE_DELIVERY_PROGRESS_H
#define SHUNT_PIPE_DELIVERY_PROGRESS_H

#include "common/base/reader.h"
#include "pipe/journal/journal.h"
#include "pipe/sinks/sink.h"

enum { SHUNT_MAX_MARKS = 16 };

/* A place from which the pipe can start again. */
typedef struct shunt_mark {
    uint64_t position;
    uint64_t sent;   /* bytes given to the sink until then, since the gateway started */
    int64_t ms;      /* on the steady clock */
    shunt_buf state; /* the processor's */
} shunt_mark;

typedef struct shunt_counts {
    uint64_t offered, delivered, dropped, damaged;
    uint64_t rejected, skipped, rejects_dropped;
    uint64_t excluded; /* points of the backlog that a new source did not want */
    uint64_t evicted;  /* series that a sampler forgot for lack of memory */
    uint64_t resent_bytes;
} shunt_counts;

typedef struct shunt_progress {
    shunt_mark marks[SHUNT_MAX_MARKS]; /* oldest first; never none */
    size_t mark_count;
    uint64_t position, cursor, wanted_end;
    uint64_t sent;
    uint64_t once_to, twice_to; /* records before these have been sent again so often */
    uint64_t
        tangled_to; /* records before this may have reached the target out of order, in calls that it refused in part */
    shunt_target target;   /* which has confirmed the window */
    shunt_stretch rejects; /* of their own log */
    bool doubts_rejects;   /* the target may have lost some that were sent again */
    uint64_t rewinds;      /* times that it has gone back */
    uint64_t drops;        /* times that the backlog was cut short */
    int64_t oldest_ms;     /* about when the first record of the backlog was written */
    shunt_stretch census;  /* history whose points are not yet in `offered` */
    uint64_t adopts_from;  /* in the census, what this pipe leaves from here on is wanted by none */
    uint64_t unfound;      /* points of an earlier source's backlog that the census has yet to find */
    shunt_counts counts;
} shunt_progress;

/* What the delivery of a batch does for a pipe's progress. */
typedef struct shunt_advance {
    uint64_t end;
    uint64_t sent;
    int64_t last_ms;     /* when its last record was written */
    shunt_counts counts; /* to be added */
    bool has_mark;
    shunt_mark mark; /* of which only the state is set */
} shunt_advance;

/* How much may be sent again. Each bounds it. */
typedef struct shunt_window {
    int64_t bytes, ms;
    uint64_t journal_bytes;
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

/* The census has come as far as `end`, and found these points. */
void shunt_progress_count(shunt_progress *progress, uint64_t end, uint64_t points, int64_t first_ms);

/* Takes the state of its mark. */
void shunt_progress_commit(shunt_progress *progress, shunt_advance *advance, int64_t now_ms, shunt_window window);

/* Lets go of the marks that have left the window. */
void shunt_progress_expire(shunt_progress *progress, int64_t now_ms, shunt_window window);

/* Lets go of the marks before a position, except the newest. */
void shunt_progress_give_way(shunt_progress *progress, uint64_t position);

/* Goes back in the window, but not to records that have been sent again so many times: 1, 2, or more for no bound.
 * Returns whether it moved. */
bool shunt_progress_go_back(shunt_progress *progress, unsigned times);

/* Gives up all before a position; `points` are those from the cursor on. */
void shunt_progress_drop(shunt_progress *progress, uint64_t position, uint64_t points);

/* Its part of a checkpoint; a lean one leaves out the processor's state. Load into a new one; false if memory ran out.
 */
void shunt_progress_save(const shunt_progress *progress, bool lean, shunt_buf *out);
bool shunt_progress_load(shunt_progress *progress, uint32_t version, shunt_reader *in);

/* The journal must keep all from here on. */
uint64_t shunt_progress_floor(const shunt_progress *progress);

#endif
