/* One row of a surveyed sheet, as entries of an insert. What reads a cell returns what is wrong with it, or NULL. */
#include <math.h>
#include <stdlib.h>

#include "pipe/csv/number.h"
#include "pipe/import/steps.h"

/* A spreadsheet shows a number from here on with an exponent, and saves only the digits that it shows. */
#define ROUNDED_FROM 1e11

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
                                : "is not a number, as most of the column is (see --missing and --type)";
    }
    double real = column->type == SHUNT_TYPE_FLOAT ? strtof(number.text, NULL) : strtod(number.text, NULL);
    bool as_text = column->sends_text && !isinf(real); /* IoTDB reads no infinity from text */
    shunt_buf_u8(&sheet->values, as_text ? SHUNT_TYPE_UNTYPED : (uint8_t)column->type);
    if (column->type != SHUNT_TYPE_FLOAT && column->type != SHUNT_TYPE_DOUBLE) {
        return put_integer(&sheet->values, column->type, &number);
    }
    if (as_text) {
        /* pandas writes the integers of a column with gaps as 1200.0, which a series of integers would refuse. */
        shunt_str digits = {number.text, number.len};
        if (number.len > 2 && number.text[number.len - 3] != '-') {
            shunt_str_strip_suffix(&digits, ".0");
        }
        shunt_buf_sized(&sheet->values, digits);
    } else if (column->type == SHUNT_TYPE_FLOAT) {
        shunt_buf_float(&sheet->values, (float)real);
    } else {
        shunt_buf_double(&sheet->values, real);
    }
    return isinf(real) && number.finite ? "is too large for its type" : NULL;
}

