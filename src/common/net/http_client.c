#include "common/net/http_client.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/bufferevent_ssl.h>
#include <event2/event.h>
#include <event2/http.h>
#include <netdb.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/net/client_tls.h"
#include "common/net/link.h"

enum { MAX_HEADER_BYTES = 64 * 1024 };

struct shunt_http_client {
    shunt_http_client_options options;
    shunt_endpoint endpoint;
    char address[NI_MAXHOST]; /* the one of the host's addresses that answered */
    shunt_str prefix;
    SSL_CTX *tls; /* NULL for plain HTTP */
    struct event_base *base;
};

typedef struct exchange {
    bool ended;
    int status; /* 0 if there was no answer */
    const char *fault;
    shunt_buf *body;
} exchange;

static shunt_status parse_url(shunt_http_client *client, bool *is_https, shunt_error *err)
{
    shunt_str rest = shunt_str_of(client->options.url);
    if (strchr(rest.ptr, '@') != NULL) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "a login does not go in the URL; give the header's value in a file");
    }
    *is_https = shunt_str_strip_prefix(&rest, "https://");
    bool is_http = !*is_https && shunt_str_strip_prefix(&rest, "http://");
    shunt_str host = {rest.ptr, strcspn(rest.ptr, "/")};
    client->prefix = shunt_str_of(rest.ptr + host.len);
    shunt_str_strip_suffix(&client->prefix, "/");
    if (strpbrk(rest.ptr, "?# \t\r\n") != NULL ||
        shunt_endpoint_parse(host, *is_https ? 443 : (is_http ? 80 : 0), &client->endpoint, NULL) != SHUNT_OK) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "%.200s: expected a URL such as http://HOST:PORT",
                          client->options.url);
    }
    return SHUNT_OK;
}

/* evhttp tries only a host's first address, and does not say why a connection failed. */
static shunt_status find_address(shunt_http_client *client, shunt_error *err)
{
    shunt_link link = {.fd = -1, .cancel_fd = -1, .timeout_ms = client->options.timeout_s * 1000};
    shunt_status status = shunt_link_open(&link, &client->endpoint, err);
    struct sockaddr_storage peer;
    socklen_t len = sizeof peer;
    if (status == SHUNT_OK && (getpeername(link.fd, (struct sockaddr *)&peer, &len) != 0 ||
                               getnameinfo((struct sockaddr *)&peer, len, client->address, sizeof client->address, NULL,
                                           0, NI_NUMERICHOST) != 0)) {
        status = shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "the connection was closed at once");
    }
    shunt_link_close(&link);
    if (status != SHUNT_OK) {
        shunt_error_wrap(err, "%.200s", client->options.url);
    }
    return status;
}

shunt_status shunt_http_client_new(const shunt_http_client_options *options, shunt_http_client **out, shunt_error *err)
{
    shunt_http_client *client = *out = calloc(1, sizeof *client);
    if (client == NULL) {
        return shunt_fail_memory(err);
    }
    client->options = *options;
    client->base = event_base_new();
    bool is_https = false;
    shunt_status status = client->base != NULL ? parse_url(client, &is_https, err) : shunt_fail_memory(err);
    if (status == SHUNT_OK && is_https) {
        status = shunt_tls_client_new(client->options.ca_file, &client->tls, err);
    }
    if (status == SHUNT_OK) {
        status = find_address(client, err);
    }
    if (status != SHUNT_OK) {
        shunt_http_client_free(client);
        *out = NULL;
    }
    return status;
}

void shunt_http_client_free(shunt_http_client *client)
{
    if (client == NULL) {
        return;
    }
    if (client->base != NULL) {
        event_base_free(client->base);
    }
    SSL_CTX_free(client->tls);
    free(client);
}

const shunt_endpoint *shunt_http_client_endpoint(const shunt_http_client *client)
{
    return &client->endpoint;
}

static struct bufferevent *new_socket(const shunt_http_client *client)
{
    if (client->tls == NULL) {
        return bufferevent_socket_new(client->base, -1, BEV_OPT_CLOSE_ON_FREE);
    }
    SSL *tls = shunt_tls_client_for(client->tls, client->endpoint.host);
    if (tls == NULL) {
        return NULL;
    }
    return bufferevent_openssl_socket_new(client->base, -1, tls, BUFFEREVENT_SSL_CONNECTING, BEV_OPT_CLOSE_ON_FREE);
}

