/* The figures of a benchmark that is run on two clusters, printed side by side or as JSON. */
#ifndef SHUNT_DEMO_BENCH_TABLE_H
#define SHUNT_DEMO_BENCH_TABLE_H

#include <stddef.h>

typedef enum shunt_unit { SHUNT_NANOSECONDS, SHUNT_FINE_NANOSECONDS, SHUNT_BYTES, SHUNT_PLAIN_COUNT } shunt_unit;

typedef struct shunt_measure {
    const char *key, *label; /* for JSON, and for people */
    shunt_unit unit;
    double values[2];
} shunt_measure;

void shunt_measures_print(const shunt_measure *measures, size_t count);

/* One object for each cluster, in a frame of three texts: before, between and after. */
void shunt_measures_print_json(const shunt_measure *measures, size_t count, const char *const frame[3]);

#endif
