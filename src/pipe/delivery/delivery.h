/* The delivery of one pipe, a step at a time: journal -> supply -> sender -> sink -> rejects and progress.
 *
 * The sender decides what is sent and what an answer means. This joins it to the sink, the disk and the clock, and has
 * no thread or timer of its own, so a simulation can run it through any faults.
 *
 * Invariants: a batch's rejects are stored before the pipe's position passes it, and both are recorded at once. Each
 * new connection is verified before anything is sent on it. Threads: the worker's. */
#ifndef SHUNT_PIPE_DELIVERY_DELIVERY_H
#define SHUNT_PIPE_DELIVERY_DELIVERY_H

#include "common/base/random.h"
#include "pipe/delivery/review.h"
#include "pipe/delivery/supply.h"

typedef struct shunt_delivery {
    shunt_pipe *pipe;
    int64_t (*now_ms)(void); /* a steady clock */
    shunt_supply supply;
    shunt_sender sender;
    shunt_review review;
    shunt_window_check check;
    shunt_batch *spare;
    uint64_t drops; /* as the pipe's progress had them when the sender's batches were made */
    bool is_connected, is_failing;
    bool has_sent, is_rejects_turn, is_ahead_turn, needs_scout, lacks_room;
    int64_t connect_at_ms, work_at_ms, look_at_ms, rewound_ms, ahead_at_ms;
    size_t share; /* if new rows pass the backlog: the bytes that the target takes in a turn; else SIZE_MAX */
    int64_t pause_ms;
    unsigned refused_logins;
    shunt_random random;
} shunt_delivery;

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
