/* Connections and their limits.
 *
 * libevent 2.1 tells of a connection only by asking for its bufferevent. The evhttp_connection is that bufferevent's
 * callback argument a moment later, so each is adopted from an event that runs before any of its bytes are read. */
#include "common/net/http_server.h"

#include <assert.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/bufferevent_ssl.h>
#include <event2/event.h>
#include <event2/listener.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/net/http_internal.h"
#include "common/net/server_tls.h"

static struct timeval timeval_of(int64_t ms)
{
    return (struct timeval){.tv_sec = ms / 1000, .tv_usec = ms % 1000 * 1000};
}

static bool holds_too_much(const shunt_http_server *server)
{
    const shunt_http_options *options = &server->options;
    return server->received > SHUNT_HTTP_LARGEST_REQUESTS_HELD * (options->max_header_bytes + options->max_body_bytes);
}

static void on_input(struct evbuffer *input, const struct evbuffer_cb_info *change, void *context)
{
    shunt_http_connection *connection = context;
    (void)input;
    connection->received += change->n_added;
    connection->server->received += change->n_added;
    if (holds_too_much(connection->server)) {
        event_active(connection->server->relief, 0, 0);
    }
}

static void forget_input(shunt_http_connection *connection)
{
    connection->server->received -= connection->received;
    connection->received = 0;
}

/* Closes the connections that have been longest about sending a large request. */
static void relieve(evutil_socket_t fd, short what, void *context)
{
    shunt_http_server *server = context;
    (void)fd;
    (void)what;
    shunt_http_connection *next = TAILQ_FIRST(&server->connections);
    while (next != NULL && holds_too_much(server)) {
        shunt_http_connection *connection = next;
        next = TAILQ_NEXT(connection, link);
        if (!connection->busy && connection->received > server->options.max_header_bytes) {
            server->stats.evictions++;
            evhttp_connection_free(connection->http);
        }
    }
}

static void start_waiting(shunt_http_connection *connection)
{
    forget_input(connection);
    connection->busy = false;
    connection->waiting_since_ms = shunt_clock_steady_ms();
    TAILQ_INSERT_TAIL(&connection->server->connections, connection, link);
}

static void on_close(struct evhttp_connection *http, void *context)
{
    shunt_http_connection *connection = context;
    shunt_http_server *server = connection->server;
    (void)http;
    if (connection->request != NULL) {
        shunt_http_request_orphan(connection->request);
    }
    SSL *tls = bufferevent_openssl_get_ssl(connection->socket);
    if (tls != NULL && SSL_is_init_finished(tls)) {
        SSL_shutdown(tls); /* without it, a client cannot tell the end of an answer from a cut */
        ERR_clear_error();
    }
    evbuffer_remove_cb(bufferevent_get_input(connection->socket), on_input, connection);
    forget_input(connection);
    TAILQ_REMOVE(&server->connections, connection, link);
    server->stats.connections--;
    free(connection);
}

/* The newest connection is among those that wait, so there always is one. */
static void evict_one(shunt_http_server *server)
{
    shunt_http_connection *connection = TAILQ_FIRST(&server->connections);
    while (connection->busy) {
        connection = TAILQ_NEXT(connection, link);
    }
    server->stats.evictions++;
    evhttp_connection_free(connection->http);
}

