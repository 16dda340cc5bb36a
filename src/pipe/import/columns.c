/* What each column of a sheet is for, and the series that its headings, devices and tags stand for. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/nearest.h"
#include "common/base/scan.h"
#include "pipe/import/steps.h"
#include "pipe/model/path.h"

/* ---- Names ---- */

/* In any case, so that "ROOT.a.b" is refused as a path and not quoted as a name. */
static bool is_path(shunt_str text)
{
    return shunt_scan_nocase(&text, SHUNT_STR("root."));
}

/* Appends a name as a node: as it is if IoTDB takes it so, or else in backquotes and with plain blanks. */
static void append_node(shunt_buf *out, shunt_str name, bool in_device)
{
    shunt_arena arena = {0};
    char path[SHUNT_MAX_PATH_BYTES + 8];
    shunt_str probe = name = shunt_csv_trim(name);
    if (in_device && name.len <= SHUNT_MAX_PATH_BYTES && memchr(name.ptr, '.', name.len) == NULL) {
        probe = (shunt_str){path, (size_t)snprintf(path, sizeof path, "root.%.*s", (int)name.len, name.ptr)};
    }
    bool legal = (probe.ptr == path ? shunt_path_device(&probe, &arena, NULL) : shunt_path_measurement(&probe, NULL)) ==
                 SHUNT_CODE_OK;
    shunt_arena_fini(&arena);
    if (legal || name.len == 0 || name.ptr[0] == '`') {
        shunt_buf_append(out, name.ptr, name.len);
        return;
    }
    shunt_buf_putc(out, '`');
    while (name.len > 0) {
        if (shunt_str_strip_prefix(&name, "\xc2\xa0") || shunt_str_strip_prefix(&name, "\n")) {
            shunt_buf_putc(out, ' ');
            continue;
        }
        shunt_buf_append(out, name.ptr[0] == '`' ? "``" : name.ptr, name.ptr[0] == '`' ? 2 : 1);
        shunt_scan_skip(&name, 1);
    }
    shunt_buf_putc(out, '`');
}

/* A dot between brackets or backquotes does not end a node. */
static void append_path(shunt_buf *out, shunt_str path, bool is_series)
{
    shunt_buf_append(out, path.ptr, strlen("root"));
    size_t start = strlen("root."), depth = 0;
    bool quoted = false;
    for (size_t at = start; at <= path.len; at++) {
        char c = at < path.len ? path.ptr[at] : '\0';
        quoted ^= c == '`';
        depth += !quoted && (c == '(' || c == '[');
        depth -= !quoted && depth > 0 && (c == ')' || c == ']');
        if (at == path.len || (c == '.' && !quoted && depth == 0)) {
            shunt_buf_putc(out, '.');
            append_node(out, (shunt_str){path.ptr + start, at - start}, !is_series || at < path.len);
            start = at + 1;
        }
    }
}

/* The text as a whole path, below --device unless it is one already. Absent if memory ran out. */
static shunt_str make_path(shunt_sheet *sheet, shunt_str text, bool is_series)
{
    shunt_buf *out = &sheet->scratch;
    shunt_buf_clear(out);
    if (is_path(text)) {
        append_path(out, text, is_series);
    } else {
        shunt_buf_append(out, sheet->options.device.ptr, sheet->options.device.len);
        shunt_buf_puts(out, out->len > 0 ? "." : "");
        append_node(out, text, !is_series);
    }
    return out->failed ? (shunt_str){0} : shunt_arena_copy(&sheet->arena, shunt_buf_str(out));
}

static shunt_status name_series(shunt_sheet *sheet, shunt_sheet_column *column, shunt_error *err)
{
    if (sheet->device_at != SHUNT_NO_COLUMN && !is_path(column->title)) {
        shunt_buf_clear(&sheet->scratch);
        append_node(&sheet->scratch, column->title, false);
        column->name = shunt_arena_copy(&sheet->arena, shunt_buf_str(&sheet->scratch));
    } else if (is_path(column->title) || sheet->options.device.ptr != NULL) {
        column->name = make_path(sheet, column->title, true);
        if (column->name.ptr != NULL &&
            shunt_path_series(column->name, &sheet->arena, &column->device, &column->name, err) != SHUNT_CODE_OK) {
            return err->status;
        }
    } else {
        return shunt_fail(err, SHUNT_ERR_INVALID,
                          "nothing names the device of %.*s; give it, as in --device root.plant.d1, or use "
                          "--ignore-column or --table",
                          SHUNT_STR_ARG(column->title));
    }
    if (column->name.ptr == NULL || sheet->scratch.failed) {
        return shunt_fail_memory(err);
    }
    return shunt_path_measurement(&column->name, err) == SHUNT_CODE_OK ? SHUNT_OK : SHUNT_ERR_INVALID;
}

