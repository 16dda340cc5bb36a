/* What the steps of reading a sheet share. */
#ifndef SHUNT_PIPE_IMPORT_STEPS_H
#define SHUNT_PIPE_IMPORT_STEPS_H

#include <stdio.h>

#include "pipe/import/sheet.h"

/* The steps, in their order. The first leaves `csv` at the header. */
SHUNT_MUST_CHECK shunt_status shunt_sheet_find_header(shunt_sheet *sheet, shunt_error *err);
SHUNT_MUST_CHECK shunt_status shunt_sheet_read_columns(shunt_sheet *sheet, shunt_error *err);
SHUNT_MUST_CHECK shunt_status shunt_sheet_survey(shunt_sheet *sheet, shunt_error *err);
SHUNT_MUST_CHECK shunt_status shunt_sheet_trace(shunt_sheet *sheet, shunt_error *err);

/* ---- header.c ---- */

/* Whether the heading, without its type, blanks, case and punctuation, is one of the words, which have '|' between. */
bool shunt_heading_is(shunt_str heading, const char *words);

/* Takes "(INT32)" off the end of a heading. SHUNT_TYPE_UNTYPED if there is no such thing. */
shunt_type shunt_heading_take_type(shunt_str *heading);

bool shunt_words_have(const shunt_words *words, shunt_str text);

/* The place of the time among the current record's headings, or SHUNT_NO_COLUMN. */
size_t shunt_sheet_find_time(const shunt_sheet *sheet);

SHUNT_MUST_CHECK shunt_status shunt_sheet_refuse_encoding(uint64_t line, shunt_error *err);

#define SHUNT_TAG_HEADINGS "tag|tagname|timeseries|point|pointname"

/* ---- columns.c ---- */

/* The track of the current row. Errors: SHUNT_ERR_INVALID for a bad device or tag; SHUNT_ERR_TOO_BIG. */
SHUNT_MUST_CHECK shunt_status shunt_sheet_track(shunt_sheet *sheet, shunt_track **out, shunt_error *err);

static inline shunt_sheet_column *shunt_sheet_column_at(const shunt_sheet *sheet, const shunt_track *track, size_t at)
{
    return track->column != NULL ? track->column : &sheet->columns[at];
}

/* Refuses a --type that fits no column and no tag. Call it once all tags are known. */
SHUNT_MUST_CHECK shunt_status shunt_sheet_check_types(const shunt_sheet *sheet, shunt_error *err);

/* ---- table_columns.c ---- */

/* Gives a column that would hold a series its role, name and type in the table. */
SHUNT_MUST_CHECK shunt_status shunt_sheet_place_in_table(shunt_sheet *sheet, shunt_sheet_column *column,
                                                         shunt_error *err);
/* Once all are placed: refuses a file whose rows might not be told apart, and a flag that fits no column. */
SHUNT_MUST_CHECK shunt_status shunt_sheet_check_tags(const shunt_sheet *sheet, shunt_error *err);
/* The track of the current row, which is that of its tags. Errors: SHUNT_ERR_TOO_BIG. */
SHUNT_MUST_CHECK shunt_status shunt_sheet_track_tags(shunt_sheet *sheet, shunt_track **out, shunt_error *err);

/* ---- cells.c ---- */

/* Whether the current row has quotes round this cell only to say that it is text, as IoTDB's export does. */
bool shunt_sheet_marks_as_text(const shunt_sheet *sheet, size_t at);

/* Whether it is one of the words that loggers, historians and spreadsheets write in place of a number. */
bool shunt_is_gap_word(shunt_str text);

typedef enum shunt_presence { SHUNT_CELL_EMPTY, SHUNT_CELL_GAP, SHUNT_CELL_VALUE } shunt_presence;

shunt_presence shunt_sheet_presence(const shunt_sheet *sheet, const shunt_sheet_column *column, size_t at);

/* Whether the current row has all its cells, and they can be trusted. */
static inline bool shunt_sheet_row_is_whole(const shunt_sheet *sheet)
{
    return sheet->csv.fault == NULL && sheet->csv.count >= sheet->column_count;
}

static inline shunt_str shunt_sheet_cell(const shunt_sheet *sheet, size_t at)
{
    return shunt_csv_trim(sheet->csv.cells[at].text);
}

static inline bool shunt_type_is_text(shunt_type type)
{
    return type == SHUNT_TYPE_TEXT || type == SHUNT_TYPE_STRING;
}

/* Keeps the first cell that it is given. */
static inline void shunt_quote_note(shunt_quote *quote, const shunt_sheet *sheet, shunt_str text)
{
    if (quote->line == 0) {
        quote->line = sheet->csv.line;
        snprintf(quote->text, sizeof quote->text, "%.*s", SHUNT_STR_ARG(text));
    }
}

/* ---- time_cell.c. What reads a cell returns what is wrong with it, or NULL. ---- */

/* A time as instants. They differ only in the hour that comes twice when the clocks go back. */
typedef struct shunt_moment {
    int64_t earlier, later;
} shunt_moment;

/* A track's rows in one such hour. */
typedef struct shunt_fold {
    struct shunt_fold *next;
    int64_t last;               /* the earlier instant of its latest row */
    uint64_t steps[2], line[2]; /* how often, and last where, the clock failed to advance [0] or to go back [1] */
} shunt_fold;

/* The current row's time, with its date if that has a column of its own; valid until the next call. */
shunt_str shunt_sheet_time_text(shunt_sheet *sheet);

const char *shunt_sheet_read_moment(shunt_sheet *sheet, shunt_str text, shunt_moment *moment);

/* The current row's instant. */
const char *shunt_sheet_read_time(shunt_sheet *sheet, const shunt_track *track, int64_t *time);

/* The values of a DATE and of a TIMESTAMP column. */
const char *shunt_sheet_read_date(const shunt_sheet *sheet, shunt_str text, int32_t *day);
const char *shunt_sheet_read_stamp(shunt_sheet *sheet, shunt_str text, int64_t *time);

/* The fold that holds the moment, or NULL. */
shunt_fold *shunt_track_fold(const shunt_track *track, shunt_moment moment);

#endif
