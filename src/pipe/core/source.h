/* What a pipe's SOURCE clause asks for. Threads: once it is read, any. */
#ifndef SHUNT_PIPE_CORE_SOURCE_H
#define SHUNT_PIPE_CORE_SOURCE_H

#include "pipe/core/attributes.h"
#include "pipe/model/change.h"
#include "pipe/model/times.h"
#include "shunt/event.h"

/* A key that is not shown. It has the dialect in which the pipe was made: "table", "both", or nothing for "tree". */
#define SHUNT_DIALECT_KEY "__system.sql-dialect"
#define SHUNT_TREE_KEYS "path|pattern|pattern.inclusion|pattern.exclusion|path.exclusion"
#define SHUNT_TABLE_KEYS "database-name|database|table-name|table"

typedef struct shunt_pipe_source {
    shunt_pattern *pattern;
    bool takes_tree, takes_tables;
    bool takes_whole_databases;     /* of the table model */
    shunt_span history;             /* the times wanted of what was written before the pipe was created; may be empty */
    shunt_span realtime;            /* and of what is written after */
    bool has_history, has_realtime; /* for what has no time, or is not rows */
    bool takes_databases, takes_series;
    unsigned changes;           /* a bit for each kind that it takes */
    shunt_span change_times[2]; /* the data that it may delete: of later records, and of the history */
    bool snapshot;              /* the pipe ends once its history is delivered */
} shunt_pipe_source;

/* Call shunt_pipe_source_fini() even if it fails. Errors: SHUNT_ERR_INVALID, SHUNT_ERR_UNSUPPORTED. */
SHUNT_MUST_CHECK shunt_status shunt_pipe_source_init(shunt_pipe_source *source, const shunt_attributes *attributes,
                                                     const shunt_time_context *clock, shunt_buf *notes,
                                                     shunt_error *err);
void shunt_pipe_source_fini(shunt_pipe_source *source);

/* Refuses attributes that would limit what is sent, and cannot be honoured. */
SHUNT_MUST_CHECK shunt_status shunt_pipe_source_vet(const shunt_attributes *attributes, shunt_error *err);

/* What 'inclusion' calls a kind of change, such as "data.delete". */
const char *shunt_change_operation(shunt_change_kind kind);

static inline bool shunt_pipe_source_takes_schema(const shunt_pipe_source *source, bool is_history)
{
    return (is_history ? source->has_history : source->has_realtime) &&
           (source->takes_databases || source->takes_series);
}

#endif
