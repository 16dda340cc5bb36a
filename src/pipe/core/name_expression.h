/* A regular expression that must match the whole name of a database or table, whatever its case.
 *
 * IoTDB reads these as Java does. They are translated for the C library, and what has no translation is refused, except
 * for a (?!...) at the start, which is how a name is left out. Threads: any may match. */
#ifndef SHUNT_PIPE_CORE_NAME_EXPRESSION_H
#define SHUNT_PIPE_CORE_NAME_EXPRESSION_H

#include "common/base/error.h"
#include "common/base/str.h"

typedef struct shunt_name_expression shunt_name_expression;

/* *out is NULL, which matches every name, for absent text and for ".*". Errors: SHUNT_ERR_INVALID. */
SHUNT_MUST_CHECK shunt_status shunt_name_expression_new(shunt_str text, shunt_name_expression **out, shunt_error *err);
/* NULL is allowed. */
void shunt_name_expression_free(shunt_name_expression *expression);
/* Takes the name as a node of a path. */
bool shunt_name_expression_matches(const shunt_name_expression *expression, shunt_str node);

#endif
