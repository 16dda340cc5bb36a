/* What a pipe's target has refused for good, kept as JSON lines with the reason. Threads: the pipe's. */
#ifndef SHUNT_SINKS_REJECTS_H
#define SHUNT_SINKS_REJECTS_H

#include "base/index.h"
#include "iotdb/replies.h"
#include "sinks/line_file.h"
#include "sinks/row_json.h"

/* Zero it and set `file.path`. The file is made when it is first needed. */
typedef struct shunt_rejects {
    shunt_line_file file;
    shunt_row_printer printer;
    shunt_index seen; /* recent lines, so that sending a window again does not keep or count them twice */
    uint64_t added;   /* points and statements since the last sync */
    uint64_t kept;    /* those that syncs have covered; the owner may reset it */
    shunt_error last; /* the latest reason */
} shunt_rejects;

shunt_status shunt_rejects_add(shunt_rejects *rejects, const shunt_entry *entry, const shunt_reply_status *reason,
                               shunt_error *err);
shunt_status shunt_rejects_add_statement(shunt_rejects *rejects, shunt_str path, shunt_str statement,
                                         const shunt_reply_status *reason, shunt_error *err);
shunt_status shunt_rejects_sync(shunt_rejects *rejects, shunt_error *err);
void shunt_rejects_fini(shunt_rejects *rejects);

#endif
