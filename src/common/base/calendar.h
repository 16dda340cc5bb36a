/* Dates in the proleptic Gregorian calendar, with no zone and no leap seconds. A "day number" counts from 1970-01-01.
 */
#ifndef SHUNT_COMMON_BASE_CALENDAR_H
#define SHUNT_COMMON_BASE_CALENDAR_H

#include <stdbool.h>
#include <stdint.h>

#define SHUNT_SECOND_MS INT64_C(1000)
#define SHUNT_MINUTE_MS INT64_C(60000)
#define SHUNT_HOUR_MS INT64_C(3600000)
#define SHUNT_DAY_MS INT64_C(86400000)

typedef struct shunt_civil {
    int32_t year;
    int month, day; /* from 1 */
    int hour, minute, second, millisecond;
} shunt_civil;

/* Division and remainder that round down. The divisor is positive. */
static inline int64_t shunt_floor_div(int64_t a, int64_t b)
{
    return a / b - (a % b < 0);
}

static inline int64_t shunt_floor_mod(int64_t a, int64_t b)
{
    return a % b < 0 ? a % b + b : a % b;
}

/* 1 for Monday, to 7 for Sunday. */
static inline int shunt_weekday(int64_t day_number)
{
    return (int)((shunt_floor_mod(day_number, 7) + 3) % 7) + 1;
}

bool shunt_is_leap_year(int32_t year);

/* In both, the month is from 1 to 12. A day beyond the month's ends counts on into its neighbours. */
int shunt_days_in_month(int32_t year, int month);
int64_t shunt_day_number(int32_t year, int month, int day);

shunt_civil shunt_civil_from_ms(int64_t epoch_ms);

/* False if a member is out of its range, or the time does not fit. */
bool shunt_civil_to_ms(const shunt_civil *civil, int64_t *epoch_ms);

#endif