static shunt_str series_key(shunt_sheet *sheet, const shunt_sheet_column *column)
{
    shunt_buf_clear(&sheet->scratch);
    shunt_buf_append(&sheet->scratch, column->device.ptr, column->device.len);
    shunt_buf_putc(&sheet->scratch, '.');
    shunt_buf_append(&sheet->scratch, column->name.ptr, column->name.len);
    return sheet->scratch.failed ? (shunt_str){0} : shunt_arena_copy(&sheet->arena, shunt_buf_str(&sheet->scratch));
}

/* ---- Types ---- */

/* Whether a value of --type is about this column. */
static bool gives_type(const char *word, const shunt_sheet_column *column, shunt_type *type)
{
    const char *equals = strrchr(word, '=');
    shunt_str name = {word, equals != NULL ? (size_t)(equals - word) : 0};
    return equals != NULL &&
           (shunt_str_equal_nocase(name, column->title) || shunt_str_equal_nocase(name, column->heading)) &&
           shunt_type_parse(shunt_str_of(equals + 1), type);
}

static void declare(const shunt_sheet *sheet, shunt_sheet_column *column)
{
    for (size_t i = 0; i < sheet->options.types.count; i++) {
        gives_type(sheet->options.types.items[i], column, &column->type);
    }
    column->declared = column->type != SHUNT_TYPE_UNTYPED;
}

shunt_status shunt_sheet_check_types(const shunt_sheet *sheet, shunt_error *err)
{
    for (size_t i = 0; i < sheet->options.types.count; i++) {
        const char *word = sheet->options.types.items[i];
        bool used = false;
        shunt_type type;
        for (size_t at = 0; at < sheet->column_count + sheet->tag_count && !used; at++) {
            used = gives_type(
                word, at < sheet->column_count ? &sheet->columns[at] : sheet->tags[at - sheet->column_count], &type);
        }
        if (!used) {
            return shunt_fail(err, SHUNT_ERR_INVALID, "--type %s: the file has no such column or tag", word);
        }
    }
    return SHUNT_OK;
}

