/* Taking a request apart, and finding its route. */
#include <event2/buffer.h>
#include <event2/keyvalq_struct.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/net/http_internal.h"

typedef struct request_path {
    const char *parts[SHUNT_HTTP_MAX_PATH_PARTS];
    size_t count;
} request_path;

/* NULL if memory ran out, or if the text hides a NUL, which would cut it short for whoever reads it. */
static const char *decode(shunt_http_request *request, shunt_str text, bool plus_is_blank)
{
    const char *copy = shunt_arena_copy(&request->arena, text).ptr;
    size_t len = 0;
    char *decoded = copy != NULL ? evhttp_uridecode(copy, plus_is_blank, &len) : NULL;
    copy = NULL;
    if (decoded != NULL && strlen(decoded) == len) {
        copy = shunt_arena_copy(&request->arena, (shunt_str){decoded, len}).ptr;
    }
    free(decoded);
    return copy;
}

static bool read_path(shunt_http_request *request, shunt_str rest, request_path *path)
{
    for (shunt_str part; rest.len > 0 && shunt_str_split(&rest, '/', &part);) {
        if (part.len == 0) {
            continue;
        }
        const char *decoded = decode(request, part, false);
        if (decoded == NULL || path->count == SHUNT_HTTP_MAX_PATH_PARTS) {
            return false;
        }
        path->parts[path->count++] = decoded;
    }
    return true;
}

static bool read_query(shunt_http_request *request, shunt_str rest)
{
    size_t capacity = 0;
    for (shunt_str pair; rest.len > 0 && shunt_str_split(&rest, '&', &pair);) {
        const char *equals = memchr(pair.ptr, '=', pair.len);
        shunt_str name = {pair.ptr, equals != NULL ? (size_t)(equals - pair.ptr) : pair.len};
        shunt_str value = equals != NULL ? (shunt_str){equals + 1, pair.len - name.len - 1} : SHUNT_STR("");
        shunt_http_parameter parameter = {decode(request, name, true), decode(request, value, true)};
        request->parameters = shunt_arena_extend(&request->arena, request->parameters, request->parameter_count,
                                                 &capacity, sizeof parameter);
        if (parameter.name == NULL || parameter.value == NULL || request->parameters == NULL ||
            request->parameter_count == SHUNT_HTTP_MAX_PARAMETERS) {
            return false;
        }
        request->parameters[request->parameter_count++] = parameter;
    }
    return true;
}

static bool match(shunt_http_request *request, const char *pattern, const request_path *path)
{
    shunt_str rest = shunt_str_of(pattern + 1);
    size_t at = 0;
    request->part_count = 0;
    for (shunt_str part; rest.len > 0 && shunt_str_split(&rest, '/', &part); at++) {
        if (at == path->count) {
            return false;
        }
        if (part.ptr[0] == '{') {
            request->parts[request->part_count++] = path->parts[at];
        } else if (!shunt_str_is(part, path->parts[at])) {
            return false;
        }
    }
    return at == path->count;
}

static const char *method_of(const shunt_http_request *request)
{
    switch (evhttp_request_get_command(request->http)) {
    case EVHTTP_REQ_POST:
        return "POST";
    case EVHTTP_REQ_PUT:
        return "PUT";
    case EVHTTP_REQ_DELETE:
        return "DELETE";
    default: /* evhttp itself refuses all but these, GET and HEAD */
        return "GET";
    }
}

/* Digests are compared, so the time taken tells nothing of the token or its length. */
static bool is_authorised(const struct shunt_http_server *server, const shunt_http_request *request)
{
    if (!server->has_token) {
        return true;
    }
    shunt_str rest = shunt_str_of(shunt_http_header(request, "Authorization"));
    shunt_str scheme;
    if (rest.len == 0 || !shunt_str_split(&rest, ' ', &scheme) || !shunt_str_is_nocase(scheme, "Bearer") ||
        rest.len == 0) {
        return false;
    }
    shunt_str token = shunt_str_trim(rest);
    unsigned char digest[SHA256_DIGEST_LENGTH];
    return SHA256((const unsigned char *)token.ptr, token.len, digest) != NULL &&
           CRYPTO_memcmp(digest, server->token_digest, sizeof digest) == 0;
}

