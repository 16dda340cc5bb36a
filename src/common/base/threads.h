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

#endif
