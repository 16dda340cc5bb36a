/* Each conversion follows the Java library that Pinot hands it to: BigDecimal for EPOCH, java.sql.Timestamp and
 * java.time for TIMESTAMP, Joda-Time for patterns. Where Java's arithmetic would wrap, this saturates. */
#include "routing/core/config/time_format.h"

#include <inttypes.h>

#include "common/base/calendar.h"
#include "common/base/scan.h"
#include "routing/core/config/date_pattern.h"

/* A unit is `ms` milliseconds long, or else there are `per_ms` of it in one. */
static const struct {
    const char *name;
    int64_t ms, per_ms;
} units[] = {
    [SHUNT_NANOSECONDS] = {"NANOSECONDS", 1, 1000000}, [SHUNT_MICROSECONDS] = {"MICROSECONDS", 1, 1000},
    [SHUNT_MILLISECONDS] = {"MILLISECONDS", 1, 1},     [SHUNT_SECONDS] = {"SECONDS", SHUNT_SECOND_MS, 1},
    [SHUNT_MINUTES] = {"MINUTES", SHUNT_MINUTE_MS, 1}, [SHUNT_HOURS] = {"HOURS", SHUNT_HOUR_MS, 1},
    [SHUNT_DAYS] = {"DAYS", SHUNT_DAY_MS, 1},
};

bool shunt_time_unit_parse(shunt_str name, shunt_time_unit *out)
{
    for (size_t i = 0; i < SHUNT_COUNT(units); i++) {
        if (shunt_str_is(name, units[i].name)) {
            *out = (shunt_time_unit)i;
            return true;
        }
    }
    return false;
}

static int64_t multiply_saturating(int64_t value, int64_t positive)
{
    int64_t product;
    return __builtin_mul_overflow(value, positive, &product) ? (value < 0 ? INT64_MIN : INT64_MAX) : product;
}

int64_t shunt_time_unit_to_ms(shunt_time_unit unit, int64_t value)
{
    return unit < SHUNT_MILLISECONDS ? value / units[unit].per_ms : multiply_saturating(value, units[unit].ms);
}

/* ---- Formats ---- */

/* The three-letter names that Java takes, and the zones that Joda-Time gives them. */
static const char *const short_zones[][2] = {
    {"ACT", "Australia/Darwin"},
    {"AET", "Australia/Sydney"},
    {"AGT", "America/Argentina/Buenos_Aires"},
    {"ART", "Africa/Cairo"},
    {"AST", "America/Anchorage"},
    {"BET", "America/Sao_Paulo"},
    {"BST", "Asia/Dhaka"},
    {"CAT", "Africa/Harare"},
    {"CNT", "America/St_Johns"},
    {"CST", "America/Chicago"},
    {"CTT", "Asia/Shanghai"},
    {"EAT", "Africa/Addis_Ababa"},
    {"ECT", "CET"},
    {"EST", "America/New_York"},
    {"HST", "Pacific/Honolulu"},
    {"IET", "America/Indiana/Indianapolis"},
    {"IST", "Asia/Kolkata"},
    {"JST", "Asia/Tokyo"},
    {"MIT", "Pacific/Apia"},
    {"MST", "America/Denver"},
    {"NET", "Asia/Yerevan"},
    {"NST", "Pacific/Auckland"},
    {"PLT", "Asia/Karachi"},
    {"PNT", "America/Phoenix"},
    {"PRT", "America/Puerto_Rico"},
    {"PST", "America/Los_Angeles"},
    {"ROC", "GMT"}, /* the one name in the tz database that Java lacks */
    {"SST", "Pacific/Guadalcanal"},
    {"VST", "Asia/Ho_Chi_Minh"},
};

/* Java takes a name that it does not know for GMT, and so did the servers that gave the segments their times. It knows
 * no offset that does not start with "GMT". */
