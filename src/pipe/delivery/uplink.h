/* A delivery's state, its link to the sink, and how it backs off and starts over when either end fails.
 *
 * Invariant: each new connection is verified before anything is sent on it. Threads: the worker's. */
#ifndef SHUNT_PIPE_DELIVERY_UPLINK_H
#define SHUNT_PIPE_DELIVERY_UPLINK_H

#include "common/base/random.h"
#include "pipe/delivery/review.h"
#include "pipe/delivery/supply.h"

enum { SHUNT_FIRST_PAUSE_MS = 100, SHUNT_IDLE_MS = 1000 };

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

/* These three may wait for the sink. If they fail, the link is lost. */
void shunt_uplink_connect(shunt_delivery *d);
void shunt_uplink_send(shunt_delivery *d, const shunt_sink_call *call);
void shunt_uplink_await_answer(shunt_delivery *d);

void shunt_uplink_close(shunt_delivery *d);

/* Closes it, shows the error as the pipe's, and sets the time of the next try. */
void shunt_uplink_lose(shunt_delivery *d, const shunt_error *err);

/* Sets `share` by how long a batch took to be settled. */
void shunt_uplink_measure_share(shunt_delivery *d, const shunt_batch *batch);

/* NULL if memory ran out. The last batch that was released is kept for this. */
shunt_batch *shunt_delivery_new_batch(shunt_delivery *d);
void shunt_delivery_release_batch(shunt_delivery *d, shunt_batch *batch);

/* Frees the memory that is kept between batches. */
void shunt_delivery_rest(shunt_delivery *d);

/* Drops all batches, so that the next starts at the pipe's position. */
void shunt_delivery_start_over(shunt_delivery *d);

/* The fault is at this end: it starts over after a pause. */
void shunt_delivery_stumble(shunt_delivery *d, const shunt_error *err);
void shunt_delivery_recover(shunt_delivery *d);

#endif
