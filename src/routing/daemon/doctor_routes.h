/* The doctor in the daemon: GET /api/v1/doctor, and the series shunt_findings. */
#ifndef SHUNT_ROUTING_DAEMON_DOCTOR_ROUTES_H
#define SHUNT_ROUTING_DAEMON_DOCTOR_ROUTES_H

#include "routing/daemon/routes.h"

typedef struct shunt_finding_counts {
    uint32_t of[SHUNT_FINDING_KINDS][SHUNT_SEVERITIES];
} shunt_finding_counts;

SHUNT_MUST_CHECK shunt_status shunt_count_findings(const shunt_observer *observer, const shunt_snapshot *snapshot,
                                                   const shunt_freshness *view, shunt_finding_counts *out,
                                                   shunt_error *err);

/* Every kind has a sample, so that a series does not come and go. */
void shunt_write_finding_counts(const shunt_finding_counts *counts, shunt_buf *out);

#endif
