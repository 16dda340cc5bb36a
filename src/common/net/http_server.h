/* An HTTP/1.1 server on the caller's event base, with every limit set.
 *
 * A connection that does not send a whole request, or take more of an answer, within the idle time is closed. At the
 * connection limit the one that has waited longest for a request makes room, so silent clients lock nobody out.
 * Errors are JSON: {"code":404,"error":"..."}.
 *
 * Threads: that of the event base, for every call. The process must ignore SIGPIPE. */
#ifndef SHUNT_COMMON_NET_HTTP_SERVER_H
#define SHUNT_COMMON_NET_HTTP_SERVER_H

#include <openssl/ssl.h>

#include "common/net/http.h"

struct event_base;

typedef struct shunt_http_server shunt_http_server;

/* Errors: those of shunt_endpoint_listen() and shunt_tls_server_new(). */
SHUNT_MUST_CHECK shunt_status shunt_http_server_new(struct event_base *base, const shunt_http_options *options,
                                                    shunt_http_server **out, shunt_error *err);

/* Closes every connection. Requests that are still held must be answered all the same. NULL is allowed. */
void shunt_http_server_free(shunt_http_server *server);

/* Borrows the list. At most 8 may be added. */
void shunt_http_server_add_routes(shunt_http_server *server, const shunt_http_route *routes, void *context);

/* For a server with TLS: new connections use this context, to which it takes a reference. */
void shunt_http_server_set_tls(shunt_http_server *server, SSL_CTX *tls);

/* The address and port that it got. */
const shunt_endpoint *shunt_http_server_endpoint(const shunt_http_server *server);

shunt_http_stats shunt_http_server_stats(const shunt_http_server *server);

#endif
