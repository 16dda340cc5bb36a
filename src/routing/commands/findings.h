/* The doctor's flags, and its findings for people. `doctor`, `explain` and `serve` share them. */
#ifndef SHUNT_ROUTING_COMMANDS_FINDINGS_H
#define SHUNT_ROUTING_COMMANDS_FINDINGS_H

#include "common/terminal/command.h"
#include "routing/advice/doctor/finding.h"

extern const shunt_flag shunt_site_flags[];

SHUNT_MUST_CHECK shunt_status shunt_cli_site(const shunt_args *args, shunt_site *out, shunt_error *err);

/* Prints the worst few or, with --all, every one; and then the variables that their cures need for this source. */
void shunt_print_findings(const shunt_args *args, const shunt_findings *findings);

#endif
