/* A pipe as a consumer of the journal: its progress and its health, which three threads share.
 *
 * The loop offers it records, its worker commits them, and retention asks what it still needs. Each call takes the
 * consumer's lock, and none does I/O but for a line of the log.
 *
 * Threads: any. The functions for the worker are in its own thread, or in the loop's while there is no worker. */
#ifndef SHUNT_PIPE_DELIVERY_CONSUMER_H
#define SHUNT_PIPE_DELIVERY_CONSUMER_H

#include <pthread.h>

#include "pipe/delivery/progress.h"

/* All of a consumer that others may look at. */
typedef struct shunt_consumer_state {
    shunt_progress progress; /* in a copy, the marks' states must not be read */
    bool stopped, failing, resend_wanted;
    shunt_error error; /* the last */
    int64_t error_ms;
    uint64_t changes;
} shunt_consumer_state;

typedef struct shunt_consumer {
    const char *name;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    shunt_consumer_state state;
    bool halting, hurried;
    uint64_t wake_at; /* the worker wants a signal when `wanted_end` reaches this */
} shunt_consumer;

void shunt_consumer_init(shunt_consumer *consumer, const char *name);
void shunt_consumer_fini(shunt_consumer *consumer);
shunt_consumer_state shunt_consumer_read(shunt_consumer *consumer);

/* For the loop. */
void shunt_consumer_offer(shunt_consumer *consumer, shunt_stretch records, uint64_t points, int64_t written_ms);
void shunt_consumer_set_stopped(shunt_consumer *consumer, bool stopped);
void shunt_consumer_set_halting(shunt_consumer *consumer, bool halting);
void shunt_consumer_ask_resend(shunt_consumer *consumer);

/* While it is hurried, the worker does not linger for more records. */
void shunt_consumer_hurry(shunt_consumer *consumer, bool hurried);

/* Moves an idle consumer on to `end`, and returns the position from which it needs the journal. Adds its changes, and
 * appends its progress unless `out` is NULL. */
uint64_t shunt_consumer_save(shunt_consumer *consumer, uint64_t end, uint64_t *changes, shunt_buf *out);

/* Gives up the window before a position, unless it is failing. */
void shunt_consumer_give_way(shunt_consumer *consumer, uint64_t position);

/* The census has come as far as `end`, and found these points. */
void shunt_consumer_count(shunt_consumer *consumer, uint64_t end, uint64_t points, int64_t first_ms);

/* Drops the backlog from `lost.start` to `lost.end`, if the consumer is still stuck at the former. */
bool shunt_consumer_drop(shunt_consumer *consumer, shunt_stretch lost, uint64_t points, int64_t last_ms);

/* Shows the error, and logs it if it is news. */
void shunt_consumer_report(shunt_consumer *consumer, const shunt_error *error, bool failing);

#endif
