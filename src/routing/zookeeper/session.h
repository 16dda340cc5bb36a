/* One ZooKeeper session over one connection. Requests may be pipelined, and their replies come in order.
 *
 * The session ends with its connection. Resuming it would gain nothing, since a persistent watch does not replay the
 * events that were missed. An event reaches the listener before any reply that shows a later write.
 *
 * Threads: one. Between calls nothing pings the server, so a pause longer than the session's time-out ends it.
 * Failure: as for the decoders in codec.h; SHUNT_ERR_UNAVAILABLE also if the connection is lost, or the server owes a
 * reply and is silent for two thirds of the time-out. After any error, only closing is left. */
#ifndef SHUNT_ROUTING_ZOOKEEPER_SESSION_H
#define SHUNT_ROUTING_ZOOKEEPER_SESSION_H

#include "routing/zookeeper/codec.h"

/* The bytes to and from one server: a socket (dial.h), or a simulation. */
typedef struct shunt_zk_transport {
    shunt_status (*send)(void *context, shunt_str bytes, shunt_error *err);
    /* *got is 0 if nothing came within `wait_ms`. */
    shunt_status (*receive)(void *context, void *to, size_t room, int wait_ms, size_t *got, shunt_error *err);
    void (*close)(void *context);
    void *context;
} shunt_zk_transport;

typedef struct shunt_zk_traffic {
    uint64_t requests, bytes; /* sent; received */
} shunt_zk_traffic;

/* The pointers are borrowed for the life of the session. */
typedef struct shunt_zk_session_options {
    int32_t timeout_ms; /* to ask for */
    const char *login;  /* "user:password"; may be NULL */
    shunt_zk_traffic *traffic;
} shunt_zk_session_options;

typedef struct shunt_zk_session shunt_zk_session;

/* Takes over the transport, even if it fails. It waits at most `handshake_ms` for the server to answer. */
SHUNT_MUST_CHECK shunt_status shunt_zk_open(shunt_zk_transport transport, const shunt_zk_session_options *options,
                                            int handshake_ms, shunt_zk_session **out, shunt_error *err);
/* NULL is allowed. */
void shunt_zk_close(shunt_zk_session *session);

/* The listener is told the path of each event, from within the calls below. It must not use the session. */
void shunt_zk_listen(shunt_zk_session *session, void (*on_event)(void *context, shunt_str path), void *context);

/* These queue a request, which goes out when a reply is next awaited. */
void shunt_zk_request(shunt_zk_session *session, shunt_zk_op op, shunt_str path);
void shunt_zk_request_batch(shunt_zk_session *session, shunt_str folder, const char *const *names, size_t count);

typedef struct shunt_zk_reply {
    int64_t zxid; /* of the last write that the server had applied */
    shunt_zk_result result;
    shunt_reader batch; /* for shunt_zk_decode_batched() */
} shunt_zk_reply;

/* Awaits the oldest request, which was an `op`. The reply's bytes are valid until the next reply or wait. */
SHUNT_MUST_CHECK shunt_status shunt_zk_await(shunt_zk_session *session, shunt_zk_op op, shunt_zk_reply *out,
                                             shunt_error *err);
/* Both in one, when nothing else is in flight. */
SHUNT_MUST_CHECK shunt_status shunt_zk_ask(shunt_zk_session *session, shunt_zk_op op, shunt_str path,
                                           shunt_zk_reply *out, shunt_error *err);

/* With nothing in flight: waits at most `wait_ms` for events, passes on those that have come, and pings if it is due.
 */
SHUNT_MUST_CHECK shunt_status shunt_zk_wait(shunt_zk_session *session, int64_t wait_ms, shunt_error *err);

#endif
