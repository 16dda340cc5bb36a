/* The thread that syncs the journal: when it is asked to, and each second anyway. The loop goes on meanwhile. */
#ifndef SHUNT_PIPE_LISTENERS_SYNCER_H
#define SHUNT_PIPE_LISTENERS_SYNCER_H

#include <pthread.h>
#include <stdatomic.h>

#include "common/base/threads.h"
#include "pipe/journal/journal.h"

/* Zero-initialised, it is stopped. */
typedef struct shunt_syncer {
    shunt_journal *journal;
    int news_fd;
    bool running;
    pthread_t thread;
    shunt_doorbell bell;
    atomic_bool is_quick; /* the last sync that was asked for succeeded, and soon */
} shunt_syncer;

/* It adds to the eventfd after each sync that was asked for, whether or not that succeeded. */
SHUNT_MUST_CHECK shunt_status shunt_syncer_start(shunt_syncer *syncer, shunt_journal *journal, int news_fd,
                                                 shunt_error *err);
void shunt_syncer_ask(shunt_syncer *syncer);

/* For a lone writer, whom two changes of thread would cost as much as the sync: while the disk is quick, the caller
 * syncs, and nothing is added to the eventfd. Otherwise it asks. */
void shunt_syncer_hurry(shunt_syncer *syncer);
void shunt_syncer_stop(shunt_syncer *syncer);

#endif
