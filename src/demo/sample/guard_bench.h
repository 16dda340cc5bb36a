/* The guard's decision, once the view is confirmed: reading the request and the ledger, reviewing every reservation,
 * deciding, and writing the ledger and the answer. Times are medians of CPU time, in ns. */
#ifndef SHUNT_DEMO_SAMPLE_GUARD_BENCH_H
#define SHUNT_DEMO_SAMPLE_GUARD_BENCH_H

#include "shunt/advice.h"

/* The yes is for the last server of the plan's first wave, with the others reserved. The no is for one of its second
 * wave, with all the first reserved. The plan must have a minimum of one replica, so that no wave has room to spare. */
SHUNT_MUST_CHECK shunt_status shunt_guard_bench(const shunt_snapshot *snapshot, const shunt_restart_plan *plan,
                                                double *grant_ns, double *refusal_ns, shunt_error *err);

#endif
