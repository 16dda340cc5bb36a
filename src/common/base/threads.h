/* Starting the gateway's threads, and waiting in them. */
#ifndef SHUNT_COMMON_BASE_THREADS_H
#define SHUNT_COMMON_BASE_THREADS_H

#include <errno.h>
#include <pthread.h>
#include <signal.h>

#include "common/base/clock.h"
#include "common/base/error.h"

/* The thread takes no signals, so none of its calls is interrupted. */
static inline SHUNT_MUST_CHECK shunt_status shunt_thread_start(pthread_t *thread, const char *name,
                                                               void *(*run)(void *), void *context, shunt_error *err)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int cause = pthread_create(thread, NULL, run, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (cause != 0) {
        errno = cause;
        return shunt_fail_errno(err, "starting a thread");
    }
    pthread_setname_np(*thread, name);
    return SHUNT_OK;
}

/* A condition whose waits go by the steady clock. */
static inline void shunt_condition_init(pthread_cond_t *condition)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

/* Waits for a signal, or until a time of shunt_clock_steady_ms(). It may return early. */
static inline void shunt_condition_wait(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t until_ms)
{
    pthread_cond_timedwait(condition, lock, &(struct timespec){until_ms / 1000, until_ms % 1000 * 1000000});
}

/* Wakes a thread that otherwise works at intervals. A ring is never lost, and once it is closed it stays so. */
typedef enum shunt_ring { SHUNT_DOORBELL_SILENT, SHUNT_DOORBELL_RUNG, SHUNT_DOORBELL_CLOSED } shunt_ring;

typedef struct shunt_doorbell {
    pthread_mutex_t lock;
    pthread_cond_t wake;
    shunt_ring ring;
} shunt_doorbell;

static inline void shunt_doorbell_init(shunt_doorbell *bell)
{
    *bell = (shunt_doorbell){.lock = PTHREAD_MUTEX_INITIALIZER};
    shunt_condition_init(&bell->wake);
}

static inline void shunt_doorbell_ring(shunt_doorbell *bell, shunt_ring ring)
{
    pthread_mutex_lock(&bell->lock);
    bell->ring = SHUNT_MAX(bell->ring, ring);
    pthread_mutex_unlock(&bell->lock);
    pthread_cond_signal(&bell->wake);
}

static inline shunt_ring shunt_doorbell_wait(shunt_doorbell *bell, int64_t wait_ms)
{
    pthread_mutex_lock(&bell->lock);
    if (bell->ring == SHUNT_DOORBELL_SILENT) {
        shunt_condition_wait(&bell->wake, &bell->lock, shunt_clock_steady_ms() + wait_ms);
    }
    shunt_ring ring = bell->ring;
    bell->ring = ring == SHUNT_DOORBELL_RUNG ? SHUNT_DOORBELL_SILENT : ring;
    pthread_mutex_unlock(&bell->lock);
    return ring;
}

#endif
