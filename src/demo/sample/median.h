/* The middle of a benchmark's runs. */
#ifndef SHUNT_DEMO_SAMPLE_MEDIAN_H
#define SHUNT_DEMO_SAMPLE_MEDIAN_H

#include <stdlib.h>

#include "common/base/macros.h"

static inline int shunt_compare_doubles(const void *a, const void *b)
{
    return SHUNT_ORDER(*(const double *)a, *(const double *)b);
}

/* Sorts the values. */
static inline double shunt_median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, shunt_compare_doubles);
    return values[count / 2];
}

#endif
