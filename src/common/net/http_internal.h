/* What the server's files share: connections (http_server.c) call routing (http_request.c), and both call
 * answers (http_reply.c). */
#ifndef SHUNT_COMMON_NET_HTTP_INTERNAL_H
#define SHUNT_COMMON_NET_HTTP_INTERNAL_H

#include <event2/http.h>
#include <openssl/sha.h>
#include <openssl/ssl.h>
#include <sys/queue.h>

#include "common/base/arena.h"
#include "common/base/limits.h"
#include "common/net/http.h"

enum { SHUNT_HTTP_MAX_ROUTE_LISTS = 8 };

typedef struct shunt_http_connection {
    TAILQ_ENTRY(shunt_http_connection) link;
    struct shunt_http_server *server;
    struct bufferevent *socket;
    struct evhttp_connection *http; /* NULL until adopted */
    shunt_http_request *request;    /* being answered */
    bool busy;                      /* from a whole request to the last byte of its answer */
    int64_t waiting_since_ms;
    size_t received; /* since then */
} shunt_http_connection;

struct shunt_http_server {
    shunt_http_options options; /* without its strings */
    struct evhttp *http;
    struct evconnlistener *listener;
    SSL_CTX *tls;
    bool has_token;
    unsigned char token_digest[SHA256_DIGEST_LENGTH];
    struct event *tick, *adoption, *relief;
    size_t received;                                                                 /* the sum over the connections */
    TAILQ_HEAD(shunt_http_connections, shunt_http_connection) arriving, connections; /* the longest wait first */
    struct {
        const shunt_http_route *routes;
        void *context;
    } lists[SHUNT_HTTP_MAX_ROUTE_LISTS];
    size_t list_count;
    shunt_http_stats stats;
};

typedef struct shunt_http_parameter {
    const char *name, *value;
} shunt_http_parameter;

struct shunt_http_request {
    shunt_http_connection *connection; /* both NULL once the client has gone */
    struct evhttp_request *http;
    const shunt_http_route *route; /* that took it */
    void *context;
    shunt_arena arena;
    const char *parts[SHUNT_HTTP_MAX_PATH_PARTS]; /* those that matched braces */
    size_t part_count;
    shunt_http_parameter *parameters;
    size_t parameter_count;
    shunt_http_stream stream;
    shunt_buf piece;
};

/* Checks the token, finds the route and calls it, or answers with an error. */
void shunt_http_request_dispatch(shunt_http_request *request);

/* Parts the request from a connection that is closing. */
void shunt_http_request_orphan(shunt_http_request *request);

#endif
