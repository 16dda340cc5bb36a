/* Running statements, and those that change a pipe. A change is saved before it is answered. Threads: the loop's. */
#ifndef SHUNT_PIPE_GATEWAY_CONTROL_H
#define SHUNT_PIPE_GATEWAY_CONTROL_H

#include "pipe/gateway/parts.h"

/* A service's `execute`. A NULL ticket marks the statement as the operator's, who may name any file but not write rows.
 */
SHUNT_MUST_CHECK shunt_code shunt_gateway_execute(shunt_service *service, shunt_str text, const shunt_zone *zone,
                                                  shunt_dialect *dialect, shunt_ticket *ticket, shunt_outcome *outcome,
                                                  shunt_error *err);

#endif
