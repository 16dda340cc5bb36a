#include "routing/advice/doctor/finding.h"

static const struct {
    const char *name;
    shunt_severity severity;
} kinds[SHUNT_FINDING_KINDS] = {
    [SHUNT_FINDING_STALE] = {"stale", SHUNT_CRITICAL},
    [SHUNT_FINDING_NO_CONTROLLER] = {"no-controller", SHUNT_CRITICAL},
    [SHUNT_FINDING_CONTROLLER_PAUSED] = {"controller-paused", SHUNT_CRITICAL},
    [SHUNT_FINDING_BROKER_DOWN] = {"broker-down", SHUNT_WARNING},
    [SHUNT_FINDING_NO_BROKER] = {"no-broker", SHUNT_CRITICAL},
    [SHUNT_FINDING_SERVER_DOWN] = {"server-down", SHUNT_WARNING},
    [SHUNT_FINDING_SERVER_DISABLED] = {"server-disabled", SHUNT_WARNING},
    [SHUNT_FINDING_SERVER_NOT_ROUTABLE] = {"server-not-routable", SHUNT_WARNING},
    [SHUNT_FINDING_ERROR_REPLICAS] = {"error-replicas", SHUNT_WARNING},
    [SHUNT_FINDING_MISSING_REPLICAS] = {"missing-replicas", SHUNT_WARNING},
    [SHUNT_FINDING_SERVER_LOADING] = {"server-loading", SHUNT_INFO},
    [SHUNT_FINDING_NO_REPLICA_GROUP] = {"no-replica-group", SHUNT_CRITICAL},
    [SHUNT_FINDING_NOT_CONSUMING] = {"not-consuming", SHUNT_CRITICAL},
    [SHUNT_FINDING_STOPPED_REPLICAS] = {"stopped-replicas", SHUNT_WARNING},
    [SHUNT_FINDING_HALF_DISABLED] = {"half-disabled", SHUNT_CRITICAL},
    [SHUNT_FINDING_BEHIND] = {"behind", SHUNT_CRITICAL},
    [SHUNT_FINDING_NOT_ROUTED] = {"not-routed", SHUNT_CRITICAL},
    [SHUNT_FINDING_BOUNDARY_GAP] = {"boundary-gap", SHUNT_WARNING},
    [SHUNT_FINDING_NO_BOUNDARY] = {"no-boundary", SHUNT_WARNING},
    [SHUNT_FINDING_IDEAL_STATE_SIZE] = {"ideal-state-size", SHUNT_WARNING},
    [SHUNT_FINDING_REBALANCE_FAILED] = {"rebalance-failed", SHUNT_WARNING},
    [SHUNT_FINDING_REBALANCE_STUCK] = {"rebalance-stuck", SHUNT_WARNING},
    [SHUNT_FINDING_REPLACEMENT_STUCK] = {"replacement-stuck", SHUNT_WARNING},
    [SHUNT_FINDING_REPLACEMENT_FAILED] = {"replacement-failed", SHUNT_WARNING},
    [SHUNT_FINDING_SINGLE_REPLICA] = {"single-replica", SHUNT_WARNING},
    [SHUNT_FINDING_PARTITION_MISMATCH] = {"partition-mismatch", SHUNT_WARNING},
    [SHUNT_FINDING_SKEW] = {"skew", SHUNT_WARNING},
    [SHUNT_FINDING_MIXED_RELEASES] = {"mixed-releases", SHUNT_WARNING},
    [SHUNT_FINDING_NO_PARTITION_PRUNER] = {"no-partition-pruner", SHUNT_WARNING},
    [SHUNT_FINDING_NO_TIME_PRUNER] = {"no-time-pruner", SHUNT_INFO},
    [SHUNT_FINDING_SETTLING] = {"settling", SHUNT_INFO},
    [SHUNT_FINDING_PAUSED] = {"paused", SHUNT_INFO},
    [SHUNT_FINDING_DISABLED] = {"disabled", SHUNT_INFO},
};

const char *shunt_finding_kind_name(shunt_finding_kind kind)
{
    return kinds[kind].name;
}

shunt_severity shunt_usual_severity(shunt_finding_kind kind)
{
    return kinds[kind].severity;
}

const char *shunt_severity_name(shunt_severity severity)
{
    static const char *const names[SHUNT_SEVERITIES] = {"critical", "warning", "info"};
    return names[severity];
}
