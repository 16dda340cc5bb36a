#include "pipe/model/times.h"

#include "common/base/calendar.h"
#include "common/base/scan.h"

static const struct {
    const char *name;
    int64_t ns;
    shunt_span range;
} precisions[] = {
    {"ms", 1000000, {INT64_MIN, INT64_C(10000000000000)}},
    {"us", 1000, {INT64_MIN, INT64_C(10000000000000000)}},
    {"ns", 1, {INT64_MIN, INT64_MAX}},
};

const char *shunt_precision_name(shunt_precision precision)
{
    return precisions[precision].name;
}

bool shunt_precision_parse(shunt_str name, shunt_precision *precision)
{
    for (size_t i = 0; i < SHUNT_COUNT(precisions); i++) {
        if (shunt_str_is(name, precisions[i].name)) {
            *precision = (shunt_precision)i;
            return true;
        }
    }
    return false;
}

int64_t shunt_precision_ns(shunt_precision precision)
{
    return precisions[precision].ns;
}

shunt_span shunt_precision_range(shunt_precision precision)
{
    return precisions[precision].range;
}

static bool take_char(shunt_str *text, const char *choices)
{
    bool found = text->len > 0 && text->ptr[0] != '\0' && strchr(choices, text->ptr[0]) != NULL;
    if (found) {
        *text = (shunt_str){text->ptr + 1, text->len - 1};
    }
    return found;
}

/* Returns how many digits it took. */
static int take_digits(shunt_str *text, int most, int *number)
{
    int count = 0;
    for (*number = 0; count < most && take_char(text, "0123456789"); count++) {
        *number = *number * 10 + (text->ptr[-1] - '0');
    }
    return count;
}

static bool take_civil(shunt_str *text, shunt_civil *civil, int *nanos)
{
    if (take_digits(text, 4, &civil->year) != 4 || !take_char(text, "-/.") ||
        take_digits(text, 2, &civil->month) == 0 || !take_char(text, "-/.") || take_digits(text, 2, &civil->day) == 0) {
        return false;
    }
    if (!take_char(text, "T ")) {
        return true;
    }
    if (take_digits(text, 2, &civil->hour) == 0 || !take_char(text, ":") || take_digits(text, 2, &civil->minute) != 2 ||
        !take_char(text, ":") || take_digits(text, 2, &civil->second) != 2) {
        return false;
    }
    int digits = take_char(text, ".") ? take_digits(text, 9, nanos) : 9;
    for (int i = digits; i < 9; i++) {
        *nanos *= 10;
    }
    return digits > 0;
}

static bool read_offset(shunt_str text, const shunt_zone *zone, int64_t local_ms, int64_t *offset_ms)
{
    if (text.len == 0) {
        /* As Java does: in a gap or an overlap, the offset from before the change. */
        int32_t before = shunt_zone_offset_ms(zone, local_ms - SHUNT_DAY_MS);
        int32_t after = shunt_zone_offset_ms(zone, local_ms + SHUNT_DAY_MS);
        bool changed = shunt_zone_offset_ms(zone, local_ms - before) != before &&
                       shunt_zone_offset_ms(zone, local_ms - after) == after;
        *offset_ms = changed ? after : before;
        return true;
    }
    int sign = text.ptr[0] == '-' ? -1 : 1, hours = 0, minutes = 0;
    bool read = take_char(&text, "Z") || (take_char(&text, "+-") && take_digits(&text, 2, &hours) == 2 &&
                                          take_char(&text, ":") && take_digits(&text, 2, &minutes) == 2);
    *offset_ms = sign * (hours * SHUNT_HOUR_MS + minutes * SHUNT_MINUTE_MS);
    return read && text.len == 0 && hours <= 18 && minutes < 60;
}

bool shunt_time_parse(shunt_str text, const shunt_time_context *context, int64_t *time)
{
    int64_t unit = precisions[context->precision].ns, local_ms, offset_ms;
    text = shunt_str_trim(text);
    if (shunt_str_is_nocase(text, "now")) {
        *time = context->now_ns / unit;
        return true;
    }
    if (shunt_str_to_i64(text, time)) {
        return true;
    }
    shunt_civil civil = {0};
    int nanos = 0;
    return take_civil(&text, &civil, &nanos) && shunt_civil_to_ms(&civil, &local_ms) &&
           read_offset(text, context->zone, local_ms, &offset_ms) &&
           !__builtin_mul_overflow(local_ms - offset_ms, 1000000 / unit, time) &&
           !__builtin_add_overflow(*time, nanos / unit, time);
}

bool shunt_date_parse(shunt_str text, int64_t *day)
{
    int year, month, date;
    bool read = shunt_scan_digits(&text, 4, 4, &year) && shunt_scan_char(&text, '-') &&
                shunt_scan_digits(&text, 2, 2, &month) && shunt_scan_char(&text, '-') &&
                shunt_scan_digits(&text, 2, 2, &date) && text.len == 0 && year >= 1000 && month >= 1 && month <= 12 &&
                date >= 1 && date <= shunt_days_in_month(year, month);
    *day = read ? year * 10000 + month * 100 + date : 0;
    return read;
}
