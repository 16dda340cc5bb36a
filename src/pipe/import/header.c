/* Finding a sheet's header, separator and escapes, and stepping through the rows below it. */
#include <inttypes.h>
#include <string.h>

#include "common/base/scan.h"
#include "pipe/core/attributes.h"
#include "pipe/import/steps.h"

shunt_type shunt_heading_take_type(shunt_str *heading)
{
    static const char *const brackets[][2] = {{"(", ")"}, {"\xef\xbc\x88", "\xef\xbc\x89"}}; /* also in full width */
    *heading = shunt_csv_trim(*heading);
    for (size_t i = 0; i < SHUNT_COUNT(brackets); i++) {
        shunt_str rest = *heading;
        bool closed = shunt_str_strip_suffix(&rest, brackets[i][1]);
        for (shunt_str before = rest; closed && before.len > 0; before.len--) {
            shunt_str inside = shunt_csv_trim((shunt_str){before.ptr + before.len, rest.len - before.len});
            shunt_type type;
            if (shunt_type_parse(inside, &type) && shunt_str_strip_suffix(&before, brackets[i][0])) {
                *heading = shunt_csv_trim(before);
                return type;
            }
        }
    }
    return SHUNT_TYPE_UNTYPED;
}

bool shunt_heading_is(shunt_str heading, const char *words)
{
    char bare[24];
    size_t len = 0;
    shunt_heading_take_type(&heading);
    for (size_t i = 0; i < heading.len && len < sizeof bare; i++) {
        bare[len] = heading.ptr[i];
        len += strchr(" _-/()[]", heading.ptr[i]) == NULL;
    }
    return shunt_is_one_of((shunt_str){bare, len}, words);
}

bool shunt_words_have(const shunt_words *words, shunt_str text)
{
    for (size_t i = 0; i < words->count; i++) {
        if (shunt_str_is_nocase(text, words->items[i])) {
            return true;
        }
    }
    return false;
}

size_t shunt_sheet_find_time(const shunt_sheet *sheet)
{
    static const char *const best_first[] = {"time|timestamp", "datetime|timeutc|timestamputc|datetimeutc", "date"};
    const shunt_csv *csv = &sheet->csv;
    const shunt_words *given = &sheet->options.time_columns;
    for (size_t rank = 0; rank < SHUNT_COUNT(best_first); rank++) {
        for (size_t i = 0; i < csv->count; i++) {
            shunt_str heading = shunt_sheet_cell(sheet, i);
            if (given->count > 0 ? shunt_str_is_nocase(heading, given->items[given->count - 1])
                                 : shunt_heading_is(heading, best_first[rank]) &&
                                       !shunt_words_have(&sheet->options.ignored, heading)) {
                return i;
            }
        }
    }
    return SHUNT_NO_COLUMN;
}

/* Whether the current record, taken as a header, says where its values belong. */
static bool names_series(const shunt_csv *csv)
{
    bool tag = false, value = false;
    for (size_t i = 0; i < csv->count; i++) {
        shunt_str heading = shunt_csv_trim(csv->cells[i].text);
        if (shunt_heading_is(heading, "device") ||
            (heading.len > 5 && shunt_str_is_nocase((shunt_str){heading.ptr, 5}, "root."))) {
            return true;
        }
        tag |= shunt_heading_is(heading, SHUNT_TAG_HEADINGS);
        value |= shunt_heading_is(heading, "value");
    }
    return tag && value;
}

/* What the rows at the top of a file suggest, under one separator. */
typedef struct search {
    uint64_t sure;      /* the line of a header that has a time and names its series */
    uint64_t likely;    /* of one that names none, but has times below it */
    uint64_t candidate; /* of one that waits for such a row */
    size_t time_at;     /* in that one */
    bool unnamed;       /* its time would be the index of a pandas frame, which has no heading */
    uint64_t garbled, rows;
} search;

