#include "routing/daemon/call_queue.h"

#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/queue.h>
#include <unistd.h>

#include "common/base/threads.h"
#include "common/net/events.h"
#include "routing/limits.h"

typedef struct waiting {
    STAILQ_ENTRY(waiting) link;
    shunt_http_request *request;
    shunt_call_ask ask;
} waiting;

struct shunt_call_queue {
    shunt_observer *observer;
    STAILQ_HEAD(, waiting) waiting;
    size_t waiting_count;
    int done_fd;
    struct event *done;

    shunt_call *working; /* NULL if none is */
    shunt_call_ask ask;
    shunt_error outcome;
    pthread_t thread;
};

static void *work(void *context)
{
    shunt_call_queue *queue = context;
    queue->outcome.status = shunt_call_work(queue->working, queue->ask, &queue->outcome);
    eventfd_write(queue->done_fd, 1);
    return NULL;
}

static shunt_http_request *take_next(shunt_call_queue *queue)
{
    waiting *next = STAILQ_FIRST(&queue->waiting);
    shunt_http_request *request = next->request;
    STAILQ_REMOVE_HEAD(&queue->waiting, link);
    queue->waiting_count--;
    queue->ask = next->ask;
    free(next);
    return request;
}

static void refuse(shunt_http_request *request, const char *cause)
{
    shunt_http_add_header(request, "Retry-After", "1");
    shunt_http_reply_error(request, 503, "%s", cause);
}

static void start_next(shunt_call_queue *queue)
{
    while (queue->working == NULL && queue->waiting_count > 0) {
        shunt_http_request *request = take_next(queue);
        if (shunt_http_client_has_gone(request)) {
            refuse(request, "The client has gone");
            continue;
        }
        queue->outcome = (shunt_error){0};
        queue->working = shunt_call_begin(request, queue->observer);
        shunt_error err;
        if (queue->working != NULL && shunt_thread_start(&queue->thread, "long-call", work, queue, &err) != SHUNT_OK) {
            shunt_call_end(queue->working, &err);
            queue->working = NULL;
        }
    }
}

static void end_working(shunt_call_queue *queue)
{
    pthread_join(queue->thread, NULL);
    shunt_call_end(queue->working, &queue->outcome);
    queue->working = NULL;
}

static void on_done(evutil_socket_t fd, short what, void *queue)
{
    (void)what;
    eventfd_read(fd, &(eventfd_t){0});
    end_working(queue);
    start_next(queue);
}

void shunt_call_queue_add(shunt_call_queue *queue, shunt_http_request *request, shunt_call_ask ask)
{
    if (queue->waiting_count == SHUNT_MAX_WAITING_CALLS) {
        refuse(request, "Too many questions are waiting; ask again");
        return;
    }
    waiting *added = malloc(sizeof *added);
    if (added == NULL) {
        shunt_http_reply_error(request, 500, "out of memory");
        return;
    }
    *added = (waiting){.request = request, .ask = ask};
    STAILQ_INSERT_TAIL(&queue->waiting, added, link);
    queue->waiting_count++;
    start_next(queue);
}

shunt_status shunt_call_queue_new(shunt_observer *observer, shunt_call_queue **out, shunt_error *err)
{
    shunt_call_queue *queue = *out = malloc(sizeof *queue);
    if (queue == NULL) {
        return shunt_fail_memory(err);
    }
    *queue = (shunt_call_queue){.observer = observer, .done_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    STAILQ_INIT(&queue->waiting);
    if (queue->done_fd < 0) {
        return shunt_fail_errno(err, "eventfd");
    }
    queue->done = event_new(observer->base, queue->done_fd, EV_READ | EV_PERSIST, on_done, queue);
    return queue->done != NULL && event_add(queue->done, NULL) == 0 ? SHUNT_OK : shunt_fail_memory(err);
}

void shunt_call_queue_free(shunt_call_queue *queue)
{
    if (queue == NULL) {
        return;
    }
    if (queue->working != NULL) {
        end_working(queue);
    }
    while (queue->waiting_count > 0) {
        refuse(take_next(queue), "The daemon is stopping");
    }
    shunt_events_free(&queue->done, 1);
    if (queue->done_fd >= 0) {
        close(queue->done_fd);
    }
    free(queue);
}