static shunt_status load_java_zone(shunt_str name, const shunt_zone_source *zones, shunt_arena *arena,
                                   const shunt_zone **out, shunt_error *err)
{
    shunt_str rest = name;
    if (shunt_str_strip_prefix(&rest, "UTC") || shunt_scan_sign(&rest) != 0) {
        return SHUNT_OK;
    }
    for (size_t i = 0; i < SHUNT_COUNT(short_zones); i++) {
        if (shunt_str_is(name, short_zones[i][0])) {
            return shunt_zone_load_from(zones, shunt_str_of(short_zones[i][1]), arena, out, err);
        }
    }
    shunt_error cause;
    shunt_status status = shunt_zone_load_from(zones, name, arena, out, &cause);
    return status == SHUNT_OK || status == SHUNT_ERR_NOT_FOUND ? SHUNT_OK
                                                               : shunt_fail(err, status, "%s", cause.message);
}

/* Takes " tz(Zone)" off the end of a pattern, and returns the zone's name, or an absent text. */
static shunt_str strip_zone(shunt_str *pattern)
{
    const char *close = memrchr(pattern->ptr, ')', pattern->len);
    for (size_t at = close != NULL ? (size_t)(close - pattern->ptr) : 0; at > 0; at--) {
        shunt_str rest = {pattern->ptr + at, (size_t)(close - pattern->ptr) - at};
        if (!shunt_str_strip_prefix(&rest, " tz")) {
            continue;
        }
        while (shunt_scan_char(&rest, ' ')) {
        }
        if (shunt_scan_char(&rest, '(') && rest.len > 0) {
            *pattern = shunt_str_trim((shunt_str){pattern->ptr, at});
            return shunt_str_trim(rest);
        }
    }
    return (shunt_str){0};
}

static shunt_status parse_pattern(shunt_str pattern, shunt_str zone, const shunt_zone_source *zones, shunt_arena *arena,
                                  shunt_time_format *out, shunt_error *err)
{
    out->kind = SHUNT_TIME_PATTERN;
    if (pattern.ptr == NULL) {
        return SHUNT_OK;
    }
    if (zone.ptr == NULL) {
        zone = strip_zone(&pattern);
    }
    shunt_status status = zone.ptr != NULL ? load_java_zone(zone, zones, arena, &out->zone, err) : SHUNT_OK;
    if (status != SHUNT_OK) {
        return status;
    }
    return shunt_date_pattern_compile(pattern, out->zone, arena, &out->pattern, err);
}

static shunt_status parse_epoch(shunt_str size, shunt_str unit, shunt_time_format *out, shunt_error *err)
{
    int64_t number = 1;
    if (size.ptr != NULL && (!shunt_str_to_i64(size, &number) || number <= 0 || number > INT32_MAX)) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "the size must be a positive integer, not \"%.*s\"",
                          SHUNT_STR_ARG(size));
    }
    out->size = (int32_t)number;
    if (unit.ptr != NULL && !shunt_time_unit_parse(unit, &out->unit)) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "the unit must be one of NANOSECONDS to DAYS, not \"%.*s\"",
                          SHUNT_STR_ARG(unit));
    }
    return SHUNT_OK;
}

/* Splits into at most `most` parts, the last of which keeps its separators. */
static void split_format(shunt_str rest, char separator, shunt_str *parts, size_t most)
{
    for (size_t i = 0; i + 1 < most; i++) {
        shunt_str_split(&rest, separator, &parts[i]);
    }
    parts[most - 1] = rest;
}

shunt_status shunt_time_format_parse(shunt_str text, const shunt_zone_source *zones, shunt_arena *arena,
                                     shunt_time_format *out, shunt_error *err)
{
    *out = (shunt_time_format){.kind = SHUNT_TIME_EPOCH, .unit = SHUNT_MILLISECONDS, .size = 1};
    bool colons = shunt_scan_count_digits(text) > 0;
    shunt_str parts[4] = {0};
    split_format(text, colons ? ':' : '|', parts, colons ? 4 : 3);
    shunt_str kind = parts[colons ? 2 : 0];
    shunt_status status = SHUNT_OK;
    if (shunt_str_is(kind, "EPOCH")) {
        status = parse_epoch(parts[colons ? 0 : 2], parts[1], out, err);
    } else if (shunt_str_is(kind, "TIMESTAMP")) {
        out->kind = SHUNT_TIME_TIMESTAMP;
    } else if (shunt_str_is(kind, "SIMPLE_DATE_FORMAT")) {
        status = parse_pattern(parts[colons ? 3 : 1], colons ? (shunt_str){0} : parts[2], zones, arena, out, err);
    } else {
        status = shunt_fail(err, SHUNT_ERR_INVALID, "the kind must be EPOCH, TIMESTAMP or SIMPLE_DATE_FORMAT");
    }
    if (status != SHUNT_OK) {
        shunt_error_wrap(err, "time format \"%.*s\"", SHUNT_STR_ARG(text));
    }
    return status;
}

