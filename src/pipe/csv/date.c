#include "pipe/csv/date.h"

#include "common/base/scan.h"

typedef struct field {
    int value;
    int digits; /* 0 for the name of a month */
} field;

static bool take(shunt_str *text, const char *choices)
{
    bool found = text->len > 0 && text->ptr[0] != '\0' && strchr(choices, text->ptr[0]) != NULL;
    shunt_scan_skip(text, found);
    return found;
}

static void skip_spaces(shunt_str *text)
{
    while (take(text, " ") ||
           (text->len > 1 && (unsigned char)text->ptr[0] >= 0x80 &&
            (shunt_str_strip_prefix(text, "\xc2\xa0") || shunt_str_strip_prefix(text, "\xe2\x80\xaf")))) {
    }
}

static field take_number(shunt_str *text, size_t most)
{
    field number = {0};
    size_t before = text->len;
    shunt_scan_digits(text, 0, most, &number.value);
    number.digits = (int)(before - text->len);
    return number;
}

/* Takes a word that starts one of the names and has `least` letters or more. Returns its place from 1, or 0. */
static int take_name(shunt_str *text, const char *names, size_t least)
{
    size_t len = 0;
    while (len < text->len && shunt_ascii_lower(text->ptr[len]) >= 'a' && shunt_ascii_lower(text->ptr[len]) <= 'z') {
        len++;
    }
    if (len < least) {
        return 0;
    }
    shunt_str rest = shunt_str_of(names), name;
    for (int place = 1; shunt_str_split(&rest, ' ', &name); place++) {
        if (len <= name.len && shunt_str_equal_nocase((shunt_str){text->ptr, len}, (shunt_str){name.ptr, len})) {
            shunt_scan_skip(text, len);
            return place;
        }
    }
    return 0;
}

static int32_t day_of(field year, field month, field day)
{
    int y = year.digits == 2 ? year.value + (year.value < 70 ? 2000 : 1900) : year.value;
    bool valid = y >= 1000 && month.digits <= 2 && month.value >= 1 && month.value <= 12 && day.digits >= 1 &&
                 day.digits <= 2 && day.value >= 1 && day.value <= shunt_days_in_month(y, month.value);
    return valid ? y * 10000 + month.value * 100 + day.value : 0;
}

static bool take_day(shunt_str *text, int32_t days[SHUNT_DATE_ORDERS])
{
    static const char *const cjk_units[] = {"\xe5\xb9\xb4", "\xe6\x9c\x88", "\xe6\x97\xa5"};
    field f[3];
    for (size_t i = 0; i < 3; i++) {
        f[i] = take_number(text, 4);
        if (f[i].digits == 0) {
            f[i].value = take_name(
                text, "january february march april may june july august september october november december", 3);
        }
        const char *end = text->ptr;
        if (!(i < 2 && take(text, "-/.,"))) {
            shunt_str_strip_prefix(text, cjk_units[i]);
        }
        if (i < 2) {
            skip_spaces(text);
        }
        if ((f[i].digits == 0 && f[i].value == 0) || (i < 2 && text->ptr == end)) {
            return false;
        }
    }
    days[SHUNT_DMY] = day_of(f[2], f[1], f[0]);
    days[SHUNT_MDY] = day_of(f[2], f[0], f[1]);
    days[SHUNT_YMD] = day_of(f[0], f[1], f[2]);
    if (f[0].digits == 4 || f[0].digits == 0 || f[1].digits == 0) {
        int32_t only = days[f[0].digits == 4 ? SHUNT_YMD : f[0].digits == 0 ? SHUNT_MDY : SHUNT_DMY];
        days[SHUNT_DMY] = days[SHUNT_MDY] = days[SHUNT_YMD] = only;
    }
    return (days[SHUNT_DMY] | days[SHUNT_MDY] | days[SHUNT_YMD]) != 0;
}

static bool take_time(shunt_str *text, int64_t *time_ns)
{
    field hour = take_number(text, 2), minute = {0}, second = {0, 2};
    int nanos = 0;
    bool complete = true;
    minute = take(text, ":") ? take_number(text, 2) : minute;
    if (take(text, ":")) {
        second = take_number(text, 2);
        complete = !take(text, ".,") || shunt_scan_fraction(text, 9, &nanos);
    }
    skip_spaces(text);
    int half = take_name(text, "am pm", 2);
    if (hour.digits == 0 || minute.digits != 2 || second.digits != 2 || !complete ||
        hour.value > (half > 0 ? 12 : 23) || minute.value > 59 || second.value > 59) {
        return false;
    }
    int64_t hours = half > 0 ? hour.value % 12 + (half - 1) * 12 : hour.value;
    *time_ns = ((hours * 60 + minute.value) * 60 + second.value) * 1000000000 + nanos;
    return true;
}

static bool take_offset(shunt_str *text, shunt_csv_date *out)
{
    skip_spaces(text);
    out->has_offset = take(text, "Zz") || take_name(text, "utc gmt", 3) > 0;
    if (!take(text, "+-")) {
        return true;
    }
    int sign = text->ptr[-1] == '-' ? -1 : 1;
    field hours = take_number(text, 2);
    bool colon = take(text, ":");
    field minutes = take_number(text, 2);
    out->has_offset = true;
    out->offset_ms = sign * (hours.value * 60 + minutes.value) * 60000;
    return hours.digits > 0 && hours.value <= 18 && minutes.value < 60 &&
           (minutes.digits == 2 || (minutes.digits == 0 && !colon));
}

/* 20240314, 202403140830, 20240314T083000Z and the like. */
static bool read_compact(shunt_str text, shunt_csv_date *out)
{
    field year = take_number(&text, 4), month = take_number(&text, 2), day = take_number(&text, 2);
    out->days[SHUNT_DMY] = out->days[SHUNT_MDY] = out->days[SHUNT_YMD] = day_of(year, month, day);
    take(&text, "Tt _");
    if (shunt_scan_count_digits(text) <= 2 && text.len > 2) {
        return take_time(&text, &out->time_ns) && take_offset(&text, out) && text.len == 0 && out->days[0] != 0;
    }
    size_t digits = shunt_scan_count_digits(text);
    int hour = take_number(&text, 2).value, minute = take_number(&text, 2).value, second = take_number(&text, 2).value;
    int nanos = 0;
    bool complete = digits % 2 == 0 && (digits < 6 || !take(&text, ".,") || shunt_scan_fraction(&text, 9, &nanos));
    out->time_ns = ((hour * 60 + minute) * 60 + second) * INT64_C(1000000000) + nanos;
    return complete && hour < 24 && minute < 60 && second < 60 && take_offset(&text, out) && text.len == 0 &&
           out->days[0] != 0;
}

bool shunt_csv_is_time_of_day(shunt_str text)
{
    shunt_csv_date date = {0};
    return take_time(&text, &date.time_ns) && take_offset(&text, &date) && text.len == 0;
}

bool shunt_csv_date_read(shunt_str text, shunt_csv_date *out)
{
    *out = (shunt_csv_date){0};
    if (shunt_scan_count_digits(text) >= 8) {
        return read_compact(text, out);
    }
    if (take_name(&text, "monday tuesday wednesday thursday friday saturday sunday", 3) > 0) {
        take(&text, ",");
        skip_spaces(&text);
    }
    if (!take_day(&text, out->days)) {
        return false;
    }
    const char *end = text.ptr;
    take(&text, "Tt,");
    skip_spaces(&text);
    if (text.len > 0 && (text.ptr == end || !take_time(&text, &out->time_ns) || !take_offset(&text, out))) {
        return false;
    }
    return text.len == 0;
}
