/* A thread for slow jobs of the event loop, which it does one at a time, in order.
 *
 * Threads: these calls are the loop's. A job must be left alone until it is done. */
#ifndef SHUNT_PIPE_LISTENERS_BACKGROUND_H
#define SHUNT_PIPE_LISTENERS_BACKGROUND_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

typedef struct shunt_job {
    void (*run)(struct shunt_job *job);
    atomic_bool is_done;
    struct shunt_job *next;
} shunt_job;

/* Zero-initialised, it is idle. */
typedef struct shunt_background {
    bool is_open, has_thread;
    int news_fd;
    pthread_t thread;
    pthread_mutex_t lock; /* guards the rest */
    shunt_job *first, *last;
    bool is_working;
} shunt_background;

/* An eventfd to which it adds after each job; -1 if there can be none. */
int shunt_background_news_fd(shunt_background *background);

/* False if there can be no thread; the job is then done at once. */
bool shunt_background_add(shunt_background *background, shunt_job *job);

/* Waits for the job at hand, and drops the others. */
void shunt_background_fini(shunt_background *background);

#endif