/* ---- EPOCH ---- */

static shunt_str scan_digit_run(shunt_str *rest)
{
    shunt_str run = {rest->ptr, shunt_scan_count_digits(*rest)};
    shunt_scan_skip(rest, run.len);
    return run;
}

/* The whole part of a decimal number, which may have a fraction and an exponent. */
static bool read_whole_part(shunt_str rest, int64_t *out)
{
    int sign = shunt_scan_sign(&rest) < 0 ? -1 : 1;
    shunt_str whole = scan_digit_run(&rest);
    shunt_str fraction = shunt_scan_char(&rest, '.') ? scan_digit_run(&rest) : (shunt_str){0};
    int64_t exponent = 0;
    bool ends = shunt_scan_nocase(&rest, SHUNT_STR("e")) ? shunt_str_to_i64(rest, &exponent) : rest.len == 0;
    if (!ends || whole.len + fraction.len == 0 || exponent < INT32_MIN || exponent > INT32_MAX) {
        return false;
    }
    /* Twenty zeros past the last digit saturate anything but 0. */
    int64_t places = (int64_t)whole.len + SHUNT_MIN(exponent, (int64_t)fraction.len + 20);
    *out = 0;
    for (size_t i = 0; (int64_t)i < places; i++) {
        char digit = i < whole.len ? whole.ptr[i] : i - whole.len < fraction.len ? fraction.ptr[i - whole.len] : '0';
        if (__builtin_mul_overflow(*out, 10, out) || __builtin_add_overflow(*out, sign * (digit - '0'), out)) {
            *out = sign < 0 ? INT64_MIN : INT64_MAX;
            break;
        }
    }
    return true;
}

/* ---- TIMESTAMP ---- */

static bool scan_after(shunt_str *rest, char before, size_t least, size_t most, int *value)
{
    return shunt_scan_char(rest, before) && shunt_scan_digits(rest, least, most, value);
}

static bool scan_date(shunt_str *rest, size_t least_digits, shunt_civil *c)
{
    return shunt_scan_digits(rest, 4, 4, &c->year) && scan_after(rest, '-', least_digits, 2, &c->month) &&
           scan_after(rest, '-', least_digits, 2, &c->day) && c->month >= 1 && c->month <= 12 && c->day >= 1 &&
           c->day <= 31;
}

/* Lets each member run over into the next. With a four-digit year, this cannot overflow. */
static int64_t lenient_ms(const shunt_civil *c, int billionths)
{
    return shunt_day_number(c->year, c->month, c->day) * SHUNT_DAY_MS + c->hour * SHUNT_HOUR_MS +
           c->minute * SHUNT_MINUTE_MS + c->second * SHUNT_SECOND_MS + billionths / 1000000;
}

/* yyyy-m-d h:m:s[.f], as java.sql.Timestamp reads it: 31 February is a day in March. */
static bool read_jdbc_timestamp(shunt_str rest, const shunt_zone *local, int64_t *ms)
{
    shunt_civil c = {0};
    int billionths = 0;
    if (!scan_date(&rest, 1, &c) || !scan_after(&rest, ' ', 1, 9, &c.hour) ||
        !scan_after(&rest, ':', 1, 9, &c.minute) || !scan_after(&rest, ':', 1, 9, &c.second) ||
        (shunt_scan_char(&rest, '.') && !shunt_scan_fraction(&rest, 9, &billionths)) || rest.len > 0) {
        return false;
    }
    *ms = shunt_zone_from_local(local, lenient_ms(&c, billionths)).later;
    return true;
}

