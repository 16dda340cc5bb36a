/* A CSV file in one of IoTDB's two layouts, as `shunt import` reads it.
 *
 * The whole file is surveyed before a row is sent, because one cell near its end may settle what all the others mean.
 * What the file leaves in doubt is an error that names the flag which settles it. Errors do not name the path. */
#ifndef SHUNT_PIPE_IMPORT_SHEET_H
#define SHUNT_PIPE_IMPORT_SHEET_H

#include "pipe/csv/date.h"
#include "pipe/csv/records.h"
#include "pipe/model/insert.h"

#define SHUNT_DAY_NS (SHUNT_DAY_MS * 1000000)

/* What starts the lines that give the reasons in a file of rejected rows. They are skipped, so it can be imported. */
#define SHUNT_REASON_MARK "# line "

typedef enum shunt_backslash { SHUNT_BACKSLASH_UNKNOWN, SHUNT_BACKSLASH_ESCAPE, SHUNT_BACKSLASH_TEXT } shunt_backslash;

typedef struct shunt_sheet_options {
    const char *encoding; /* or NULL */
    const shunt_zone *zone;
    const char *zone_name;
    const shunt_zone *rival_zone; /* the machine's, unless a zone was given: a time that differs there is in doubt */
    const char *rival_name;
    shunt_precision precision;
    bool aligned;
    /* The survey settles those of these that are not given. */
    shunt_date_order date_order; /* or SHUNT_DATE_ORDERS */
    char decimal;                /* or 0 */
    int64_t unit_ns;             /* of a time that is a number; or 0 */
    shunt_backslash backslash;
} shunt_sheet_options;

typedef struct shunt_sheet_column {
    shunt_str heading;      /* empty if it has none */
    shunt_str device, name; /* canonical; the name is absent unless it holds a series */
    shunt_type type;        /* UNTYPED until the survey, if the heading gives none */
    bool declared;
} shunt_sheet_column;

typedef struct shunt_sheet {
    shunt_sheet_options options;
    shunt_csv csv;
    uint64_t header_line;
    shunt_str header; /* as it was written */
    shunt_sheet_column *columns;
    size_t column_count;       /* up to the last that has a heading */
    size_t time_at, device_at; /* the second is SIZE_MAX in the layout by time */
    uint32_t *series;          /* the columns that hold one, with those of a device together */
    size_t series_count;
    bool sends_text; /* the target is to type the values, so that the types of its series win */
    shunt_buf names, values, scratch;
    shunt_arena arena;
} shunt_sheet;

/* Finds the header. Call shunt_sheet_close() even if it fails. */
SHUNT_MUST_CHECK shunt_status shunt_sheet_open(shunt_sheet *sheet, const char *path, const shunt_sheet_options *options,
                                               shunt_error *err);
void shunt_sheet_close(shunt_sheet *sheet);

/* Reads all rows, settles the options and the types, and rewinds. */
SHUNT_MUST_CHECK shunt_status shunt_sheet_survey(shunt_sheet *sheet, const char *progress_label, shunt_error *err);

/* Moves `csv` to the next row of data; at the end its `count` is 0. */
SHUNT_MUST_CHECK shunt_status shunt_sheet_next(shunt_sheet *sheet, shunt_error *err);

/* Adds the current row to the insert, which then owns it.
 * Errors: SHUNT_ERR_INVALID says what is wrong with the row, of which nothing is added; SHUNT_ERR_NO_MEMORY. */
SHUNT_MUST_CHECK shunt_status shunt_sheet_read_row(shunt_sheet *sheet, shunt_insert *insert, shunt_error *err);

/* Whether the current row has quotes round this cell only to say that it is text, as IoTDB's export does. */
bool shunt_sheet_marks_as_text(const shunt_sheet *sheet, size_t column);

/* Whether the current row has no value in this column. */
bool shunt_sheet_is_null(const shunt_sheet *sheet, size_t column);

#endif
