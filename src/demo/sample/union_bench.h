/* What it costs to build an event, in CPU time: medians of several runs. */
#ifndef SHUNT_DEMO_SAMPLE_UNION_BENCH_H
#define SHUNT_DEMO_SAMPLE_UNION_BENCH_H

#include "common/base/error.h"
#include "common/base/str.h"

/* How the lists of one device's rows differ. */
typedef enum shunt_lists {
    SHUNT_LISTS_SAME,        /* the same 100 names */
    SHUNT_LISTS_SUBSEQUENCE, /* after the first, a random half of them */
    SHUNT_LISTS_REORDERED,   /* all of them, shuffled */
    SHUNT_LISTS_GROWING,     /* each has one name more than the last */
    SHUNT_LISTS_KINDS
} shunt_lists;

typedef struct shunt_union_cost {
    uint64_t rows, names;
    double union_ns;
    double memcmp_ns; /* of comparing each row's list with the first, if they are the same */
} shunt_union_cost;

/* On about so many names. Each row has its list in memory of its own, as in a request. */
SHUNT_MUST_CHECK shunt_status shunt_bench_union(shunt_lists kind, uint64_t names, shunt_union_cost *out,
                                                shunt_error *err);

/* The event of an insertRecords frame, built as the gateway builds it: after decoding, which is not counted. */
SHUNT_MUST_CHECK shunt_status shunt_bench_event(shunt_str frame, double *ns, shunt_error *err);

#endif
