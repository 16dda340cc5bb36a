/* The limits of the HTTP server and client. */
#ifndef SHUNT_COMMON_NET_LIMITS_H
#define SHUNT_COMMON_NET_LIMITS_H

#include "common/base/limit.h"

enum {
    /* Section: Both daemons */
    SHUNT_LIMIT(SHUNT_HTTP_MAX_HEADER_BYTES, 64 << 10, "The request line and headers", "{size}", "400, not in JSON"),
    SHUNT_LIMIT(SHUNT_HTTP_MAX_PATH_PARTS, 16, "Parts of a path", "{count}", "400"),
    SHUNT_LIMIT(SHUNT_HTTP_MAX_PARAMETERS, 4096, "Query parameters", "{count}", "400; name many servers by `tag` or `pool`"),
    SHUNT_LIMIT(SHUNT_HTTP_MAX_CONNECTIONS, 256, "Connections", "{count}, or `--max-connections`", "The one that has waited longest for a request is closed"),
    /* evhttp holds a whole request before anyone can check its login, so all connections share this room. */
    SHUNT_LIMIT(SHUNT_HTTP_LARGEST_REQUESTS_HELD, 4, "Requests on their way in, together", "{count} times the largest", "The connection that has been sending longest is closed"),
    SHUNT_LIMIT(SHUNT_HTTP_IDLE_MS, 60000, "Time to send a request, or to take more of an answer", "{seconds}, or `--idle-timeout`", "The connection is closed"),

    /* Section: Routing commands */
    SHUNT_LIMIT(SHUNT_HTTP_MAX_ANSWER_BYTES, 1 << 30, "A controller's or broker's answer", "{size}", "Refused"),
};

#endif
