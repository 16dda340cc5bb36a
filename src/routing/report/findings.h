/* The doctor's findings as JSON, for `doctor`, `explain` and the daemon. */
#ifndef SHUNT_ROUTING_REPORT_FINDINGS_H
#define SHUNT_ROUTING_REPORT_FINDINGS_H

#include "common/base/buf.h"
#include "routing/advice/doctor/finding.h"

/* Adds the member "findings" to an open object. */
void shunt_write_findings(shunt_buf *out, const shunt_snapshot *snapshot, const shunt_findings *findings);

#endif
