/* Prometheus's text format. Write a family's heading, then all its samples. */
#ifndef SHUNT_COMMON_NET_PROMETHEUS_H
#define SHUNT_COMMON_NET_PROMETHEUS_H

#include "common/base/buf.h"

#define SHUNT_PROMETHEUS_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* A list of labels ends with one that has no name. A value may be any bytes. */
typedef struct shunt_label {
    const char *name;
    shunt_str value;
} shunt_label;

/* `type` is "gauge", "counter" or "histogram". `help` is one line, with no backslash. */
void shunt_prometheus_family(shunt_buf *out, const char *name, const char *type, const char *help);

/* `labels` may be NULL. */
void shunt_prometheus_sample(shunt_buf *out, const char *name, const shunt_label *labels, double value);

/* A family of one sample without labels. */
void shunt_prometheus_single(shunt_buf *out, const char *name, const char *type, const char *help, double value);

/* Durations from 100 µs to 30 s. Zero-initialised, it is empty. */
enum { SHUNT_HISTOGRAM_BOUNDS = 12 };
typedef struct shunt_histogram {
    uint64_t counts[SHUNT_HISTOGRAM_BOUNDS + 1];
    int64_t sum_ns;
} shunt_histogram;

void shunt_histogram_add(shunt_histogram *histogram, int64_t ns);

/* Its samples, in seconds. */
void shunt_prometheus_histogram(shunt_buf *out, const char *name, const shunt_label *labels,
                                const shunt_histogram *histogram);

#endif
