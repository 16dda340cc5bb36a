/* A data directory, open: its journal, its pipes and their progress, and the counts that go with them.
 *
 * All of it is saved together, as of one position of the journal. A restart counts only the records after that.
 *
 * Threads: any, under two locks. Only the loop changes the list of pipes, holding both, so it may read it with none. */
#ifndef SHUNT_PIPE_DELIVERY_LEDGER_H
#define SHUNT_PIPE_DELIVERY_LEDGER_H

#include "pipe/delivery/pipe.h"
#include "pipe/gateway/options.h"
#include "pipe/journal/slots.h"

enum { SHUNT_MAX_PIPES = 1024 };

typedef struct shunt_ledger {
    /* These never change. */
    const shunt_gateway_options *options;
    const shunt_zone *zone;
    shunt_precision precision;
    char data[PATH_MAX], files[PATH_MAX], rejects[PATH_MAX + 16];
    int lock_fd;
    shunt_journal *journal;
    uint64_t journal_room, segment_bytes, retain_bytes;
    shunt_reject_room reject_room;

    /* Held while a pipe is made, changed or freed, and by the keeper while it works. Taken before `lock`. */
    pthread_mutex_t change_lock;
    shunt_slots slots;
    uint64_t saved_changes;
    uint64_t saved_floor; /* a restart would need the journal from here on */

    pthread_mutex_t lock; /* guards the rest; never held across I/O, other than a line of the log */
    shunt_pipe **pipes;   /* by name */
    size_t count, capacity;
    uint64_t end;      /* every record before this is written and counted */
    uint64_t freed_to; /* all before this has left the disk */
    uint64_t free_to;  /* writers wait until it has reached this; 0 if none does */
    uint64_t accepted, unwanted;
    uint64_t unclaimed_from, unclaimed; /* while there is no pipe: where the first one's rows start, and their points */
    uint64_t changes;
    bool hurried; /* workers are not to linger */
    bool keeper_called;
    pthread_cond_t keeper_wake;
} shunt_ledger;

/* With `lock`. */
static inline void shunt_ledger_call_keeper(shunt_ledger *ledger)
{
    ledger->keeper_called = true;
    pthread_cond_signal(&ledger->keeper_wake);
}

/* Makes the directory if need be, and keeps other processes out of it. Starts no worker. */
SHUNT_MUST_CHECK shunt_status shunt_ledger_open(const shunt_gateway_options *options, const shunt_zone *zone,
                                                shunt_ledger **out, shunt_error *err);

/* Halts the workers, but does not save. NULL is allowed. */
void shunt_ledger_free(shunt_ledger *ledger);

/* Syncs the journal and saves the rest. Call it with `change_lock` alone. */
SHUNT_MUST_CHECK shunt_status shunt_ledger_save(shunt_ledger *ledger, shunt_error *err);

/* The pipe, or NULL; *place is where it is or would be in the list. */
shunt_pipe *shunt_ledger_find(const shunt_ledger *ledger, shunt_str name, size_t *place);

/* With `lock`: moves idle pipes on, and returns the position from which the journal is needed. */
uint64_t shunt_ledger_floor(shunt_ledger *ledger);

/* shunt_journal_read() and shunt_record_read() in one. */
SHUNT_MUST_CHECK shunt_status shunt_ledger_read(shunt_journal_reader *reader, uint64_t limit,
                                                shunt_journal_record *found, shunt_record *record, shunt_error *err);

/* The saved form. Encode with `lock`. */
void shunt_ledger_encode(const shunt_ledger *ledger, shunt_buf *out);
SHUNT_MUST_CHECK shunt_status shunt_ledger_decode(shunt_ledger *ledger, shunt_str saved, shunt_error *err);

#endif
