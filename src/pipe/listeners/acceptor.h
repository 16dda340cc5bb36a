/* A listening socket on the event loop. Threads: the loop's. */
#ifndef SHUNT_PIPE_LISTENERS_ACCEPTOR_H
#define SHUNT_PIPE_LISTENERS_ACCEPTOR_H

#include "common/net/endpoint.h"

struct event_base;

/* Zero it, and set the first two members. It must not move once it is open. */
typedef struct shunt_acceptor {
    void (*adopt)(void *context, int fd); /* takes a socket that does not block */
    void *context;
    struct event *acceptable;
} shunt_acceptor;

/* As shunt_endpoint_listen(). Call shunt_acceptor_close() even if it fails. */
SHUNT_MUST_CHECK shunt_status shunt_acceptor_open(shunt_acceptor *acceptor, struct event_base *base,
                                                  shunt_endpoint *endpoint, bool loopback_only, shunt_error *err);

/* Out of descriptors, it stops accepting until this is called. */
void shunt_acceptor_resume(shunt_acceptor *acceptor);
void shunt_acceptor_close(shunt_acceptor *acceptor);

#endif
