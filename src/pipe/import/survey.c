/* The first reading of a sheet: what its columns hold, and how it spells numbers, dates and times. */
#include <inttypes.h>
#include <stdlib.h>

#include "common/base/scan.h"
#include "common/terminal/terminal.h"
#include "pipe/csv/number.h"
#include "pipe/import/sheet.h"

#define EXACT_IN_A_DOUBLE (INT64_C(1) << 53)

/* A cell to quote in a message. */
typedef struct witness {
    uint64_t line; /* 0 if there is none */
    char text[48];
} witness;

typedef struct column_survey {
    uint64_t numbers, booleans, texts;
    uint64_t only_point, only_comma; /* numbers that only one decimal mark can explain */
    witness doubtful[2];             /* and one that each explains differently, with a point or with a comma */
    bool fractions, long_integers, infinities;
} column_survey;

typedef struct survey {
    column_survey *columns;
    unsigned orders; /* a bit for each that fits every date */
    witness doubtful_date, doubtful_zone, first_number;
    shunt_span numbers; /* the times that are numbers */
} survey;

static void note(witness *w, const shunt_csv *csv, shunt_str text)
{
    if (w->line == 0) {
        w->line = csv->line;
        snprintf(w->text, sizeof w->text, "%.*s", SHUNT_STR_ARG(text));
    }
}

/* Notes a time without an offset that is another instant in the machine's zone than in UTC. */
static void survey_zone(survey *s, const shunt_sheet *sheet, shunt_str text)
{
    shunt_csv_date date;
    if (sheet->options.rival_zone == NULL || s->doubtful_zone.line > 0) {
        return;
    }
    int64_t local[SHUNT_DATE_ORDERS], serial;
    size_t count = 0;
    if (shunt_csv_date_read(text, &date)) {
        for (int order = 0; order < SHUNT_DATE_ORDERS && !date.has_offset; order++) {
            local[count] = shunt_csv_date_ms(date.days[order], date.time_ns);
            count += date.days[order] != 0;
        }
    } else if (sheet->options.unit_ns == SHUNT_DAY_NS &&
               shunt_str_to_i64((shunt_str){text.ptr, SHUNT_MIN(shunt_scan_count_digits(text), 9)}, &serial)) {
        local[count++] = (serial - SHUNT_SERIAL_OF_1970) * SHUNT_DAY_MS;
        local[count++] = local[0] + SHUNT_DAY_MS;
    }
    for (size_t i = 0; i < count; i++) {
        shunt_zone_instants there = shunt_zone_from_local(sheet->options.rival_zone, local[i]);
        if (there.earlier != local[i] || there.later != local[i]) {
            note(&s->doubtful_zone, &sheet->csv, text);
        }
    }
}

static bool survey_date(survey *s, const shunt_csv *csv, shunt_str text)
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
                note(&s->doubtful_date, csv, text);
            }
            day = date.days[order];
            orders |= 1U << order;
        }
    }
    s->orders &= orders;
    return true;
}

static bool survey_time(survey *s, const shunt_csv *csv, shunt_str text)
{
    shunt_csv_number number;
    if (!shunt_csv_number_read(text, '.', &number) && !shunt_csv_number_read(text, ',', &number)) {
        return survey_date(s, csv, text);
    }
    int64_t time = strtoll(number.text, NULL, 10);
    s->numbers = (shunt_span){SHUNT_MIN(s->numbers.first, time), SHUNT_MAX(s->numbers.last, time)};
    note(&s->first_number, csv, text);
    return true;
}

static bool survey_number(column_survey *c, const shunt_csv *csv, shunt_str text)
{
    shunt_csv_number point, comma;
    bool by_point = shunt_csv_number_read(text, '.', &point), by_comma = shunt_csv_number_read(text, ',', &comma);
    if (!by_point && !by_comma) {
        return shunt_csv_number_is_odd(text);
    }
    c->only_point += !by_comma;
    c->only_comma += !by_point;
    if (by_point && by_comma && strcmp(point.text, comma.text) != 0) {
        note(&c->doubtful[memchr(text.ptr, ',', text.len) != NULL], csv, text);
    }
    const shunt_csv_number *number = by_point ? &point : &comma;
    int64_t integer = 0;
    bool fits = number->whole && shunt_str_to_i64((shunt_str){number->text, number->len}, &integer);
    c->fractions |= !fits;
    c->long_integers |= integer > EXACT_IN_A_DOUBLE || integer < -EXACT_IN_A_DOUBLE;
    c->infinities |= !number->finite && number->text[0] != 'N';
    return true;
}