static void adopt(shunt_http_connection *connection)
{
    shunt_http_server *server = connection->server;
    const shunt_http_options *options = &server->options;
    int on = 1;
    setsockopt(bufferevent_getfd(connection->socket), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    /* No read time-out: it would cut a long answer to a client that has nothing more to say. */
    struct timeval idle = timeval_of(options->idle_ms);
    bufferevent_set_timeouts(connection->socket, NULL, &idle);
    /* evhttp goes on reading while it answers, and would keep all that a client sends meanwhile. */
    bufferevent_setwatermark(connection->socket, EV_READ, 0, 2 * options->max_header_bytes + options->max_body_bytes);
    evhttp_connection_set_closecb(connection->http, on_close, connection);
    start_waiting(connection);
    server->stats.connections++;
    if (evbuffer_add_cb(bufferevent_get_input(connection->socket), on_input, connection) == NULL) {
        evhttp_connection_free(connection->http);
    } else if (server->stats.connections > options->max_connections) {
        evict_one(server);
    }
}

static void adopt_arrivals(evutil_socket_t fd, short what, void *context)
{
    shunt_http_server *server = context;
    (void)fd;
    (void)what;
    shunt_http_connection *next = TAILQ_FIRST(&server->arriving);
    TAILQ_INIT(&server->arriving);
    while (next != NULL) {
        shunt_http_connection *connection = next;
        next = TAILQ_NEXT(connection, link);
        void *http = NULL;
        bufferevent_getcb(connection->socket, NULL, NULL, NULL, &http);
        bufferevent_decref(connection->socket);
        connection->http = http;
        if (http != NULL) {
            adopt(connection);
        } else {
            free(connection);
        }
    }
}

/* On NULL evhttp makes a plain bufferevent of its own; on_request() refuses it, since it was never adopted. */
static struct bufferevent *on_accept(struct event_base *base, void *context)
{
    shunt_http_server *server = context;
    shunt_http_connection *connection = calloc(1, sizeof *connection);
    if (connection == NULL) {
        return NULL;
    }
    if (server->tls == NULL) {
        connection->socket = bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE);
    } else {
        SSL *tls = SSL_new(server->tls);
        connection->socket = tls == NULL ? NULL
                                         : bufferevent_openssl_socket_new(base, -1, tls, BUFFEREVENT_SSL_ACCEPTING,
                                                                          BEV_OPT_CLOSE_ON_FREE);
    }
    if (connection->socket == NULL) {
        free(connection);
        return NULL;
    }
    connection->server = server;
    bufferevent_incref(connection->socket);
    TAILQ_INSERT_TAIL(&server->arriving, connection, link);
    event_active(server->adoption, 0, 0);
    return connection->socket;
}

/* Out of descriptors, the listener would stay readable and spin. The next tick starts it again. */
static void on_accept_error(struct evconnlistener *listener, void *context)
{
    (void)context;
    evconnlistener_disable(listener);
}

static void on_tick(evutil_socket_t fd, short what, void *context)
{
    shunt_http_server *server = context;
    (void)fd;
    (void)what;
    evconnlistener_enable(server->listener);
    int64_t too_old = shunt_clock_steady_ms() - server->options.idle_ms;
    shunt_http_connection *next = TAILQ_FIRST(&server->connections);
    while (next != NULL && next->waiting_since_ms <= too_old) {
        shunt_http_connection *connection = next;
        next = TAILQ_NEXT(connection, link);
        if (!connection->busy) {
            evhttp_connection_free(connection->http);
        }
    }
}

static void on_answer_sent(struct evhttp_request *http, void *context)
{
    shunt_http_connection *connection = context;
    (void)http;
    TAILQ_REMOVE(&connection->server->connections, connection, link);
    start_waiting(connection);
}

static void on_request(struct evhttp_request *http, void *context)
{
    shunt_http_server *server = context;
    shunt_http_connection *connection = TAILQ_LAST(&server->connections, shunt_http_connections);
    while (connection != NULL && connection->http != evhttp_request_get_connection(http)) {
        connection = TAILQ_PREV(connection, shunt_http_connections, link);
    }
    shunt_http_request *request = connection != NULL ? calloc(1, sizeof *request) : NULL;
    if (request == NULL) {
        evhttp_send_error(http, HTTP_SERVUNAVAIL, NULL);
        return;
    }
    request->connection = connection;
    request->http = http;
    connection->request = request;
    connection->busy = true;
    forget_input(connection);
    evhttp_request_set_on_complete_cb(http, on_answer_sent, connection);
    shunt_http_request_dispatch(request);
}