/* "rpm(INT23)" is a slip, where "flow (l/s)" is a name. */
static shunt_status refuse_mistyped_type(shunt_str title, shunt_error *err)
{
    const char *open = shunt_str_strip_suffix(&title, ")") ? memrchr(title.ptr, '(', title.len) : NULL;
    if (open == NULL || open == title.ptr || open[-1] == ' ') {
        return SHUNT_OK;
    }
    shunt_nearest nearest = {.wanted = {open + 1, (size_t)(title.ptr + title.len - open - 1)}};
    for (int code = 0; code <= SHUNT_TYPE_STRING && nearest.wanted.len >= 4; code++) {
        if (shunt_type_name(code) != NULL) {
            shunt_nearest_offer(&nearest, shunt_str_of(shunt_type_name(code)));
        }
    }
    shunt_str meant = shunt_str_is_nocase(nearest.wanted, "INT") ? SHUNT_STR("INT32") : nearest.best;
    if (meant.len == 0 || strspn(open + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789") != nearest.wanted.len) {
        return SHUNT_OK;
    }
    return shunt_fail(
        err, SHUNT_ERR_INVALID,
        "there is no type %.*s; did you mean %.*s? If it is part of the name, put a blank before its bracket",
        SHUNT_STR_ARG(nearest.wanted), SHUNT_STR_ARG(meant));
}

/* ---- Roles ---- */

static bool copy_headings(shunt_sheet *sheet)
{
    const shunt_csv *csv = &sheet->csv;
    sheet->header_line = csv->line;
    sheet->header = shunt_arena_copy(&sheet->arena, csv->raw);
    sheet->columns = shunt_arena_alloc(&sheet->arena, csv->count, sizeof *sheet->columns);
    sheet->series = shunt_arena_alloc(&sheet->arena, csv->count, sizeof *sheet->series);
    if (sheet->header.ptr == NULL || sheet->columns == NULL || sheet->series == NULL) {
        return false;
    }
    for (size_t i = 0; i < csv->count; i++) {
        shunt_sheet_column *column = &sheet->columns[i];
        column->title = column->heading = shunt_arena_copy(&sheet->arena, shunt_sheet_cell(sheet, i));
        if (column->heading.ptr == NULL) {
            return false;
        }
        column->type = shunt_heading_take_type(&column->title);
        bool ignored = shunt_words_have(&sheet->options.ignored, column->title) ||
                       shunt_words_have(&sheet->options.ignored, column->heading);
        column->role = ignored                   ? SHUNT_COLUMN_IGNORED
                       : column->heading.len > 0 ? SHUNT_COLUMN_SERIES
                                                 : SHUNT_COLUMN_BLANK;
        sheet->column_count = column->heading.len > 0 ? i + 1 : sheet->column_count;
    }
    return true;
}

/* The first column that has no other role yet, and one of these headings. */
static size_t find_column(const shunt_sheet *sheet, const char *headings, const char *exact)
{
    for (size_t i = 0; i < sheet->column_count; i++) {
        const shunt_sheet_column *column = &sheet->columns[i];
        if (column->role == SHUNT_COLUMN_SERIES && (exact != NULL ? shunt_str_is_nocase(column->heading, exact)
                                                                  : shunt_heading_is(column->heading, headings))) {
            return i;
        }
    }
    return SHUNT_NO_COLUMN;
}

static size_t assign(shunt_sheet *sheet, size_t at, shunt_column_role role)
{
    if (at != SHUNT_NO_COLUMN) {
        sheet->columns[at].role = role;
    }
    return at;
}

/* The first rows tell whether the time has its date elsewhere, and whether the first column only numbers the rows. */
static shunt_status look_below(shunt_sheet *sheet, bool *lacks_date, bool *is_numbered, shunt_error *err)
{
    for (int row = 0; row < SHUNT_MAX_TITLE_ROWS; row++) {
        if (shunt_sheet_next(sheet, err) != SHUNT_OK) {
            return err->status;
        }
        if (sheet->csv.count == 0) {
            break;
        }
        if (shunt_sheet_row_is_whole(sheet) && shunt_sheet_cell(sheet, sheet->time_at).len > 0) {
            shunt_str first = shunt_sheet_cell(sheet, 0);
            *lacks_date |= shunt_csv_is_time_of_day(shunt_sheet_cell(sheet, sheet->time_at));
            shunt_str_strip_suffix(&first, ".0");
            *is_numbered &= shunt_scan_count_digits(first) == first.len;
        }
    }
    return shunt_csv_rewind(&sheet->csv, err);
}

static shunt_status assign_roles(shunt_sheet *sheet, size_t time_at, shunt_error *err)
{
    shunt_sheet_options *options = &sheet->options;
    bool lacks_date = false, is_numbered = true;
    sheet->time_at = assign(sheet, time_at != SHUNT_NO_COLUMN ? time_at : 0, SHUNT_COLUMN_TIME);
    if (look_below(sheet, &lacks_date, &is_numbered, err) != SHUNT_OK) {
        return err->status;
    }
    if (sheet->time_at != 0 && is_numbered &&
        (sheet->columns[0].heading.len == 0 || shunt_str_is(sheet->columns[0].heading, "Unnamed: 0"))) {
        assign(sheet, 0, SHUNT_COLUMN_IGNORED);
    }
    const char *date = options->time_columns.count > 1 ? options->time_columns.items[0] : NULL;
    lacks_date |= date != NULL;
    sheet->date_at =
        lacks_date ? assign(sheet, find_column(sheet, "date|day|dateutc", date), SHUNT_COLUMN_DATE) : SHUNT_NO_COLUMN;
    if (lacks_date && sheet->date_at == SHUNT_NO_COLUMN) {
        return shunt_fail(err, SHUNT_ERR_INVALID,
                          "line %" PRIu64
                          ": the times have no date, and there is no column %s; give --time-column twice, "
                          "for the date and then for the time of day",
                          sheet->header_line, date != NULL ? date : "Date");
    }
    if (options->rival_name != NULL &&
        shunt_heading_is(sheet->columns[sheet->time_at].heading, "timeutc|timestamputc|datetimeutc")) {
        options->rival_zone = NULL;
    }
    if (options->table.ptr != NULL) {
        sheet->device_at = sheet->tag_at = SHUNT_NO_COLUMN;
        return SHUNT_OK;
    }
    sheet->device_at = assign(sheet, find_column(sheet, "device", NULL), SHUNT_COLUMN_DEVICE);
    bool has_tags = sheet->device_at == SHUNT_NO_COLUMN && find_column(sheet, "value", NULL) != SHUNT_NO_COLUMN;
    sheet->tag_at =
        has_tags ? assign(sheet, find_column(sheet, SHUNT_TAG_HEADINGS, NULL), SHUNT_COLUMN_TAG) : SHUNT_NO_COLUMN;
    return SHUNT_OK;
}

static shunt_status read_series_column(shunt_sheet *sheet, size_t at, shunt_map *seen, shunt_error *err)
{
    shunt_sheet_column *column = &sheet->columns[at];
    sheet->series[sheet->series_count++] = (uint32_t)at;
    declare(sheet, column);
    if (sheet->tag_at != SHUNT_NO_COLUMN) {
        if (at != find_column(sheet, "value", NULL)) {
            return shunt_fail(err, SHUNT_ERR_INVALID,
                              "rows of a tag and a value have no place for %.*s; give --ignore-column '%.*s'",
                              SHUNT_STR_ARG(column->title), SHUNT_STR_ARG(column->title));
        }
        return SHUNT_OK;
    }
    if (refuse_mistyped_type(column->title, err) != SHUNT_OK ||
        (sheet->options.table.ptr != NULL ? shunt_sheet_place_in_table : name_series)(sheet, column, err) != SHUNT_OK) {
        return err->status;
    }
    sheet->series_count -= column->role != SHUNT_COLUMN_SERIES;
    shunt_str key = series_key(sheet, column);
    if (key.ptr != NULL && shunt_map_get(seen, key) != NULL) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "%.*s is there twice", SHUNT_STR_ARG(column->title));
    }
    return key.ptr != NULL && shunt_map_put(seen, key, column) ? SHUNT_OK : shunt_fail_memory(err);
}

