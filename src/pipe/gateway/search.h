/* GET /api/series, with which the status page searches the catalogue. Threads: the loop's. */
#ifndef SHUNT_PIPE_GATEWAY_SEARCH_H
#define SHUNT_PIPE_GATEWAY_SEARCH_H

#include "common/net/http.h"

/* Their context is a shunt_gateway. */
extern const shunt_http_route shunt_gateway_search_routes[];

#endif
