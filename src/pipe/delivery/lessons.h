/* What a target's refusals have taught about its series and devices, so that a lasting fault is searched for once and
 * not in every batch. Lessons are forgotten after a while, which grows for as long as they keep being learnt again.
 *
 * Invariant: a series is set aside only after the target has refused that very series.
 * Threads: the worker's. There is no I/O. A lesson that cannot be kept is simply learnt again. */
#ifndef SHUNT_PIPE_DELIVERY_LESSONS_H
#define SHUNT_PIPE_DELIVERY_LESSONS_H

#include "common/base/map.h"
#include "pipe/delivery/batch.h"

/* Zero it, and set the first two members. */
typedef struct shunt_lessons {
    bool converts;
    int64_t day; /* in the unit of timestamps */
    shunt_map known;
    shunt_arena memory;
    size_t suspect_names;
    int64_t forget_at_ms, forgotten_ms, lifetime_ms;
    shunt_buf key;
    shunt_rows rows;
} shunt_lessons;

/* Forgets them all. It may be used again. */
void shunt_lessons_fini(shunt_lessons *lessons);

/* Call it between batches. */
void shunt_lessons_age(shunt_lessons *lessons, int64_t now_ms);

/* Forgets the refusals that may pass. */
void shunt_lessons_doubt(shunt_lessons *lessons);

void shunt_lessons_learn_alignment(shunt_lessons *lessons, shunt_str device, bool aligned);

/* Learns the type conflicts that a refusal names. */
void shunt_lessons_learn_message(shunt_lessons *lessons, const shunt_reply_status *refusal);

/* The entry has one column. With no reason, it was accepted. Returns whether its measurement has thereby become a
 * suspect: one that is refused on more than one device. */
bool shunt_lessons_learn(shunt_lessons *lessons, const shunt_entry *column, const shunt_reason *reason);

/* A measurement was refused on one more device. Returns likewise. */
bool shunt_lessons_blame(shunt_lessons *lessons, shunt_str name);

/* Corrects a pending piece's alignment, and splits off the columns that are known to be refused, converting what it
 * can. Sets *changed if it does any of that. False if memory ran out. */
bool shunt_lessons_apply(shunt_lessons *lessons, shunt_batch *batch, shunt_piece *piece, bool *changed);

/* Moves the suspect measurements of the pending pieces behind the other rows, to be tried a series at a time. */
bool shunt_lessons_separate(shunt_lessons *lessons, shunt_batch *batch);

#endif
