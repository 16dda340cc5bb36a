/* A pipe as a consumer of the journal: its progress and its health, which three threads share.
 *
 * The loop offers it records, its worker commits them, and retention asks what it still needs. Each call takes the
 * consumer's lock, and none does I/O but for a line of the log.
 *
 * Threads: any. */
#ifndef SHUNT_PIPE_DELIVERY_CONSUMER_H
#define SHUNT_PIPE_DELIVERY_CONSUMER_H

#include <pthread.h>
#include <stdatomic.h>

#include "pipe/delivery/progress.h"

/* All of a consumer that others may look at. */
typedef struct shunt_consumer_state {
    shunt_progress progress; /* in a copy, the marks' states must not be read */
    bool stopped, failing, hurried;
    uint64_t resend_request; /* 0, or a number that changes with each RESEND REJECTS until they are done */
    shunt_error error;       /* the last */
    int64_t error_ms;
    uint64_t saved_rewinds; /* those of the progress that a checkpoint has */
    uint64_t changes;       /* to what is saved */
    uint64_t nudges;        /* to what the worker should do */
} shunt_consumer_state;

typedef struct shunt_consumer {
    const char *name;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    shunt_consumer_state state;
    shunt_buf resend; /* the patterns of the request */
    bool halting, has_logged_failure;
    uint64_t saving_rewinds, saving_rejects_start;
    uint64_t wake_at;                 /* the worker wants a signal when `wanted_end` reaches this */
    _Atomic int64_t waiting_since_ms; /* for the sink, on the steady clock; or 0 */
} shunt_consumer;

void shunt_consumer_init(shunt_consumer *consumer, const char *name);
void shunt_consumer_fini(shunt_consumer *consumer);
shunt_consumer_state shunt_consumer_read(shunt_consumer *consumer);

/* Shows the error, and logs it if it is news. */
void shunt_consumer_report(shunt_consumer *consumer, const shunt_error *error, bool failing);

/* For the loop */

void shunt_consumer_offer(shunt_consumer *consumer, shunt_stretch records, uint64_t points, int64_t written_ms);
void shunt_consumer_set_stopped(shunt_consumer *consumer, bool stopped);
void shunt_consumer_set_halting(shunt_consumer *consumer, bool halting);

/* Adds valid patterns to the request, or all with none. Errors: SHUNT_ERR_TOO_BIG. */
SHUNT_MUST_CHECK shunt_status shunt_consumer_ask_resend(shunt_consumer *consumer, shunt_str patterns, shunt_error *err);

/* While it is hurried, the worker does not linger for more records. */
void shunt_consumer_hurry(shunt_consumer *consumer, bool hurried);

/* For retention */

/* Moves an idle consumer on to `end`, and returns the position from which it needs the journal. Adds its changes, and
 * appends its progress and its request unless `out` is NULL. */
uint64_t shunt_consumer_save(shunt_consumer *consumer, uint64_t end, uint64_t *changes, bool lean, shunt_buf *out);

/* What was appended is now on the disk. Returns where the rejects start in it. */
uint64_t shunt_consumer_saved(shunt_consumer *consumer);

/* Gives up the window before a position. */
void shunt_consumer_give_way(shunt_consumer *consumer, uint64_t position);
void shunt_consumer_count(shunt_consumer *consumer, uint64_t end, uint64_t points, int64_t first_ms);

/* Drops the backlog from `lost.start` to `lost.end`, if the consumer is still stuck at the former. */
bool shunt_consumer_drop(shunt_consumer *consumer, shunt_stretch lost, uint64_t points, int64_t last_ms);

/* For the worker */

/* Waits until the steady clock reads `until_ms`, records reach `wake_at`, or there are more nudges. False if it is
 * being halted. */
bool shunt_consumer_wait(shunt_consumer *consumer, uint64_t nudges, uint64_t wake_at, int64_t until_ms);

/* Between these two the progress may be changed, and the marks' states read. */
shunt_progress *shunt_consumer_lock_progress(shunt_consumer *consumer);
void shunt_consumer_unlock_progress(shunt_consumer *consumer, bool changed);

void shunt_consumer_recover(shunt_consumer *consumer);

/* Appends the patterns of the request, and returns its number. */
uint64_t shunt_consumer_read_resend(shunt_consumer *consumer, shunt_buf *patterns);
void shunt_consumer_end_resend(shunt_consumer *consumer, uint64_t request);

#endif
