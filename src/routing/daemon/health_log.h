/* Each table's recent health. It is looked at once a second: a change of verdict goes to the log, and a change of the
 * gauges is kept for the console.
 *
 * Threads: that of the event base. If memory runs out, a table's history merely starts later. */
#ifndef SHUNT_ROUTING_DAEMON_HEALTH_LOG_H
#define SHUNT_ROUTING_DAEMON_HEALTH_LOG_H

#include "routing/limits.h"
#include "routing/offsets/offsets.h"

struct event_base;

typedef struct shunt_health_log shunt_health_log;

typedef struct shunt_health_point {
    int64_t since_ms; /* on the system's clock */
    uint32_t percent, without_redundancy, unavailable;
    bool has_gauges;
} shunt_health_point;

SHUNT_MUST_CHECK shunt_status shunt_health_log_new(struct event_base *base, shunt_cluster *cluster,
                                                   shunt_offsets *offsets, shunt_health_log **out, shunt_error *err);

/* NULL is allowed. */
void shunt_health_log_free(shunt_health_log *log);

/* A table's points up to this snapshot, oldest first. They are valid until the next call or turn of the loop. */
const shunt_health_point *shunt_health_log_read(shunt_health_log *log, const shunt_snapshot *snapshot,
                                                const char *table, size_t *count);

#endif
