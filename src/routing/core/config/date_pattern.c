/* A pattern is a list of tokens. Reading collects their values, then turns them into an instant, so the order of the
 * tokens does not matter.
 *
 * Left out: eras (G), centuries (C), zone ids (ZZZ), zone names (z) other than UTC's, and week dates mixed with
 * calendar dates. Joda puts a two-digit year near the present; with no clock at hand, it is put in 1970 to 2069, the
 * years that Pinot lets a segment hold. */
#include "routing/core/config/date_pattern.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/base/calendar.h"
#include "common/base/scan.h"

/* The parts of a date come first, up to HOUR. */
typedef enum field {
    YEAR,
    WEEK_YEAR,
    MONTH,
    DAY,
    DAY_OF_YEAR,
    WEEK,
    WEEKDAY,
    HOUR,
    HOUR_OF_HALF,
    MINUTE,
    SECOND,
    MILLISECOND,
    HALF,
    OFFSET,
    FIELDS
} field;

typedef struct letter {
    char letter;
    field field;
    unsigned digits; /* 0: it is not written as a plain number */
    int least, most;
} letter;

enum { MAX_YEAR = 292278993 };

static const letter letters[] = {
    {'y', YEAR, 9, -MAX_YEAR, MAX_YEAR},
    {'Y', YEAR, 9, 1, MAX_YEAR},
    {'x', WEEK_YEAR, 9, -MAX_YEAR, MAX_YEAR},
    {'M', MONTH, 2, 1, 12},
    {'d', DAY, 2, 1, 31},
    {'D', DAY_OF_YEAR, 3, 1, 366},
    {'w', WEEK, 2, 1, 53},
    {'e', WEEKDAY, 1, 1, 7},
    {'E', WEEKDAY, 0, 1, 7},
    {'H', HOUR, 2, 0, 23},
    {'k', HOUR, 2, 1, 24},
    {'K', HOUR_OF_HALF, 2, 0, 11},
    {'h', HOUR_OF_HALF, 2, 1, 12},
    {'m', MINUTE, 2, 0, 59},
    {'s', SECOND, 2, 0, 59},
    {'S', MILLISECOND, 3, 0, 999},
    {'a', HALF, 0, 1, 2},
    {'Z', OFFSET, 0, INT32_MIN, INT32_MAX},
    {'z', OFFSET, 0, 0, 0},
};

static const char *const months[] = {"January", "February",  "March",   "April",    "May",      "June", "July",
                                     "August",  "September", "October", "November", "December", NULL};
static const char *const weekdays[] = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                       "Friday", "Saturday", "Sunday",    NULL};
static const char *const halves[] = {"AM", "PM", NULL};

typedef struct token {
    const letter *letter; /* NULL for one byte of literal text */
    size_t width;         /* how often the letter is repeated */
    char literal;
    bool before_number;
} token;

struct shunt_date_pattern {
    shunt_str text;
    const token *tokens;
    size_t count;
};

typedef struct fields {
    int value[FIELDS];
    unsigned given; /* one bit for each */
} fields;

static bool has(unsigned given, field which)
{
    return (given >> which & 1) != 0;
}

static bool is_number(const token *t)
{
    return t->letter != NULL && t->letter->digits > 0 && (t->letter->field != MONTH || t->width < 3);
}

static bool is_year(const token *t)
{
    return t->letter->field == YEAR || t->letter->field == WEEK_YEAR;
}

static const char *const *names_of(const token *t)
{
    return t->letter->field == MONTH ? months : t->letter->field == WEEKDAY ? weekdays : halves;
}

static int64_t monday_of_week_one(int32_t week_year)
{
    int64_t fourth = shunt_day_number(week_year, 1, 4);
    return fourth - (shunt_weekday(fourth) - 1);
}

/* ---- Compiling ---- */

