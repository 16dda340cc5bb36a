/* Arithmetic on times, as Pinot's date functions do it. */
#ifndef SHUNT_ROUTING_CORE_FILTER_TIME_MATH_H
#define SHUNT_ROUTING_CORE_FILTER_TIME_MATH_H

#include "routing/core/config/time_format.h"

/* What dateTrunc() and timestampAdd() call a unit. */
typedef enum shunt_period {
    SHUNT_PERIOD_MILLISECOND,
    SHUNT_PERIOD_SECOND,
    SHUNT_PERIOD_MINUTE,
    SHUNT_PERIOD_HOUR,
    SHUNT_PERIOD_DAY,
    SHUNT_PERIOD_WEEK,
    SHUNT_PERIOD_MONTH,
    SHUNT_PERIOD_QUARTER,
    SHUNT_PERIOD_YEAR
} shunt_period;

/* Both take any case. */
bool shunt_period_parse(shunt_str name, shunt_period *out);
bool shunt_time_unit_parse_nocase(shunt_str name, shunt_time_unit *out);

/* Reads "15:MINUTES" or "MINUTES|15". */
bool shunt_granularity_parse(shunt_str text, shunt_time_unit *unit, int32_t *size);

/* Like TimeUnit.convert() from ms: truncates, and saturates on overflow. */
int64_t shunt_time_unit_from_ms(shunt_time_unit unit, int64_t ms);

/* Whether a time is within 300,000 years of 1970. The functions below take no others, and so cannot overflow. */
static inline bool shunt_time_is_tame(int64_t ms)
{
    return ms > -INT64_C(10000000000000000) && ms < INT64_C(10000000000000000);
}

/* The start of the period that holds an instant. Weeks start on Monday. */
int64_t shunt_period_floor(shunt_period period, const shunt_zone *zone, int64_t ms);

/* In UTC; a day that the month lacks becomes its last. False if the result is not tame. */
bool shunt_period_add(shunt_period period, int64_t count, int64_t ms, int64_t *out);

/* The length of a period up to a week. */
int64_t shunt_period_ms(shunt_period period);

#endif
