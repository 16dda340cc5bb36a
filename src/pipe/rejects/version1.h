/* Taking over the rejects that version 1 of the data directory kept as lines of JSON. Threads: before any worker runs.
 */
#ifndef SHUNT_PIPE_REJECTS_VERSION1_H
#define SHUNT_PIPE_REJECTS_VERSION1_H

#include "pipe/rejects/rejects.h"

/* Adds those of a pipe, if there are any. A line that cannot be read is logged, and its file gets a second name that
 * ends in ".unread". */
SHUNT_MUST_CHECK shunt_status shunt_rejects_import(shunt_rejects *rejects, const char *directory, const char *name,
                                                   shunt_precision precision, shunt_error *err);

/* Deletes their files, once a checkpoint has them. */
void shunt_rejects_delete_imported(const char *directory, const char *name);

#endif
