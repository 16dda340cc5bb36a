/* The operator's settings in a running gateway: checking them, running their statements, and taking new ones.
 * Threads: the loop's. */
#ifndef SHUNT_PIPE_GATEWAY_CONFIGURATION_H
#define SHUNT_PIPE_GATEWAY_CONFIGURATION_H

#include "pipe/gateway/parts.h"

/* Refuses IoTDB's default password on a listener beyond loopback. */
SHUNT_MUST_CHECK shunt_status shunt_gateway_guard_login(const shunt_gateway_options *listeners,
                                                        const shunt_users *users, shunt_error *err);

/* Runs the statements of `latest`. It starts no worker. */
SHUNT_MUST_CHECK shunt_status shunt_gateway_run_statements(shunt_gateway *gateway, shunt_error *err);

/* Takes the users, the certificate and the statements anew, or else none of them. The log says which. */
void shunt_gateway_reload(shunt_gateway *gateway);

#endif
