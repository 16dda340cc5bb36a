/* The delivery of one pipe, a step at a time: journal -> supply -> sender -> sink -> rejects and progress.
 *
 * The sender decides what is sent and what an answer means. This joins it to the sink, the disk and the clock, and has
 * no thread or timer of its own, so a simulation can run it through any faults.
 *
 * Invariant: a batch's rejects are stored before the pipe's position passes it, and both are recorded at once.
 * Threads: the worker's. */
#ifndef SHUNT_PIPE_DELIVERY_DELIVERY_H
#define SHUNT_PIPE_DELIVERY_DELIVERY_H

#include "pipe/delivery/uplink.h"

/* What to wait for before the next step: see shunt_consumer_wait(). */
typedef struct shunt_pause {
    uint64_t nudges, wake_at;
    int64_t until_ms;
} shunt_pause;

void shunt_delivery_init(shunt_delivery *delivery, shunt_pipe *pipe, int64_t (*now_ms)(void));

/* Does one thing, which may be to wait for the sink. Failure shows as the pipe's error. */
shunt_pause shunt_delivery_step(shunt_delivery *delivery);

/* Records what the sink can still confirm, and closes it. */
void shunt_delivery_fini(shunt_delivery *delivery);

#endif