static shunt_status scan_letters(shunt_str *rest, const shunt_zone *zone, token *out, shunt_error *err)
{
    const char *start = rest->ptr;
    while (shunt_scan_char(rest, *start)) {
        out->width++;
    }
    for (size_t i = 0; i < SHUNT_COUNT(letters); i++) {
        if (letters[i].letter == *start) {
            out->letter = &letters[i];
        }
    }
    if (*start == 'G' || *start == 'C' || (*start == 'Z' && out->width > 2) ||
        (*start == 'z' && (out->width > 3 || zone != NULL))) {
        return shunt_fail(err, SHUNT_ERR_UNSUPPORTED, "shunt does not support \"%.*s\"%s", (int)out->width, start,
                          *start == 'z' && out->width <= 3 ? " outside UTC" : "");
    }
    if (out->letter == NULL) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "\"%.*s\" means nothing in a Joda-Time pattern; quote plain text",
                          (int)out->width, start);
    }
    return SHUNT_OK;
}

static shunt_status scan_tokens(shunt_str rest, const shunt_zone *zone, token *tokens, size_t *count, shunt_error *err)
{
    unsigned given = 0;
    for (bool quoted = false; rest.len > 0;) {
        char c = rest.ptr[0];
        if (shunt_str_strip_prefix(&rest, "''")) {
            tokens[(*count)++].literal = '\'';
        } else if (shunt_scan_char(&rest, '\'')) {
            quoted = !quoted;
        } else if (quoted || shunt_ascii_lower(c) < 'a' || shunt_ascii_lower(c) > 'z') {
            tokens[(*count)++].literal = c;
            shunt_scan_skip(&rest, 1);
        } else {
            shunt_status status = scan_letters(&rest, zone, &tokens[*count], err);
            if (status != SHUNT_OK) {
                return status;
            }
            given |= 1U << tokens[(*count)++].letter->field;
        }
    }
    bool by_month = has(given, MONTH) || has(given, DAY), by_week = has(given, WEEK_YEAR) || has(given, WEEK);
    if (by_week && (by_month || has(given, YEAR) || has(given, DAY_OF_YEAR))) {
        return shunt_fail(err, SHUNT_ERR_UNSUPPORTED, "shunt does not support \"x\" or \"w\" beside y, M, d or D");
    }
    if (by_month && has(given, DAY_OF_YEAR)) {
        return shunt_fail(err, SHUNT_ERR_UNSUPPORTED, "shunt does not support \"D\" (day of year) beside M or d");
    }
    return *count > 0 ? SHUNT_OK : shunt_fail(err, SHUNT_ERR_INVALID, "it is empty");
}

shunt_status shunt_date_pattern_compile(shunt_str text, const shunt_zone *zone, shunt_arena *arena,
                                        const shunt_date_pattern **out, shunt_error *err)
{
    if (text.len > SHUNT_MAX_DATE_PATTERN_BYTES) {
        return shunt_fail(err, SHUNT_ERR_TOO_BIG, "a date pattern of %zu bytes exceeds the limit of %d", text.len,
                          SHUNT_MAX_DATE_PATTERN_BYTES);
    }
    shunt_date_pattern *pattern = shunt_arena_alloc(arena, 1, sizeof *pattern);
    token *tokens = shunt_arena_alloc(arena, text.len, sizeof *tokens);
    shunt_str copy = shunt_arena_copy(arena, text);
    if (pattern == NULL || tokens == NULL || copy.ptr == NULL) {
        return shunt_fail_memory(err);
    }
    *pattern = (shunt_date_pattern){.text = copy, .tokens = tokens};
    shunt_status status = scan_tokens(text, zone, tokens, &pattern->count, err);
    if (status != SHUNT_OK) {
        shunt_error_wrap(err, "date pattern \"%.*s\"", SHUNT_STR_ARG(text));
        return status;
    }
    for (size_t i = 1; i < pattern->count; i++) {
        tokens[i - 1].before_number = is_number(&tokens[i]);
    }
    *out = pattern;
    return SHUNT_OK;
}

/* ---- Reading ---- */

static bool scan_year(shunt_str *rest, const token *t, bool may_have_sign, int *year)
{
    int sign = may_have_sign ? shunt_scan_sign(rest) : 0;
    size_t before = rest->len;
    if (!shunt_scan_digits(rest, t->before_number && t->width == 2 ? 2 : 1,
                           t->before_number ? SHUNT_MIN(t->width, 9) : 9, year)) {
        return false;
    }
    if (t->width == 2 && sign == 0 && before - rest->len == 2) {
        *year += *year < 70 ? 2000 : 1900;
    }
    *year *= sign < 0 ? -1 : 1;
    return true;
}