static bool scan_iso_clock(shunt_str *rest, shunt_civil *c, int *billionths)
{
    return shunt_scan_digits(rest, 2, 2, &c->hour) && scan_after(rest, ':', 2, 2, &c->minute) &&
           (!shunt_scan_char(rest, ':') || shunt_scan_digits(rest, 2, 2, &c->second)) &&
           (!shunt_scan_char(rest, '.') || shunt_scan_fraction(rest, 9, billionths)) && c->minute <= 59 &&
           c->second <= 59 && (c->hour <= 23 || (c->hour == 24 && c->minute + c->second + *billionths == 0));
}

/* yyyy-MM-dd[(T| )HH:mm[:ss][.f]][Z|+hh:mm], as java.time reads it: 31 February is the last day of February. */
static bool read_iso_timestamp(shunt_str rest, const shunt_zone *local, int64_t *ms)
{
    shunt_civil c = {0};
    int billionths = 0, hours = 0, minutes = 0;
    if (!scan_date(&rest, 2, &c) ||
        ((shunt_scan_char(&rest, 'T') || shunt_scan_char(&rest, ' ')) && !scan_iso_clock(&rest, &c, &billionths))) {
        return false;
    }
    c.day = SHUNT_MIN(c.day, shunt_days_in_month(c.year, c.month));
    *ms = lenient_ms(&c, billionths);
    if (rest.len == 0) {
        *ms = shunt_zone_from_local(local, *ms).earlier;
        return true;
    }
    int sign = shunt_scan_sign(&rest);
    bool scanned = sign == 0 ? shunt_scan_char(&rest, 'Z')
                             : shunt_scan_digits(&rest, 2, 2, &hours) && scan_after(&rest, ':', 2, 2, &minutes);
    *ms -= sign * (hours * SHUNT_HOUR_MS + minutes * SHUNT_MINUTE_MS);
    return scanned && rest.len == 0 && minutes <= 59 && hours * 60 + minutes <= 18 * 60;
}

static void write_timestamp(const shunt_zone *local, int64_t ms, shunt_buf *out)
{
    shunt_civil c = shunt_civil_from_ms(shunt_zone_to_local(local, ms));
    int digits = 3;
    for (; digits > 1 && c.millisecond % 10 == 0; digits--) {
        c.millisecond /= 10;
    }
    shunt_buf_printf(out, "%.4" PRId32 "-%02d-%02d %02d:%02d:%02d.%0*d", c.year, c.month, c.day, c.hour, c.minute,
                     c.second, digits, c.millisecond);
}

/* ---- Either way ---- */

shunt_status shunt_time_to_ms(const shunt_time_format *format, const shunt_zone *local, shunt_str text, int64_t *ms,
                              shunt_error *err)
{
    if (format->kind == SHUNT_TIME_PATTERN) {
        return shunt_date_pattern_read(format->pattern, format->zone, text, ms, err);
    }
    if (format->kind == SHUNT_TIME_TIMESTAMP) {
        if (shunt_str_to_i64(text, ms) || read_jdbc_timestamp(shunt_str_trim(text), local, ms) ||
            read_iso_timestamp(text, local, ms)) {
            return SHUNT_OK;
        }
        return shunt_fail(err, SHUNT_ERR_INVALID,
                          "\"%.*s\" is not a timestamp, such as 2023-11-14 22:13:20 or 1700000000000",
                          SHUNT_STR_ARG(text));
    }
    int64_t value;
    if (text.len == 0 || !read_whole_part(text, &value)) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "\"%.*s\" is not a number of %s since 1970", SHUNT_STR_ARG(text),
                          units[format->unit].name);
    }
    *ms = shunt_time_unit_to_ms(format->unit, multiply_saturating(value, format->size));
    return SHUNT_OK;
}

void shunt_time_to_text(const shunt_time_format *format, const shunt_zone *local, int64_t ms, shunt_buf *out)
{
    if (format->kind == SHUNT_TIME_PATTERN) {
        shunt_date_pattern_write(format->pattern, format->zone, ms, out);
    } else if (format->kind == SHUNT_TIME_TIMESTAMP) {
        write_timestamp(local, ms, out);
    } else {
        int64_t value = multiply_saturating(ms, units[format->unit].per_ms) / units[format->unit].ms;
        shunt_buf_printf(out, "%" PRId64, value / format->size);
    }
}
