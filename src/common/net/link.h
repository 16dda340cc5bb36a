/* An outgoing connection that blocks, but never for longer than its time-out, and not once it is cancelled.
 *
 * Threads: one at a time. Any may cancel, by making `cancel_fd` readable. */
#ifndef SHUNT_COMMON_NET_LINK_H
#define SHUNT_COMMON_NET_LINK_H

#include "common/net/endpoint.h"
#include "common/net/pacer.h"

typedef struct shunt_link {
    int fd;                 /* -1 when closed */
    int cancel_fd;          /* -1 for none */
    int timeout_ms;         /* for each wait, so a slow link that keeps moving is not cut */
    shunt_pacer *pacer;     /* of what is sent; may be NULL */
    struct ssl_st *tls;     /* NULL if it is plain */
    unsigned first_address; /* where a name has several, which is tried first; any number will do */
} shunt_link;

/* Set `cancel_fd`, `timeout_ms` and `pacer` first. All errors are SHUNT_ERR_UNAVAILABLE, and leave naming the peer to
 * the caller. */
SHUNT_MUST_CHECK shunt_status shunt_link_open(shunt_link *link, const shunt_endpoint *peer, shunt_error *err);

/* Starts TLS on an open link, with a context from shunt_tls_client_new(). The process must ignore SIGPIPE. */
struct ssl_ctx_st;
SHUNT_MUST_CHECK shunt_status shunt_link_start_tls(shunt_link *link, const char *host, struct ssl_ctx_st *context,
                                                   shunt_error *err);

SHUNT_MUST_CHECK shunt_status shunt_link_send(shunt_link *link, shunt_str bytes, shunt_error *err);
SHUNT_MUST_CHECK shunt_status shunt_link_receive(shunt_link *link, void *bytes, size_t len, shunt_error *err);

/* Takes what is there, up to `room`. *got is 0 if nothing came within `wait_ms`, which is no error. */
SHUNT_MUST_CHECK shunt_status shunt_link_receive_some(shunt_link *link, void *bytes, size_t room, int wait_ms,
                                                      size_t *got, shunt_error *err);

/* Fails if the peer has gone, or has sent something that nobody asked for. Does not wait. */
SHUNT_MUST_CHECK shunt_status shunt_link_check(shunt_link *link, shunt_error *err);
void shunt_link_close(shunt_link *link);

#endif
