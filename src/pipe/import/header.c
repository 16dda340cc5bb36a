/* Finding a sheet's header and separator, and what each column holds. */
#include <inttypes.h>
#include <stdlib.h>

#include "common/base/map.h"
#include "pipe/import/sheet.h"
#include "pipe/model/path.h"

/* Takes "(INT32)" off the end of a heading. */
static shunt_type take_type(shunt_str *heading)
{
    shunt_str rest = *heading = shunt_csv_trim(*heading);
    const char *open = shunt_str_strip_suffix(&rest, ")") ? memrchr(rest.ptr, '(', rest.len) : NULL;
    shunt_type type = SHUNT_TYPE_UNTYPED;
    if (open != NULL &&
        shunt_type_parse(shunt_csv_trim((shunt_str){open + 1, (size_t)(rest.ptr + rest.len - open - 1)}), &type)) {
        *heading = shunt_csv_trim((shunt_str){rest.ptr, (size_t)(open - rest.ptr)});
    }
    return type;
}

static bool is_time(shunt_str heading)
{
    return shunt_str_is_nocase(heading, "time") || shunt_str_is_nocase(heading, "timestamp");
}

typedef enum likeness { NO_HEADER, HAS_TIME, IS_HEADER } likeness;

static likeness judge(const shunt_csv *csv)
{
    bool time = false, device = false;
    for (size_t i = 0; i < csv->count; i++) {
        shunt_str heading = csv->cells[i].text;
        take_type(&heading);
        time |= is_time(heading);
        device |= shunt_str_is_nocase(heading, "device") ||
                  (heading.len > 5 && shunt_str_is_nocase((shunt_str){heading.ptr, 5}, "root."));
    }
    return !time ? NO_HEADER : device ? IS_HEADER : HAS_TIME;
}

static shunt_status find_header(shunt_csv *csv, shunt_error *err)
{
    uint64_t time_line = 0;
    bool empty = true;
    for (const char *separator = ",;\t|"; *separator != '\0'; separator++) {
        csv->separator = *separator;
        shunt_status status = shunt_csv_rewind(csv, err);
        for (int row = 0; row <= SHUNT_MAX_TITLE_ROWS && status == SHUNT_OK; row++) {
            status = shunt_csv_next(csv, err);
            likeness found = status == SHUNT_OK ? judge(csv) : NO_HEADER;
            if (found == IS_HEADER) {
                return SHUNT_OK;
            }
            time_line = found == HAS_TIME ? csv->line : time_line;
            empty &= csv->count == 0;
        }
        if (status != SHUNT_OK) {
            return status;
        }
    }
    if (empty) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "the file is empty");
    }
    if (time_line > 0) {
        return shunt_fail(err, SHUNT_ERR_INVALID,
                          "line %" PRIu64 ": the header names no device: add a Device column, or head each column with "
                          "a whole path such as root.plant.d1.temp",
                          time_line);
    }
    return shunt_fail(err, SHUNT_ERR_INVALID,
                      "found no header with a Time column, such as Time,root.plant.d1.temp or Time,Device,temp, in the "
                      "first %d rows; cells may be separated by commas, semicolons, tabs or bars",
                      SHUNT_MAX_TITLE_ROWS);
}

static shunt_status read_series(shunt_sheet *sheet, shunt_sheet_column *column, shunt_str name, shunt_error *err)
{
    shunt_code code = sheet->device_at != SIZE_MAX
                          ? shunt_path_measurement(&name, err)
                          : shunt_path_series(name, &sheet->arena, &column->device, &name, err);
    /* A node of a path may hold what a measurement that is sent alone may not. */
    code = code == SHUNT_CODE_OK ? shunt_path_measurement(&name, err) : code;
    column->name = name;
    return code == SHUNT_CODE_OK ? SHUNT_OK : SHUNT_ERR_INVALID;
}

