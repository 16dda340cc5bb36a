/* The points and statements of one pipe that its target would not take, in a log of their own.
 *
 * The log is only added to at its end and cut at its start. So a reject that is looked at and stays is written again,
 * and one that a later write has replaced is cancelled by a tombstone until it is next looked at.
 *
 * Invariants: of the rejects of one series and time, only the last is live, and none is if a later write has gone to
 * the target. The stretch that a checkpoint saved is all that a restart keeps. Threads: one, the pipe's worker if it
 * has one, stages and writes. Any may read, sync or trim. */
#ifndef SHUNT_PIPE_REJECTS_REJECTS_H
#define SHUNT_PIPE_REJECTS_REJECTS_H

#include <limits.h>

#include "pipe/journal/reserve.h"
#include "pipe/rejects/index.h"

/* What the rejects of all pipes share. */
typedef struct shunt_reject_room {
    char directory[PATH_MAX + 16];
    uint64_t segment_bytes;
    shunt_reserve *reserve;
    _Atomic uint64_t on_disk, live; /* bytes; the second without what waits to be trimmed */
} shunt_reject_room;

typedef struct shunt_rejects shunt_rejects;

/* Without a `saved` stretch it keeps all that it finds. It makes no file until it has something to write. */
SHUNT_MUST_CHECK shunt_status shunt_rejects_open(shunt_reject_room *room, const char *name, const shunt_stretch *saved,
                                                 shunt_rejects **out, shunt_error *err);

/* Both allow NULL, and free it. The second deletes its files too. */
void shunt_rejects_free(shunt_rejects *rejects);
void shunt_rejects_delete(shunt_rejects *rejects);

typedef struct shunt_reject_stats {
    shunt_reject_counts counts;
    shunt_stretch held;
    uint64_t untrimmed_bytes;
    uint64_t loose_bytes; /* in records so small that they would gain by being written again together */
} shunt_reject_stats;

shunt_reject_stats shunt_rejects_get_stats(shunt_rejects *rejects);

/* Staging. What goes wrong here is reported by the write. */

/* A write has gone to the target, whatever the answer. Returns whether one of its series has rejects that may pass. */
bool shunt_rejects_stage_write(shunt_rejects *rejects, const shunt_entry *entry);

/* The entry may have any number of columns. With a statement, only its device counts. */
void shunt_rejects_stage(shunt_rejects *rejects, const shunt_entry *entry, shunt_str statement, shunt_reason reason);

/* Cancels the rejects so far that valid patterns match. Only all time takes statements too. */
void shunt_rejects_stage_erasure(shunt_rejects *rejects, shunt_str patterns, shunt_span times);

/* Writes what is staged, and lets go of all before `start`. After a failure nothing has changed, and nothing is staged.
 * Errors: SHUNT_ERR_TOO_BIG if the disk is full. */
SHUNT_MUST_CHECK shunt_status shunt_rejects_write(shunt_rejects *rejects, uint64_t start, shunt_error *err);

/* Whether a reject may stand for a point of this series at these times. For the thread that writes. */
bool shunt_rejects_may_hold(shunt_rejects *rejects, shunt_str device, shunt_str name, shunt_span times);

/* Takes a live reject, which is valid only during the call. Returns false to stop. */
typedef bool shunt_reject_visitor(void *context, const shunt_item *reject);

/* Visits whole records from `unread->start` on, and moves that, until they held so many bytes. Damage is logged, and
 * passed over. */
SHUNT_MUST_CHECK shunt_status shunt_rejects_read(shunt_rejects *rejects, shunt_stretch *unread, size_t bytes,
                                                 shunt_reject_visitor *visit, void *context, shunt_error *err);

/* Visits each series that has rejects. The visitor must not call back. */
void shunt_rejects_survey(shunt_rejects *rejects, void (*visit)(void *context, const shunt_rejected_series *series),
                          void *context);

/* For a checkpoint: before it is written, and after. */
SHUNT_MUST_CHECK shunt_status shunt_rejects_sync(shunt_rejects *rejects, shunt_error *err);
SHUNT_MUST_CHECK shunt_status shunt_rejects_trim(shunt_rejects *rejects, uint64_t saved_start, shunt_error *err);

#endif
