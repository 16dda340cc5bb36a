/* Times and dates in the cells of a surveyed sheet. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "pipe/csv/number.h"
#include "pipe/import/steps.h"
#include "pipe/model/rows.h"

shunt_str shunt_sheet_time_text(shunt_sheet *sheet)
{
    shunt_str time = shunt_sheet_cell(sheet, sheet->time_at);
    if (sheet->date_at == SHUNT_NO_COLUMN || time.len == 0) {
        return time;
    }
    shunt_str date = shunt_sheet_cell(sheet, sheet->date_at);
    if (!shunt_str_strip_suffix(&date, " 00:00:00") && !shunt_str_strip_suffix(&date, " 00:00")) {
        shunt_str_strip_suffix(&date, " 0:00");
    }
    shunt_buf_clear(&sheet->time_text);
    shunt_buf_append(&sheet->time_text, date.ptr, date.len);
    shunt_buf_putc(&sheet->time_text, ' ');
    shunt_buf_append(&sheet->time_text, time.ptr, time.len);
    return sheet->time_text.failed ? SHUNT_STR("") : shunt_buf_str(&sheet->time_text);
}

static const char *read_day(const shunt_sheet *sheet, shunt_str text, shunt_csv_date *date, int32_t *day)
{
    if (!shunt_csv_date_read(text, date)) {
        return "is not a date such as 2024-02-29 12:00:00";
    }
    shunt_date_order order = sheet->options.date_order;
    *day = order != SHUNT_DATE_ORDERS ? date->days[order] : 0;
    for (int i = 0; order == SHUNT_DATE_ORDERS && *day == 0 && i < SHUNT_DATE_ORDERS; i++) {
        *day = date->days[i];
    }
    return *day != 0 ? NULL : "is not a date in the order that --date-order gives";
}

static bool to_units(const shunt_sheet *sheet, int64_t ms, int64_t ns, int64_t *time)
{
    int64_t unit = shunt_precision_ns(sheet->options.precision);
    return !__builtin_mul_overflow(ms, 1000000 / unit, time) && !__builtin_add_overflow(*time, ns / unit, time);
}

static const char *to_moment(shunt_sheet *sheet, shunt_str text, int64_t ms, bool is_local, int64_t ns,
                             shunt_moment *moment)
{
    shunt_zone_instants found = shunt_zone_from_local(is_local ? sheet->options.zone : NULL, ms);
    if (is_local && sheet->options.rival_zone != NULL) {
        shunt_zone_instants there = shunt_zone_from_local(sheet->options.rival_zone, ms);
        if (there.earlier != ms || there.later != ms) {
            shunt_quote_note(&sheet->doubtful_zone, sheet, text);
        }
    }
    if (found.skipped) {
        return "was skipped when the clocks of --time-zone went forward";
    }
    return to_units(sheet, found.earlier, ns, &moment->earlier) && to_units(sheet, found.later, ns, &moment->later)
               ? NULL
               : "is out of range";
}

static const char *read_number(shunt_sheet *sheet, shunt_str text, const shunt_csv_number *number, shunt_moment *moment)
{
    int64_t unit = sheet->options.unit_ns, own = shunt_precision_ns(sheet->options.precision), whole;
    size_t point = strcspn(number->text, ".");
    if (strchr(number->text, 'e') != NULL) {
        return "has an exponent, so a spreadsheet has rounded it";
    }
    if (!shunt_str_to_i64((shunt_str){number->text, point}, &whole)) {
        return "is not a time";
    }
    double fraction = strtod(number->text + point, NULL) * (number->text[0] == '-' ? -1 : 1);
    if (unit == SHUNT_DAY_NS) {
        if (whole < 0 || whole > INT32_MAX) {
            return "is out of range";
        }
        return to_moment(sheet, text, (whole - SHUNT_SERIAL_OF_1970) * SHUNT_DAY_MS + llround(fraction * SHUNT_DAY_MS),
                         true, 0, moment);
    }
    if (unit <= own) {
        moment->earlier = moment->later = shunt_floor_div(whole, own / unit);
        return fraction == 0 ? NULL : "is not a whole number (see --time-unit)";
    }
    int64_t scale = unit / own;
    bool beyond = __builtin_mul_overflow(whole, scale, &moment->earlier) ||
                  __builtin_add_overflow(moment->earlier, llround(fraction * (double)scale), &moment->earlier);
    moment->later = moment->earlier;
    return beyond ? "is out of range (see --time-unit)" : NULL;
}

static const char *read_date_time(shunt_sheet *sheet, shunt_str text, shunt_moment *moment)
{
    shunt_csv_date date;
    int32_t day = 0;
    const char *fault = read_day(sheet, text, &date, &day);
    if (fault != NULL) {
        return fault;
    }
    return to_moment(sheet, text, shunt_csv_date_ms(day, date.time_ns) - date.offset_ms, !date.has_offset,
                     date.time_ns % 1000000, moment);
}

const char *shunt_sheet_read_moment(shunt_sheet *sheet, shunt_str text, shunt_moment *moment)
{
    shunt_csv_number number;
    char decimal = sheet->options.decimal;
    if (text.len == 0) {
        return "is missing";
    }
    bool numeric = sheet->options.unit_ns != SHUNT_DIGITS_UNIT &&
                   (shunt_csv_number_read(text, decimal, &number) ||
                    shunt_csv_number_read(text, decimal == '.' ? ',' : '.', &number));
    const char *fault = numeric ? read_number(sheet, text, &number, moment) : read_date_time(sheet, text, moment);
    if (fault == NULL && !shunt_span_holds(shunt_precision_range(sheet->options.precision), moment->later)) {
        return "is too late for the gateway's timestamp precision (see --time-unit)";
    }
    return fault;
}

shunt_fold *shunt_track_fold(const shunt_track *track, shunt_moment moment)
{
    shunt_fold *fold = track->folds;
    while (fold != NULL && llabs(fold->last - moment.earlier) >= moment.later - moment.earlier) {
        fold = fold->next;
    }
    return fold;
}

#define CAME_TWICE "came twice when the clocks of --time-zone went back"

const char *shunt_sheet_read_time(shunt_sheet *sheet, const shunt_track *track, int64_t *time)
{
    shunt_moment moment = {0};
    const char *fault = shunt_sheet_read_moment(sheet, shunt_sheet_time_text(sheet), &moment);
    *time = moment.earlier;
    if (fault != NULL || moment.earlier == moment.later) {
        return fault;
    }
    /* Rows in order show where the clock was set back, if they show it once. */
    const shunt_fold *fold = shunt_track_fold(track, moment);
    if (fold == NULL || (track->rises && track->falls) || fold->steps[track->falls] != 1) {
        return CAME_TWICE ", and the order of the rows does not tell which this is; add its offset";
    }
    *time = (sheet->csv.line >= fold->line[track->falls]) != track->falls ? moment.later : moment.earlier;
    return NULL;
}

const char *shunt_sheet_read_date(const shunt_sheet *sheet, shunt_str text, int32_t *day)
{
    shunt_csv_date date;
    const char *fault = read_day(sheet, text, &date, day);
    return fault == NULL && date.time_ns != 0 ? "has a time of day, which a DATE cannot hold" : fault;
}

const char *shunt_sheet_read_stamp(shunt_sheet *sheet, shunt_str text, int64_t *time)
{
    if (shunt_str_to_i64(text, time)) {
        return NULL;
    }
    shunt_moment moment = {0};
    const char *fault = read_date_time(sheet, text, &moment);
    *time = moment.earlier;
    return fault == NULL && moment.earlier != moment.later ? CAME_TWICE "; add its offset" : fault;
}