static bool scan_name(shunt_str *rest, const char *const *names, int *value)
{
    for (*value = 1; *names != NULL; names++, (*value)++) {
        shunt_str name = shunt_str_of(*names);
        if (shunt_scan_nocase(rest, name) || shunt_scan_nocase(rest, (shunt_str){name.ptr, SHUNT_MIN(name.len, 3)})) {
            return true;
        }
    }
    return false;
}

/* "Z", or hours, then perhaps minutes, then perhaps seconds, with or without colons. */
static bool scan_offset(shunt_str *rest, int *offset_ms)
{
    *offset_ms = 0;
    if (shunt_scan_nocase(rest, SHUNT_STR("Z"))) {
        return true;
    }
    int sign = shunt_scan_sign(rest), hours, minutes = 0, seconds = 0;
    if (sign == 0 || !shunt_scan_digits(rest, 2, 2, &hours)) {
        return false;
    }
    if (shunt_scan_char(rest, ':')) {
        if (!shunt_scan_digits(rest, 2, 2, &minutes) ||
            (shunt_scan_char(rest, ':') && !shunt_scan_digits(rest, 2, 2, &seconds))) {
            return false;
        }
    } else if (shunt_scan_digits(rest, 2, 2, &minutes)) {
        shunt_scan_digits(rest, 2, 2, &seconds);
    }
    *offset_ms = sign * (hours * 3600 + minutes * 60 + seconds) * 1000;
    return hours <= 23 && minutes <= 59 && seconds <= 59;
}

static bool scan_value(shunt_str *rest, const token *t, int *value)
{
    switch (t->letter->letter) {
    case 'Z':
        return scan_offset(rest, value);
    case 'z':
        *value = 0;
        return shunt_str_strip_prefix(rest, "UTC") || shunt_str_strip_prefix(rest, "UT") ||
               shunt_str_strip_prefix(rest, "GMT");
    case 'S': {
        bool found = shunt_scan_fraction(rest, t->width, value);
        *value /= 1000000;
        return found;
    }
    default:
        if (is_year(t)) {
            return scan_year(rest, t, t->width == 2 ? !t->before_number : t->letter->least < 0, value);
        }
        return is_number(t) ? shunt_scan_digits(rest, 1, SHUNT_MIN(SHUNT_MAX(t->width, t->letter->digits), 9), value)
                            : scan_name(rest, names_of(t), value);
    }
}

static void set(fields *f, field which, int value)
{
    f->value[which] = value;
    f->given |= 1U << which;
}

static bool scan_pattern(const shunt_date_pattern *pattern, shunt_str *rest, fields *f)
{
    for (const token *t = pattern->tokens; t < pattern->tokens + pattern->count; t++) {
        int value;
        if (t->letter == NULL) {
            if (!shunt_scan_nocase(rest, (shunt_str){&t->literal, 1})) {
                return false;
            }
        } else if (scan_value(rest, t, &value) && value >= t->letter->least && value <= t->letter->most) {
            set(f, t->letter->field, value);
        } else {
            return false;
        }
    }
    return true;
}

static bool scan_field(shunt_str *rest, size_t digits, int least, int most, fields *f, field which)
{
    f->given |= 1U << which;
    return shunt_scan_digits(rest, 1, digits, &f->value[which]) && f->value[which] >= least && f->value[which] <= most;
}

/* yyyy[-MM[-dd]], yyyy-DDD or xxxx-Www[-e]. */
static bool scan_iso_date(shunt_str *rest, fields *f)
{
    int year;
    if (!scan_year(rest, &(token){.width = 4}, true, &year) || abs(year) > MAX_YEAR) {
        return false;
    }
    if (shunt_scan_nocase(rest, SHUNT_STR("-W"))) {
        set(f, WEEK_YEAR, year);
        return scan_field(rest, 2, 1, 53, f, WEEK) &&
               (!shunt_scan_char(rest, '-') || scan_field(rest, 1, 1, 7, f, WEEKDAY));
    }
    set(f, YEAR, year);
    if (!shunt_scan_char(rest, '-')) {
        return true;
    }
    if (shunt_scan_count_digits(*rest) > 2) {
        return scan_field(rest, 3, 1, 366, f, DAY_OF_YEAR);
    }
    return scan_field(rest, 2, 1, 12, f, MONTH) && (!shunt_scan_char(rest, '-') || scan_field(rest, 2, 1, 31, f, DAY));
}

