/* The first reading of a sheet's rows: how it spells numbers, dates and times. column_types.c weighs the values. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/terminal/terminal.h"
#include "pipe/csv/number.h"
#include "pipe/import/column_types.h"

/* What a time that is a number may be, if it is not in the gateway's unit. */
static const struct guess {
    const char *looks_like, *flag;
    int64_t unit_ns;
    shunt_span century;
    bool small; /* a count of milliseconds since the start of a run passes through it */
} guesses[] = {
    {"a spreadsheet's serial date", "days", SHUNT_DAY_NS, {36526, 73051}, true},
    {"a date without separators", "digits", SHUNT_DIGITS_UNIT, {19700101, 21000101}, true},
    {"seconds since 1970", "s", 1000000000, {946684800, 4102444800}, false},
    {"a date and time without separators", "digits", SHUNT_DIGITS_UNIT, {197001010000, 210001010000}, false},
    {"milliseconds since 1970", "ms", 1000000, {946684800000, 4102444800000}, false},
    {"a date and time without separators", "digits", SHUNT_DIGITS_UNIT, {19700101000000, 21000101000000}, false},
    {"microseconds since 1970", "us", 1000, {946684800000000, 4102444800000000}, false},
};

typedef struct survey {
    unsigned orders; /* a bit for each that fits every date */
    shunt_quote doubtful_date;
    shunt_quote guessed[SHUNT_COUNT(guesses)]; /* a time within each guess */
    bool approached[SHUNT_COUNT(guesses)];     /* and whether one is a little below it */
    int64_t largest;
    uint64_t numbers, compact; /* times that are numbers, and those of them that spell a date and a time */
    uint64_t rows, exported;   /* rows, and those whose time is as IoTDB's export writes it */
    shunt_error bad_track;
} survey;

static bool survey_date(survey *s, const shunt_sheet *sheet, shunt_str text)
{
    shunt_csv_date date;
    if (!shunt_csv_date_read(text, &date)) {
        return false;
    }
    unsigned orders = 0;
    int32_t day = 0;
    for (unsigned order = 0; order < SHUNT_DATE_ORDERS; order++) {
        /* Nobody writes 24.03.14 with the year first. */
        bool unusual =
            order == SHUNT_YMD && day != 0 && date.days[order] != day && text.ptr[2] != '-' && text.ptr[2] != '/';
        if (date.days[order] != 0 && !unusual) {
            if (day != 0 && day != date.days[order]) {
                shunt_quote_note(&s->doubtful_date, sheet, text);
            }
            day = date.days[order];
            orders |= 1U << order;
        }
    }
    s->orders &= orders;
    return true;
}

static bool survey_time(survey *s, const shunt_sheet *sheet, shunt_str text)
{
    shunt_csv_number number;
    shunt_csv_date date;
    if (!shunt_csv_number_read(text, '.', &number) && !shunt_csv_number_read(text, ',', &number)) {
        s->exported += text.len >= sizeof "2024-03-14T08:30:00.000" && text.ptr[10] == 'T' && text.ptr[19] == '.';
        return survey_date(s, sheet, text);
    }
    int64_t time = strtoll(number.text, NULL, 10);
    s->numbers++;
    s->compact += (text.len == 12 || text.len == 14) && number.whole && text.ptr[0] == '2' && text.ptr[1] == '0' &&
                  shunt_csv_date_read(text, &date);
    s->largest = SHUNT_MAX(s->largest, time);
    for (size_t i = 0; i < SHUNT_COUNT(guesses); i++) {
        shunt_span century = guesses[i].century;
        s->approached[i] |= time >= century.first / 4 * 3 && time < century.first;
        if (time >= century.first && time <= century.last) {
            shunt_quote_note(&s->guessed[i], sheet, text);
        }
    }
    return true;
}

