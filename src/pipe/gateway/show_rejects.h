/* SHOW REJECTS, and the route that gives all of them. Threads: the loop's. */
#ifndef SHUNT_PIPE_GATEWAY_SHOW_REJECTS_H
#define SHUNT_PIPE_GATEWAY_SHOW_REJECTS_H

#include "pipe/core/statement.h"
#include "pipe/gateway/parts.h"

SHUNT_MUST_CHECK shunt_code shunt_gateway_show_rejects(shunt_gateway *gateway, const shunt_statement *statement,
                                                       shunt_outcome *outcome, shunt_error *err);

/* Its context is the gateway. */
extern const shunt_http_route shunt_gateway_rejects_routes[];

#endif
