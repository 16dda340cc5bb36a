/* Functions of dates and times. */
#include "common/base/calendar.h"
#include "common/base/scan.h"
#include "routing/core/config/date_pattern.h"
#include "routing/core/filter/functions.h"
#include "routing/core/filter/time_math.h"

static shunt_status return_long(shunt_function_call *call, int64_t value)
{
    return shunt_call_return(call, shunt_literal_long(value));
}

static shunt_status fail_argument(shunt_function_call *call, size_t index, const char *expected)
{
    return shunt_fail(&call->err, SHUNT_ERR_INVALID, "expected %s, found '%.*s'", expected,
                      SHUNT_STR_ARG(call->args[index].text));
}

/* Only invalid text and a lack of memory fail the query. */
static shunt_status tolerate(shunt_status status)
{
    return status == SHUNT_OK || status == SHUNT_ERR_INVALID || status == SHUNT_ERR_NO_MEMORY ? status
                                                                                              : SHUNT_ERR_UNSUPPORTED;
}

/* UTC if the argument is left out. The broker may know a zone that this system lacks, so that is no error. */
static shunt_status read_zone(shunt_function_call *call, size_t index, const shunt_zone **zone)
{
    *zone = NULL;
    if (index >= call->count || shunt_str_is(call->args[index].text, "UTC")) {
        return SHUNT_OK;
    }
    shunt_status status = shunt_call_charge(call, SHUNT_ZONE_CHARGE);
    return status != SHUNT_OK ? status
                              : tolerate(shunt_zone_load_from(call->rewriter->context->zones, call->args[index].text,
                                                              call->rewriter->context->arena, zone, &call->err));
}

static shunt_status read_period(shunt_function_call *call, shunt_period *period)
{
    return shunt_period_parse(call->args[0].text, period) ? SHUNT_OK : fail_argument(call, 0, "a unit such as 'DAY'");
}

static shunt_status now(shunt_function_call *call)
{
    return return_long(call, call->rewriter->context->now_ms);
}

/* Takes a signed number and its letter off the front, if they are there, and adds them to *ns. */
static bool take_duration_part(shunt_str *rest, char letter, int64_t unit_ms, __int128 *ns)
{
    size_t end = 0, point = 0;
    for (; end < rest->len && rest->ptr[end] < 'A'; end++) {
        point = point == 0 && (rest->ptr[end] == '.' || rest->ptr[end] == ',') && letter == 's' ? end : point;
    }
    int64_t whole, fraction = 0;
    if (end == rest->len || shunt_ascii_lower(rest->ptr[end]) != letter || (point > 0 && end - point > 10) ||
        !shunt_str_to_i64((shunt_str){rest->ptr, point > 0 ? point : end}, &whole)) {
        return false;
    }
    for (size_t at = point + 1; point > 0 && at <= point + 9; at++) {
        char digit = at < end ? rest->ptr[at] : '0';
        if (digit < '0' || digit > '9') {
            return false;
        }
        fraction = fraction * 10 + (digit - '0');
    }
    *ns += (__int128)whole * unit_ms * 1000000 + (rest->ptr[0] == '-' ? -fraction : fraction);
    *rest = (shunt_str){rest->ptr + end + 1, rest->len - end - 1};
    return true;
}

/* As java.time.Duration reads it: PnDTnHnMn.nS, with no weeks, months or years. */
static bool parse_duration(shunt_str text, int64_t *ms)
{
    bool negative = shunt_scan_sign(&text) < 0;
    __int128 ns = 0;
    if (!shunt_scan_nocase(&text, SHUNT_STR("P"))) {
        return false;
    }
    bool any = take_duration_part(&text, 'd', SHUNT_DAY_MS, &ns);
    if (shunt_scan_nocase(&text, SHUNT_STR("T"))) {
        any = take_duration_part(&text, 'h', SHUNT_HOUR_MS, &ns);
        any |= take_duration_part(&text, 'm', SHUNT_MINUTE_MS, &ns);
        any |= take_duration_part(&text, 's', SHUNT_SECOND_MS, &ns);
    }
    return any && text.len == 0 && !__builtin_mul_overflow(ns / 1000000, negative ? -1 : 1, ms);
}

