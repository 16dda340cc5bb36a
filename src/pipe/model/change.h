/* A request that changes what is at the target, other than by rows or by creating a database or series: a deletion, a
 * time to live, a series' tags, a template, or anything but rows in the table model. Threads: any. */
#ifndef SHUNT_PIPE_MODEL_CHANGE_H
#define SHUNT_PIPE_MODEL_CHANGE_H

#include "common/base/arena.h"
#include "common/base/buf.h"
#include "common/base/span.h"

/* The numbers are stored. */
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
    /* The table model's. Their paths are selectors, as model/table.h has them. */
    SHUNT_TABLE_DELETE_ROWS,
    SHUNT_TABLE_DELETE_DEVICES,
    SHUNT_TABLE_DROP_COLUMN,
    SHUNT_TABLE_DROP,
    SHUNT_TABLE_DROP_DATABASE,
    SHUNT_TABLE_SET_TTL, /* and perhaps other properties */
    SHUNT_TABLE_SET_DATABASE_TTL,
    SHUNT_TABLE_CREATE_DATABASE,
    SHUNT_TABLE_ALTER_DATABASE,
    SHUNT_TABLE_CREATE,
    SHUNT_TABLE_ALTER,
    SHUNT_TABLE_ADD_COLUMN,
    SHUNT_TABLE_ALTER_COLUMN,
    SHUNT_TABLE_COMMENT,
    SHUNT_CHANGE_KINDS
} shunt_change_kind;

static inline bool shunt_change_is_of_table(shunt_change_kind kind)
{
    return kind >= SHUNT_TABLE_DELETE_ROWS;
}

static inline bool shunt_change_can_erase(shunt_change_kind kind)
{
    return kind <= SHUNT_UNSET_TTL || (kind >= SHUNT_TABLE_DELETE_ROWS && kind <= SHUNT_TABLE_SET_DATABASE_TTL);
}

static inline bool shunt_change_deletes_of_table(shunt_change_kind kind)
{
    return kind >= SHUNT_TABLE_DELETE_ROWS && kind <= SHUNT_TABLE_DROP_DATABASE;
}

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
    shunt_str name;    /* of a template or a column, canonical; for deleted rows, the time's column; may be empty */
    shunt_str clauses; /* what ends the statement, such as a time to live or a template's measurements */
} shunt_change;

/* Each alternative in a DELETE of the table model has a path, and times of its own, which take 16 bytes of `clauses`.
 * For any other change this gives all time. */
shunt_span shunt_change_times_at(const shunt_change *change, size_t index);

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
