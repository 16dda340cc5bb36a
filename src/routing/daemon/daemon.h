/* The routing daemon: one thread follows the cluster, and another answers HTTP from its snapshots. A third asks the
 * controller for offsets. None waits for another. The guard, if there is one, is a fourth. */
#ifndef SHUNT_ROUTING_DAEMON_DAEMON_H
#define SHUNT_ROUTING_DAEMON_DAEMON_H

#include "common/net/http_server.h"
#include "routing/advice/doctor/finding.h"
#include "routing/guard/guard.h"

enum { SHUNT_DEFAULT_MAX_AGE_MS = 60000 };

typedef struct shunt_observer_options {
    shunt_http_options http;
    int64_t max_age_ms; /* /health fails once a stale view is older; 0 for the default */
    shunt_site site;
    const shunt_guard_options *guard; /* may be NULL */
    /* Called once the cluster is loaded, on the caller's thread. */
    void (*on_ready)(const shunt_endpoint *endpoint, void *context);
    void *context;
} shunt_observer_options;

/* Listens, loads the cluster, which may have any source, and serves it until SIGTERM, SIGINT or shunt_cluster_stop().
 * Errors: those of listening, loading and following. */
SHUNT_MUST_CHECK shunt_status shunt_observer_run(shunt_cluster *cluster, shunt_offsets *offsets,
                                                 const shunt_observer_options *options, shunt_error *err);

#endif
