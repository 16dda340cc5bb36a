/* A table's health in one word, as the command and the console both rank it. */
#ifndef SHUNT_ROUTING_REPORT_HEALTH_H
#define SHUNT_ROUTING_REPORT_HEALTH_H

#include "shunt/snapshot.h"

/* Worst first. */
typedef enum shunt_health {
    SHUNT_HEALTH_UNAVAILABLE,
    SHUNT_HEALTH_STALE,
    SHUNT_HEALTH_AT_RISK,
    SHUNT_HEALTH_DEGRADED,
    SHUNT_HEALTH_NOT_ROUTED,
    SHUNT_HEALTH_DISABLED,
    SHUNT_HEALTH_HEALTHY,
    SHUNT_HEALTH_COUNT
} shunt_health;

shunt_health shunt_health_of(const shunt_table_state *state);

/* "at risk" */
const char *shunt_health_name(shunt_health health);

#endif
