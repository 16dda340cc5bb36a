#include "pipe/import/column_types.h"

#include <inttypes.h>
#include <string.h>

#include "common/base/hash.h"
#include "common/base/scan.h"
#include "pipe/core/attributes.h"
#include "pipe/csv/number.h"

#define EXACT_IN_A_DOUBLE (INT64_C(1) << 53)

/* A sensor has only a few words for its troubles. A column with more is text, even if some of it is numbers. */
enum { FEW_WORDS = 4 };

/* The numbers of a column, as one of the two decimal marks explains them. */
typedef struct spelling {
    uint64_t only;      /* those that the other mark cannot explain */
    shunt_quote padded; /* one such as 1.10 */
    size_t decimals;    /* of the last that had any */
    bool uneven;        /* they differ in that */
    bool fractions, long_integers;
} spelling;

typedef struct shunt_column_survey {
    uint64_t numbers, booleans, gaps, errors, texts;
    uint64_t quoted;               /* of the gaps and texts */
    uint64_t blobs, dates, stamps; /* of the texts: those without quotes that IoTDB's export writes for these types */
    spelling by[2];                /* a point, a comma */
    shunt_quote doubtful[2];       /* a number that the two explain differently, with a point or with a comma */
    shunt_quote value, gap, text;  /* the first of each */
    shunt_quote label;             /* a number that is spelled as no measurement is */
    uint64_t words[FEW_WORDS + 1]; /* hashes of the first distinct texts */
    size_t word_count;
    bool infinities;
} column_survey;

/* ---- Weighing ---- */

/* 00123, 24E10, or more digits than any type holds. */
static bool looks_like_label(shunt_str text)
{
    int64_t integer;
    size_t digits = shunt_scan_count_digits(text);
    if (digits > 1 && text.ptr[0] == '0') {
        return true;
    }
    if (digits == text.len) {
        return !shunt_str_to_i64(text, &integer);
    }
    shunt_scan_skip(&text, digits);
    return digits > 0 && (shunt_scan_char(&text, 'e') || shunt_scan_char(&text, 'E')) &&
           shunt_scan_count_digits(text) > 0;
}

static void weigh_spelling(spelling *s, const shunt_sheet *sheet, shunt_str text, const shunt_csv_number *number)
{
    int64_t integer = 0;
    s->fractions |= !number->whole || !shunt_str_to_i64((shunt_str){number->text, number->len}, &integer);
    s->long_integers |= integer > EXACT_IN_A_DOUBLE || integer < -EXACT_IN_A_DOUBLE;
    const char *point = number->whole ? NULL : memchr(number->text, '.', number->len);
    if (point != NULL && strchr(point, 'e') == NULL) {
        size_t decimals = strlen(point + 1);
        s->uneven |= s->decimals > 0 && s->decimals != decimals;
        s->decimals = decimals;
        if (decimals > 1 && point[decimals] == '0') {
            shunt_quote_note(&s->padded, sheet, text);
        }
    }
}

static bool weigh_number(column_survey *c, const shunt_sheet *sheet, shunt_str text)
{
    shunt_csv_number read[2];
    bool fits[2] = {shunt_csv_number_read(text, '.', &read[0]), shunt_csv_number_read(text, ',', &read[1])};
    if (!fits[0] && !fits[1]) {
        return shunt_csv_number_is_odd(text);
    }
    for (int mark = 0; mark < 2; mark++) {
        if (fits[mark]) {
            c->by[mark].only += !fits[!mark];
            c->infinities |= !read[mark].finite && read[mark].text[0] != 'N';
            weigh_spelling(&c->by[mark], sheet, text, &read[mark]);
        }
    }
    if (fits[0] && fits[1] && strcmp(read[0].text, read[1].text) != 0) {
        shunt_quote_note(&c->doubtful[memchr(text.ptr, ',', text.len) != NULL], sheet, text);
    }
    if (looks_like_label(text)) {
        shunt_quote_note(&c->label, sheet, text);
    }
    return true;
}

static void weigh_text(column_survey *c, const shunt_sheet *sheet, shunt_str text, bool quoted)
{
    c->texts++;
    shunt_quote_note(&c->text, sheet, text);
    if (c->word_count <= FEW_WORDS) {
        size_t at = 0;
        for (c->words[c->word_count] = shunt_hash_str(text); c->words[at] != c->words[c->word_count];) {
            at++;
        }
        c->word_count += at == c->word_count;
    }
    shunt_csv_date date;
    if (!quoted && shunt_str_strip_prefix(&text, "0x")) {
        size_t digits = 0;
        while (digits < text.len && text.ptr[digits] != '\0' && strchr("0123456789abcdef", text.ptr[digits]) != NULL) {
            digits++;
        }
        c->blobs += digits == text.len && digits % 2 == 0;
    } else if (!quoted && text.len >= 10 && text.ptr[4] == '-' && shunt_csv_date_read(text, &date)) {
        c->dates += text.len == 10;
        c->stamps += date.has_offset;
    }
}