static void refuse(shunt_http_request *request, bool authorised, const char *other_method)
{
    if (!authorised) {
        shunt_http_add_header(request, "WWW-Authenticate", "Bearer");
        shunt_http_reply_error(request, 401, "Send the token as 'Authorization: Bearer TOKEN'");
    } else if (other_method != NULL) {
        shunt_http_add_header(request, "Allow", other_method);
        shunt_http_reply_error(request, 405, "HTTP 405 Method Not Allowed");
    } else {
        shunt_http_reply_error(request, 404, "HTTP 404 Not Found");
    }
}

void shunt_http_request_dispatch(shunt_http_request *request)
{
    const struct shunt_http_server *server = request->connection->server;
    const struct evhttp_uri *uri = evhttp_request_get_evhttp_uri(request->http);
    request_path path = {0};
    if (!read_path(request, shunt_str_of(evhttp_uri_get_path(uri)), &path) ||
        !read_query(request, shunt_str_of(evhttp_uri_get_query(uri)))) {
        shunt_http_reply_error(request, 400, "The URL holds a NUL, more than %d path parts or more than %d parameters",
                               SHUNT_HTTP_MAX_PATH_PARTS, SHUNT_HTTP_MAX_PARAMETERS);
        return;
    }
    bool authorised = is_authorised(server, request);
    const char *other_method = NULL;
    for (size_t i = 0; i < server->list_count; i++) {
        for (const shunt_http_route *route = server->lists[i].routes; route->path != NULL; route++) {
            if ((!authorised && !route->open) || !match(request, route->path, &path)) {
                continue;
            }
            if (strcmp(route->method, method_of(request)) == 0) {
                request->route = route;
                request->context = server->lists[i].context;
                route->handle(request, request->context);
                return;
            }
            other_method = route->method;
        }
    }
    refuse(request, authorised, other_method);
}

void shunt_http_handle_again(shunt_http_request *request)
{
    request->route->handle(request, request->context);
}

const char *shunt_http_path_part(const shunt_http_request *request, size_t index)
{
    return index < request->part_count ? request->parts[index] : NULL;
}

const char *shunt_http_query_at(const shunt_http_request *request, const char *name, size_t index)
{
    for (size_t i = 0; i < request->parameter_count; i++) {
        if (strcmp(request->parameters[i].name, name) == 0 && index-- == 0) {
            return request->parameters[i].value;
        }
    }
    return NULL;
}

const char *shunt_http_query_name(const shunt_http_request *request, size_t index)
{
    return index < request->parameter_count ? request->parameters[index].name : NULL;
}

const char *shunt_http_query(const shunt_http_request *request, const char *name)
{
    return shunt_http_query_at(request, name, 0);
}

const char *shunt_http_header(const shunt_http_request *request, const char *name)
{
    return evhttp_find_header(evhttp_request_get_input_headers(request->http), name);
}

shunt_str shunt_http_body(const shunt_http_request *request)
{
    struct evbuffer *body = evhttp_request_get_input_buffer(request->http);
    const char *bytes = (const char *)evbuffer_pullup(body, -1);
    return (shunt_str){bytes, bytes != NULL ? evbuffer_get_length(body) : 0};
}

shunt_endpoint shunt_http_peer(const shunt_http_request *request)
{
    shunt_endpoint peer = {0};
    char *host = NULL;
    evhttp_connection_get_peer(evhttp_request_get_connection(request->http), &host, &peer.port);
    snprintf(peer.host, sizeof peer.host, "%s", host);
    return peer;
}