static const char *put_boolean(shunt_sheet *sheet, const shunt_sheet_column *column, shunt_str text)
{
    bool truth = shunt_str_is_nocase(text, "true") || shunt_str_is(text, "1");
    if (column->sends_text) {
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

static void put_text(shunt_sheet *sheet, const shunt_sheet_column *column, shunt_csv_cell cell)
{
    shunt_str text = cell.text;
    if (!cell.quoted && text.len > 2 && text.ptr[0] == '`' && text.ptr[text.len - 1] == '`' &&
        memchr(text.ptr, sheet->csv.separator, text.len) != NULL) {
        text = (shunt_str){text.ptr + 1, text.len - 2};
    }
    /* A target takes one pair of quotes off, and leaves what is inside them as text. */
    shunt_value inferred =
        column->sends_text ? shunt_value_infer(text, &sheet->scratch) : (shunt_value){SHUNT_TYPE_TEXT, text};
    size_t quotes =
        column->sends_text && (inferred.type != SHUNT_TYPE_TEXT || inferred.bytes.len != text.len || text.len == 0);
    shunt_buf_be32(&sheet->values, (uint32_t)(text.len + 2 * quotes));
    shunt_buf_put(&sheet->values, "\"", quotes);
    shunt_buf_put(&sheet->values, text.ptr, text.len);
    shunt_buf_put(&sheet->values, "\"", quotes);
}

static const char *put_value(shunt_sheet *sheet, const shunt_sheet_column *column, shunt_csv_cell cell)
{
    shunt_str text = shunt_csv_trim(cell.text);
    if (column->type >= SHUNT_TYPE_INT32 && column->type <= SHUNT_TYPE_DOUBLE) {
        return put_number(sheet, column, text);
    }
    shunt_buf_u8(&sheet->values, column->sends_text ? SHUNT_TYPE_UNTYPED : (uint8_t)column->type);
    const char *fault = NULL;
    if (shunt_type_is_text(column->type)) {
        put_text(sheet, column, cell);
    } else if (column->type == SHUNT_TYPE_DATE) {
        int32_t day = 0;
        fault = shunt_sheet_read_date(sheet, text, &day);
        shunt_buf_be32(&sheet->values, (uint32_t)day);
    } else if (column->type == SHUNT_TYPE_TIMESTAMP) {
        int64_t time = 0;
        fault = shunt_sheet_read_stamp(sheet, text, &time);
        shunt_buf_be64(&sheet->values, (uint64_t)time);
    } else {
        fault = column->type == SHUNT_TYPE_BLOB ? put_blob(sheet, text) : put_boolean(sheet, column, text);
    }
    return fault;
}

static shunt_status refuse_cell(size_t at, shunt_str heading, shunt_str text, const char *fault, shunt_error *err)
{
    return shunt_fail(err, SHUNT_ERR_INVALID, "column %zu, %.*s: '%.*s' %s", at + 1, SHUNT_STR_ARG(heading),
                      (int)SHUNT_MIN(text.len, 60), text.ptr, fault);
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
        if ((i >= sheet->column_count || sheet->columns[i].role == SHUNT_COLUMN_BLANK) &&
            shunt_csv_trim(csv->cells[i].text).len > 0) {
            return shunt_fail(err, SHUNT_ERR_INVALID,
                              "column %zu has a value but no heading; a cell that holds the separator needs quotes",
                              i + 1);
        }
    }
    return SHUNT_OK;
}

/* Adds a cell to the names and values at hand. Returns whether it had a value that could be read. The first cell that
 * cannot be read is described in *bad. */
static bool read_cell(shunt_sheet *sheet, const shunt_sheet_column *column, size_t at, shunt_error *bad)
{
    shunt_presence presence = shunt_sheet_presence(sheet, column, at);
    if (presence == SHUNT_CELL_GAP) {
        shunt_quote_note(&sheet->first_gap, sheet, shunt_sheet_cell(sheet, at));
        sheet->gaps++;
    }
    if (presence != SHUNT_CELL_VALUE) {
        return false;
    }
    size_t start = sheet->values.len;
    const char *fault = put_value(sheet, column, sheet->csv.cells[at]);
    if (fault != NULL) {
        sheet->values.len = start;
        if (bad->status == SHUNT_OK) {
            bad->status = refuse_cell(at, column->heading, sheet->csv.cells[at].text, fault, bad);
        }
        return false;
    }
    shunt_buf_sized(&sheet->names, column->name);
    return true;
}

/* Adds the entry for the device of series[*next], and moves *next past its columns. False if memory ran out. */
static bool read_device(shunt_sheet *sheet, const shunt_track *track, shunt_entry row, size_t *next,
                        shunt_insert *insert, shunt_error *bad)
{
    shunt_str device = shunt_sheet_column_at(sheet, track, sheet->series[*next])->device;
    sheet->names.len = sheet->values.len = 0;
    for (; *next < sheet->series_count; ++*next) {
        const shunt_sheet_column *column = shunt_sheet_column_at(sheet, track, sheet->series[*next]);
        if (!shunt_str_equal(column->device, device)) {
            break;
        }
        row.names.count += read_cell(sheet, column, sheet->series[*next], bad);
    }
    row.points = row.names.count;
    row.device = device.ptr != NULL ? device : track->device;
    row.names.packed = shunt_arena_copy(&insert->arena, shunt_buf_str(&sheet->names));
    row.values = shunt_arena_copy(&insert->arena, shunt_buf_str(&sheet->values));
    return !sheet->names.failed && !sheet->values.failed && !sheet->scratch.failed && row.names.packed.ptr != NULL &&
           row.values.ptr != NULL && shunt_insert_add(insert, &row);
}

/* A column that has neither a type nor a value is left out, so that the table does not get it with a made-up type. */
static bool is_in_table(const shunt_sheet_column *column)
{
    return column->role >= SHUNT_COLUMN_SERIES && (column->declared || column->survey != NULL);
}

static bool add_table_columns(shunt_sheet *sheet)
{
    bool fits = true;
    for (const shunt_sheet_column *column = sheet->columns; column < sheet->columns + sheet->column_count && fits;
         column++) {
        shunt_category category = column->role == SHUNT_COLUMN_SERIES      ? SHUNT_CATEGORY_FIELD
                                  : column->role == SHUNT_COLUMN_TABLE_TAG ? SHUNT_CATEGORY_TAG
                                                                           : SHUNT_CATEGORY_ATTRIBUTE;
        fits = !is_in_table(column) ||
               shunt_table_builder_add_column(&sheet->built, column->title, column->type, category);
    }
    return fits;
}

static shunt_status read_table_row(shunt_sheet *sheet, int64_t time, shunt_insert *insert, shunt_error *bad)
{
    if (sheet->built.count == 0 && !add_table_columns(sheet)) {
        return shunt_fail_memory(bad);
    }
    size_t fields = 0;
    for (size_t at = 0, index = 0; at < sheet->column_count; at++) {
        const shunt_sheet_column *column = &sheet->columns[at];
        sheet->names.len = sheet->values.len = 0;
        if (is_in_table(column)) {
            bool has_value = read_cell(sheet, column, at, bad) && !sheet->values.failed;
            shunt_str after_type =
                has_value ? (shunt_str){sheet->values.data + 1, sheet->values.len - 1} : (shunt_str){0};
            shunt_table_builder_set(&sheet->built, index++, after_type);
            fields += has_value && column->role == SHUNT_COLUMN_SERIES;
        }
    }
    if (bad->status != SHUNT_OK && fields == 0) {
        shunt_table_builder_drop_row(&sheet->built);
        return bad->status;
    }
    shunt_table_builder_end_row(&sheet->built, time);
    shunt_table_parts parts = shunt_table_parts_of(sheet->options.table);
    sheet->names.len = 0;
    shunt_node_read(&sheet->names, parts.table, '\0');
    if (sheet->names.failed || sheet->values.failed || sheet->scratch.failed) {
        return shunt_fail_memory(bad);
    }
    shunt_code code = shunt_table_builder_finish(&sheet->built, parts.database, shunt_buf_str(&sheet->names),
                                                 sheet->options.precision, insert, bad);
    return code == SHUNT_CODE_INTERNAL ? SHUNT_ERR_NO_MEMORY : bad->status;
}

shunt_status shunt_sheet_read_row(shunt_sheet *sheet, shunt_insert *insert, shunt_error *err)
{
    shunt_track *track;
    if (check_shape(sheet, err) != SHUNT_OK || shunt_sheet_track(sheet, &track, err) != SHUNT_OK) {
        return err->status;
    }
    /* The call for typed rows also carries untyped text, so a row that has both stays one row. */
    shunt_entry row = {.rows = 1,
                       .form = sheet->sends_only_text ? SHUNT_FORM_LOOSE_ROW : SHUNT_FORM_ROW,
                       .aligned = sheet->options.aligned};
    const char *fault = shunt_sheet_read_time(sheet, track, &row.time);
    if (fault != NULL) {
        return refuse_cell(sheet->time_at, sheet->columns[sheet->time_at].heading, shunt_sheet_time_text(sheet), fault,
                           err);
    }
    err->status = SHUNT_OK;
    if (sheet->options.table.ptr != NULL) {
        return read_table_row(sheet, row.time, insert, err);
    }
    for (size_t next = 0; next < sheet->series_count;) {
        if (!read_device(sheet, track, row, &next, insert, err)) {
            return shunt_fail_memory(err);
        }
    }
    return err->status;
}
