/* What a handler sees of the HTTP server: its options and routes, the request, and the ways to answer.
 *
 * Invariant: each request that reaches a handler is answered exactly once, and the answer frees it.
 * Threads: that of the server's event base, for every call. */
#ifndef SHUNT_COMMON_NET_HTTP_H
#define SHUNT_COMMON_NET_HTTP_H

#include "common/base/buf.h"
#include "common/net/endpoint.h"

typedef struct shunt_http_request shunt_http_request;

#define SHUNT_HTTP_JSON "application/json"
#define SHUNT_HTTP_TEXT "text/plain; charset=utf-8"

/* A limit that is 0 takes its default. The strings are not kept. */
typedef struct shunt_http_options {
    shunt_endpoint listen;
    bool loopback_only;
    const char *token;                       /* wanted as "Authorization: Bearer"; may be NULL */
    const char *certificate_file, *key_file; /* PEM; both NULL for plain HTTP */
    size_t max_header_bytes;                 /* the request line included; 64 KiB */
    size_t max_body_bytes;                   /* 1 MiB */
    size_t max_connections;                  /* 256 */
    int64_t idle_ms;                         /* 60 s */
} shunt_http_options;

/* A list of routes ends with one that has no path. The first that matches is taken; GET also answers HEAD. */
typedef struct shunt_http_route {
    const char *method;
    const char *path; /* a part in braces matches any one: "/tables/{table}" */
    /* Must answer exactly once, now or later. Answering frees the request, even if the client has gone. */
    void (*handle)(shunt_http_request *request, void *context);
    bool open; /* needs no token */
} shunt_http_route;

typedef struct shunt_http_stats {
    uint64_t connections; /* open now */
    uint64_t evictions;   /* connections closed because of the limit */
    uint64_t answers[6];  /* by the first digit of the status */
} shunt_http_stats;

/* What was asked, decoded; NULL or absent if it is not there. Path parts and query parameters last until the
 * answer, and any thread may read them. Headers and the body last until then or until the client has gone. */
const char *shunt_http_path_part(const shunt_http_request *request, size_t index); /* counting those in braces */
const char *shunt_http_query(const shunt_http_request *request, const char *name);
const char *shunt_http_header(const shunt_http_request *request, const char *name);
shunt_str shunt_http_body(const shunt_http_request *request);

/* Who asked. */
shunt_endpoint shunt_http_peer(const shunt_http_request *request);

/* For a query parameter that repeats: its value number `index`, from 0. */
const char *shunt_http_query_at(const shunt_http_request *request, const char *name, size_t index);

/* The name of query parameter number `index`, from 0. */
const char *shunt_http_query_name(const shunt_http_request *request, size_t index);

bool shunt_http_client_has_gone(const shunt_http_request *request);

/* For a handler that could not answer yet: calls it once more. The client must not have gone. */
void shunt_http_handle_again(shunt_http_request *request);

/* Adds a header to the coming answer. */
void shunt_http_add_header(shunt_http_request *request, const char *name, const char *value);

/* The ways to answer. The second frees the buffer, and answers 500 if it had failed. */
void shunt_http_reply(shunt_http_request *request, int status, const char *content_type, shunt_str body);
void shunt_http_reply_buf(shunt_http_request *request, int status, const char *content_type, shunt_buf *body);
void shunt_http_reply_error(shunt_http_request *request, int status, const char *format, ...) SHUNT_PRINTF(3, 4);

/* About how much a stream should write at a time. */
enum { SHUNT_HTTP_PIECE_BYTES = 64 * 1024 };

typedef struct shunt_http_stream {
    /* Appends the next piece, and returns whether there is more. If `out` fails, the connection is cut. */
    bool (*write)(void *state, shunt_buf *out);
    void (*free)(void *state); /* called once, however the answer ends */
    void *state;
} shunt_http_stream;

/* Answers 200 piece by piece, each once the socket has taken the last. Other connections have their turn between. */
void shunt_http_reply_stream(shunt_http_request *request, const char *content_type, shunt_http_stream stream);

#endif