static shunt_status ago(shunt_function_call *call)
{
    int64_t ms;
    if (!parse_duration(call->args[0].text, &ms)) {
        return fail_argument(call, 0, "a duration in days, hours, minutes and seconds, such as 'PT1H' or 'P7D'");
    }
    return return_long(call, (int64_t)((uint64_t)call->rewriter->context->now_ms - (uint64_t)ms));
}

static shunt_status to_bucket(shunt_function_call *call)
{
    int64_t value = shunt_time_unit_from_ms((shunt_time_unit)call->variant, call->args[0].integer);
    int64_t size = call->count > 1 ? call->args[1].integer : 1;
    if (size == 0) {
        return shunt_fail(&call->err, SHUNT_ERR_INVALID, "division by zero");
    }
    return size > 0 ? return_long(call, value / size) : SHUNT_ERR_UNSUPPORTED;
}

static shunt_status to_rounded(shunt_function_call *call)
{
    shunt_status status = to_bucket(call);
    call->result.integer *= call->args[1].integer;
    return status;
}

static shunt_status from_bucket(shunt_function_call *call)
{
    uint64_t value = (uint64_t)call->args[0].integer * (call->count > 1 ? (uint64_t)call->args[1].integer : 1);
    return return_long(call, shunt_time_unit_to_ms((shunt_time_unit)call->variant, (int64_t)value));
}

/* The pattern and the zone are the second and third arguments. */
static shunt_status read_pattern(shunt_function_call *call, shunt_time_format *format)
{
    *format = (shunt_time_format){.kind = SHUNT_TIME_PATTERN, .unit = SHUNT_MILLISECONDS, .size = 1};
    shunt_status status = shunt_call_charge(call, SHUNT_PATTERN_CHARGE);
    if (status == SHUNT_OK) {
        status = read_zone(call, 2, &format->zone);
    }
    return status != SHUNT_OK
               ? status
               : tolerate(shunt_date_pattern_compile(call->args[1].text, format->zone, call->rewriter->context->arena,
                                                     &format->pattern, &call->err));
}

static shunt_status return_printed(shunt_function_call *call, shunt_buf *printed)
{
    shunt_str text = shunt_buf_str(printed);
    shunt_status status = printed->failed ? SHUNT_ERR_NO_MEMORY : shunt_call_return_text(call, text);
    shunt_buf_fini(printed);
    return status;
}

static shunt_status return_time(shunt_function_call *call, const shunt_time_format *format, int64_t ms)
{
    shunt_buf printed = {0};
    shunt_time_to_text(format, call->rewriter->context->zone, ms, &printed);
    return return_printed(call, &printed);
}

static shunt_status from_date_time(shunt_function_call *call)
{
    shunt_time_format format;
    shunt_status status = read_pattern(call, &format);
    int64_t ms = 0;
    if (status == SHUNT_OK) {
        status = shunt_time_to_ms(&format, NULL, call->args[0].text, &ms, &call->err);
    }
    call->result = shunt_literal_long(ms);
    return status == SHUNT_ERR_INVALID && call->count == 4 ? return_long(call, call->args[3].integer) : status;
}

static shunt_status to_date_time(shunt_function_call *call)
{
    shunt_time_format format;
    shunt_status status = read_pattern(call, &format);
    if (status != SHUNT_OK) {
        return status;
    }
    return return_time(call, &format, call->args[0].integer);
}

