/* One row of a surveyed sheet, as entries of an insert. What reads a cell returns what is wrong with it, or NULL. */
#include <math.h>
#include <stdlib.h>

#include "pipe/csv/number.h"
#include "pipe/import/sheet.h"
#include "pipe/model/path.h"
#include "pipe/model/rows.h"

/* A spreadsheet shows a number from here on with an exponent, and saves only the digits that it shows. */
#define ROUNDED_FROM 1e11

bool shunt_sheet_marks_as_text(const shunt_sheet *sheet, size_t column)
{
    const shunt_csv *csv = &sheet->csv;
    shunt_csv_cell cell = csv->cells[column];
    return cell.quoted && csv->separator == ',' && !csv->cells[sheet->time_at].quoted &&
           (csv->escapes || memchr(cell.text.ptr, ',', cell.text.len) == NULL);
}

static bool is_text(shunt_type type)
{
    return type == SHUNT_TYPE_TEXT || type == SHUNT_TYPE_STRING;
}

bool shunt_sheet_is_null(const shunt_sheet *sheet, size_t column)
{
    shunt_str text = shunt_csv_trim(sheet->csv.cells[column].text);
    shunt_type type = sheet->columns[column].type;
    return (text.len == 0 || shunt_str_is(text, "null") || shunt_str_is(text, "NULL")) &&
           !((is_text(type) || type == SHUNT_TYPE_UNTYPED) && shunt_sheet_marks_as_text(sheet, column));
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

static const char *to_instant(const shunt_sheet *sheet, int64_t ms, bool is_local, int64_t ns, int64_t *time)
{
    if (is_local) {
        shunt_zone_instants found = shunt_zone_from_local(sheet->options.zone, ms);
        if (found.skipped || found.earlier != found.later) {
            return found.skipped ? "was skipped when the clocks of --time-zone went forward"
                                 : "came twice when the clocks of --time-zone went back; add its offset";
        }
        ms = found.earlier;
    }
    int64_t unit = shunt_precision_ns(sheet->options.precision);
    bool beyond = __builtin_mul_overflow(ms, 1000000 / unit, time) || __builtin_add_overflow(*time, ns / unit, time);
    return beyond ? "is out of range" : NULL;
}

static const char *read_numeric_time(const shunt_sheet *sheet, const shunt_csv_number *number, int64_t *time)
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
        return whole < 0 || whole > INT32_MAX
                   ? "is out of range"
                   : to_instant(sheet, (whole - SHUNT_SERIAL_OF_1970) * SHUNT_DAY_MS + llround(fraction * SHUNT_DAY_MS),
                                true, 0, time);
    }
    if (unit <= own) {
        *time = shunt_floor_div(whole, own / unit);
        return fraction == 0 ? NULL : "is not a whole number (see --time-unit)";
    }
    int64_t scale = unit / own;
    bool beyond = __builtin_mul_overflow(whole, scale, time) ||
                  __builtin_add_overflow(*time, llround(fraction * (double)scale), time);
    return beyond ? "is out of range (see --time-unit)" : NULL;
}

static const char *read_date_time(const shunt_sheet *sheet, shunt_str text, int64_t *time)
{
    shunt_csv_date date;
    int32_t day = 0;
    const char *fault = read_day(sheet, text, &date, &day);
    if (fault != NULL) {
        return fault;
    }
    int64_t ms = shunt_csv_date_ms(day, date.time_ns);
    return to_instant(sheet, ms - date.offset_ms, !date.has_offset, date.time_ns % 1000000, time);
}

static const char *read_time(const shunt_sheet *sheet, shunt_str text, int64_t *time)
{
    shunt_csv_number number;
    char decimal = sheet->options.decimal;
    bool numeric = shunt_csv_number_read(text, decimal, &number) ||
                   shunt_csv_number_read(text, decimal == '.' ? ',' : '.', &number);
    const char *fault = text.len == 0 ? "is missing"
                        : numeric     ? read_numeric_time(sheet, &number, time)
                                      : read_date_time(sheet, text, time);
    if (fault == NULL && !shunt_span_holds(shunt_precision_range(sheet->options.precision), *time)) {
        return "is too late for the gateway's timestamp precision (see --time-unit)";
    }
    return fault;
}

static const char *put_integer(shunt_buf *out, shunt_type type, shunt_csv_number *number)
{
    int64_t value;
    size_t len = strcspn(number->text, ".");
    if (strchr(number->text, 'e') != NULL) {
        double real = strtod(number->text, NULL);
        if (fabs(real) >= ROUNDED_FROM || real != trunc(real)) {
            return real != trunc(real) ? "is not a whole number" : "has an exponent, so a spreadsheet has rounded it";
        }
        value = (int64_t)real;
    } else if (!number->finite || len + strspn(number->text + len, ".0") < number->len) {
        return "is not a whole number";
    } else if (!shunt_str_to_i64((shunt_str){number->text, len}, &value)) {
        return "does not fit 64 bits";
    }
    if (type != SHUNT_TYPE_INT32) {
        shunt_buf_be64(out, (uint64_t)value);
        return NULL;
    }
    shunt_buf_be32(out, (uint32_t)value);
    return value >= INT32_MIN && value <= INT32_MAX ? NULL : "does not fit INT32";
}

