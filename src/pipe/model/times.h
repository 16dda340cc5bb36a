/* Timestamps: their precision, and the ways in which statements write them. */
#ifndef SHUNT_PIPE_MODEL_TIMES_H
#define SHUNT_PIPE_MODEL_TIMES_H

#include "common/base/span.h"
#include "common/base/zone.h"

typedef enum shunt_precision { SHUNT_PRECISION_MS, SHUNT_PRECISION_US, SHUNT_PRECISION_NS } shunt_precision;

#define SHUNT_ALL_TIME ((shunt_span){INT64_MIN, INT64_MAX})
#define SHUNT_NO_TIME ((shunt_span){INT64_MAX, INT64_MIN})

static inline bool shunt_is_all_time(shunt_span times)
{
    return times.first == INT64_MIN && times.last == INT64_MAX;
}

const char *shunt_precision_name(shunt_precision precision);
bool shunt_precision_parse(shunt_str name, shunt_precision *precision);

/* The length of its unit. */
int64_t shunt_precision_ns(shunt_precision precision);

/* The times that IoTDB accepts. */
shunt_span shunt_precision_range(shunt_precision precision);

/* What it takes to read a time. */
typedef struct shunt_time_context {
    shunt_precision precision;
    const shunt_zone *zone; /* of a date without an offset */
    int64_t now_ns;
} shunt_time_context;

/* Reads an integer, "now", or a date such as 2024-02-29 with an optional time, fraction and offset. */
bool shunt_time_parse(shunt_str text, const shunt_time_context *context, int64_t *time);

/* Reads a value of the type DATE: 2024-02-29 as 20240229. As in IoTDB, there is no year before 1000. */
bool shunt_date_parse(shunt_str text, int64_t *day);

#endif
