#include "pipe/listeners/syncer.h"

#include <sys/eventfd.h>

#include "common/base/log.h"
#include "common/base/threads.h"

enum { PERIOD_MS = 1000, QUICK_MS = 5 };

static void *run(void *context)
{
    shunt_syncer *syncer = context;
    bool well = true;
    for (bool stopping = false; !stopping;) {
        int64_t until = shunt_clock_steady_ms() + PERIOD_MS;
        pthread_mutex_lock(&syncer->lock);
        if (!syncer->asked && !syncer->stopping) {
            shunt_condition_wait(&syncer->wake, &syncer->lock, until);
        }
        bool asked = syncer->asked;
        stopping = syncer->stopping;
        syncer->asked = false;
        pthread_mutex_unlock(&syncer->lock);
        shunt_error err;
        int64_t start = shunt_clock_steady_ms();
        bool synced = shunt_journal_sync(syncer->journal, &err) == SHUNT_OK;
        if (synced != well) {
            shunt_log(synced ? SHUNT_LOG_INFO : SHUNT_LOG_ERROR, "%s",
                      synced ? "the journal is synced again" : err.message);
        }
        well = synced;
        if (asked) {
            syncer->is_quick = synced && shunt_clock_steady_ms() - start <= QUICK_MS;
            eventfd_write(syncer->news_fd, 1);
        }
    }
    return NULL;
}

shunt_status shunt_syncer_start(shunt_syncer *syncer, shunt_journal *journal, int news_fd, shunt_error *err)
{
    *syncer = (shunt_syncer){.journal = journal, .news_fd = news_fd, .lock = PTHREAD_MUTEX_INITIALIZER};
    shunt_condition_init(&syncer->wake);
    shunt_status status = shunt_thread_start(&syncer->thread, "syncer", run, syncer, err);
    syncer->running = status == SHUNT_OK;
    return status;
}

static void raise_flag(shunt_syncer *syncer, bool *flag)
{
    pthread_mutex_lock(&syncer->lock);
    *flag = true;
    pthread_mutex_unlock(&syncer->lock);
    pthread_cond_signal(&syncer->wake);
}

void shunt_syncer_ask(shunt_syncer *syncer)
{
    raise_flag(syncer, &syncer->asked);
}

void shunt_syncer_hurry(shunt_syncer *syncer)
{
    int64_t start = shunt_clock_steady_ms();
    if (syncer->is_quick && shunt_journal_sync(syncer->journal, NULL) == SHUNT_OK) {
        syncer->is_quick = shunt_clock_steady_ms() - start <= QUICK_MS;
    } else {
        shunt_syncer_ask(syncer);
    }
}

void shunt_syncer_stop(shunt_syncer *syncer)
{
    if (syncer->running) {
        raise_flag(syncer, &syncer->stopping);
        pthread_join(syncer->thread, NULL);
        pthread_cond_destroy(&syncer->wake);
        syncer->running = false;
    }
}
