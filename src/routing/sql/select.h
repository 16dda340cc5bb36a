/* Parses a single-table SELECT in Pinot's dialect. It needs no schema, and evaluates nothing.
 *
 * The result lives in the arena, and may point into the text. Errors start with the line and column:
 * SHUNT_ERR_INVALID for bad syntax, SHUNT_ERR_UNSUPPORTED for a join, a subquery or the like, and SHUNT_ERR_TOO_BIG
 * past a limit. Time and memory are linear in the text. Threads: any. */
#ifndef SHUNT_ROUTING_SQL_SELECT_H
#define SHUNT_ROUTING_SQL_SELECT_H

#include "common/base/error.h"
#include "routing/sql/expr.h"

typedef struct shunt_select_option {
    shunt_str key, value;
} shunt_select_option;

typedef struct shunt_select {
    shunt_select_option *options; /* of two with the same key, the later one counts */
    size_t option_count;
    bool distinct;
    shunt_exprs items;
    shunt_exprs aliases; /* one for each item: a column, or NULL */
    shunt_str table;     /* without quotes; absent if there is no FROM */
    shunt_expr *where, *having;
    shunt_exprs group_by, order_by;
    bool limit_zero;
} shunt_select;

SHUNT_MUST_CHECK shunt_status shunt_select_parse(shunt_str text, shunt_arena *arena, shunt_select *out,
                                                 shunt_error *err);

/* Parses text that is one expression. */
SHUNT_MUST_CHECK shunt_status shunt_expr_parse(shunt_str text, shunt_arena *arena, shunt_expr **out, shunt_error *err);

#endif