static shunt_status start(shunt_http_server *server, struct event_base *base, shunt_error *err)
{
    shunt_http_options *options = &server->options;
    server->http = evhttp_new(base);
    server->tick = event_new(base, -1, EV_PERSIST, on_tick, server);
    server->adoption = event_new(base, -1, 0, adopt_arrivals, server);
    server->relief = event_new(base, -1, 0, relieve, server);
    struct timeval period = timeval_of(SHUNT_MIN(options->idle_ms / 4 + 1, 1000));
    if (server->http == NULL || server->tick == NULL || server->adoption == NULL || server->relief == NULL ||
        event_add(server->tick, &period) != 0) {
        return shunt_fail_memory(err);
    }
    evhttp_set_max_headers_size(server->http, (ev_ssize_t)options->max_header_bytes);
    evhttp_set_max_body_size(server->http, (ev_ssize_t)options->max_body_bytes);
    evhttp_set_bevcb(server->http, on_accept, server);
    evhttp_set_gencb(server->http, on_request, server);

    int fd = -1;
    shunt_status status = shunt_endpoint_listen(&options->listen, options->loopback_only, &fd, err);
    if (status != SHUNT_OK) {
        return status;
    }
    server->listener = evconnlistener_new(base, NULL, NULL, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, 0, fd);
    if (server->listener == NULL) {
        close(fd);
        return shunt_fail_memory(err);
    }
    if (evhttp_bind_listener(server->http, server->listener) == NULL) {
        evconnlistener_free(server->listener);
        return shunt_fail_memory(err);
    }
    evconnlistener_set_error_cb(server->listener, on_accept_error);
    return SHUNT_OK;
}

shunt_status shunt_http_server_new(struct event_base *base, const shunt_http_options *options, shunt_http_server **out,
                                   shunt_error *err)
{
    *out = NULL;
    shunt_http_server *server = calloc(1, sizeof *server);
    if (server == NULL) {
        return shunt_fail_memory(err);
    }
    server->options = (shunt_http_options){
        .listen = options->listen,
        .loopback_only = options->loopback_only,
        .max_header_bytes = options->max_header_bytes != 0 ? options->max_header_bytes : SHUNT_HTTP_MAX_HEADER_BYTES,
        .max_body_bytes = options->max_body_bytes != 0 ? options->max_body_bytes : 1 << 20,
        .max_connections = options->max_connections != 0 ? options->max_connections : SHUNT_HTTP_MAX_CONNECTIONS,
        .idle_ms = options->idle_ms != 0 ? options->idle_ms : SHUNT_HTTP_IDLE_MS,
    };
    TAILQ_INIT(&server->arriving);
    TAILQ_INIT(&server->connections);
    server->has_token = options->token != NULL;
    if (server->has_token) {
        SHA256((const unsigned char *)options->token, strlen(options->token), server->token_digest);
    }
    shunt_status status = SHUNT_OK;
    if (options->certificate_file != NULL) {
        status = shunt_tls_server_new(options->certificate_file, options->key_file, &server->tls, err);
    }
    if (status != SHUNT_OK || (status = start(server, base, err)) != SHUNT_OK) {
        shunt_http_server_free(server);
        return status;
    }
    *out = server;
    return SHUNT_OK;
}

void shunt_http_server_free(shunt_http_server *server)
{
    if (server == NULL) {
        return;
    }
    adopt_arrivals(-1, 0, server);
    if (server->http != NULL) {
        evhttp_free(server->http);
    }
    struct event *events[] = {server->tick, server->adoption, server->relief};
    for (size_t i = 0; i < SHUNT_COUNT(events); i++) {
        if (events[i] != NULL) {
            event_free(events[i]);
        }
    }
    SSL_CTX_free(server->tls);
    free(server);
}

void shunt_http_server_add_routes(shunt_http_server *server, const shunt_http_route *routes, void *context)
{
    assert(server->list_count < SHUNT_HTTP_MAX_ROUTE_LISTS);
    server->lists[server->list_count].routes = routes;
    server->lists[server->list_count++].context = context;
}

const shunt_endpoint *shunt_http_server_endpoint(const shunt_http_server *server)
{
    return &server->options.listen;
}

shunt_http_stats shunt_http_server_stats(const shunt_http_server *server)
{
    return server->stats;
}

void shunt_http_server_set_tls(shunt_http_server *server, SSL_CTX *tls)
{
    SSL_CTX_up_ref(tls);
    SSL_CTX_free(server->tls);
    server->tls = tls;
}
