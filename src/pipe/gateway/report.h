/* --report-as: the gateway writes its own status as rows, which reach the cloud through its pipes like any others.
 *
 * Invariant: at most one report waits for the journal. Threads: the loop's. */
#ifndef SHUNT_PIPE_GATEWAY_REPORT_H
#define SHUNT_PIPE_GATEWAY_REPORT_H

#include "pipe/gateway/parts.h"

/* Errors: SHUNT_ERR_INVALID if the options name no legal device. */
SHUNT_MUST_CHECK shunt_status shunt_report_check(const shunt_gateway_options *options, shunt_error *err);

/* Call it each second. It writes a report if one is due. */
void shunt_report_tick(shunt_gateway *gateway);

#endif
