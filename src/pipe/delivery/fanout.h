/* Which pipes want the records that are being written, and how many of their points. The pipes hear of a record only
 * once it is written.
 *
 * Threads: the loop's. */
#ifndef SHUNT_PIPE_DELIVERY_FANOUT_H
#define SHUNT_PIPE_DELIVERY_FANOUT_H

#include "common/base/log.h"
#include "pipe/core/point_counter.h"
#include "pipe/delivery/pipe_set.h"

/* Zero it and set `set`. */
typedef struct shunt_fanout {
    shunt_pipe_set *set;
    shunt_point_counter *counter; /* made when it is first needed */
    shunt_pipe *touched[SHUNT_MAX_PIPES];
    size_t touched_count;
    shunt_totals staged;
    char unwanted_device[256]; /* the latest that had points which no pipe wants */
    shunt_log_throttle log;
} shunt_fanout;

/* An empty insert stands for a schema request. After a failure nothing was added. */
SHUNT_MUST_CHECK shunt_status shunt_fanout_stage(shunt_fanout *fanout, const shunt_insert *insert, shunt_stretch where,
                                                 shunt_error *err);

/* The records are written, up to `end`: counts them, and wakes the workers that wait for them. */
void shunt_fanout_publish(shunt_fanout *fanout, uint64_t end, int64_t written_ms);
void shunt_fanout_discard(shunt_fanout *fanout);

/* Counts the records that the journal holds past the checkpoint's end, as it does after a crash. */
SHUNT_MUST_CHECK shunt_status shunt_fanout_catch_up(shunt_fanout *fanout, shunt_error *err);

/* Call it, with nothing staged, before the list of pipes changes, and at the end. */
void shunt_fanout_forget(shunt_fanout *fanout);

#endif
