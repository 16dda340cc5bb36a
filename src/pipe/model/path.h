/* IoTDB's rules for paths and names.
 *
 * The canonical form of a node has backquotes only if it needs them. It is never longer than what was written, and
 * everything past the protocol compares canonical forms byte by byte. Threads: any. */
#ifndef SHUNT_PIPE_MODEL_PATH_H
#define SHUNT_PIPE_MODEL_PATH_H

#include "common/base/arena.h"
#include "common/base/buf.h"
#include "pipe/limits.h"
#include "pipe/model/code.h"

/* Each of these checks the text and replaces it with its canonical form, which is in the arena if it differs. */
SHUNT_MUST_CHECK shunt_code shunt_path_device(shunt_str *path, shunt_arena *arena, shunt_error *err);
SHUNT_MUST_CHECK shunt_code shunt_path_pattern(shunt_str *path, shunt_arena *arena,
                                               shunt_error *err); /* may hold wildcards */
SHUNT_MUST_CHECK shunt_code shunt_path_measurement(shunt_str *name, shunt_error *err);

/* Takes the text before the next separator that is outside backquotes off *rest. False once *rest is used up. */
bool shunt_path_split(shunt_str *rest, char separator, shunt_str *part);

/* Divides a path before its last node. `parent` is empty if it has only one. */
void shunt_path_last(shunt_str path, shunt_str *parent, shunt_str *last);

/* Divides a series into its device and its measurement, and checks both. */
SHUNT_MUST_CHECK shunt_code shunt_path_series(shunt_str series, shunt_arena *arena, shunt_str *device, shunt_str *name,
                                              shunt_error *err);

/* Appends a canonical path or name for use in a statement, where a node could be taken for a keyword. */
void shunt_path_to_sql(shunt_buf *out, shunt_str path);

#endif