/* HH[:mm[:ss]], whose last part may have a fraction. */
static bool scan_iso_time(shunt_str *rest, fields *f)
{
    int64_t unit_ms = SHUNT_HOUR_MS;
    if (!scan_field(rest, 2, 0, 23, f, HOUR)) {
        return false;
    }
    for (field next = MINUTE; next <= SECOND && shunt_scan_char(rest, ':'); next++, unit_ms /= 60) {
        if (!scan_field(rest, 2, 0, 59, f, next)) {
            return false;
        }
    }
    int billionths = 0;
    if ((shunt_scan_char(rest, '.') || shunt_scan_char(rest, ',')) && !shunt_scan_fraction(rest, 9, &billionths)) {
        return false;
    }
    set(f, MILLISECOND, (int)(billionths * unit_ms / 1000000000));
    return true;
}

static bool scan_iso(shunt_str *rest, fields *f)
{
    if (!scan_iso_date(rest, f)) {
        return false;
    }
    if (!shunt_scan_nocase(rest, SHUNT_STR("T"))) {
        return true;
    }
    if (shunt_scan_count_digits(*rest) > 0 && !scan_iso_time(rest, f)) {
        return false;
    }
    if (rest->len == 0) {
        return true;
    }
    f->given |= 1U << OFFSET;
    return scan_offset(rest, &f->value[OFFSET]);
}

static int value_or(const fields *f, field which, int otherwise)
{
    return has(f->given, which) ? f->value[which] : otherwise;
}

static bool day_of(const fields *f, int64_t *day)
{
    /* Joda takes a date with no year to be in 2000, and a time with no date to be on 1970-01-01. */
    int32_t year = value_or(f, YEAR, (f->given & ((1U << HOUR) - 1)) != 0 ? 2000 : 1970);
    int64_t end;
    if (has(f->given, WEEK_YEAR) || has(f->given, WEEK)) {
        year = value_or(f, WEEK_YEAR, 1999); /* the week year of 2000-01-01 */
        *day = monday_of_week_one(year) + (value_or(f, WEEK, 1) - 1) * 7;
        end = monday_of_week_one(year + 1);
    } else if (has(f->given, DAY_OF_YEAR)) {
        *day = shunt_day_number(year, 1, f->value[DAY_OF_YEAR]);
        end = shunt_day_number(year + 1, 1, 1);
    } else {
        int month = value_or(f, MONTH, 1);
        *day = shunt_day_number(year, month, value_or(f, DAY, 1));
        end = shunt_day_number(year, month, shunt_days_in_month(year, month) + 1);
    }
    bool exists = *day < end;
    *day += value_or(f, WEEKDAY, shunt_weekday(*day)) - shunt_weekday(*day);
    return exists;
}

static int64_t time_of(const fields *f)
{
    int hour = value_or(f, HOUR, value_or(f, HALF, 1) == 2 ? 12 : 0) % 24;
    if (has(f->given, HOUR_OF_HALF)) {
        hour = hour / 12 * 12 + f->value[HOUR_OF_HALF] % 12;
    }
    return hour * SHUNT_HOUR_MS + f->value[MINUTE] * SHUNT_MINUTE_MS + f->value[SECOND] * SHUNT_SECOND_MS +
           f->value[MILLISECOND];
}