/* Joda's parser reads all that Java's does, and more; what has no offset is Java's to refuse. */
static shunt_status from_iso(shunt_function_call *call)
{
    shunt_str text = call->args[0].text;
    bool has_offset = text.len >= sizeof "2000-01-01T00:00" && (shunt_ascii_lower(text.ptr[text.len - 1]) == 'z' ||
                                                                memchr(text.ptr + 16, '+', text.len - 16) != NULL ||
                                                                memchr(text.ptr + 16, '-', text.len - 16) != NULL);
    int64_t ms;
    if (!has_offset || shunt_date_pattern_read(NULL, NULL, text, &ms, NULL) != SHUNT_OK) {
        return fail_argument(call, 0, "a time with an offset, such as '2024-01-31T12:00:00Z'");
    }
    return return_long(call, ms);
}

static shunt_status to_iso(shunt_function_call *call)
{
    shunt_civil at = shunt_civil_from_ms(call->args[0].integer);
    if (at.year < 0 || at.year > 9999) {
        return SHUNT_ERR_UNSUPPORTED;
    }
    shunt_buf printed = {0};
    shunt_buf_printf(&printed, "%04d-%02d-%02dT%02d:%02d:%02d", at.year, at.month, at.day, at.hour, at.minute,
                     at.second);
    if (at.millisecond != 0) {
        shunt_buf_printf(&printed, ".%03d", at.millisecond);
    }
    shunt_buf_putc(&printed, 'Z');
    return return_printed(call, &printed);
}

/* dateTrunc(period, time, input unit, zone, output unit) */
static shunt_status truncate_time(shunt_function_call *call)
{
    shunt_time_unit units[2] = {SHUNT_MILLISECONDS, SHUNT_MILLISECONDS};
    for (size_t i = 0; i < 2 && call->count > 2; i++) {
        size_t index = i == 1 && call->count == 5 ? 4 : 2;
        if (!shunt_time_unit_parse_nocase(call->args[index].text, &units[i])) {
            return fail_argument(call, index, "a unit such as 'SECONDS'");
        }
    }
    shunt_period period;
    const shunt_zone *zone;
    int64_t ms = shunt_time_unit_to_ms(units[0], call->args[1].integer);
    shunt_status status = shunt_time_is_tame(ms) ? read_period(call, &period) : SHUNT_ERR_UNSUPPORTED;
    if (status == SHUNT_OK) {
        status = read_zone(call, 3, &zone);
    }
    return status == SHUNT_OK
               ? return_long(call, shunt_time_unit_from_ms(units[1], shunt_period_floor(period, zone, ms)))
               : status;
}

static shunt_status add_periods(shunt_function_call *call)
{
    shunt_period period;
    int64_t ms = call->args[2].integer;
    shunt_status status = read_period(call, &period);
    if (status != SHUNT_OK) {
        return status;
    }
    return shunt_time_is_tame(ms) && shunt_period_add(period, call->args[1].integer, ms, &ms) ? return_long(call, ms)
                                                                                              : SHUNT_ERR_UNSUPPORTED;
}

/* Months are left out: Joda has rules of its own for their last days. */
static shunt_status count_periods(shunt_function_call *call)
{
    shunt_period period;
    int64_t from = call->args[1].integer, to = call->args[2].integer;
    shunt_status status = read_period(call, &period);
    if (status != SHUNT_OK) {
        return status;
    }
    bool simple = period <= SHUNT_PERIOD_WEEK && shunt_time_is_tame(from) && shunt_time_is_tame(to);
    return simple ? return_long(call, (to - from) / shunt_period_ms(period)) : SHUNT_ERR_UNSUPPORTED;
}

enum { YEAR, QUARTER, MONTH, WEEK, DAY, DOY, DOW, HOUR, MINUTE, SECOND, MILLISECOND };

