/* Calls whose work can be long, such as an explanation. They take turns on a thread beside the HTTP thread, so that
 * /health and the other routes never wait for them.
 *
 * One call works at a time. It takes its snapshot when its turn comes, and is skipped if its client has gone by then.
 * Threads: the HTTP thread. The working call belongs to the other thread until that has been joined. */
#ifndef SHUNT_ROUTING_DAEMON_CALL_QUEUE_H
#define SHUNT_ROUTING_DAEMON_CALL_QUEUE_H

#include "routing/daemon/routes.h"

typedef struct shunt_call_queue shunt_call_queue;

/* Free *out even if it fails. */
SHUNT_MUST_CHECK shunt_status shunt_call_queue_new(shunt_observer *observer, shunt_call_queue **out, shunt_error *err);

/* Waits for the working call, and refuses the others. NULL is allowed. */
void shunt_call_queue_free(shunt_call_queue *queue);

/* As shunt_call_answer(). `ask` may use only what in the observer is for any thread. */
void shunt_call_queue_add(shunt_call_queue *queue, shunt_http_request *request, shunt_call_ask ask);

/* Defines a handler that answers so. */
#define SHUNT_LONG_CALL_HANDLER(name, ask)                                                                             \
    static void name(shunt_http_request *request, void *observer)                                                      \
    {                                                                                                                  \
        shunt_call_queue_add(((shunt_observer *)observer)->long_calls, request, ask);                                  \
    }

#endif
