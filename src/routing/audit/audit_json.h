/* An audit's findings as JSON, for the command and the daemon alike. */
#ifndef SHUNT_ROUTING_AUDIT_AUDIT_JSON_H
#define SHUNT_ROUTING_AUDIT_AUDIT_JSON_H

#include "routing/audit/findings.h"

/* Appends the members of the object, without its braces. */
void shunt_write_audit(shunt_buf *out, const shunt_audit_findings *findings);

#endif
