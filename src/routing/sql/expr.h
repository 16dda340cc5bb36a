/* The expression tree of a query. Nodes live in an arena, may be shared, and may point into the SQL text.
 *
 * Code that walks a tree recurses, so whoever builds one keeps to SHUNT_SQL_MAX_DEPTH. Threads: any number may read a
 * tree that none changes. */
#ifndef SHUNT_ROUTING_SQL_EXPR_H
#define SHUNT_ROUTING_SQL_EXPR_H

#include "common/base/arena.h"
#include "common/base/buf.h"
#include "routing/limits.h"

typedef enum shunt_expr_kind {
    /* Literals, with Pinot's types. */
    SHUNT_EXPR_NULL,
    SHUNT_EXPR_BOOLEAN, /* `integer` is 0 or 1 */
    SHUNT_EXPR_INT,
    SHUNT_EXPR_LONG,
    SHUNT_EXPR_FLOAT, /* `real` */
    SHUNT_EXPR_DOUBLE,
    SHUNT_EXPR_STRING, /* `text` */
    SHUNT_EXPR_BYTES,  /* `text`, as lower-case hex */

    SHUNT_EXPR_COLUMN, /* `text` is the name, or "*" */
    SHUNT_EXPR_CALL,   /* `text` is the name, in lower case without underscores; `a + b` is a call of "plus" */

    SHUNT_EXPR_AND,
    SHUNT_EXPR_OR,
    SHUNT_EXPR_NOT,

    /* Predicates. The first argument is the operand, and the others are the values that it is compared with. */
    SHUNT_EXPR_EQUALS,
    SHUNT_EXPR_NOT_EQUALS,
    SHUNT_EXPR_GREATER,
    SHUNT_EXPR_AT_LEAST,
    SHUNT_EXPR_LESS,
    SHUNT_EXPR_AT_MOST,
    SHUNT_EXPR_BETWEEN,
    SHUNT_EXPR_RANGE, /* like BETWEEN, but a bound may be `open`, or the NULL literal for none; only rewrites make it */
    SHUNT_EXPR_IN,
    SHUNT_EXPR_NOT_IN,
    SHUNT_EXPR_IS_NULL,
    SHUNT_EXPR_IS_NOT_NULL
} shunt_expr_kind;

typedef struct shunt_expr {
    shunt_expr_kind kind;
    uint32_t count; /* of `args` */
    struct shunt_expr **args;
    union {
        int64_t integer;
        double real;
        shunt_str text;
        struct {
            bool lower, upper;
        } open;
    };
    uint32_t depth; /* levels below it, when it was parsed */
} shunt_expr;

/* Zero-initialised, it is empty. */
typedef struct shunt_exprs {
    shunt_expr **items;
    size_t count, capacity;
} shunt_exprs;

static inline bool shunt_expr_is_literal(const shunt_expr *expr)
{
    return expr->kind <= SHUNT_EXPR_BYTES;
}

static inline bool shunt_expr_is_integer(const shunt_expr *expr)
{
    return expr->kind == SHUNT_EXPR_INT || expr->kind == SHUNT_EXPR_LONG;
}

static inline bool shunt_expr_is_real(const shunt_expr *expr)
{
    return expr->kind == SHUNT_EXPR_FLOAT || expr->kind == SHUNT_EXPR_DOUBLE;
}

static inline bool shunt_expr_is_call(const shunt_expr *expr, const char *name)
{
    return expr->kind == SHUNT_EXPR_CALL && shunt_str_is(expr->text, name);
}

/* In a multi-stage query: a subquery, a window function, or a literal that this engine may read otherwise. */
#define SHUNT_EXPR_OPAQUE "?"
static inline bool shunt_expr_is_opaque(const shunt_expr *expr)
{
    return shunt_expr_is_call(expr, SHUNT_EXPR_OPAQUE);
}

/* AND, OR or NOT. */
static inline bool shunt_expr_is_connective(const shunt_expr *expr)
{
    return expr->kind >= SHUNT_EXPR_AND && expr->kind <= SHUNT_EXPR_NOT;
}

/* =, <>, >, >=, < or <=. */
static inline bool shunt_expr_is_comparison(const shunt_expr *expr)
{
    return expr->kind >= SHUNT_EXPR_EQUALS && expr->kind <= SHUNT_EXPR_AT_MOST;
}

/* >, >=, <, <=, BETWEEN or RANGE. */
static inline bool shunt_expr_is_range(const shunt_expr *expr)
{
    return expr->kind >= SHUNT_EXPR_GREATER && expr->kind <= SHUNT_EXPR_RANGE;
}

/* A zeroed node with room for `count` arguments; NULL if memory ran out. */
shunt_expr *shunt_expr_new(shunt_arena *arena, shunt_expr_kind kind, size_t count);

/* Equal in shape, names, and the types and values of literals. */
bool shunt_expr_equal(const shunt_expr *a, const shunt_expr *b);

/* Appends the expression as SQL. */
void shunt_expr_print(const shunt_expr *expr, shunt_buf *out);

/* False if memory ran out. */
bool shunt_exprs_push(shunt_exprs *list, shunt_arena *arena, shunt_expr *expr);

/* Numbers distinct expressions from 0, in the order in which they come. */
typedef struct shunt_expr_set {
    struct shunt_expr_slot *slots;
    size_t mask, count;
} shunt_expr_set;

#define SHUNT_EXPR_ABSENT SIZE_MAX

/* Makes room for `capacity` expressions, and no more. False if memory ran out. */
bool shunt_expr_set_init(shunt_expr_set *set, shunt_arena *arena, size_t capacity);

/* The number of the expression, which is added if no equal one is there. It must not change afterwards. */
size_t shunt_expr_set_add(shunt_expr_set *set, const shunt_expr *expr);

/* The number of the expression, or SHUNT_EXPR_ABSENT. A zeroed set is empty. */
size_t shunt_expr_set_find(const shunt_expr_set *set, const shunt_expr *expr);

#endif
