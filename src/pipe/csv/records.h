/* The records of a CSV file, whether a spreadsheet wrote them or IoTDB's export tool.
 *
 * A record is first read as RFC 4180 has it. If its quotes do not pair up that way, its first line is read as IoTDB
 * writes: quotes round a text protect nothing, and those inside it are not doubled. A stray quote so costs one line.
 *
 * Threads: one for each file. */
#ifndef SHUNT_PIPE_CSV_RECORDS_H
#define SHUNT_PIPE_CSV_RECORDS_H

#include "pipe/csv/input.h"
#include "pipe/limits.h"

typedef struct shunt_csv_cell {
    shunt_str text; /* without its quotes; if it had none, without blanks round it */
    bool quoted;
} shunt_csv_cell;

/* Zero it, open `input`, set the next two members, and rewind. */
typedef struct shunt_csv {
    shunt_csv_input input;
    char separator;
    bool escapes; /* a backslash protects the next character, and \n and \r are line breaks */

    /* The current record, valid until the next call. */
    shunt_csv_cell *cells;
    size_t count;
    uint64_t line;     /* where it starts, from 1 */
    shunt_str raw;     /* as it was written, without the line's end */
    const char *fault; /* why its cells cannot be trusted; or NULL */
    bool garbled;      /* the fault is that its bytes do not fit the encoding */

    uint64_t next_line;
    size_t capacity;
    shunt_buf bytes;
} shunt_csv;

SHUNT_MUST_CHECK shunt_status shunt_csv_rewind(shunt_csv *csv, shunt_error *err);

/* Moves to the next record that is not blank; at the end `count` is 0. Errors name the line but not the path. */
SHUNT_MUST_CHECK shunt_status shunt_csv_next(shunt_csv *csv, shunt_error *err);

/* Closes the input too. */
void shunt_csv_fini(shunt_csv *csv);

/* Without spaces, tabs and no-break spaces at either end. */
shunt_str shunt_csv_trim(shunt_str text);

#endif
