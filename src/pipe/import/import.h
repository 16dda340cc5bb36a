/* Sends the rows of a surveyed sheet to a gateway in batches, and keeps the bad ones in a file of their own.
 *
 * Each row is acknowledged, in that file, or both if only some of its values are bad; after a failure, the message says
 * from which line on neither holds. Threads: one. */
#ifndef SHUNT_PIPE_IMPORT_IMPORT_H
#define SHUNT_PIPE_IMPORT_IMPORT_H

#include "pipe/client/session.h"
#include "pipe/import/reader.h"

/* Zero it, set the first three members, and open the sheet. */
typedef struct shunt_import {
    const char *path;
    shunt_session *session; /* NULL for a dry run, which sends and writes nothing */
    bool previews;          /* the first points are printed */
    shunt_sheet sheet;
    uint64_t rows, points, rejected; /* the first two count what was acknowledged */
    shunt_buf rejects_path;

    shunt_insert batch;
    size_t batch_bytes;
    uint64_t batch_rows, batch_line; /* the line of its first row */
    FILE *rejects;
} shunt_import;

SHUNT_MUST_CHECK shunt_status shunt_import_run(shunt_import *f, shunt_error *err);
void shunt_import_fini(shunt_import *f);

#endif