static void on_fault(enum evhttp_request_error fault, void *context)
{
    exchange *x = context;
    if (fault == EVREQ_HTTP_TIMEOUT) {
        x->fault = "no answer in time";
    } else if (fault == EVREQ_HTTP_INVALID_HEADER) {
        x->fault = "the answer is not HTTP; is the port one for https://?";
    } else if (fault == EVREQ_HTTP_DATA_TOO_LONG) {
        x->fault = "the answer is malformed, or larger than 1 GiB";
    }
}

static void on_answer(struct evhttp_request *request, void *context)
{
    exchange *x = context;
    x->ended = true;
    x->status = request != NULL ? evhttp_request_get_response_code(request) : 0;
    if (x->status != 0) {
        struct evbuffer *bytes = evhttp_request_get_input_buffer(request);
        size_t len = evbuffer_get_length(bytes);
        char *to = shunt_buf_reserve(x->body, len);
        x->body->len = to != NULL && evbuffer_remove(bytes, to, len) >= 0 ? len : 0;
    }
}

static bool send_request(const shunt_http_client *client, struct evhttp_connection *connection, const char *target,
                         exchange *x)
{
    struct evhttp_request *request = evhttp_request_new(on_answer, x);
    if (request == NULL) {
        return false;
    }
    evhttp_request_set_error_cb(request, on_fault);
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
    evhttp_add_header(headers, "Host", shunt_endpoint_format(&client->endpoint).text);
    evhttp_add_header(headers, "Accept", "application/json");
    if (client->options.authorization != NULL) {
        evhttp_add_header(headers, "Authorization", client->options.authorization);
    }
    evhttp_connection_set_timeout(connection, client->options.timeout_s);
    evhttp_connection_set_max_headers_size(connection, MAX_HEADER_BYTES);
    evhttp_connection_set_max_body_size(connection, SHUNT_HTTP_MAX_ANSWER_BYTES);
    return evhttp_make_request(connection, request, EVHTTP_REQ_GET, target) == 0;
}

static shunt_status fail_exchange(const shunt_http_client *client, struct bufferevent *socket, const exchange *x,
                                  shunt_error *err)
{
    const char *url = client->options.url;
    const SSL *tls = bufferevent_openssl_get_ssl(socket);
    if (tls != NULL && SSL_get_verify_result(tls) != X509_V_OK) {
        return shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "%.200s: the certificate is refused: %s", url,
                          X509_verify_cert_error_string(SSL_get_verify_result(tls)));
    }
    for (unsigned long code; tls != NULL && (code = bufferevent_get_openssl_error(socket)) != 0;) {
        if (ERR_GET_LIB(code) == ERR_LIB_SSL && ERR_reason_error_string(code) != NULL) {
            return shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "%.200s: TLS failed: %s", url, ERR_reason_error_string(code));
        }
    }
    return shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "%.200s: %s", url, x->fault);
}

/* A connection for each request: evhttp cannot open a TLS connection again once the server has closed it. */
static shunt_status get(shunt_http_client *client, const char *target, exchange *x, shunt_error *err)
{
    struct bufferevent *socket = new_socket(client);
    struct evhttp_connection *connection =
        socket != NULL
            ? evhttp_connection_base_bufferevent_new(client->base, NULL, socket, client->address, client->endpoint.port)
            : NULL;
    if (connection == NULL) {
        return shunt_fail_memory(err);
    }
    bool running = send_request(client, connection, target, x);
    while (running && !x->ended) {
        running = event_base_loop(client->base, EVLOOP_ONCE) == 0;
    }
    shunt_status status = x->status != 0 ? SHUNT_OK : fail_exchange(client, socket, x, err);
    evhttp_connection_free(connection);
    event_base_loop(client->base, EVLOOP_NONBLOCK); /* which closes the socket */
    return status;
}

shunt_status shunt_http_client_get(shunt_http_client *client, const char *path, const char *argument, int *http_status,
                                   shunt_buf *body, shunt_error *err)
{
    char *encoded = evhttp_uriencode(argument, -1, 0);
    shunt_buf target = {0};
    shunt_buf_printf(&target, "%.*s%s%s", (int)client->prefix.len, client->prefix.ptr, path,
                     encoded != NULL ? encoded : "");
    shunt_buf_clear(body);
    exchange x = {.body = body,
                  .fault = client->tls != NULL
                               ? "the connection was closed without an answer"
                               : "the connection was closed without an answer; is the port one for https://?"};
    shunt_status status =
        encoded != NULL && !target.failed ? get(client, target.data, &x, err) : shunt_fail_memory(err);
    *http_status = x.status;
    free(encoded);
    shunt_buf_fini(&target);
    return status == SHUNT_OK && body->failed ? shunt_fail_memory(err) : status;
}
