/* What the guard decides on: one snapshot, the evidence on it, the time, and the operator's policy.
 *
 * Invariant: unless it has a `stale_cause`, the snapshot holds every change made before the ledger was read. So
 * whatever another guard saw when it granted or ended a reservation, this one sees too. Threads: that of the advice. */
#ifndef SHUNT_ROUTING_RESERVATIONS_SCENE_H
#define SHUNT_ROUTING_RESERVATIONS_SCENE_H

#include "routing/advice/scope.h"

enum {
    SHUNT_DEFAULT_LAPSE_MS = 120000, /* twice the API server's limit on a request */
    SHUNT_DEFAULT_HOLD_MS = 3000,
    SHUNT_SESSION_SLACK_MS = 3000 /* ZooKeeper ends sessions only on its ticks */
};

typedef struct shunt_guard_policy {
    shunt_drain_options terms; /* only its minimum, the tables that it excludes, and what it ignores */
    const char *namespace;     /* of Pinot's pods; NULL for any */
    bool reads_pods;           /* there is an API server to ask */
    int64_t lapse_ms;          /* a pod that is untouched this long after a grant is not going to leave */
    int64_t session_ms;        /* how long a killed server keeps its session, at the most */
    /* A server must be back this long. Its new session can show before the controller has taken the old one's replicas
     * out of the external views, and brokers hear of a return later than we do. */
    int64_t hold_ms;
} shunt_guard_policy;

typedef struct shunt_scene {
    const shunt_guard_policy *policy;
    const shunt_snapshot *snapshot; /* NULL until the cluster has been read; there is then a `stale_cause` */
    const char *stale_cause;
    const shunt_evidence *evidence; /* may be NULL */
    shunt_advice *advice;
    int64_t epoch_ms, steady_ms;
} shunt_scene;

/* The id of the instance with exactly this name, or 0. */
uint32_t shunt_scene_find(const shunt_scene *scene, const char *instance);

/* Whether no query would miss this server or broker. */
bool shunt_scene_is_idle(const shunt_scene *scene, uint32_t instance);

/* The options of a check on the servers that are marked, by id. They are the policy's, tightened or loosened by
 * `terms`, which may be NULL. They live in the advice. */
SHUNT_MUST_CHECK shunt_status shunt_scene_options(const shunt_scene *scene, const bool *marked,
                                                  const shunt_drain_options *terms, shunt_drain_options *out,
                                                  shunt_error *err);

static inline bool shunt_instance_is_broker(shunt_str name)
{
    return shunt_str_strip_prefix(&name, "Broker_");
}

#endif
