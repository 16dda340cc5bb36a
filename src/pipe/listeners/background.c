#include "pipe/listeners/background.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include "common/base/threads.h"

int shunt_background_news_fd(shunt_background *background)
{
    if (!background->is_open) {
        *background = (shunt_background){
            .is_open = true, .news_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), .lock = PTHREAD_MUTEX_INITIALIZER};
    }
    return background->news_fd;
}

static shunt_job *take_job(shunt_background *background)
{
    pthread_mutex_lock(&background->lock);
    shunt_job *job = background->first;
    background->first = job != NULL ? job->next : NULL;
    background->is_working = job != NULL;
    pthread_mutex_unlock(&background->lock);
    return job;
}

/* The thread ends when it has nothing to do. */
static void *work(void *context)
{
    shunt_background *background = context;
    for (shunt_job *job; (job = take_job(background)) != NULL;) {
        job->run(job);
        job->is_done = true;
        eventfd_write(background->news_fd, 1);
    }
    return NULL;
}

bool shunt_background_add(shunt_background *background, shunt_job *job)
{
    shunt_background_news_fd(background);
    pthread_mutex_lock(&background->lock);
    *(background->first != NULL ? &background->last->next : &background->first) = job;
    background->last = job;
    bool was_working = background->is_working;
    background->is_working = true;
    pthread_mutex_unlock(&background->lock);
    if (was_working) {
        return true;
    }
    if (background->has_thread) {
        pthread_join(background->thread, NULL);
    }
    background->has_thread =
        shunt_thread_start(&background->thread, "background", work, background, &(shunt_error){0}) == SHUNT_OK;
    if (!background->has_thread) {
        work(background);
    }
    return background->has_thread;
}

void shunt_background_fini(shunt_background *background)
{
    if (background->has_thread) {
        pthread_mutex_lock(&background->lock);
        background->first = NULL;
        pthread_mutex_unlock(&background->lock);
        pthread_join(background->thread, NULL);
    }
    if (background->is_open && background->news_fd >= 0) {
        close(background->news_fd);
    }
    *background = (shunt_background){0};
}
