/* The rewrite that keeps sites apart, which every processor offers and which comes last: a new path prefix for trees,
 * and a new database or a tag for tables. It has no state. Threads: any. */
#ifndef SHUNT_PIPE_PROCESSORS_REWRITE_H
#define SHUNT_PIPE_PROCESSORS_REWRITE_H

#include "pipe/core/attributes.h"
#include "pipe/model/table.h"

#define SHUNT_REWRITE_KEYS "path-prefix.from|path-prefix.to|new-db-name|site-tag.name|site-tag.value"

/* Both are canonical paths of whole nodes. `to` is absent if paths stay as they are. */
typedef struct shunt_rewrite {
    shunt_str from, to;
    shunt_site site;
} shunt_rewrite;

/* Copies an attribute that holds a path into the arena. *out is absent if the key is not there. */
SHUNT_MUST_CHECK shunt_status shunt_attributes_path(const shunt_attributes *attributes, const char *key,
                                                    shunt_arena *arena, shunt_str *out, shunt_error *err);

SHUNT_MUST_CHECK shunt_status shunt_rewrite_read(shunt_rewrite *rewrite, const shunt_attributes *attributes,
                                                 shunt_arena *arena, shunt_error *err);

/* Likewise for one that holds the name of a database of the table model. */
SHUNT_MUST_CHECK shunt_status shunt_attributes_database(const shunt_attributes *attributes, const char *key,
                                                        shunt_arena *arena, shunt_str *out, shunt_error *err);

bool shunt_rewrite_changes(const shunt_rewrite *rewrite, shunt_str path);

/* A copy of the path as it is to be sent; its `ptr` is NULL if memory ran out. */
shunt_str shunt_rewrite_path(const shunt_rewrite *rewrite, shunt_str path, shunt_arena *arena);

#endif