shunt_status shunt_date_pattern_read(const shunt_date_pattern *pattern, const shunt_zone *zone, shunt_str text,
                                     int64_t *ms, shunt_error *err)
{
    fields f = {0};
    shunt_str rest = text;
    int64_t day;
    bool scanned = pattern != NULL ? scan_pattern(pattern, &rest, &f) : scan_iso(&rest, &f);
    if (!scanned || rest.len > 0 || !day_of(&f, &day) || __builtin_mul_overflow(day, SHUNT_DAY_MS, ms) ||
        __builtin_add_overflow(*ms, time_of(&f) - f.value[OFFSET], ms)) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "\"%.*s\" is not a time in the format %s", SHUNT_STR_ARG(text),
                          pattern != NULL ? pattern->text.ptr : "ISO-8601");
    }
    if (!has(f.given, OFFSET)) {
        shunt_zone_instants instants = shunt_zone_from_local(zone, *ms);
        if (instants.skipped) {
            return shunt_fail(err, SHUNT_ERR_INVALID,
                              "\"%.*s\" does not exist in the column's time zone: clocks skip it", SHUNT_STR_ARG(text));
        }
        *ms = instants.earlier;
    }
    return SHUNT_OK;
}

/* ---- Writing ---- */

static fields fields_at(const shunt_zone *zone, int64_t ms)
{
    int64_t local = shunt_zone_to_local(zone, ms), day = shunt_floor_div(local, SHUNT_DAY_MS);
    shunt_civil civil = shunt_civil_from_ms(local);
    int32_t week_year = civil.year + 1;
    while (monday_of_week_one(week_year) > day) {
        week_year--;
    }
    fields f = {0};
    set(&f, YEAR, civil.year);
    set(&f, WEEK_YEAR, week_year);
    set(&f, MONTH, civil.month);
    set(&f, DAY, civil.day);
    set(&f, DAY_OF_YEAR, (int)(day - shunt_day_number(civil.year, 1, 0)));
    set(&f, WEEK, (int)((day - monday_of_week_one(week_year)) / 7 + 1));
    set(&f, WEEKDAY, shunt_weekday(day));
    set(&f, HOUR, civil.hour);
    set(&f, HOUR_OF_HALF, civil.hour % 12);
    set(&f, MINUTE, civil.minute);
    set(&f, SECOND, civil.second);
    set(&f, MILLISECOND, civil.millisecond);
    set(&f, HALF, civil.hour / 12 + 1);
    set(&f, OFFSET, shunt_zone_offset_ms(zone, ms));
    return f;
}

static void write_number(const token *t, int value, shunt_buf *out)
{
    if (t->letter->letter == 'Y' && value <= 0) {
        value = 1 - value; /* years before Christ */
    } else if (value == 0 && t->letter->least == 1) {
        value = t->letter->most; /* the clock hours 12 and 24 */
    }
    if (is_year(t) && t->width == 2) {
        value = abs(value) % 100;
    }
    shunt_buf_printf(out, "%s%0*d", value < 0 ? "-" : "", (int)t->width, abs(value));
}

static void write_value(const token *t, int value, shunt_buf *out)
{
    if (t->letter->letter == 'Z') {
        int minutes = abs(value) / 60000;
        shunt_buf_printf(out, "%c%02d%s%02d", value < 0 ? '-' : '+', minutes / 60, t->width == 2 ? ":" : "",
                         minutes % 60);
    } else if (t->letter->letter == 'z') {
        shunt_buf_puts(out, "UTC");
    } else if (t->letter->letter == 'S') {
        for (size_t i = 0; i < t->width; i++, value = value % 100 * 10) {
            shunt_buf_putc(out, (char)('0' + value / 100));
        }
    } else if (is_number(t)) {
        write_number(t, value, out);
    } else {
        shunt_buf_printf(out, t->width < 4 ? "%.3s" : "%s", names_of(t)[value - 1]);
    }
}

void shunt_date_pattern_write(const shunt_date_pattern *pattern, const shunt_zone *zone, int64_t ms, shunt_buf *out)
{
    if (pattern == NULL) {
        shunt_civil c = shunt_civil_from_ms(ms);
        shunt_buf_printf(out, "%.4" PRId32 "-%02d-%02dT%02d:%02d:%02dZ", c.year, c.month, c.day, c.hour, c.minute,
                         c.second);
        return;
    }
    fields f = fields_at(zone, ms);
    for (const token *t = pattern->tokens; t < pattern->tokens + pattern->count; t++) {
        if (t->letter == NULL) {
            shunt_buf_putc(out, t->literal);
        } else {
            write_value(t, f.value[t->letter->field], out);
        }
    }
}