static shunt_status check_ignored(const shunt_sheet *sheet, shunt_error *err)
{
    for (size_t i = 0; i < sheet->options.ignored.count; i++) {
        const char *name = sheet->options.ignored.items[i];
        bool found = false;
        for (size_t at = 0; at < sheet->column_count && !found; at++) {
            found = shunt_str_is_nocase(sheet->columns[at].title, name) ||
                    shunt_str_is_nocase(sheet->columns[at].heading, name);
        }
        if (!found) {
            return shunt_fail(err, SHUNT_ERR_INVALID,
                              "--ignore-column %s: the header in line %" PRIu64 " has no such column", name,
                              sheet->header_line);
        }
    }
    return SHUNT_OK;
}

static int by_device(const void *a, const void *b, void *context)
{
    const shunt_sheet_column *columns = context;
    uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
    bool named = columns[x].device.ptr != NULL && columns[y].device.ptr != NULL;
    int order = named ? shunt_str_compare_java(columns[x].device, columns[y].device)
                      : SHUNT_ORDER(columns[x].device.len, columns[y].device.len);
    return order != 0 ? order : SHUNT_ORDER(x, y);
}

shunt_status shunt_sheet_read_columns(shunt_sheet *sheet, shunt_error *err)
{
    const shunt_csv *csv = &sheet->csv;
    if (csv->garbled && csv->input.assumed) {
        return shunt_sheet_refuse_encoding(csv->line, err);
    }
    if (csv->fault != NULL) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "line %" PRIu64 ": %s", csv->line, csv->fault);
    }
    if (!copy_headings(sheet)) {
        return shunt_fail_memory(err);
    }
    if (check_ignored(sheet, err) != SHUNT_OK || assign_roles(sheet, shunt_sheet_find_time(sheet), err) != SHUNT_OK) {
        return err->status;
    }
    shunt_map seen = {0};
    for (size_t i = 0; i < sheet->column_count; i++) {
        if (sheet->columns[i].role == SHUNT_COLUMN_SERIES && read_series_column(sheet, i, &seen, err) != SHUNT_OK) {
            shunt_error_wrap(err, "line %" PRIu64 ", column %zu", sheet->header_line, i + 1);
            shunt_map_fini(&seen);
            return err->status;
        }
    }
    shunt_map_fini(&seen);
    if (sheet->options.table.ptr != NULL && shunt_sheet_check_tags(sheet, err) != SHUNT_OK) {
        return err->status;
    }
    if (sheet->series_count == 0) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "line %" PRIu64 ": the header has no column of values",
                          sheet->header_line);
    }
    qsort_r(sheet->series, sheet->series_count, sizeof *sheet->series, by_device, sheet->columns);
    return SHUNT_OK;
}

