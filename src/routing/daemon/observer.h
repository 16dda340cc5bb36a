/* The daemon's routes on one HTTP server. It starts no thread and handles no signal, so it runs on any event loop.
 * Threads: that of the event base. */
#ifndef SHUNT_ROUTING_DAEMON_OBSERVER_H
#define SHUNT_ROUTING_DAEMON_OBSERVER_H

#include "routing/daemon/routes.h"

/* The observer must have its cluster, offsets and event base. Call shunt_observer_close() even if this fails.
 * Errors: those of shunt_http_server_new(). */
SHUNT_MUST_CHECK shunt_status shunt_observer_open(shunt_observer *observer, const shunt_http_options *http,
                                                  shunt_error *err);

void shunt_observer_close(shunt_observer *observer);

#endif