static void weigh_row(const shunt_sheet *sheet, search *s)
{
    const shunt_csv *csv = &sheet->csv;
    shunt_csv_date date;
    size_t time_at = shunt_sheet_find_time(sheet);
    shunt_str below = s->candidate > 0 && s->time_at < csv->count ? shunt_sheet_cell(sheet, s->time_at) : SHUNT_STR("");
    size_t digits = shunt_scan_count_digits(below);
    bool is_time = (digits < below.len && shunt_csv_date_read(below, &date)) || (digits > 0 && !s->unnamed);
    s->garbled = s->garbled == 0 && csv->garbled ? csv->line : s->garbled;
    s->rows++;
    if (time_at != SHUNT_NO_COLUMN && names_series(csv)) {
        s->sure = csv->line;
    } else if (is_time && s->likely == 0) {
        s->likely = s->candidate;
    } else if (csv->count > 1 && time_at != SHUNT_NO_COLUMN) {
        *s = (search){0, s->likely, csv->line, time_at, false, s->garbled, s->rows};
    } else if (csv->count > 1 && shunt_sheet_cell(sheet, 0).len == 0 && sheet->options.time_columns.count == 0 &&
               (s->candidate == 0 || s->unnamed)) {
        *s = (search){0, s->likely, csv->line, 0, true, s->garbled, s->rows};
    }
}

static shunt_status search_top(shunt_sheet *sheet, search *s, shunt_error *err)
{
    if (shunt_csv_rewind(&sheet->csv, err) != SHUNT_OK) {
        return err->status;
    }
    while (s->rows <= SHUNT_MAX_TITLE_ROWS && s->sure == 0) {
        if (shunt_csv_next(&sheet->csv, err) != SHUNT_OK) {
            return err->status;
        }
        if (sheet->csv.count == 0) {
            break;
        }
        weigh_row(sheet, s);
    }
    return SHUNT_OK;
}

static shunt_status go_to_line(shunt_csv *csv, uint64_t line, shunt_error *err)
{
    shunt_status status = shunt_csv_rewind(csv, err);
    while (status == SHUNT_OK && csv->next_line <= line) {
        status = shunt_csv_next(csv, err);
        line = csv->count > 0 ? line : 0;
    }
    return status;
}

shunt_status shunt_sheet_refuse_encoding(uint64_t line, shunt_error *err)
{
    return shunt_fail(err, SHUNT_ERR_INVALID,
                      "line %" PRIu64 ": this is not UTF-8; name the file's encoding, as in --encoding WINDOWS-1252, "
                      "WINDOWS-1250, GBK or SHIFT_JIS, or save it as UTF-8",
                      line);
}

static shunt_status find_line(shunt_sheet *sheet, shunt_error *err)
{
    search s = {0}, best = {0};
    char best_separator = ',';
    for (const char *separator = ",;\t|"; *separator != '\0'; separator++) {
        sheet->csv.separator = *separator;
        s = (search){0};
        if (search_top(sheet, &s, err) != SHUNT_OK) {
            return err->status;
        }
        if (s.sure > 0) {
            return SHUNT_OK;
        }
        if (best.likely == 0 && s.likely > 0) {
            best = s;
            best_separator = *separator;
        }
    }
    if (best.likely > 0) {
        sheet->csv.separator = best_separator;
        return go_to_line(&sheet->csv, best.likely, err);
    }
    if (s.rows == 0) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "the file is empty");
    }
    if (s.garbled > 0 && sheet->csv.input.assumed) {
        return shunt_sheet_refuse_encoding(s.garbled, err);
    }
    const shunt_words *given = &sheet->options.time_columns;
    return shunt_fail(err, SHUNT_ERR_INVALID,
                      "found no header with a %s column and times below it in the first %d rows; name the column with "
                      "--time-column. Cells may be separated by commas, semicolons, tabs or bars",
                      given->count > 0 ? given->items[given->count - 1] : "Time", SHUNT_MAX_TITLE_ROWS);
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

shunt_status shunt_sheet_find_header(shunt_sheet *sheet, shunt_error *err)
{
    if (find_line(sheet, err) != SHUNT_OK) {
        return err->status;
    }
    if (sheet->options.backslash != SHUNT_BACKSLASH_UNKNOWN || sheet->csv.separator != ',') {
        return SHUNT_OK;
    }
    bool escapes = false;
    if (find_escapes(sheet, &escapes, err) != SHUNT_OK) {
        return err->status;
    }
    sheet->csv.escapes = escapes;
    return find_line(sheet, err);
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
        if ((time.len > 0 && time.ptr[0] >= '0' && time.ptr[0] <= '9')) {
            return SHUNT_OK;
        }
        if (repeats_header(sheet)) {
            continue;
        }
        if (shunt_sheet_find_time(sheet) != SHUNT_NO_COLUMN &&
            (names_series(csv) || sheet->options.device.ptr != NULL)) {
            return shunt_fail(err, SHUNT_ERR_INVALID,
                              "line %" PRIu64
                              ": a second table starts here, with other columns; give it a file of its own",
                              csv->line);
        }
        return SHUNT_OK;
    }
}
