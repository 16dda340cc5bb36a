/* A request that changes what is at the target, other than by rows or by creating a database or series: a deletion, a
 * time to live, a series' tags, or a template. Threads: any. */
#ifndef SHUNT_PIPE_MODEL_CHANGE_H
#define SHUNT_PIPE_MODEL_CHANGE_H

#include "common/base/arena.h"
#include "common/base/buf.h"
#include "common/base/span.h"

/* The numbers are stored. Those up to SHUNT_LAST_ERASING_CHANGE can erase data. */
typedef enum shunt_change_kind {
    SHUNT_DELETE_DATA,
    SHUNT_DELETE_SERIES,
    SHUNT_DELETE_DATABASE,
    SHUNT_DEACTIVATE_TEMPLATE,
    SHUNT_SET_TTL,
    SHUNT_UNSET_TTL,
    SHUNT_ALTER_SERIES,
    SHUNT_CREATE_TEMPLATE,
    SHUNT_ALTER_TEMPLATE,
    SHUNT_DROP_TEMPLATE,
    SHUNT_SET_TEMPLATE,
    SHUNT_UNSET_TEMPLATE,
    SHUNT_ACTIVATE_TEMPLATE,
    SHUNT_CHANGE_KINDS,
    SHUNT_LAST_ERASING_CHANGE = SHUNT_UNSET_TTL
} shunt_change_kind;

/* Canonical paths or patterns, which are borrowed. Zero-initialised, it is empty. */
typedef struct shunt_paths {
    shunt_str *items;
    size_t count, capacity;
} shunt_paths;

/* False if memory ran out, now or when the path was made, so that its `ptr` is NULL. */
bool shunt_paths_add(shunt_paths *paths, shunt_arena *arena, shunt_str path);

/* The two texts in one, in the arena; its `ptr` is NULL if memory ran out. */
shunt_str shunt_path_join(shunt_arena *arena, shunt_str start, shunt_str end);

/* Whether a canonical pattern has a wildcard. */
bool shunt_path_is_wild(shunt_str path);

typedef struct shunt_change {
    shunt_change_kind kind;
    shunt_paths paths; /* none for the creation, alteration or dropping of a template */
    shunt_span times;  /* of data that is deleted */
    shunt_str name;    /* of a template, canonical; may be empty */
    shunt_str clauses; /* what ends the statement, such as a time to live or a template's measurements */
} shunt_change;

/* The first words of its statement, such as "DELETE TIMESERIES". */
const char *shunt_change_name(shunt_change_kind kind);

/* The ending that turns a path of a change into a pattern of the series that it acts on; it may be empty. */
shunt_str shunt_change_reach(shunt_change_kind kind, shunt_str path);

/* Of the statements that shunt sends: whether one deletes data or series, and whether it creates series. */
bool shunt_sql_deletes(shunt_str statement);
bool shunt_sql_creates_series(shunt_str statement);

/* Appends the statement for the paths from *next on, or as many as one statement takes, and moves *next past them. */
void shunt_change_to_sql(shunt_buf *out, const shunt_change *change, size_t *next);

#endif
