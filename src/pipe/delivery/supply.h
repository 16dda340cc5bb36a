/* Making batches of a pipe's records, when they are due.
 *
 * It lingers for the batch delay, and then reads all that has come in one go. So a busy pipe wakes some fifty times a
 * second however many inserts there are, and one that matches nothing never reads.
 *
 * Threads: the worker's. The time is passed in. */
#ifndef SHUNT_PIPE_DELIVERY_SUPPLY_H
#define SHUNT_PIPE_DELIVERY_SUPPLY_H

#include "pipe/delivery/overtaking.h"
#include "pipe/delivery/window.h"

typedef struct shunt_supply {
    shunt_feed feed;
    shunt_feed scout; /* looks ahead for probes */
    shunt_overtaking overtaking;
    size_t batch_bytes; /* the owner may change it */
    int64_t due_ms;     /* when the records that wait must go; 0 if none has been noticed */
    int64_t active_ms;  /* when it last read a record */
    int64_t quiet_ms;   /* when the processor next looks for quiet series */
    int64_t marked_ms;
    uint64_t unmarked_bytes;
    bool is_behind; /* the last batch did not take all records */
    bool unmarked;  /* the newest mark is out of date */
} shunt_supply;

void shunt_supply_init(shunt_supply *supply, shunt_pipe *pipe);

/* When shunt_supply_fill() should next be called, unless records reach *wake_at first. */
int64_t shunt_supply_due(shunt_supply *supply, const shunt_consumer_state *state, int64_t now_ms, uint64_t *wake_at);

/* Fills an empty batch. It may have no pieces, and only move the pipe on or leave a mark. After a failure, reset it. */
SHUNT_MUST_CHECK shunt_status shunt_supply_fill(shunt_supply *supply, const shunt_progress *progress,
                                                const shunt_window_check *check, shunt_batch *batch, int64_t now_ms,
                                                shunt_error *err);

/* Finds the next round of probes, in the sender's batches and in a bounded stretch of the records after them. */
SHUNT_MUST_CHECK shunt_status shunt_supply_scout(shunt_supply *supply, shunt_sender *sender,
                                                 const shunt_progress *progress, const shunt_window_check *check,
                                                 shunt_error *err);

/* Frees its memory, but for what it knows of rows that went ahead. The next batch starts at the pipe's position. */
void shunt_supply_reset(shunt_supply *supply);

#endif
