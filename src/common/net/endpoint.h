/* HOST:PORT as users write it, and sockets that listen there. */
#ifndef SHUNT_COMMON_NET_ENDPOINT_H
#define SHUNT_COMMON_NET_ENDPOINT_H

#include "common/base/error.h"
#include "common/base/str.h"

typedef struct shunt_endpoint {
    char host[256]; /* a name or a numeric address, without brackets */
    uint16_t port;
} shunt_endpoint;

typedef struct shunt_endpoint_text {
    char text[272];
} shunt_endpoint_text;

/* Takes "host:80" and "[::1]:80", and a host alone if `default_port` is not 0. Errors: SHUNT_ERR_INVALID. */
SHUNT_MUST_CHECK shunt_status shunt_endpoint_parse(shunt_str text, uint16_t default_port, shunt_endpoint *out,
                                                   shunt_error *err);

shunt_endpoint_text shunt_endpoint_format(const shunt_endpoint *endpoint);

/* Whether listening there would be on loopback. It binds nothing. Errors: SHUNT_ERR_IO. */
SHUNT_MUST_CHECK shunt_status shunt_endpoint_is_loopback(const shunt_endpoint *endpoint, bool *out, shunt_error *err);

/* Opens a non-blocking listening socket, and rewrites the endpoint to the numeric address and port that it got.
 * Errors: SHUNT_ERR_IO; with `loopback_only`, SHUNT_ERR_DENIED for any other address, before anything is bound. */
SHUNT_MUST_CHECK shunt_status shunt_endpoint_listen(shunt_endpoint *endpoint, bool loopback_only, int *fd,
                                                    shunt_error *err);

#endif
