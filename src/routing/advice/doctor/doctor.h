/* All that is wrong with a cluster, with each cause once.
 *
 * Invariants: each table that shunt_check_health() finds not whole is among those of a critical finding. The findings
 * depend on the snapshot and the options alone, and so not on the kind of source. Threads: that of the advice. */
#ifndef SHUNT_ROUTING_ADVICE_DOCTOR_DOCTOR_H
#define SHUNT_ROUTING_ADVICE_DOCTOR_DOCTOR_H

#include "routing/advice/doctor/finding.h"

/* The findings live in the advice. The snapshot should hold the details of core/details.h. */
SHUNT_MUST_CHECK shunt_status shunt_diagnose(shunt_advice *advice, const shunt_snapshot *snapshot,
                                             const shunt_doctor_options *options, shunt_findings *out,
                                             shunt_error *err);

#endif
