/* The advice benchmark, on a loaded snapshot of a sample cluster. Each answer is checked. Times are medians of CPU
 * time, in ns. */
#ifndef SHUNT_DEMO_SAMPLE_ADVICE_BENCH_H
#define SHUNT_DEMO_SAMPLE_ADVICE_BENCH_H

#include "demo/sample/cluster.h"

typedef struct shunt_advice_costs {
    double drain_one_ns, drain_many_ns; /* one server; a third of them, and two more */
    double stop_many_ns;                /* the same answer, got by having the router exclude them */
    double grant_ns, refusal_ns; /* the guard, from a request's text to its answer's, with most of a wave reserved */
    double plan_ns, waves;
    double lean_plan_ns, lean_waves;  /* with a minimum of one replica */
    double explain_ns;                /* with those servers out */
    double doctor_ns, busy_doctor_ns; /* before they are out, and after */
} shunt_advice_costs;

SHUNT_MUST_CHECK shunt_status shunt_advice_bench(const shunt_sample_cluster *cluster, shunt_advice_costs *out,
                                                 shunt_error *err);

#endif
