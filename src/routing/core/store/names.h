/* Interned names. The text is copy-on-write, packed a page of ids to a block; only the writer can look one up. */
#ifndef SHUNT_ROUTING_CORE_STORE_NAMES_H
#define SHUNT_ROUTING_CORE_STORE_NAMES_H

#include "common/base/error.h"
#include "common/base/index.h"
#include "common/base/str.h"
#include "routing/core/store/column.h"
#include "routing/core/store/id_pool.h"
#include "routing/limits.h"

/* What a snapshot keeps. */
typedef struct shunt_names {
    shunt_column pages;
} shunt_names;

/* NUL-terminated; absent for an id that is not in use. The writer's copy is valid until it adds or removes a name. */
shunt_str shunt_names_get(shunt_names names, uint32_t id);

/* Zero-initialised, it is empty. */
typedef struct shunt_name_table {
    shunt_names names;
    shunt_index index;
    shunt_id_pool ids;
} shunt_name_table;

/* 0 if the name is not there. */
uint32_t shunt_name_table_find(const shunt_name_table *table, shunt_str name);

/* Adds a name that is not there. `kind` and `max_count` are for the errors: a name that is too long or holds a NUL, or
 * one name too many. */
SHUNT_MUST_CHECK shunt_status shunt_name_table_add(shunt_store *store, shunt_name_table *table, shunt_str name,
                                                   const char *kind, uint32_t max_count, uint32_t *id,
                                                   shunt_error *err);

/* False if memory ran out. */
bool shunt_name_table_remove(shunt_store *store, shunt_name_table *table, uint32_t id);

void shunt_name_table_fini(shunt_store *store, shunt_name_table *table);

#endif