static const char *put_number(shunt_sheet *sheet, const shunt_sheet_column *column, shunt_str text)
{
    shunt_csv_number number;
    char decimal = sheet->options.decimal;
    if (!shunt_csv_number_read(text, decimal, &number)) {
        if (shunt_csv_number_read(text, decimal == '.' ? ',' : '.', &number)) {
            return "has another decimal mark than the rest of the file (see --decimal)";
        }
        return column->declared ? "is not a number"
                                : "is not a number, as most of the column is; for text, end its heading with (TEXT)";
    }
    if (column->type != SHUNT_TYPE_FLOAT && column->type != SHUNT_TYPE_DOUBLE) {
        return put_integer(&sheet->values, column->type, &number);
    }
    double real = column->type == SHUNT_TYPE_FLOAT ? strtof(number.text, NULL) : strtod(number.text, NULL);
    if (sheet->sends_text) {
        shunt_buf_sized(&sheet->values, (shunt_str){number.text, number.len});
    } else if (column->type == SHUNT_TYPE_FLOAT) {
        shunt_buf_float(&sheet->values, (float)real);
    } else {
        shunt_buf_double(&sheet->values, real);
    }
    return isinf(real) && number.finite ? "is too large for its type" : NULL;
}

static const char *put_boolean(shunt_sheet *sheet, shunt_str text)
{
    bool truth = shunt_str_is_nocase(text, "true") || shunt_str_is(text, "1");
    if (sheet->sends_text) {
        shunt_buf_sized(&sheet->values, shunt_str_of(truth ? "true" : "false"));
    } else {
        shunt_buf_u8(&sheet->values, truth);
    }
    return truth || shunt_str_is_nocase(text, "false") || shunt_str_is(text, "0") ? NULL : "is not true or false";
}

static const char *put_blob(shunt_sheet *sheet, shunt_str text)
{
    bool literal = shunt_str_strip_prefix(&text, "X'") && shunt_str_strip_suffix(&text, "'");
    if (!literal && !shunt_str_strip_prefix(&text, "0x")) {
        shunt_str_strip_prefix(&text, "0X");
    }
    bool read = shunt_hex_read(text, &sheet->scratch);
    shunt_buf_sized(&sheet->values, shunt_buf_str(&sheet->scratch));
    return read ? NULL : "is not pairs of hex digits";
}

static void put_text(shunt_sheet *sheet, shunt_csv_cell cell)
{
    shunt_str text = cell.text;
    if (!cell.quoted && text.len > 2 && text.ptr[0] == '`' && text.ptr[text.len - 1] == '`' &&
        memchr(text.ptr, sheet->csv.separator, text.len) != NULL) {
        text = (shunt_str){text.ptr + 1, text.len - 2};
    }
    /* A target takes one pair of quotes off, and leaves what is inside them as text. */
    shunt_value inferred =
        sheet->sends_text ? shunt_value_infer(text, &sheet->scratch) : (shunt_value){SHUNT_TYPE_TEXT, text};
    size_t quotes =
        sheet->sends_text && (inferred.type != SHUNT_TYPE_TEXT || inferred.bytes.len != text.len || text.len == 0);
    shunt_buf_be32(&sheet->values, (uint32_t)(text.len + 2 * quotes));
    shunt_buf_put(&sheet->values, "\"", quotes);
    shunt_buf_put(&sheet->values, text.ptr, text.len);
    shunt_buf_put(&sheet->values, "\"", quotes);
}

static const char *put_value(shunt_sheet *sheet, const shunt_sheet_column *column, shunt_csv_cell cell)
{
    shunt_str text = shunt_csv_trim(cell.text);
    shunt_buf_u8(&sheet->values, sheet->sends_text ? SHUNT_TYPE_UNTYPED : (uint8_t)column->type);
    const char *fault = NULL;
    int64_t time = 0;
    if (is_text(column->type)) {
        put_text(sheet, cell);
    } else if (column->type == SHUNT_TYPE_DATE) {
        shunt_csv_date date;
        int32_t day = 0;
        fault = read_day(sheet, text, &date, &day);
        fault = fault == NULL && date.time_ns != 0 ? "has a time of day, which a DATE cannot hold" : fault;
        shunt_buf_be32(&sheet->values, (uint32_t)day);
    } else if (column->type == SHUNT_TYPE_TIMESTAMP) {
        fault = shunt_str_to_i64(text, &time) ? NULL : read_date_time(sheet, text, &time);
        shunt_buf_be64(&sheet->values, (uint64_t)time);
    } else if (column->type == SHUNT_TYPE_BOOLEAN) {
        fault = put_boolean(sheet, text);
    } else {
        fault = column->type == SHUNT_TYPE_BLOB ? put_blob(sheet, text) : put_number(sheet, column, text);
    }
    return fault;
}

