/* Parses a query for Pinot's multi-stage engine: joins, subqueries, WITH, set operations and window functions.
 *
 * It keeps only what decides which rows of a table can matter. Memory, errors and threads are as in select.h. */
#ifndef SHUNT_ROUTING_SQL_STATEMENT_H
#define SHUNT_ROUTING_SQL_STATEMENT_H

#include "routing/sql/select.h"

typedef struct shunt_sql_block shunt_sql_block;

/* Something that a FROM reads: a table, a block, or neither, as UNNEST is. */
typedef struct shunt_sql_relation {
    struct shunt_sql_relation *next;
    shunt_str table;
    const shunt_sql_block *block; /* that of a WITH is shared by all that name it */
    shunt_str alias;              /* may be absent */
    bool renamed;                 /* its columns have other names */
    bool sealed;                  /* dropping a row of it can change what becomes of another, as in an ASOF join */
    bool nullable;                /* an outer join can put NULLs in its place */
    shunt_exprs conditions;       /* the ONs without which a row of it has no effect */
} shunt_sql_relation;

typedef struct shunt_sql_item {
    struct shunt_sql_item *next;
    const shunt_expr *expr; /* NULL for a star */
    shunt_str name;         /* its alias; for a star, its qualifier. May be absent */
} shunt_sql_item;

/* A SELECT, or a set operation over those in `nested`. */
struct shunt_sql_block {
    shunt_sql_item *items;
    shunt_sql_relation *relations;
    shunt_expr *where;
    shunt_sql_block *nested, *next_nested; /* its subqueries outside the FROM, or its branches */
    const shunt_sql_block *named_by;       /* a set operation has the columns of its first branch */
    bool sealed; /* a condition on its result is none on its input, as when it has a LIMIT or a window function */
};

typedef struct shunt_sql_statement {
    const shunt_sql_block *root;
    shunt_select select; /* has only the options */
} shunt_sql_statement;

SHUNT_MUST_CHECK shunt_status shunt_sql_statement_parse(shunt_str text, shunt_arena *arena, shunt_sql_statement *out,
                                                        shunt_error *err);

#endif
