/* Answers, whole or streamed. Each ends in release(), whether or not the client stayed for it. */
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "common/net/http_internal.h"

/* Frees our side of the request, and returns evhttp's, which is NULL if the client has gone. */
static struct evhttp_request *release(shunt_http_request *request)
{
    struct evhttp_request *http = request->http;
    if (request->connection != NULL) {
        request->connection->request = NULL;
    }
    if (request->stream.free != NULL) {
        request->stream.free(request->stream.state);
    }
    shunt_buf_fini(&request->piece);
    shunt_arena_fini(&request->arena);
    free(request);
    return http;
}

void shunt_http_request_orphan(shunt_http_request *request)
{
    /* evhttp frees the requests that a connection still lists. After a network error it leaves this one to us. */
    if (evhttp_request_get_connection(request->http) == NULL) {
        evhttp_request_free(request->http);
    }
    request->http = NULL;
    request->connection = NULL;
    if (request->stream.write != NULL) {
        release(request);
    }
}

bool shunt_http_client_has_gone(const shunt_http_request *request)
{
    return request->http == NULL;
}

void shunt_http_add_header(shunt_http_request *request, const char *name, const char *value)
{
    if (request->http != NULL) {
        evhttp_add_header(evhttp_request_get_output_headers(request->http), name, value);
    }
}

static void start_answer(shunt_http_request *request, int status, const char *content_type)
{
    request->connection->server->stats.answers[SHUNT_MIN(status / 100, 5)]++;
    shunt_http_add_header(request, "Content-Type", content_type);
    shunt_http_add_header(request, "X-Content-Type-Options", "nosniff");
    if (evhttp_find_header(evhttp_request_get_output_headers(request->http), "Cache-Control") == NULL) {
        shunt_http_add_header(request, "Cache-Control", "no-store");
    }
}

static bool wants_no_body(const shunt_http_request *request)
{
    return evhttp_request_get_command(request->http) == EVHTTP_REQ_HEAD;
}

void shunt_http_reply(shunt_http_request *request, int status, const char *content_type, shunt_str body)
{
    if (request->http == NULL) {
        release(request);
        return;
    }
    if (body.len > 0 && !wants_no_body(request) &&
        evbuffer_add(evhttp_request_get_output_buffer(request->http), body.ptr, body.len) != 0) {
        status = 500;
    }
    start_answer(request, status, content_type);
    evhttp_send_reply(release(request), status, NULL, NULL);
}

static void reply_unless_failed(shunt_http_request *request, int status, const char *type, const shunt_buf *body)
{
    if (body->failed) {
        shunt_http_reply(request, 500, SHUNT_HTTP_JSON, SHUNT_STR("{\"code\":500,\"error\":\"out of memory\"}"));
    } else {
        shunt_http_reply(request, status, type, (shunt_str){body->data, body->len});
    }
}

void shunt_http_reply_buf(shunt_http_request *request, int status, const char *content_type, shunt_buf *body)
{
    reply_unless_failed(request, status, content_type, body);
    shunt_buf_fini(body);
}

void shunt_http_reply_error(shunt_http_request *request, int status, const char *format, ...)
{
    shunt_buf message = {0};
    va_list arguments;
    va_start(arguments, format);
    shunt_buf_vprintf(&message, format, arguments);
    va_end(arguments);
    shunt_buf body = {.failed = message.failed};
    shunt_buf_printf(&body, "{\"code\":%d,\"error\":", status);
    shunt_buf_json_string(&body, shunt_buf_str(&message));
    shunt_buf_putc(&body, '}');
    shunt_buf_fini(&message);
    shunt_http_reply_buf(request, status, SHUNT_HTTP_JSON, &body);
}

/* evhttp does not call back after an empty chunk, so a piece is never empty unless it is the last. */
static bool make_piece(shunt_http_request *request)
{
    bool more = true;
    shunt_buf_clear(&request->piece);
    while (more && request->piece.len == 0 && !request->piece.failed) {
        more = request->stream.write(request->stream.state, &request->piece);
    }
    return more;
}

static void on_piece_sent(struct evhttp_connection *http, void *context);

static void send_piece(shunt_http_request *request, bool more)
{
    struct evbuffer *chunk = evhttp_request_get_output_buffer(request->http);
    if (request->piece.failed ||
        (request->piece.len > 0 && evbuffer_add(chunk, request->piece.data, request->piece.len) != 0)) {
        /* The status has gone out. Only a cut keeps the client from taking a part for the whole. */
        shutdown(bufferevent_getfd(request->connection->socket), SHUT_RDWR);
        more = false;
    }
    evhttp_send_reply_chunk_with_cb(request->http, chunk, more ? on_piece_sent : NULL, request);
    if (!more) {
        evhttp_send_reply_end(release(request));
    }
}

static void on_piece_sent(struct evhttp_connection *http, void *context)
{
    (void)http;
    send_piece(context, make_piece(context));
}

void shunt_http_reply_stream(shunt_http_request *request, const char *content_type, shunt_http_stream stream)
{
    request->stream = stream;
    if (request->http == NULL || wants_no_body(request) || !make_piece(request) || request->piece.failed) {
        reply_unless_failed(request, 200, content_type, &request->piece);
        return;
    }
    /* To an HTTP/1.0 client that asks for keep-alive, evhttp would announce a length of 0. */
    const char *wish = evhttp_find_header(evhttp_request_get_input_headers(request->http), "Connection");
    if (wish != NULL && !shunt_str_is_nocase(shunt_str_of(wish), "close")) {
        evhttp_remove_header(evhttp_request_get_input_headers(request->http), "Connection");
    }
    start_answer(request, 200, content_type);
    evhttp_send_reply_start(request->http, 200, NULL);
    send_piece(request, true);
}
