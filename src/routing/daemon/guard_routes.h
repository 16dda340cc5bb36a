/* The guard's routes: Kubernetes' webhook, and the reservations of scripts and people.
 *
 * The API server sends no token to a webhook, so it proves itself with a key in the path: the SHA-256 of "admission:"
 * and the token, in hexadecimal. That key opens no other route, and does not give the token away.
 * Threads: the HTTP thread. */
#ifndef SHUNT_ROUTING_DAEMON_GUARD_ROUTES_H
#define SHUNT_ROUTING_DAEMON_GUARD_ROUTES_H

#include "routing/daemon/routes.h"
#include "routing/guard/guard.h"

extern const shunt_http_route shunt_guard_routes[];

/* Starts the guard. `token` may be NULL. Call shunt_guard_routes_close() even if it fails. */
SHUNT_MUST_CHECK shunt_status shunt_guard_routes_open(shunt_observer *observer, const shunt_guard_options *options,
                                                      const char *token, shunt_error *err);

/* These two do nothing if there is no guard. */
void shunt_guard_routes_close(shunt_observer *observer);
void shunt_guard_routes_write_metrics(const shunt_observer *observer, shunt_buf *out);

#endif