static void survey_cell(survey *s, const shunt_sheet *sheet, size_t at)
{
    column_survey *c = &s->columns[at];
    shunt_type type = sheet->columns[at].type;
    shunt_str text = shunt_csv_trim(sheet->csv.cells[at].text);
    if (type == SHUNT_TYPE_DATE || type == SHUNT_TYPE_TIMESTAMP) {
        survey_date(s, &sheet->csv, text);
        survey_zone(s, sheet, type == SHUNT_TYPE_TIMESTAMP ? text : SHUNT_STR(""));
    } else if (type == SHUNT_TYPE_UNTYPED && shunt_sheet_marks_as_text(sheet, at)) {
        c->texts += text.len > 0;
    } else if (shunt_str_is_nocase(text, "true") || shunt_str_is_nocase(text, "false")) {
        c->booleans++;
    } else if (type == SHUNT_TYPE_UNTYPED || shunt_type_width(type) > 1) {
        *(survey_number(c, &sheet->csv, text) ? &c->numbers : &c->texts) += 1;
    }
}

static void survey_row(survey *s, const shunt_sheet *sheet)
{
    const shunt_csv *csv = &sheet->csv;
    if (csv->fault != NULL || csv->count < sheet->column_count ||
        !survey_time(s, csv, shunt_csv_trim(csv->cells[sheet->time_at].text))) {
        return;
    }
    survey_zone(s, sheet, shunt_csv_trim(csv->cells[sheet->time_at].text));
    for (size_t i = 0; i < sheet->series_count; i++) {
        if (!shunt_sheet_is_null(sheet, sheet->series[i])) {
            survey_cell(s, sheet, sheet->series[i]);
        }
    }
}

/* A column is of the kind of most of its cells, so a stray word among numbers is a bad row and not a text. */
static void settle_types(shunt_sheet *sheet, const survey *s)
{
    sheet->sends_text = true;
    for (size_t i = 0; i < sheet->series_count; i++) {
        shunt_sheet_column *column = &sheet->columns[sheet->series[i]];
        const column_survey *c = &s->columns[sheet->series[i]];
        if (column->declared) {
            sheet->sends_text = false;
        } else if (c->numbers > 0 && c->numbers >= c->texts && c->numbers > c->booleans) {
            column->type = c->long_integers && !c->fractions ? SHUNT_TYPE_INT64 : SHUNT_TYPE_DOUBLE;
            sheet->sends_text &= column->type == SHUNT_TYPE_DOUBLE && !c->infinities;
        } else {
            column->type = c->booleans > 0 && c->booleans >= c->texts ? SHUNT_TYPE_BOOLEAN : SHUNT_TYPE_TEXT;
        }
    }
}

