/* The arithmetic counts years from 1 March, which puts the leap day last. The months from March on then follow the
 * pattern 31 30 31 30 31, or 153 days in five. */
#include "common/base/calendar.h"

enum { DAYS_IN_400_YEARS = 146097, MARCH_OF_YEAR_ZERO = -719468 };

bool shunt_is_leap_year(int32_t year)
{
    return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
}

int shunt_days_in_month(int32_t year, int month)
{
    if (month == 2) {
        return shunt_is_leap_year(year) ? 29 : 28;
    }
    return month == 4 || month == 6 || month == 9 || month == 11 ? 30 : 31;
}

static int64_t first_of_march(int64_t year)
{
    return MARCH_OF_YEAR_ZERO + year * 365 + shunt_floor_div(year, 4) - shunt_floor_div(year, 100) +
           shunt_floor_div(year, 400);
}

static int days_from_march(int months)
{
    return (153 * months + 2) / 5;
}

int64_t shunt_day_number(int32_t year, int month, int day)
{
    return first_of_march((int64_t)year - (month < 3)) + days_from_march((month + 9) % 12) + day - 1;
}

shunt_civil shunt_civil_from_ms(int64_t epoch_ms)
{
    int64_t day_number = shunt_floor_div(epoch_ms, SHUNT_DAY_MS);
    int64_t year = shunt_floor_div((day_number - MARCH_OF_YEAR_ZERO) * 400, DAYS_IN_400_YEARS) + 1;
    while (first_of_march(year) > day_number) {
        year--;
    }
    int days = (int)(day_number - first_of_march(year));
    int months = (5 * days + 2) / 153;
    int ms = (int)shunt_floor_mod(epoch_ms, SHUNT_DAY_MS);
    return (shunt_civil){
        .year = (int32_t)(year + (months >= 10)),
        .month = (months + 2) % 12 + 1,
        .day = days - days_from_march(months) + 1,
        .hour = (int)(ms / SHUNT_HOUR_MS),
        .minute = (int)(ms / SHUNT_MINUTE_MS % 60),
        .second = (int)(ms / SHUNT_SECOND_MS % 60),
        .millisecond = ms % 1000,
    };
}

static bool within(int value, int least, int most)
{
    return value >= least && value <= most;
}

bool shunt_civil_to_ms(const shunt_civil *civil, int64_t *epoch_ms)
{
    if (!within(civil->month, 1, 12) || !within(civil->day, 1, shunt_days_in_month(civil->year, civil->month)) ||
        !within(civil->hour, 0, 23) || !within(civil->minute, 0, 59) || !within(civil->second, 0, 59) ||
        !within(civil->millisecond, 0, 999)) {
        return false;
    }
    int64_t days = shunt_day_number(civil->year, civil->month, civil->day);
    int64_t ms = civil->hour * SHUNT_HOUR_MS + civil->minute * SHUNT_MINUTE_MS + civil->second * SHUNT_SECOND_MS +
                 civil->millisecond;
    if (days < 0) { /* the earliest day that fits starts before INT64_MIN */
        days++;
        ms -= SHUNT_DAY_MS;
    }
    return !__builtin_mul_overflow(days, SHUNT_DAY_MS, epoch_ms) && !__builtin_add_overflow(*epoch_ms, ms, epoch_ms);
}
