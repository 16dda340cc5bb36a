/* What-if files: a table config or a rebalance's dry run, in the JSON of the controller's REST API.
 *
 * A file is told by its members, and may hold several suppositions, as a hybrid table's config does. Nothing here knows
 * the cluster. Threads: the owner's. */
#ifndef SHUNT_ROUTING_SOURCE_WHAT_IF_FILE_H
#define SHUNT_ROUTING_SOURCE_WHAT_IF_FILE_H

#include "common/base/buf.h"
#include "routing/helix/znrecord.h"

/* In the order in which they are applied: a selector may need the replica groups that an assignment brings. */
typedef enum shunt_supposition_kind {
    SHUNT_SUPPOSE_SCHEMA,
    SHUNT_SUPPOSE_ASSIGNMENT,
    SHUNT_SUPPOSE_CONFIG,
    SHUNT_SUPPOSITION_KINDS
} shunt_supposition_kind;

typedef struct shunt_supposition {
    shunt_supposition_kind kind;
    const char *file;
    const char *table; /* with its type, unless of a schema; NULL until applied, for an assignment that names none */
    bool applied;

    shunt_str record;      /* of a schema or a config: its znode */
    shunt_fields segments; /* of an assignment: each segment's JSON, for shunt_what_if_split() */
    shunt_fields groups;   /* and its instance partitions: each list's JSON */
} shunt_supposition;

/* Zero-initialised, it supposes nothing. */
typedef struct shunt_what_if {
    shunt_supposition *items;
    size_t count, capacity;
    shunt_arena arena;
    shunt_buf *texts; /* of the files, which the suppositions point into */
    size_t text_count, text_capacity;
} shunt_what_if;

/* Adds what a file supposes; "-" is standard input. The path is borrowed. Errors name it. */
SHUNT_MUST_CHECK shunt_status shunt_what_if_read(shunt_what_if *what_if, const char *path, shunt_error *err);

void shunt_what_if_fini(shunt_what_if *what_if);

/* The members of a JSON object. Keys are copied into the arena. A value is its JSON within `json`, or absent for null.
 */
SHUNT_MUST_CHECK shunt_status shunt_what_if_split(shunt_str json, shunt_arena *arena, shunt_fields *out,
                                                  shunt_error *err);

#endif