static shunt_status read_column(shunt_sheet *sheet, size_t at, shunt_map *seen, shunt_error *err)
{
    shunt_sheet_column *column = &sheet->columns[at];
    shunt_str name = column->heading;
    column->type = take_type(&name);
    column->declared = column->type != SHUNT_TYPE_UNTYPED;
    if (at == sheet->time_at || at == sheet->device_at || column->heading.len == 0) {
        return SHUNT_OK;
    }
    shunt_status status = read_series(sheet, column, name, err);
    if (status != SHUNT_OK) {
        return status;
    }
    sheet->series[sheet->series_count++] = (uint32_t)at;
    sheet->scratch.len = 0;
    shunt_buf_sized(&sheet->scratch, column->device);
    shunt_buf_sized(&sheet->scratch, column->name);
    shunt_str key = shunt_arena_copy(&sheet->arena, shunt_buf_str(&sheet->scratch));
    if (sheet->scratch.failed || key.ptr == NULL) {
        return shunt_fail_memory(err);
    }
    if (shunt_map_get(seen, key) != NULL) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "%.*s is there twice", SHUNT_STR_ARG(name));
    }
    return shunt_map_put(seen, key, column) ? SHUNT_OK : shunt_fail_memory(err);
}

static int by_device(const void *a, const void *b, void *context)
{
    const shunt_sheet_column *columns = context;
    uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
    int order = columns[x].device.ptr != NULL ? shunt_str_compare_java(columns[x].device, columns[y].device) : 0;
    return order != 0 ? order : SHUNT_ORDER(x, y);
}

static bool copy_headings(shunt_sheet *sheet)
{
    const shunt_csv *csv = &sheet->csv;
    sheet->header_line = csv->line;
    sheet->header = shunt_arena_copy(&sheet->arena, csv->raw);
    sheet->columns = shunt_arena_alloc(&sheet->arena, csv->count, sizeof *sheet->columns);
    sheet->series = shunt_arena_alloc(&sheet->arena, csv->count, sizeof *sheet->series);
    sheet->time_at = sheet->device_at = SIZE_MAX;
    bool copied = sheet->header.ptr != NULL && sheet->columns != NULL && sheet->series != NULL;
    for (size_t i = 0; i < csv->count && copied; i++) {
        shunt_str heading = sheet->columns[i].heading =
            shunt_arena_copy(&sheet->arena, shunt_csv_trim(csv->cells[i].text));
        copied = heading.ptr != NULL;
        sheet->column_count = heading.len > 0 ? i + 1 : sheet->column_count;
        take_type(&heading);
        if (sheet->time_at == SIZE_MAX && is_time(heading)) {
            sheet->time_at = i;
        } else if (sheet->device_at == SIZE_MAX && shunt_str_is_nocase(heading, "device")) {
            sheet->device_at = i;
        }
    }
    return copied;
}

static shunt_status read_header(shunt_sheet *sheet, shunt_error *err)
{
    if (sheet->csv.fault != NULL) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "line %" PRIu64 ": %s", sheet->csv.line, sheet->csv.fault);
    }
    if (!copy_headings(sheet)) {
        return shunt_fail_memory(err);
    }
    shunt_map seen = {0};
    shunt_status status = SHUNT_OK;
    for (size_t i = 0; i < sheet->column_count && status == SHUNT_OK; i++) {
        status = read_column(sheet, i, &seen, err);
        if (status != SHUNT_OK) {
            shunt_error_wrap(err, "line %" PRIu64 ", column %zu", sheet->header_line, i + 1);
        }
    }
    shunt_map_fini(&seen);
    qsort_r(sheet->series, sheet->series_count, sizeof *sheet->series, by_device, sheet->columns);
    return status;
}

/* Whether the backslashes were written by IoTDB's export, which puts quotes round every text and a backslash before
 * each comma, line break and backslash in it, and before nothing else. */
