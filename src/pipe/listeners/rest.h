/* IoTDB's REST service, for writes and the few queries that a gateway answers. As there, a refused write is HTTP 200
 * with its code in the body.
 *
 * Threads: the loop's. */
#ifndef SHUNT_PIPE_LISTENERS_REST_H
#define SHUNT_PIPE_LISTENERS_REST_H

#include "common/net/http.h"

/* Their context is a shunt_service. */
extern const shunt_http_route shunt_rest_routes[];

#endif
