#include "pipe/listeners/syncer.h"

#include <sys/eventfd.h>

#include "common/base/log.h"

enum { PERIOD_MS = 1000, QUICK_MS = 5 };

static void *run(void *context)
{
    shunt_syncer *syncer = context;
    bool well = true;
    for (shunt_ring ring = SHUNT_DOORBELL_SILENT; ring != SHUNT_DOORBELL_CLOSED;) {
        ring = shunt_doorbell_wait(&syncer->bell, PERIOD_MS);
        shunt_error err;
        int64_t start = shunt_clock_steady_ms();
        bool synced = shunt_journal_sync(syncer->journal, &err) == SHUNT_OK;
        if (synced != well) {
            shunt_log(synced ? SHUNT_LOG_INFO : SHUNT_LOG_ERROR, "%s",
                      synced ? "the journal is synced again" : err.message);
        }
        well = synced;
        if (ring == SHUNT_DOORBELL_RUNG) {
            syncer->is_quick = synced && shunt_clock_steady_ms() - start <= QUICK_MS;
            eventfd_write(syncer->news_fd, 1);
        }
    }
    return NULL;
}

shunt_status shunt_syncer_start(shunt_syncer *syncer, shunt_journal *journal, int news_fd, shunt_error *err)
{
    *syncer = (shunt_syncer){.journal = journal, .news_fd = news_fd};
    shunt_doorbell_init(&syncer->bell);
    shunt_status status = shunt_thread_start(&syncer->thread, "syncer", run, syncer, err);
    syncer->running = status == SHUNT_OK;
    return status;
}

void shunt_syncer_ask(shunt_syncer *syncer)
{
    shunt_doorbell_ring(&syncer->bell, SHUNT_DOORBELL_RUNG);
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
        shunt_doorbell_ring(&syncer->bell, SHUNT_DOORBELL_CLOSED);
        pthread_join(syncer->thread, NULL);
        syncer->running = false;
    }
}
