/* What a pipe's target has refused for good, kept as JSON lines with the reason.
 *
 * A pipe has two files: NAME.jsonl, which grows, and the older NAME.jsonl.1, which is deleted whole to make room or
 * once it has been sent again. Threads: the pipe's. */
#ifndef SHUNT_PIPE_SINKS_REJECTS_H
#define SHUNT_PIPE_SINKS_REJECTS_H

#include <stdatomic.h>

#include "common/base/index.h"
#include "pipe/sinks/line_file.h"
#include "pipe/sinks/row_json.h"
#include "pipe/wire/replies.h"

enum { SHUNT_REJECTS_VERSION = 1 };

/* The disk that the rejects of all pipes share. While some are being sent again, they may take twice the limit. */
typedef struct shunt_reject_room {
    _Atomic int64_t used;
    int64_t limit;
    bool drops_oldest; /* when it is full; otherwise adding fails */
} shunt_reject_room;

typedef struct shunt_rejects {
    shunt_line_file file;
    char older_path[PATH_MAX + 2];
    shunt_reject_room *room;
    _Atomic int64_t bytes, older_bytes; /* any thread may read these */
    uint64_t resends; /* times that a file was set aside; what a sink has learnt before is out of date */
    bool is_resending, has_recalled;
    shunt_row_printer printer;
    shunt_index seen; /* recent lines, so that sending a window again does not keep or count them twice */
    uint64_t added;   /* points and statements since the last sync */
    uint64_t kept;    /* those that syncs have covered; the owner may reset it */
    uint64_t dropped; /* those deleted to make room; the owner may reset it */
    shunt_error last; /* the latest reason */
} shunt_rejects;

/* Takes over what an earlier pipe of this name left in the directory. A file is made when it is first needed. */
void shunt_rejects_init(shunt_rejects *rejects, const char *directory, const char *name, shunt_reject_room *room);

/* Leaves the files. A zeroed one is allowed. */
void shunt_rejects_fini(shunt_rejects *rejects);

SHUNT_MUST_CHECK shunt_status shunt_rejects_add(shunt_rejects *rejects, const shunt_entry *entry,
                                                const shunt_reply_status *reason, shunt_error *err);
SHUNT_MUST_CHECK shunt_status shunt_rejects_add_statement(shunt_rejects *rejects, shunt_str path, shunt_str statement,
                                                          const shunt_reply_status *reason, shunt_error *err);
SHUNT_MUST_CHECK shunt_status shunt_rejects_sync(shunt_rejects *rejects, shunt_error *err);

/* Makes the growing file the older one, unless there is an older one. What it holds may then be added again. */
SHUNT_MUST_CHECK shunt_status shunt_rejects_set_aside(shunt_rejects *rejects, shunt_error *err);

/* Deletes the older file, or both. */
SHUNT_MUST_CHECK shunt_status shunt_rejects_delete_older(shunt_rejects *rejects, shunt_error *err);
SHUNT_MUST_CHECK shunt_status shunt_rejects_delete(shunt_rejects *rejects, shunt_error *err);

#endif