static shunt_status refuse_cell(const shunt_sheet *sheet, size_t column, const char *fault, shunt_error *err)
{
    shunt_str text = sheet->csv.cells[column].text;
    return shunt_fail(err, SHUNT_ERR_INVALID, "column %zu, %.*s: '%.*s' %s", column + 1,
                      SHUNT_STR_ARG(sheet->columns[column].heading), (int)SHUNT_MIN(text.len, 60), text.ptr, fault);
}

static shunt_status check_shape(const shunt_sheet *sheet, shunt_error *err)
{
    const shunt_csv *csv = &sheet->csv;
    if (csv->fault != NULL) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "%s", csv->fault);
    }
    if (csv->count < sheet->column_count) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "the header has %zu cells, and this row only %zu",
                          sheet->column_count, csv->count);
    }
    for (size_t i = 0; i < csv->count; i++) {
        if ((i >= sheet->column_count || sheet->columns[i].heading.len == 0) &&
            shunt_csv_trim(csv->cells[i].text).len > 0) {
            return shunt_fail(err, SHUNT_ERR_INVALID,
                              "column %zu has a value but no heading; a cell that holds the separator needs quotes",
                              i + 1);
        }
    }
    return SHUNT_OK;
}

/* Adds the entry for the device of series[*at], and moves *at past its columns. */
static shunt_status read_device(shunt_sheet *sheet, shunt_entry row, size_t *at, shunt_insert *insert, shunt_error *err)
{
    shunt_str device = sheet->columns[sheet->series[*at]].device;
    sheet->names.len = sheet->values.len = 0;
    for (; *at < sheet->series_count && shunt_str_equal(sheet->columns[sheet->series[*at]].device, device); ++*at) {
        size_t column = sheet->series[*at];
        if (!shunt_sheet_is_null(sheet, column)) {
            const char *fault = put_value(sheet, &sheet->columns[column], sheet->csv.cells[column]);
            if (fault != NULL) {
                return refuse_cell(sheet, column, fault, err);
            }
            shunt_buf_sized(&sheet->names, sheet->columns[column].name);
            row.points = ++row.names.count;
        }
    }
    row.device = device.ptr != NULL ? device : row.device;
    row.names.packed = shunt_arena_copy(&insert->arena, shunt_buf_str(&sheet->names));
    row.values = shunt_arena_copy(&insert->arena, shunt_buf_str(&sheet->values));
    bool added = !sheet->names.failed && !sheet->values.failed && !sheet->scratch.failed && row.device.ptr != NULL &&
                 row.names.packed.ptr != NULL && row.values.ptr != NULL && shunt_insert_add(insert, &row);
    return added ? SHUNT_OK : shunt_fail_memory(err);
}

shunt_status shunt_sheet_read_row(shunt_sheet *sheet, shunt_insert *insert, shunt_error *err)
{
    shunt_status status = check_shape(sheet, err);
    if (status != SHUNT_OK) {
        return status;
    }
    shunt_entry row = {.rows = 1,
                       .form = sheet->sends_text ? SHUNT_FORM_LOOSE_ROW : SHUNT_FORM_ROW,
                       .aligned = sheet->options.aligned};
    const char *fault = read_time(sheet, shunt_csv_trim(sheet->csv.cells[sheet->time_at].text), &row.time);
    if (fault != NULL) {
        return refuse_cell(sheet, sheet->time_at, fault, err);
    }
    if (sheet->device_at != SIZE_MAX) {
        row.device = shunt_csv_trim(sheet->csv.cells[sheet->device_at].text);
        if (row.device.len == 0) {
            return refuse_cell(sheet, sheet->device_at, "is missing", err);
        }
        if (shunt_path_device(&row.device, &insert->arena, err) != SHUNT_CODE_OK) {
            return SHUNT_ERR_INVALID;
        }
        row.device = shunt_arena_copy(&insert->arena, row.device);
    }
    size_t count = insert->count;
    uint64_t points = insert->points;
    for (size_t at = 0; at < sheet->series_count && status == SHUNT_OK;) {
        status = read_device(sheet, row, &at, insert, err);
    }
    if (status != SHUNT_OK) {
        insert->count = count;
        insert->points = points;
    }
    return status;
}
