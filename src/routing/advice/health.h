/* The ranks of shunt_table_health, and their words. */
#ifndef SHUNT_ROUTING_ADVICE_HEALTH_H
#define SHUNT_ROUTING_ADVICE_HEALTH_H

#include "shunt/advice.h"

/* Worst first. Those before SHUNT_HEALTH_AT_RISK are problems. */
typedef enum shunt_health {
    SHUNT_HEALTH_UNAVAILABLE,
    SHUNT_HEALTH_NO_REPLICA_GROUP,
    SHUNT_HEALTH_DEAD_SERVER,
    SHUNT_HEALTH_NO_BROKER,
    SHUNT_HEALTH_NOT_CONSUMING,
    SHUNT_HEALTH_HALF_DISABLED,
    SHUNT_HEALTH_BEHIND,
    SHUNT_HEALTH_STALE,
    SHUNT_HEALTH_NOT_ROUTED,
    SHUNT_HEALTH_AT_RISK,
    SHUNT_HEALTH_DEGRADED,
    SHUNT_HEALTH_SETTLING,
    SHUNT_HEALTH_PAUSED,
    SHUNT_HEALTH_DISABLED,
    SHUNT_HEALTH_HEALTHY,
    SHUNT_HEALTH_COUNT
} shunt_health;

/* For people: "at risk", where the kind is "at-risk". */
const char *shunt_health_name(shunt_health health);

#endif
