/* The statements that start with SHOW. Threads: the loop's. */
#ifndef SHUNT_PIPE_GATEWAY_SHOW_H
#define SHUNT_PIPE_GATEWAY_SHOW_H

#include "pipe/core/statement.h"
#include "pipe/gateway/parts.h"

SHUNT_MUST_CHECK shunt_code shunt_gateway_show(shunt_gateway *gateway, const shunt_statement *statement,
                                               shunt_outcome *outcome, shunt_error *err);

typedef struct shunt_time_text {
    char text[32];
} shunt_time_text;

/* As in 2024-02-29T12:00:00.000, in the machine's zone. */
shunt_time_text shunt_gateway_local_time(const shunt_gateway *gateway, int64_t epoch_ms);

#endif
