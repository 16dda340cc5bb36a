/* An audit's findings for a person, on stdout. */
#ifndef SHUNT_ROUTING_COMMANDS_AUDIT_PRINT_H
#define SHUNT_ROUTING_COMMANDS_AUDIT_PRINT_H

#include "routing/audit/findings.h"

/* Without `all`, each list is cut to a screenful. */
void shunt_print_audit(const shunt_audit_findings *findings, bool all);

#endif
