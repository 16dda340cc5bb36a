#include "routing/report/health.h"

shunt_health shunt_health_of(const shunt_table_state *state)
{
    if (state->stale_path != NULL) {
        return SHUNT_HEALTH_STALE;
    }
    if (!state->routed || state->disabled) {
        return state->routed ? SHUNT_HEALTH_DISABLED : SHUNT_HEALTH_NOT_ROUTED;
    }
    if (state->unavailable_segments > 0) {
        return SHUNT_HEALTH_UNAVAILABLE;
    }
    if (state->segments_without_redundancy > 0) {
        return SHUNT_HEALTH_AT_RISK;
    }
    return state->percent_of_replicas < 100 ? SHUNT_HEALTH_DEGRADED : SHUNT_HEALTH_HEALTHY;
}

const char *shunt_health_name(shunt_health health)
{
    static const char *const names[SHUNT_HEALTH_COUNT] = {"unavailable", "stale",    "at risk", "degraded",
                                                          "not routed",  "disabled", "healthy"};
    return names[health];
}