static shunt_status find_escapes(shunt_sheet *sheet, bool *escapes, shunt_error *err)
{
    shunt_csv *csv = &sheet->csv;
    shunt_status status = SHUNT_OK;
    bool plain_header = memchr(csv->raw.ptr, '"', csv->raw.len) == NULL;
    for (*escapes = false; status == SHUNT_OK && csv->count > 0; status = shunt_csv_next(csv, err)) {
        const char *end = csv->raw.ptr + csv->raw.len, *at = memchr(csv->raw.ptr, '\\', csv->raw.len);
        for (size_t i = 0; at != NULL && i < csv->count; i++) {
            shunt_str text = csv->cells[i].text;
            *escapes |= plain_header && csv->cells[i].quoted && memchr(text.ptr, '\\', text.len) != NULL &&
                        memchr(text.ptr, ',', text.len) == NULL && memchr(text.ptr, '\n', text.len) == NULL;
        }
        for (; at != NULL; at = memchr(at + 2, '\\', (size_t)(end - at - 2))) {
            if (at + 1 == end || at[1] == '\0' || strchr("\\,\"nr", at[1]) == NULL) {
                *escapes = false;
                return SHUNT_OK;
            }
            *escapes |= plain_header && (at[1] == ',' || (at[1] == '"' && at + 2 < end && at[2] != ','));
        }
    }
    return status;
}

shunt_status shunt_sheet_open(shunt_sheet *sheet, const char *path, const shunt_sheet_options *options,
                              shunt_error *err)
{
    *sheet = (shunt_sheet){.options = *options, .csv = {.escapes = options->backslash == SHUNT_BACKSLASH_ESCAPE}};
    if (shunt_csv_input_open(&sheet->csv.input, path, options->encoding, err) != SHUNT_OK ||
        find_header(&sheet->csv, err) != SHUNT_OK) {
        return SHUNT_ERR_INVALID;
    }
    if (options->backslash == SHUNT_BACKSLASH_UNKNOWN && sheet->csv.separator == ',') {
        bool escapes = false;
        shunt_status status = find_escapes(sheet, &escapes, err);
        sheet->csv.escapes = escapes;
        if (status != SHUNT_OK || find_header(&sheet->csv, err) != SHUNT_OK) {
            return SHUNT_ERR_INVALID;
        }
    }
    return read_header(sheet, err);
}

static bool repeats_header(const shunt_sheet *sheet)
{
    const shunt_csv *csv = &sheet->csv;
    for (size_t i = 0; i < SHUNT_MAX(csv->count, sheet->column_count); i++) {
        if (!shunt_str_equal(i < csv->count ? shunt_csv_trim(csv->cells[i].text) : (shunt_str){0},
                             i < sheet->column_count ? sheet->columns[i].heading : (shunt_str){0})) {
            return false;
        }
    }
    return true;
}

shunt_status shunt_sheet_next(shunt_sheet *sheet, shunt_error *err)
{
    shunt_csv *csv = &sheet->csv;
    for (;;) {
        shunt_status status = shunt_csv_next(csv, err);
        shunt_str raw = csv->raw;
        if (status != SHUNT_OK || csv->count == 0) {
            return status;
        }
        if (csv->line <= sheet->header_line || shunt_str_strip_prefix(&raw, SHUNT_REASON_MARK)) {
            continue;
        }
        shunt_str time = sheet->time_at < csv->count ? csv->cells[sheet->time_at].text : (shunt_str){0};
        if ((time.len > 0 && time.ptr[0] >= '0' && time.ptr[0] <= '9') || judge(csv) != IS_HEADER) {
            return SHUNT_OK;
        }
        if (!repeats_header(sheet)) {
            return shunt_fail(err, SHUNT_ERR_INVALID,
                              "line %" PRIu64
                              ": a second table starts here, with other columns; give it a file of its own",
                              csv->line);
        }
    }
}

void shunt_sheet_close(shunt_sheet *sheet)
{
    shunt_csv_fini(&sheet->csv);
    shunt_buf_fini(&sheet->names);
    shunt_buf_fini(&sheet->values);
    shunt_buf_fini(&sheet->scratch);
    shunt_arena_fini(&sheet->arena);
}
