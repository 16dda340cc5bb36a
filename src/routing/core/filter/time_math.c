#include "routing/core/filter/time_math.h"

#include "common/base/calendar.h"

bool shunt_period_parse(shunt_str name, shunt_period *out)
{
    static const char *const names[] = {"millisecond", "second", "minute",  "hour", "day",
                                        "week",        "month",  "quarter", "year"};
    for (size_t i = 0; i < SHUNT_COUNT(names); i++) {
        if (shunt_str_is_nocase(name, names[i])) {
            *out = (shunt_period)i;
            return true;
        }
    }
    return false;
}

bool shunt_time_unit_parse_nocase(shunt_str name, shunt_time_unit *out)
{
    char upper[16];
    for (size_t i = 0; i < name.len && i < sizeof upper; i++) {
        char c = name.ptr[i];
        upper[i] = c >= 'a' && c <= 'z' ? (char)(c - ('a' - 'A')) : c;
    }
    return name.len <= sizeof upper && shunt_time_unit_parse((shunt_str){upper, name.len}, out);
}

bool shunt_granularity_parse(shunt_str text, shunt_time_unit *unit, int32_t *size)
{
    bool colon = text.len > 0 && text.ptr[0] >= '0' && text.ptr[0] <= '9';
    shunt_str first, second = SHUNT_STR("1");
    int64_t count;
    if (!shunt_str_split(&text, colon ? ':' : '|', &first)) {
        return false;
    }
    shunt_str_split(&text, '\0', &second);
    if (!shunt_time_unit_parse(colon ? second : first, unit) || !shunt_str_to_i64(colon ? first : second, &count) ||
        count < 1 || count > INT32_MAX) {
        return false;
    }
    *size = (int32_t)count;
    return true;
}

int64_t shunt_time_unit_from_ms(shunt_time_unit unit, int64_t ms)
{
    if (unit >= SHUNT_MILLISECONDS) {
        return ms / shunt_time_unit_to_ms(unit, 1);
    }
    int64_t value;
    if (__builtin_mul_overflow(ms, unit == SHUNT_MICROSECONDS ? 1000 : 1000000, &value)) {
        return ms > 0 ? INT64_MAX : INT64_MIN;
    }
    return value;
}

int64_t shunt_period_ms(shunt_period period)
{
    static const int64_t lengths[] = {
        1, SHUNT_SECOND_MS, SHUNT_MINUTE_MS, SHUNT_HOUR_MS, SHUNT_DAY_MS, 7 * SHUNT_DAY_MS};
    return lengths[period];
}

static int months_in(shunt_period period)
{
    return period == SHUNT_PERIOD_YEAR ? 12 : period == SHUNT_PERIOD_QUARTER ? 3 : 1;
}

static int64_t floor_local(shunt_period period, int64_t ms)
{
    if (period < SHUNT_PERIOD_WEEK) {
        return ms - shunt_floor_mod(ms, shunt_period_ms(period));
    }
    if (period == SHUNT_PERIOD_WEEK) {
        int64_t day = shunt_floor_div(ms, SHUNT_DAY_MS);
        return (day - (shunt_weekday(day) - 1)) * SHUNT_DAY_MS;
    }
    shunt_civil civil = shunt_civil_from_ms(ms);
    return shunt_day_number(civil.year, civil.month - (civil.month - 1) % months_in(period), 1) * SHUNT_DAY_MS;
}

int64_t shunt_period_floor(shunt_period period, const shunt_zone *zone, int64_t ms)
{
    int32_t offset = shunt_zone_offset_ms(zone, ms);
    int64_t local = floor_local(period, ms + offset);
    if (period < SHUNT_PERIOD_DAY || shunt_zone_offset_ms(zone, local - offset) == offset) {
        return local - offset;
    }
    return shunt_zone_from_local(zone, local).earlier;
}

bool shunt_period_add(shunt_period period, int64_t count, int64_t ms, int64_t *out)
{
    if (period <= SHUNT_PERIOD_WEEK) {
        return !__builtin_mul_overflow(count, shunt_period_ms(period), out) && !__builtin_add_overflow(*out, ms, out) &&
               shunt_time_is_tame(*out);
    }
    if (count > 10000000 || count < -10000000) {
        return false;
    }
    shunt_civil civil = shunt_civil_from_ms(ms);
    int64_t months = civil.year * INT64_C(12) + civil.month - 1 + count * months_in(period);
    civil.year = (int32_t)shunt_floor_div(months, 12);
    civil.month = (int)shunt_floor_mod(months, 12) + 1;
    civil.day = SHUNT_MIN(civil.day, shunt_days_in_month(civil.year, civil.month));
    return shunt_civil_to_ms(&civil, out) && shunt_time_is_tame(*out);
}