static shunt_status return_field(shunt_function_call *call, int field, int64_t local_ms)
{
    shunt_civil at = shunt_civil_from_ms(local_ms);
    int64_t day = shunt_floor_div(local_ms, SHUNT_DAY_MS), thursday = day - shunt_weekday(day) + 4;
    int32_t week_year = shunt_civil_from_ms(thursday * SHUNT_DAY_MS).year;
    const int64_t fields[] = {
        [YEAR] = at.year,
        [QUARTER] = (at.month + 2) / 3,
        [MONTH] = at.month,
        [WEEK] = (thursday - shunt_day_number(week_year, 1, 1)) / 7 + 1,
        [DAY] = at.day,
        [DOY] = day - shunt_day_number(at.year, 1, 1) + 1,
        [DOW] = shunt_weekday(day),
        [HOUR] = at.hour,
        [MINUTE] = at.minute,
        [SECOND] = at.second,
        [MILLISECOND] = at.millisecond,
    };
    return shunt_call_return(call, shunt_literal_int((int32_t)fields[field]));
}

static shunt_status field_of(shunt_function_call *call)
{
    const shunt_zone *zone;
    int64_t ms = call->args[0].integer;
    shunt_status status = shunt_time_is_tame(ms) ? read_zone(call, 1, &zone) : SHUNT_ERR_UNSUPPORTED;
    if (status != SHUNT_OK) {
        return status;
    }
    return return_field(call, call->variant, shunt_zone_to_local(zone, ms));
}

static shunt_status extract(shunt_function_call *call)
{
    static const char *const names[] = {"YEAR", "QUARTER", "MONTH", "WEEK",   "DAY",
                                        "DOY",  "DOW",     "HOUR",  "MINUTE", "SECOND"};
    for (size_t i = 0; i < SHUNT_COUNT(names) && shunt_time_is_tame(call->args[1].integer); i++) {
        if (shunt_str_is(call->args[0].text, names[i])) {
            return return_field(call, (int)i, call->args[1].integer);
        }
    }
    return SHUNT_ERR_UNSUPPORTED;
}

/* For text, Pinot rounds a field of the local time: the minutes within the hour, or the days within the month. */
static int64_t floor_field(shunt_time_unit unit, int32_t size, const shunt_zone *zone, int64_t ms)
{
    shunt_civil at = shunt_civil_from_ms(shunt_zone_to_local(zone, ms));
    const int fields[] = {at.millisecond, at.second, at.minute, at.hour, at.day - 1};
    shunt_period period = (shunt_period)(unit - SHUNT_MILLISECONDS);
    return shunt_period_floor(period, zone, ms) - fields[period] % size * shunt_period_ms(period);
}

/* dateTimeConvert(time, input format, output format, granularity) */
static shunt_status convert_time(shunt_function_call *call)
{
    const shunt_query_context *context = call->rewriter->context;
    shunt_time_format formats[2];
    shunt_time_unit unit;
    int32_t size;
    int64_t ms;
    shunt_status status = shunt_call_charge(call, SHUNT_ZONE_CHARGE);
    for (size_t i = 0; i < 2 && status == SHUNT_OK; i++) {
        status = shunt_time_format_parse(call->args[1 + i].text, context->zones, context->arena, &formats[i], NULL);
    }
    if (status != SHUNT_OK || !shunt_granularity_parse(call->args[3].text, &unit, &size) || unit < SHUNT_MILLISECONDS) {
        return status == SHUNT_ERR_NO_MEMORY ? status : SHUNT_ERR_UNSUPPORTED;
    }
    status = shunt_time_to_ms(&formats[0], context->zone, call->args[0].text, &ms, &call->err);
    if (status != SHUNT_OK || !shunt_time_is_tame(ms)) {
        return status != SHUNT_OK ? status : SHUNT_ERR_UNSUPPORTED;
    }
    const shunt_time_format *output = &formats[1];
    if (output->kind == SHUNT_TIME_PATTERN) {
        int64_t start = floor_field(unit, size, output->zone, ms);
        bool steady = size == 1 || shunt_zone_offset_ms(output->zone, start) == shunt_zone_offset_ms(output->zone, ms);
        return steady ? return_time(call, output, start) : SHUNT_ERR_UNSUPPORTED;
    }
    ms -= ms % shunt_time_unit_to_ms(unit, size);
    return output->kind == SHUNT_TIME_EPOCH
               ? return_long(call, shunt_time_unit_from_ms(output->unit, ms) / output->size)
               : return_time(call, output, ms);
}

