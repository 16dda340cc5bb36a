/* The write path: count an insert for the pipes, put it in the journal, and say when it is safe.
 *
 * All that arrives in one turn of the event loop, or during one sync, shares a write and the next sync. When the
 * journal has no room, or cannot be written, records wait in memory, in order, until there is room or their time is up.
 *
 * Threads: the loop's. Syncs run on a thread of their own, except the quick ones of a lone writer. */
#ifndef SHUNT_PIPE_LISTENERS_INTAKE_H
#define SHUNT_PIPE_LISTENERS_INTAKE_H

#include <sys/queue.h>

#include "pipe/core/rights.h"
#include "pipe/journal/journal.h"
#include "pipe/wire/replies.h"

struct event_base;

typedef struct shunt_intake shunt_intake;

/* A writer's place in the queue. Set the first four members, and keep it alive until `done` is called. */
typedef struct shunt_ticket {
    /* Called once, from the event loop, and never from within a call to the intake. It may free the ticket. */
    void (*done)(void *context, const shunt_reply_status *status);
    void *context;
    const shunt_rights *rights; /* the writer's; read only during the call that is given the ticket */
    bool is_patient;            /* it waits for room however long that takes; may be cleared while it does */

    /* May be set once the ticket is taken, to text from malloc: that some cells were left out. In place of success, the
     * answer is then SHUNT_CODE_METADATA with that text. */
    char *shortfall;

    TAILQ_ENTRY(shunt_ticket) link;
    shunt_stretch where;
    shunt_buf payload; /* only while it waits for room */
    int64_t deadline_ms;
    uint64_t failed_syncs;
    bool needs_sync;
} shunt_ticket;

/* What the intake needs of those who read the journal. */
typedef struct shunt_readers {
    /* A record is staged; an empty insert stands for a schema request. After a failure it was not counted. */
    shunt_status (*stage)(void *context, const shunt_insert *insert, shunt_stretch where, shunt_error *err);
    /* All that was staged is written, up to `end`; or else it is dropped. */
    void (*publish)(void *context, uint64_t end, int64_t written_ms);
    void (*discard)(void *context);
    /* Whether the journal may grow to this position. If not, they set about making room, and say what is in the way. */
    bool (*has_room)(void *context, uint64_t end, shunt_error *obstacle);
    /* Asks that the journal be freed up to a position; 0 ends the request. May be NULL. */
    void (*ask_for_room)(void *context, uint64_t position);
    void *context;
} shunt_readers;

typedef struct shunt_intake_options {
    shunt_journal *journal;
    shunt_readers readers;
    bool syncs_later; /* answer once the kernel has a record, and sync each second */
    bool is_aside;    /* for a log beside the journal: its records are not inserts, and the loop never syncs them */
    int64_t full_timeout_ms;
    uint64_t max_record_bytes, max_waiting_bytes;
    void (*on_room)(void *context); /* records that waited in memory have left it; may be NULL */
    void *context;
} shunt_intake_options;

SHUNT_MUST_CHECK shunt_status shunt_intake_new(struct event_base *base, const shunt_intake_options *options,
                                               shunt_intake **out, shunt_error *err);

/* Writes and syncs what it can, and answers every ticket. NULL is allowed. */
void shunt_intake_free(shunt_intake *intake);

/* These copy what they are given, which must have passed the checks of model/insert.h. They are where every write
 * meets the writer's rights. They take the ticket only if they return SHUNT_CODE_OK; SHUNT_CODE_WRITE_REJECTED is worth
 * a retry. */
SHUNT_MUST_CHECK shunt_code shunt_intake_insert(shunt_intake *intake, const shunt_insert *insert, shunt_ticket *ticket,
                                                shunt_error *err);
SHUNT_MUST_CHECK shunt_code shunt_intake_create(shunt_intake *intake, const shunt_creation *creation,
                                                shunt_ticket *ticket, shunt_error *err);
SHUNT_MUST_CHECK shunt_code shunt_intake_change(shunt_intake *intake, const shunt_change *change, shunt_ticket *ticket,
                                                shunt_error *err);

/* The same for an intake that `is_aside`, with any bytes. */
SHUNT_MUST_CHECK shunt_code shunt_intake_put(shunt_intake *intake, shunt_str record, shunt_ticket *ticket,
                                             shunt_error *err);

/* Whether so many more bytes would be written without a wait. */
bool shunt_intake_has_room(shunt_intake *intake, uint64_t bytes);

/* Answers the ticket once all that was acknowledged so far is synced. */
void shunt_intake_flush(shunt_intake *intake, shunt_ticket *ticket);

/* Writes what is staged now, so that the readers have nothing pending. */
void shunt_intake_settle(shunt_intake *intake);

/* Frees the memory that it keeps for the next insert. */
void shunt_intake_rest(shunt_intake *intake);

/* An eventfd by which another thread may say that there is room. */
int shunt_intake_news_fd(const shunt_intake *intake);

typedef struct shunt_intake_stats {
    uint64_t waiting_bytes, waiting_requests; /* in memory, for want of room */
    uint64_t refused_requests;                /* because there was none in time, or a sync failed */
    const char *obstacle;                     /* why they wait; "" if none does */
} shunt_intake_stats;

shunt_intake_stats shunt_intake_get_stats(const shunt_intake *intake);

#endif