static shunt_status settle_decimal(shunt_sheet *sheet, const survey *s, shunt_error *err)
{
    uint64_t points = 0, commas = 0;
    const witness *doubtful[2] = {NULL, NULL};
    for (size_t i = 0; i < sheet->column_count; i++) {
        const column_survey *c = &s->columns[i];
        if (shunt_type_width(sheet->columns[i].type) > 1) {
            points += c->only_point;
            commas += c->only_comma;
            doubtful[0] = doubtful[0] == NULL && c->doubtful[0].line > 0 ? &c->doubtful[0] : doubtful[0];
            doubtful[1] = doubtful[1] == NULL && c->doubtful[1].line > 0 ? &c->doubtful[1] : doubtful[1];
        }
    }
    /* 1.234 is taken as it looks, unless something hints at a land of decimal commas. */
    const witness *w = doubtful[1] != NULL                         ? doubtful[1]
                       : commas > 0 || sheet->csv.separator == ';' ? doubtful[0]
                                                                   : NULL;
    if (w != NULL && (points > 0) == (commas > 0)) {
        return shunt_fail(err, SHUNT_ERR_INVALID,
                          "line %" PRIu64 ": the mark in %s could stand before decimals or between thousands; give "
                          "--decimal point or --decimal comma",
                          w->line, w->text);
    }
    sheet->options.decimal = commas > points ? ',' : '.';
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

/* Numbers count in the gateway's unit, unless all of them are times of this century in a coarser one. */
static shunt_status settle_unit(shunt_sheet *sheet, const survey *s, shunt_error *err)
{
    static const struct {
        const char *looks_like, *remedy;
        int64_t unit_ns;
        shunt_span century;
    } guesses[] = {
        {"a spreadsheet's serial date", "give --time-unit days", SHUNT_DAY_NS, {36526, 73051}},
        {"a date without separators", "write it as 2024-02-29", SHUNT_DAY_NS, {20000101, 21000101}},
        {"seconds since 1970", "give --time-unit s", 1000000000, {946684800, 4102444800}},
        {"milliseconds since 1970", "give --time-unit ms", 1000000, {946684800000, 4102444800000}},
        {"microseconds since 1970", "give --time-unit us", 1000, {946684800000000, 4102444800000000}},
    };
    const char *own = shunt_precision_name(sheet->options.precision);
    sheet->options.unit_ns = shunt_precision_ns(sheet->options.precision);
    for (size_t i = 0; i < SHUNT_COUNT(guesses) && s->first_number.line > 0; i++) {
        if (guesses[i].unit_ns > sheet->options.unit_ns && s->numbers.first >= guesses[i].century.first &&
            s->numbers.last <= guesses[i].century.last) {
            return shunt_fail(err, SHUNT_ERR_INVALID,
                              "line %" PRIu64 ": the time %s looks like %s, but the gateway counts in %s; %s, or give "
                              "--time-unit %s if it does mean 1970",
                              s->first_number.line, s->first_number.text, guesses[i].looks_like, own, guesses[i].remedy,
                              own);
        }
    }
    return SHUNT_OK;
}

static shunt_status settle_zone(const shunt_sheet *sheet, const survey *s, shunt_error *err)
{
    if (s->doubtful_zone.line == 0) {
        return SHUNT_OK;
    }
    return shunt_fail(err, SHUNT_ERR_INVALID,
                      "line %" PRIu64 ": %s has no offset, and this machine's zone is %s; give --time-zone local, "
                      "--time-zone UTC, or the zone that the file was written in",
                      s->doubtful_zone.line, s->doubtful_zone.text, sheet->options.rival_name);
}

shunt_status shunt_sheet_survey(shunt_sheet *sheet, const char *progress_label, shunt_error *err)
{
    survey s = {.columns = calloc(sheet->column_count, sizeof *s.columns),
                .orders = (1U << SHUNT_DATE_ORDERS) - 1,
                .numbers = SHUNT_NO_TIME};
    if (s.columns == NULL) {
        return shunt_fail_memory(err);
    }
    shunt_status status;
    while ((status = shunt_sheet_next(sheet, err)) == SHUNT_OK && sheet->csv.count > 0) {
        survey_row(&s, sheet);
        shunt_progress_show(progress_label, shunt_csv_input_done(&sheet->csv.input), sheet->csv.input.size);
    }
    settle_types(sheet, &s);
    const shunt_sheet_options *given = &sheet->options;
    bool settled = status == SHUNT_OK && (given->decimal != 0 || settle_decimal(sheet, &s, err) == SHUNT_OK) &&
                   (given->date_order != SHUNT_DATE_ORDERS || settle_date_order(sheet, &s, err) == SHUNT_OK) &&
                   (given->unit_ns != 0 || settle_unit(sheet, &s, err) == SHUNT_OK) &&
                   settle_zone(sheet, &s, err) == SHUNT_OK;
    free(s.columns);
    return settled ? shunt_csv_rewind(&sheet->csv, err) : SHUNT_ERR_INVALID;
}
