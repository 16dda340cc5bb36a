/* One connection of a pool: reading its frames within the budget, serving them, and sending the replies. pool.h has the
 * invariants. Only the pool uses this. Threads: the loop's. */
#ifndef SHUNT_PIPE_LISTENERS_CONNECTION_H
#define SHUNT_PIPE_LISTENERS_CONNECTION_H

#include "pipe/listeners/acceptor.h"
#include "pipe/listeners/frame_memory.h"
#include "pipe/listeners/peer.h"

typedef struct shunt_pool shunt_pool;

enum { SHUNT_MAX_LISTENERS = 2 };

typedef struct shunt_listener {
    shunt_pool *pool;
    const shunt_protocol *protocol;
    SSL_CTX *tls;
    shunt_acceptor acceptor;
} shunt_listener;

typedef struct shunt_connection {
    shunt_pool *pool;
    const shunt_protocol *protocol;
    TAILQ_ENTRY(shunt_connection) link, queue_link;
    struct event *readable, *writable;
    shunt_frame_buffer in; /* what has been read and not yet served */
    size_t out_sent;
    bool paused; /* its socket is not watched */
    bool queued; /* it waits for the budget */
    shunt_frame_class awaited_class;
    int64_t opened_ms;
    int silent_ticks, busy_ticks;
    shunt_peer peer; /* last, since the protocol's state follows it */
} shunt_connection;

typedef TAILQ_HEAD(shunt_connection_list, shunt_connection) shunt_connection_list;

struct shunt_pool {
    struct event_base *base;
    shunt_service *service;
    shunt_listener listeners[SHUNT_MAX_LISTENERS];
    size_t listener_count;
    shunt_frame_memory memory;
    shunt_connection_list connections, queues[SHUNT_FRAME_CLASSES];
    size_t count;
    size_t queued_bytes; /* of those charged, what the connections in the queues hold */
    struct event *logins;
    shunt_log_throttle log;
    char shared[SHUNT_MODEST_BUFFER_BYTES];
};

/* Takes the socket. Without a place in the pool, it is closed again, and the log says why. */
void shunt_connection_open(const shunt_listener *from, int fd, bool has_place);

/* Ends it, and logs a reason that is neither NULL nor empty. It is destroyed once it is next looked at, and not busy.
 */
void shunt_connection_end(shunt_connection *c, const char *why);
void shunt_connection_destroy(shunt_connection *c);

/* Has it looked at in this turn of the loop. */
void shunt_connection_resume(shunt_connection *c);

/* Call these two once a second. The first gives the reason to close it, or NULL. */
const char *shunt_connection_overstay(shunt_connection *c, int64_t now);
void shunt_connection_hear_waiter(shunt_connection *c);

/* Lets waiting sockets in, as far as the budget now allows. */
void shunt_connections_admit(shunt_pool *pool);

#endif