bool shunt_column_weigh(shunt_sheet *sheet, shunt_sheet_column *column, size_t at)
{
    if (column->declared && shunt_type_width(column->type) <= 1) {
        return true;
    }
    if (column->survey == NULL &&
        (column->survey = shunt_arena_alloc(&sheet->arena, 1, sizeof *column->survey)) == NULL) {
        return false;
    }
    column_survey *c = column->survey;
    shunt_str text = shunt_sheet_cell(sheet, at);
    bool quoted = !column->declared && shunt_sheet_marks_as_text(sheet, at);
    c->quoted += quoted;
    if (!quoted && weigh_number(c, sheet, text)) {
        c->numbers++;
        shunt_quote_note(&c->value, sheet, text);
    } else if (!quoted && (shunt_str_is_nocase(text, "true") || shunt_str_is_nocase(text, "false"))) {
        c->booleans++;
        shunt_quote_note(&c->value, sheet, text);
    } else if (text.len == 0 || shunt_is_gap_word(text)) {
        c->gaps++;
        shunt_quote_note(&c->gap, sheet, text);
    } else if (!quoted && shunt_is_one_of(text, "#DIV/0!|#VALUE!|#REF!|#NUM!|#NAME?|#NULL!|#WERT!|#BEZUG!")) {
        c->errors++;
    } else {
        weigh_text(c, sheet, text, quoted);
    }
    return true;
}

/* ---- Settling ---- */

/* The columns that hold series, or else the tags. */
static size_t series_count(const shunt_sheet *sheet)
{
    return sheet->tag_at != SHUNT_NO_COLUMN ? sheet->tag_count : sheet->series_count;
}

static shunt_sheet_column *series_at(const shunt_sheet *sheet, size_t i)
{
    return sheet->tag_at != SHUNT_NO_COLUMN ? sheet->tags[i] : &sheet->columns[sheet->series[i]];
}

static bool holds_numbers(const shunt_sheet_column *column)
{
    const column_survey *c = column->survey;
    return c != NULL && (column->declared || (c->numbers > c->texts && c->numbers > c->booleans));
}

