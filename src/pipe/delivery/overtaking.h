/* 'realtime-first': new rows pass a pipe's backlog.
 *
 * A second feed, the lookout, reads all that may yet be sent, and notes each device's latest time. It puts the newest
 * records into batches of their own, which take turns with those of the backlog. The pipe's position does not move for
 * them. When it comes to those records, a row is left out only if it is sure to be at the target, and to be the last
 * write of its points: it was later than all before it, it was accepted, and the target cannot have lost it since. Any
 * other row is *owed*, and is sent in its turn as if it had not gone ahead.
 *
 * Invariants: forgetting all this, as a restart does, only sends rows twice. No row passes a statement that may concern
 * it, or a reject for the same point.
 * Threads: the worker's. The time is passed in. */
#ifndef SHUNT_PIPE_DELIVERY_OVERTAKING_H
#define SHUNT_PIPE_DELIVERY_OVERTAKING_H

#include "pipe/delivery/batch.h"
#include "pipe/delivery/corrections.h"
#include "pipe/delivery/feed.h"

/* Zero it, and set the lookout's `pipe`. Records are known by their ends. */
typedef struct shunt_overtaking {
    shunt_feed lookout;
    shunt_map devices;
    shunt_arena memory;
    shunt_corrections corrections;
    shunt_stretch sent;    /* holds all records that went ahead */
    uint64_t accepted_to;  /* their batches are settled up to here */
    uint64_t owed_to;      /* all rows up to here are owed */
    uint64_t statement_at; /* no row goes ahead until the pipe has passed this */
    uint64_t left_out_to;  /* a batch has left out rows up to here */
} shunt_overtaking;

/* Whether the pipe asks for it, and its processor does not depend on the order of rows. */
bool shunt_overtaking_applies(const shunt_pipe *pipe);

/* Whether the lookout has yet to read records that are too old to go ahead. `position` is where the backlog is read. */
bool shunt_overtaking_must_scan(const shunt_overtaking *overtaking, const shunt_progress *progress, uint64_t position);

/* Reads a bounded stretch of those. After a failure of this call or the next, call shunt_overtaking_fini(). */
SHUNT_MUST_CHECK shunt_status shunt_overtaking_scan(shunt_overtaking *overtaking, const shunt_progress *progress,
                                                    uint64_t position, shunt_error *err);

/* With nothing to scan: fills an empty batch with the newest rows, to about so many bytes. It may stay empty. */
SHUNT_MUST_CHECK shunt_status shunt_overtaking_fill(shunt_overtaking *overtaking, const shunt_progress *progress,
                                                    size_t max_bytes, shunt_batch *batch, shunt_error *err);

/* Takes note of such a batch once it is settled. */
void shunt_overtaking_settle(shunt_overtaking *overtaking, const shunt_batch *batch);

/* Hands on what is still to be sent of an entry whose turn has come. False if memory ran out. */
bool shunt_overtaking_sift(shunt_overtaking *overtaking, const shunt_entry *entry, uint64_t record, bool is_repeat,
                           shunt_feed_outlet outlet);

/* Call it for each new batch, with where the backlog is read: it tells the pipe's progress what is out of order. */
void shunt_overtaking_tangle(const shunt_overtaking *overtaking, uint64_t position);

/* The target may lack rows that went ahead, so all are owed. */
void shunt_overtaking_doubt(shunt_overtaking *overtaking);

/* Forgets all. It may be used again. */
void shunt_overtaking_fini(shunt_overtaking *overtaking);

#endif
