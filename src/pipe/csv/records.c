#include "pipe/csv/records.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/base/array.h"

typedef struct scanner {
    const shunt_csv *csv;
    const char *at, *end;
    char *out;       /* has room for all that is left */
    uint64_t breaks; /* of lines, inside quotes */
} scanner;

shunt_str shunt_csv_trim(shunt_str text)
{
    while (text.len > 0 &&
           (text.ptr[0] == ' ' || text.ptr[0] == '\t' || (text.len > 1 && memcmp(text.ptr, "\xc2\xa0", 2) == 0))) {
        size_t width = text.ptr[0] == '\xc2' ? 2 : 1;
        text = (shunt_str){text.ptr + width, text.len - width};
    }
    while (text.len > 0) {
        char last = text.ptr[text.len - 1];
        if (last == ' ' || last == '\t') {
            text.len--;
        } else if (last != '\xa0' || !shunt_str_strip_suffix(&text, "\xc2\xa0")) {
            break;
        }
    }
    return text;
}

static bool at_line_end(const scanner *s)
{
    return s->at == s->end || *s->at == '\n' || *s->at == '\r';
}

static bool at_cell_end(const scanner *s)
{
    return at_line_end(s) || *s->at == s->csv->separator;
}

static void skip_blanks(scanner *s)
{
    while (!at_cell_end(s) && (*s->at == ' ' || *s->at == '\t')) {
        s->at++;
    }
}

static void skip_line_end(scanner *s)
{
    s->at += s->at < s->end && *s->at == '\r';
    s->at += s->at < s->end && *s->at == '\n';
}

static void copy_character(scanner *s)
{
    char c = *s->at++;
    if (c == '\\' && s->csv->escapes && !at_line_end(s)) {
        c = *s->at++;
        c = c == 'n' ? '\n' : c == 'r' ? '\r' : c;
    }
    *s->out++ = c;
}

/* A line break inside comes out as "\n", however the file ends its lines. False if the quotes do not pair up. */
static bool copy_quoted(scanner *s)
{
    for (s->at++; s->at < s->end;) {
        if (at_line_end(s)) {
            skip_line_end(s);
            s->breaks++;
            *s->out++ = '\n';
        } else if (*s->at == '"' && (++s->at == s->end || *s->at != '"')) {
            skip_blanks(s);
            return at_cell_end(s);
        } else {
            copy_character(s);
        }
    }
    return false;
}

/* Backquotes protect a separator where IoTDB has them: round a node of a path, or round the whole cell. */
static void copy_plain(scanner *s)
{
    const char *start = s->out;
    while (!at_cell_end(s)) {
        if (*s->at == '`' && (s->out == start || (s->out - start >= 5 && memcmp(start, "root.", 5) == 0))) {
            scanner inside = *s;
            do {
                copy_character(&inside);
            } while (!at_line_end(&inside) && *inside.at != '`');
            *s = at_line_end(&inside) ? *s : inside;
        }
        copy_character(s);
    }
}

static shunt_csv_cell unwrap(shunt_csv *csv, shunt_str text)
{
    if (text.len > 0 && text.ptr[0] == '"') {
        if (text.len > 1 && text.ptr[text.len - 1] == '"') {
            return (shunt_csv_cell){{text.ptr + 1, text.len - 2}, true};
        }
        csv->fault = "a cell opens a quote that is not closed at its end";
    }
    return (shunt_csv_cell){text, false};
}