const shunt_function shunt_time_functions[] = {
    {"now", "", now, 0},
    {"ago", "s", ago, 0},
    {"toepochseconds", "l", to_bucket, SHUNT_SECONDS},
    {"toepochminutes", "l", to_bucket, SHUNT_MINUTES},
    {"toepochhours", "l", to_bucket, SHUNT_HOURS},
    {"toepochdays", "l", to_bucket, SHUNT_DAYS},
    {"toepochsecondsbucket", "ll", to_bucket, SHUNT_SECONDS},
    {"toepochminutesbucket", "ll", to_bucket, SHUNT_MINUTES},
    {"toepochhoursbucket", "ll", to_bucket, SHUNT_HOURS},
    {"toepochdaysbucket", "ll", to_bucket, SHUNT_DAYS},
    {"round", "ll", to_rounded, SHUNT_MILLISECONDS},
    {"toepochsecondsrounded", "ll", to_rounded, SHUNT_SECONDS},
    {"toepochminutesrounded", "ll", to_rounded, SHUNT_MINUTES},
    {"toepochhoursrounded", "ll", to_rounded, SHUNT_HOURS},
    {"toepochdaysrounded", "ll", to_rounded, SHUNT_DAYS},
    {"totimestamp", "l", from_bucket, SHUNT_MILLISECONDS},
    {"fromtimestamp", "t", from_bucket, SHUNT_MILLISECONDS},
    {"fromepochseconds", "l", from_bucket, SHUNT_SECONDS},
    {"fromepochminutes", "l", from_bucket, SHUNT_MINUTES},
    {"fromepochhours", "l", from_bucket, SHUNT_HOURS},
    {"fromepochdays", "l", from_bucket, SHUNT_DAYS},
    {"fromepochsecondsbucket", "ll", from_bucket, SHUNT_SECONDS},
    {"fromepochminutesbucket", "ll", from_bucket, SHUNT_MINUTES},
    {"fromepochhoursbucket", "ll", from_bucket, SHUNT_HOURS},
    {"fromepochdaysbucket", "ll", from_bucket, SHUNT_DAYS},
    {"fromdatetime", "ss|sl", from_date_time, 0},
    {"todatetime", "ls|s", to_date_time, 0},
    {"fromiso8601", "s", from_iso, 0},
    {"toiso8601", "l", to_iso, 0},
    {"datetrunc", "sl|sss", truncate_time, 0},
    {"datetimeconvert", "ssss", convert_time, 0},
    {"timestampadd", "sll", add_periods, 0},
    {"dateadd", "sll", add_periods, 0},
    {"timestampdiff", "sll", count_periods, 0},
    {"datediff", "sll", count_periods, 0},
    {"extract", "sl", extract, 0},
    {"year", "l|s", field_of, YEAR},
    {"quarter", "l|s", field_of, QUARTER},
    {"month", "l|s", field_of, MONTH},
    {"monthofyear", "l|s", field_of, MONTH},
    {"week", "l|s", field_of, WEEK},
    {"weekofyear", "l|s", field_of, WEEK},
    {"day", "l|s", field_of, DAY},
    {"dayofmonth", "l|s", field_of, DAY},
    {"dayofyear", "l|s", field_of, DOY},
    {"doy", "l|s", field_of, DOY},
    {"dayofweek", "l|s", field_of, DOW},
    {"dow", "l|s", field_of, DOW},
    {"hour", "l|s", field_of, HOUR},
    {"minute", "l|s", field_of, MINUTE},
    {"second", "l|s", field_of, SECOND},
    {"millisecond", "l|s", field_of, MILLISECOND},
    {0},
};
