#include "pipe/delivery/worker.h"

#include <sys/eventfd.h>

#include "common/base/threads.h"
#include "pipe/delivery/delivery.h"

static void *work(void *context)
{
    shunt_pipe *pipe = context;
    shunt_delivery delivery;
    shunt_delivery_init(&delivery, pipe, shunt_clock_steady_ms);
    for (shunt_pause pause = {0}; shunt_consumer_wait(&pipe->consumer, pause.nudges, pause.wake_at, pause.until_ms);) {
        pause = shunt_delivery_step(&delivery);
    }
    shunt_delivery_fini(&delivery);
    return NULL;
}

void shunt_worker_launch(shunt_pipe *pipe)
{
    if (!pipe->has_worker && !shunt_consumer_read(&pipe->consumer).stopped) {
        shunt_error err = {0};
        pipe->has_worker = shunt_thread_start(&pipe->worker, "pipe", work, pipe, &err) == SHUNT_OK;
        if (!pipe->has_worker) {
            shunt_consumer_report(&pipe->consumer, &err, true);
        }
    }
}

void shunt_worker_interrupt(shunt_pipe *pipe)
{
    if (pipe->has_worker) {
        shunt_consumer_set_halting(&pipe->consumer, true);
        eventfd_write(pipe->cancel_fd, 1);
    }
}

void shunt_worker_halt(shunt_pipe *pipe)
{
    if (pipe->has_worker) {
        shunt_worker_interrupt(pipe);
        pthread_join(pipe->worker, NULL);
        eventfd_read(pipe->cancel_fd, &(eventfd_t){0});
        shunt_consumer_set_halting(&pipe->consumer, false);
        pipe->has_worker = false;
    }
    shunt_sink_close(pipe->sink);
    pipe->sink_is_open = false;
}