/* Errors: SHUNT_ERR_CORRUPT if it is `strict` and the quotes do not pair up. */
static shunt_status split(shunt_csv *csv, scanner *s, bool strict)
{
    csv->fault = NULL;
    for (csv->count = 0;; s->at++) {
        if (csv->count == SHUNT_CSV_MAX_CELLS) {
            return SHUNT_ERR_TOO_BIG;
        }
        if (!SHUNT_RESERVE(csv->cells, csv->capacity, csv->count + 1)) {
            return SHUNT_ERR_NO_MEMORY;
        }
        skip_blanks(s);
        const char *start = s->out;
        if (strict && s->at < s->end && *s->at == '"') {
            if (!copy_quoted(s)) {
                return SHUNT_ERR_CORRUPT;
            }
            csv->cells[csv->count++] = (shunt_csv_cell){{start, (size_t)(s->out - start)}, true};
        } else {
            copy_plain(s);
            csv->cells[csv->count++] = unwrap(csv, shunt_csv_trim((shunt_str){start, (size_t)(s->out - start)}));
        }
        if (at_line_end(s)) {
            return SHUNT_OK;
        }
    }
}

static bool is_utf8(shunt_str text)
{
    for (size_t at = 0; at < text.len;) {
        size_t start = at;
        if ((unsigned char)text.ptr[at] < 0x80) {
            at++;
        } else if (shunt_utf8_next(text, &at) == 0xfffd && at == start + 1) {
            return false;
        }
    }
    return true;
}

static bool is_blank(const shunt_csv *csv)
{
    for (size_t i = 0; i < csv->count; i++) {
        if (shunt_csv_trim(csv->cells[i].text).len > 0) {
            return false;
        }
    }
    return true;
}

static shunt_status read_record(shunt_csv *csv, shunt_str text, shunt_error *err)
{
    const char *origin = text.ptr;
    shunt_str_strip_prefix(&text, "\xef\xbb\xbf"); /* left by joining files with cat */
    scanner first = {csv, text.ptr, text.ptr + text.len, shunt_buf_reserve(&csv->bytes, text.len), 0}, s = first;
    shunt_status status = s.out != NULL ? split(csv, &s, true) : SHUNT_ERR_NO_MEMORY;
    if (status == SHUNT_ERR_CORRUPT) {
        s = first;
        status = split(csv, &s, false);
    }
    csv->line = csv->next_line;
    csv->raw = (shunt_str){text.ptr, (size_t)(s.at - text.ptr)};
    if (status == SHUNT_ERR_TOO_BIG || csv->raw.len > SHUNT_CSV_MAX_RECORD_BYTES) {
        return shunt_fail(err, SHUNT_ERR_TOO_BIG, "line %" PRIu64 ": a row may have up to %d cells and %d bytes",
                          csv->line, SHUNT_CSV_MAX_CELLS, SHUNT_CSV_MAX_RECORD_BYTES);
    }
    if (status != SHUNT_OK) {
        return shunt_fail_memory(err);
    }
    csv->garbled = !is_utf8(csv->raw);
    if (csv->garbled) {
        csv->fault = "it has bytes that do not fit the file's encoding (see --encoding)";
    }
    skip_line_end(&s);
    csv->next_line += s.breaks + 1;
    csv->input.at += (size_t)(s.at - origin);
    return SHUNT_OK;
}

shunt_status shunt_csv_next(shunt_csv *csv, shunt_error *err)
{
    enum { AROUND = 8 }; /* a mark before the record, and the line's end after it */
    shunt_status status = SHUNT_OK;
    do {
        shunt_str text = {0};
        csv->count = 0;
        status = shunt_csv_input_peek(&csv->input, SHUNT_CSV_MAX_RECORD_BYTES + AROUND, &text, err);
        if (status == SHUNT_OK && text.len > 0) {
            status = read_record(csv, text, err);
        }
    } while (status == SHUNT_OK && csv->count > 0 && is_blank(csv));
    return status;
}

shunt_status shunt_csv_rewind(shunt_csv *csv, shunt_error *err)
{
    csv->next_line = 1;
    csv->count = 0;
    return shunt_csv_input_rewind(&csv->input, err);
}

void shunt_csv_fini(shunt_csv *csv)
{
    shunt_csv_input_close(&csv->input);
    free(csv->cells);
    shunt_buf_fini(&csv->bytes);
}