static shunt_status survey_row(survey *s, shunt_sheet *sheet, shunt_error *err)
{
    if (sheet->csv.garbled && sheet->csv.input.assumed) {
        return shunt_sheet_refuse_encoding(sheet->csv.line, err);
    }
    if (!shunt_sheet_row_is_whole(sheet) || !survey_time(s, sheet, shunt_sheet_time_text(sheet))) {
        return SHUNT_OK;
    }
    shunt_track *track;
    shunt_status status = shunt_sheet_track(sheet, &track, err);
    if (status == SHUNT_ERR_INVALID && s->bad_track.status == SHUNT_OK) {
        shunt_error_wrap(err, "line %" PRIu64, sheet->csv.line);
        s->bad_track = *err;
    }
    if (status != SHUNT_OK) {
        return status == SHUNT_ERR_INVALID ? SHUNT_OK : status;
    }
    s->rows++;
    for (size_t i = 0; i < sheet->series_count; i++) {
        size_t at = sheet->series[i];
        shunt_sheet_column *column = shunt_sheet_column_at(sheet, track, at);
        if (shunt_sheet_presence(sheet, column, at) != SHUNT_CELL_VALUE) {
            continue;
        }
        if (column->type == SHUNT_TYPE_DATE || column->type == SHUNT_TYPE_TIMESTAMP) {
            survey_date(s, sheet, shunt_sheet_cell(sheet, at));
        } else if (!shunt_column_weigh(sheet, column, at)) {
            return shunt_fail_memory(err);
        }
    }
    return SHUNT_OK;
}

static shunt_status settle_date_order(shunt_sheet *sheet, const survey *s, shunt_error *err)
{
    if (__builtin_popcount(s->orders) == 1) {
        sheet->options.date_order = (shunt_date_order)__builtin_ctz(s->orders);
    } else if (s->doubtful_date.line > 0) {
        bool year = (s->orders >> SHUNT_YMD & 1) != 0;
        return shunt_fail(err, SHUNT_ERR_INVALID,
                          "line %" PRIu64 ": in %s, %s could be swapped; give --date-order dmy or --date-order mdy%s",
                          s->doubtful_date.line, s->doubtful_date.text, year ? "day, month and year" : "day and month",
                          year ? ", or ymd" : "");
    }
    return SHUNT_OK;
}

/* Numbers count in the gateway's unit, unless some are times of this century in another. One is enough, as a logger
 * whose clock was not set starts its file with others. */
static shunt_status settle_unit(shunt_sheet *sheet, const survey *s, shunt_error *err)
{
    const char *own = shunt_precision_name(sheet->options.precision);
    if (s->compact > 0 && s->compact == s->numbers) {
        sheet->options.unit_ns = SHUNT_DIGITS_UNIT;
        return SHUNT_OK;
    }
    sheet->options.unit_ns = shunt_precision_ns(sheet->options.precision);
    for (size_t i = SHUNT_COUNT(guesses); i-- > 0;) {
        const struct guess *guess = &guesses[i];
        bool other = guess->unit_ns > sheet->options.unit_ns || guess->unit_ns == SHUNT_DIGITS_UNIT;
        bool passes_through = guess->small && (s->approached[i] || s->largest > guess->century.last);
        if (other && s->guessed[i].line > 0 && !passes_through) {
            return shunt_fail(err, SHUNT_ERR_INVALID,
                              "line %" PRIu64 ": the time %s looks like %s, but the gateway counts in %s; give "
                              "--time-unit %s, or --time-unit %s if it does mean the 1970s",
                              s->guessed[i].line, s->guessed[i].text, guess->looks_like, own, guess->flag, own);
        }
    }
    return SHUNT_OK;
}

shunt_status shunt_sheet_survey(shunt_sheet *sheet, shunt_error *err)
{
    survey s = {.orders = (1U << SHUNT_DATE_ORDERS) - 1};
    do {
        shunt_progress_show("Checking", shunt_csv_input_done(&sheet->csv.input), sheet->csv.input.size);
        if (shunt_sheet_next(sheet, err) != SHUNT_OK ||
            (sheet->csv.count > 0 && survey_row(&s, sheet, err) != SHUNT_OK)) {
            return err->status;
        }
    } while (sheet->csv.count > 0);
    if (s.rows == 0 && s.bad_track.status != SHUNT_OK) {
        *err = s.bad_track;
        return err->status;
    }
    const shunt_sheet_options *given = &sheet->options;
    if (shunt_sheet_check_types(sheet, err) != SHUNT_OK ||
        shunt_sheet_settle_types(sheet, s.rows > 0 && s.exported >= s.rows, err) != SHUNT_OK ||
        (given->date_order == SHUNT_DATE_ORDERS && settle_date_order(sheet, &s, err) != SHUNT_OK) ||
        (given->unit_ns == 0 && settle_unit(sheet, &s, err) != SHUNT_OK)) {
        return err->status;
    }
    return SHUNT_OK;
}
