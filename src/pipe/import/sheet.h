/* A CSV file of measurements, as `shunt import` reads it.
 *
 * The whole file is read before a row is sent, because one cell near its end may settle what all the others mean:
 *
 *   header.c finds the header, and columns.c says what each column is for;
 *   survey.c settles the types, and how numbers and dates are spelled;
 *   timeline.c settles the zone and the repeated autumn hour, and looks for repeated times;
 *   table_columns.c does a part of that where the rows are for a table;
 *   row.c then turns each row into entries, with time_cell.c.
 *
 * What the file leaves in doubt is an error that names the flag which settles it. Errors do not name the path.
 * Threads: one for each sheet. */
#ifndef SHUNT_PIPE_IMPORT_SHEET_H
#define SHUNT_PIPE_IMPORT_SHEET_H

#include "common/base/map.h"
#include "pipe/csv/date.h"
#include "pipe/csv/records.h"
#include "pipe/model/insert.h"
#include "pipe/model/table_builder.h"

/* Two units of a time that is a number: a spreadsheet's serial date, and a date without separators. */
#define SHUNT_DAY_NS (SHUNT_DAY_MS * 1000000)
#define SHUNT_DIGITS_UNIT INT64_C(-1)

/* What starts the lines that give the reasons in a file of rejected rows. They are skipped, so it can be imported. */
#define SHUNT_REASON_MARK "# line "

#define SHUNT_NO_COLUMN SIZE_MAX

typedef enum shunt_backslash { SHUNT_BACKSLASH_UNKNOWN, SHUNT_BACKSLASH_ESCAPE, SHUNT_BACKSLASH_TEXT } shunt_backslash;

/* The values of a flag that repeats. */
typedef struct shunt_words {
    const char **items;
    size_t count;
} shunt_words;

typedef struct shunt_sheet_options {
    const char *encoding; /* or NULL */
    const shunt_zone *zone;
    const char *zone_name;
    const shunt_zone *rival_zone; /* the machine's, unless a zone was given: a time that differs there is in doubt */
    const char *rival_name;       /* NULL if a zone was given */
    shunt_precision precision;
    bool aligned;
    bool allows_repeats;
    shunt_str device;         /* canonical; or absent */
    shunt_words time_columns; /* one, or that of the date and that of the time of day */
    shunt_words ignored, missing;
    shunt_words types;                 /* NAME=TYPE */
    shunt_str table;                   /* the path of the table that the rows are for; absent for the tree model */
    shunt_table_definition definition; /* as the gateway has it; may be empty */
    shunt_words tags, attributes;
    /* The survey settles those of these that are not given. */
    shunt_date_order date_order; /* or SHUNT_DATE_ORDERS */
    char decimal;                /* or 0 */
    int64_t unit_ns;             /* of a time that is a number; or 0 */
    shunt_backslash backslash;
} shunt_sheet_options;

/* A cell to quote in a message. */
typedef struct shunt_quote {
    uint64_t line; /* 0 if there is none */
    char text[48];
} shunt_quote;

typedef enum shunt_column_role {
    SHUNT_COLUMN_BLANK, /* it has no heading, and must have no values */
    SHUNT_COLUMN_IGNORED,
    SHUNT_COLUMN_TIME,
    SHUNT_COLUMN_DATE, /* of a time column that has only the time of day */
    SHUNT_COLUMN_DEVICE,
    SHUNT_COLUMN_TAG,
    SHUNT_COLUMN_SERIES,
    SHUNT_COLUMN_TABLE_TAG,
    SHUNT_COLUMN_ATTRIBUTE
} shunt_column_role;

/* A column, or the cells of the Value column that belong to one tag. */
typedef struct shunt_sheet_column {
    shunt_str heading, title; /* with and without a type at its end */
    shunt_column_role role;
    shunt_str device, name; /* canonical; the device is absent if each row names it */
    shunt_type type;        /* UNTYPED until the survey, unless it is declared */
    bool declared;
    bool sends_text; /* the target is to type its values, so that the type of an existing series wins */
    struct shunt_column_survey *survey;
} shunt_sheet_column;

/* The rows of one device or tag. In a file that has neither, all rows are one track. */
typedef struct shunt_track {
    shunt_str device;           /* canonical; absent if each column names it */
    shunt_sheet_column *column; /* a tag's; or NULL */
    bool started, rises, falls; /* its times so far */
    int64_t last;
    struct shunt_fold *folds;
} shunt_track;

typedef struct shunt_sheet {
    shunt_sheet_options options;
    shunt_csv csv;
    uint64_t header_line;
    shunt_str header; /* as it was written */
    shunt_sheet_column *columns;
    size_t column_count;                        /* up to the last that has a heading */
    size_t time_at, date_at, device_at, tag_at; /* all but the first may be SHUNT_NO_COLUMN */
    uint32_t *series;                           /* the columns that hold values, with those of a device together */
    size_t series_count;
    shunt_track whole;
    shunt_map tracks; /* by each spelling of their device or tag */
    shunt_sheet_column **tags;
    size_t track_count, tag_count, tag_capacity;
    bool sends_only_text;
    shunt_quote doubtful_zone, first_gap;
    uint64_t gaps;             /* cells read so far that had a word for "no value" */
    shunt_table_builder built; /* for a table */
    shunt_buf names, values, time_text, scratch;
    shunt_arena arena;
} shunt_sheet;

/* Moves `csv` to the next row of data; at the end its `count` is 0. */
SHUNT_MUST_CHECK shunt_status shunt_sheet_next(shunt_sheet *sheet, shunt_error *err);

/* Adds the current row to the insert, which must not outlive the sheet. Errors: SHUNT_ERR_NO_MEMORY; SHUNT_ERR_INVALID
 * says what is wrong with the row. If that is only some of its values, the others are added. */
SHUNT_MUST_CHECK shunt_status shunt_sheet_read_row(shunt_sheet *sheet, shunt_insert *insert, shunt_error *err);

#endif