static shunt_status settle_decimal(shunt_sheet *sheet, shunt_error *err)
{
    uint64_t points = 0, commas = 0;
    const shunt_quote *doubtful[2] = {NULL, NULL};
    for (size_t i = 0; i < series_count(sheet); i++) {
        const column_survey *c = series_at(sheet, i)->survey;
        if (holds_numbers(series_at(sheet, i))) {
            points += c->by[0].only;
            commas += c->by[1].only;
            doubtful[0] = doubtful[0] == NULL && c->doubtful[0].line > 0 ? &c->doubtful[0] : doubtful[0];
            doubtful[1] = doubtful[1] == NULL && c->doubtful[1].line > 0 ? &c->doubtful[1] : doubtful[1];
        }
    }
    /* 1.234 is taken as it looks, unless something hints at a land of decimal commas. */
    const shunt_quote *w = doubtful[1] != NULL                         ? doubtful[1]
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

/* IoTDB's export puts quotes round every text, so what has none there is of another type. */
static bool is_an_export(const shunt_sheet *sheet, bool exported_times)
{
    bool quotes = false;
    for (size_t i = 0; i < series_count(sheet); i++) {
        const column_survey *c = series_at(sheet, i)->survey;
        if (c != NULL && c->texts + c->gaps > c->quoted + c->blobs + c->dates + c->stamps) {
            return false;
        }
        quotes |= c != NULL && c->quoted > 0;
    }
    return sheet->csv.separator == ',' && sheet->time_at == 0 && (exported_times || quotes);
}

/* Whether a word of the heading says that the column names things. */
static bool is_headed_as_label(shunt_str title)
{
    for (size_t start = 0, at = 0; at <= title.len; at++) {
        char c = at < title.len ? shunt_ascii_lower(title.ptr[at]) : '\0';
        if (c >= 'a' && c <= 'z') {
            continue;
        }
        if (shunt_is_one_of((shunt_str){title.ptr + start, at - start},
                            "version|ver|firmware|fw|release|revision|rev|batch|lot|serial|code|id|label|part|sku|"
                            "section|recipe")) {
            return true;
        }
        start = at + 1;
    }
    return false;
}

static shunt_status doubt_word(const shunt_sheet_column *column, const char *holds, const shunt_quote *word,
                               shunt_error *err)
{
    return shunt_fail(
        err, SHUNT_ERR_INVALID,
        "line %" PRIu64 ": %.*s holds %s '%s'; give --missing '%s' if that means no value, or --type '%.*s=TEXT'",
        word->line, SHUNT_STR_ARG(column->title), holds, word->text, word->text, SHUNT_STR_ARG(column->title));
}

static shunt_status doubt_type(const shunt_sheet_column *column, const shunt_quote *cell, const char *what,
                               const char *type, shunt_error *err)
{
    return shunt_fail(err, SHUNT_ERR_INVALID,
                      "line %" PRIu64 ": %s could be a label or %s; give --type '%.*s=TEXT' or --type '%.*s=%s'",
                      cell->line, cell->text, what, SHUNT_STR_ARG(column->title), SHUNT_STR_ARG(column->title), type);
}

/* For a column with no numbers and no booleans. */
static shunt_status settle_words(shunt_sheet_column *column, bool exported, shunt_error *err)
{
    const column_survey *c = column->survey;
    if (c->texts == 0 && c->gaps > c->quoted) {
        return doubt_word(column, "nothing but the likes of", &c->gap, err);
    }
    if (c->texts == 0) {
        column->type = c->gaps > 0 ? SHUNT_TYPE_TEXT : SHUNT_TYPE_DOUBLE;
        return SHUNT_OK;
    }
    if (c->blobs == c->texts && !exported) {
        return doubt_type(column, &c->text, "bytes", "BLOB", err);
    }
    column->type = !exported               ? SHUNT_TYPE_TEXT
                   : c->blobs == c->texts  ? SHUNT_TYPE_BLOB
                   : c->dates == c->texts  ? SHUNT_TYPE_DATE
                   : c->stamps == c->texts ? SHUNT_TYPE_TIMESTAMP
                                           : SHUNT_TYPE_TEXT;
    return SHUNT_OK;
}

/* A stray word among numbers is a bad cell, and does not make the column text. */
static shunt_status settle_type(const shunt_sheet *sheet, shunt_sheet_column *column, bool exported, shunt_error *err)
{
    const column_survey *c = column->survey;
    if (c->numbers + c->booleans == 0) {
        return settle_words(column, exported, err);
    }
    if (c->texts >= c->numbers + c->booleans) {
        column->type = SHUNT_TYPE_TEXT;
        bool is_text = c->word_count > FEW_WORDS || c->label.line > 0;
        return is_text ? SHUNT_OK
                       : doubt_word(column, c->numbers > 0 ? "both numbers and" : "both booleans and", &c->text, err);
    }
    if (c->booleans >= c->numbers) {
        column->type = SHUNT_TYPE_BOOLEAN;
        return SHUNT_OK;
    }
    /* A program that pads its decimals pads them all alike. */
    const spelling *s = &c->by[sheet->options.decimal == ','];
    if (c->label.line > 0 || (s->padded.line > 0 && (s->uneven || is_headed_as_label(column->name)))) {
        return doubt_type(column, c->label.line > 0 ? &c->label : &s->padded, "a number", "DOUBLE", err);
    }
    column->type = s->long_integers && !s->fractions ? SHUNT_TYPE_INT64 : SHUNT_TYPE_DOUBLE;
    return SHUNT_OK;
}

shunt_status shunt_sheet_settle_types(shunt_sheet *sheet, bool exported_times, shunt_error *err)
{
    if (sheet->options.decimal == 0 && settle_decimal(sheet, err) != SHUNT_OK) {
        return err->status;
    }
    bool exported = is_an_export(sheet, exported_times);
    sheet->sends_only_text = true;
    for (size_t i = 0; i < series_count(sheet); i++) {
        shunt_sheet_column *column = series_at(sheet, i);
        if (!column->declared && column->survey == NULL) {
            column->type = SHUNT_TYPE_DOUBLE;
        } else if (!column->declared && settle_type(sheet, column, exported, err) != SHUNT_OK) {
            return err->status;
        }
        /* From text, IoTDB would make a DOUBLE of a long integer, and TEXT of the rest. */
        column->sends_text = !column->declared && sheet->options.table.ptr == NULL &&
                             (column->type == SHUNT_TYPE_DOUBLE || column->type == SHUNT_TYPE_BOOLEAN ||
                              column->type == SHUNT_TYPE_TEXT);
        sheet->sends_only_text &= column->sends_text && (column->survey == NULL || !column->survey->infinities);
    }
    return SHUNT_OK;
}
