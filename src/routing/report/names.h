/* From a table's name as a user gives it to the physical tables that it means. */
#ifndef SHUNT_ROUTING_REPORT_NAMES_H
#define SHUNT_ROUTING_REPORT_NAMES_H

#include "common/base/error.h"
#include "routing/limits.h"
#include "shunt/snapshot.h"

enum { SHUNT_MAX_TABLE_NAME = SHUNT_MAX_TABLE_ARGUMENT + 1 };

/* The name as it is stored: with the prefix of its database, unless that is the default one. `database` may be NULL.
 * Errors: SHUNT_ERR_INVALID if the name has another database's prefix, has too many dots, or is too long. */
SHUNT_MUST_CHECK shunt_status shunt_qualify_table(const char *name, const char *database,
                                                  char out[SHUNT_MAX_TABLE_NAME], shunt_error *err);

typedef struct shunt_tables {
    const shunt_table *items[2]; /* offline first */
    size_t count;
} shunt_tables;

/* A name without type suffix means each type that exists. Errors: also SHUNT_ERR_NOT_FOUND, with the nearest name. */
SHUNT_MUST_CHECK shunt_status shunt_find_tables(const shunt_snapshot *snapshot, const char *name, const char *database,
                                                shunt_tables *out, shunt_error *err);

/* The same, where only one will do. Errors: also SHUNT_ERR_INVALID for a hybrid table's name without suffix. */
SHUNT_MUST_CHECK shunt_status shunt_find_table(const shunt_snapshot *snapshot, const char *name, const char *database,
                                               const shunt_table **out, shunt_error *err);

#endif
