/* An HTTP and HTTPS client over libcurl, which blocks. It follows no redirect and uses no proxy, so its authorization
 * goes nowhere else. Certificates and host names are always verified.
 *
 * Threads: one at a time. The process must ignore SIGPIPE. */
#ifndef SHUNT_COMMON_NET_HTTP_CLIENT_H
#define SHUNT_COMMON_NET_HTTP_CLIENT_H

#include "common/base/buf.h"
#include "common/base/limits.h"
#include "common/net/endpoint.h"

typedef struct shunt_http_client shunt_http_client;

typedef struct shunt_http_client_options {
    const char *url;                           /* http[s]://host[:port][/prefix], or host:port */
    const char *ca_file;                       /* trusted in place of the system's roots; may be NULL */
    const char *authorization;                 /* that header's value; may be NULL */
    int timeout_s;                             /* for each wait */
    bool (*is_cancelled)(const void *context); /* asked each second of a request; may be NULL */
    const void *context;
} shunt_http_client_options;

/* Borrows the options' text. It connects at the first request, and keeps the connection. */
SHUNT_MUST_CHECK shunt_status shunt_http_client_new(const shunt_http_client_options *options, shunt_http_client **out,
                                                    shunt_error *err);

/* NULL is allowed. */
void shunt_http_client_free(shunt_http_client *client);

const shunt_endpoint *shunt_http_client_endpoint(const shunt_http_client *client);

/* Asks for `path` followed by `argument`, which is percent-encoded. Any status is a success.
 * Errors name the URL: SHUNT_ERR_UNAVAILABLE. */
SHUNT_MUST_CHECK shunt_status shunt_http_client_get(shunt_http_client *client, const char *path, const char *argument,
                                                    int *http_status, shunt_buf *body, shunt_error *err);

typedef struct shunt_http_call {
    const char *method;
    const char *path;         /* percent-encoded already, with any query */
    const char *content_type; /* NULL if there is no body */
    shunt_str body;
} shunt_http_call;

/* The same with any method. Here the time-out is for the whole exchange. */
SHUNT_MUST_CHECK shunt_status shunt_http_client_send(shunt_http_client *client, const shunt_http_call *call,
                                                     int *http_status, shunt_buf *body, shunt_error *err);

/* Appends text as one part of a path, or as a parameter's value. */
void shunt_http_encode(shunt_buf *out, const char *text);

/* Where the body of an answer with status 200 goes, piece by piece. */
typedef struct shunt_http_sink {
    shunt_status (*take)(void *context, shunt_str piece, shunt_error *err);
    void *context;
    int timeout_s; /* for each wait of this request */
} shunt_http_sink;

/* The same, but only the body of any other answer goes to `body`. Errors: also those of the sink. */
SHUNT_MUST_CHECK shunt_status shunt_http_client_stream(shunt_http_client *client, const char *path,
                                                       const char *argument, const shunt_http_sink *sink,
                                                       int *http_status, shunt_buf *body, shunt_error *err);

#endif