/* ---- Tracks ---- */

/* Fills in the track of a tag or device, and gives its canonical name. */
static shunt_status describe_track(shunt_sheet *sheet, shunt_str text, shunt_track *track, shunt_str *key,
                                   shunt_error *err)
{
    if (sheet->tag_at == SHUNT_NO_COLUMN) {
        if (!is_path(text) && sheet->options.device.ptr == NULL) {
            return shunt_fail(err, SHUNT_ERR_INVALID,
                              "the device %.*s is not a path; give what stands before it, as in --device root.plant",
                              SHUNT_STR_ARG(text));
        }
        track->device = make_path(sheet, text, false);
        if (track->device.ptr != NULL && shunt_path_device(&track->device, &sheet->arena, err) != SHUNT_CODE_OK) {
            return err->status;
        }
        *key = track->device;
        return SHUNT_OK;
    }
    shunt_sheet_column tag = {
        .heading = text, .title = text, .role = SHUNT_COLUMN_SERIES, .type = sheet->columns[sheet->series[0]].type};
    declare(sheet, &tag);
    if (name_series(sheet, &tag, err) != SHUNT_OK) {
        return err->status;
    }
    track->column = shunt_arena_alloc(&sheet->arena, 1, sizeof tag);
    if (track->column != NULL) {
        *track->column = tag;
        *key = series_key(sheet, &tag);
    }
    return SHUNT_OK;
}

static shunt_status add_track(shunt_sheet *sheet, shunt_str text, shunt_track **out, shunt_error *err)
{
    if (sheet->track_count++ == SHUNT_MAX_IMPORT_TRACKS) {
        return shunt_fail(err, SHUNT_ERR_TOO_BIG, "line %" PRIu64 ": a file may have up to %d devices or tags",
                          sheet->csv.line, SHUNT_MAX_IMPORT_TRACKS);
    }
    shunt_track *track = shunt_arena_alloc(&sheet->arena, 1, sizeof *track);
    shunt_str key = {0};
    text = shunt_arena_copy(&sheet->arena, text);
    if (track == NULL || text.ptr == NULL) {
        return shunt_fail_memory(err);
    }
    if (describe_track(sheet, text, track, &key, err) != SHUNT_OK) {
        sheet->track_count--;
        return err->status;
    }
    shunt_track *known = key.ptr != NULL ? shunt_map_get(&sheet->tracks, key) : NULL;
    *out = known != NULL ? known : track;
    if (key.ptr == NULL || !shunt_map_put(&sheet->tracks, key, *out) || !shunt_map_put(&sheet->tracks, text, *out)) {
        return shunt_fail_memory(err);
    }
    if (known == NULL && track->column != NULL) {
        shunt_sheet_column **tags = shunt_arena_extend(&sheet->arena, sheet->tags, sheet->tag_count,
                                                       &sheet->tag_capacity, sizeof(shunt_sheet_column *));
        if (tags == NULL) {
            return shunt_fail_memory(err);
        }
        sheet->tags = tags;
        tags[sheet->tag_count++] = track->column;
    }
    return SHUNT_OK;
}

shunt_status shunt_sheet_track(shunt_sheet *sheet, shunt_track **out, shunt_error *err)
{
    if (sheet->options.table.ptr != NULL) {
        return shunt_sheet_track_tags(sheet, out, err);
    }
    size_t at = sheet->tag_at != SHUNT_NO_COLUMN ? sheet->tag_at : sheet->device_at;
    *out = &sheet->whole;
    if (at == SHUNT_NO_COLUMN) {
        return SHUNT_OK;
    }
    shunt_str text = shunt_sheet_cell(sheet, at);
    if (text.len == 0) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "column %zu, %.*s, is empty", at + 1,
                          SHUNT_STR_ARG(sheet->columns[at].heading));
    }
    *out = shunt_map_get(&sheet->tracks, text);
    return *out != NULL ? SHUNT_OK : add_track(sheet, text, out, err);
}
