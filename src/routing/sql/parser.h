/* What the parts of the parser share. Each uses only those before it: parser.c (errors and nodes), parse_terminal.c,
 * parse_expr.c, parse_select.c, parse_statement.c.
 *
 * The first failure is kept, and turns the rest of the text into a fault token that no rule accepts, so every loop
 * ends. A function that returns a node returns NULL once there has been a failure, and passes on a NULL that it is
 * given. Threads: a parser belongs to the call that made it. */
#ifndef SHUNT_ROUTING_SQL_PARSER_H
#define SHUNT_ROUTING_SQL_PARSER_H

#include "routing/sql/lexer.h"
#include "routing/sql/select.h"

typedef struct shunt_sql_parser {
    shunt_lexer lexer;
    const char *start;
    shunt_arena *arena;
    shunt_error *err;
    shunt_status status;
    size_t nesting; /* in half levels: an operator and the parentheses after it are one level of the tree */
    size_t terms;
    const struct shunt_sql_multi_stage *multi_stage; /* NULL for the single-stage dialect */
} shunt_sql_parser;

/* What an expression can hold only in the multi-stage dialect. Each is called at its first word. */
typedef struct shunt_sql_multi_stage {
    void (*subquery)(shunt_sql_parser *parser);
    void (*window)(shunt_sql_parser *parser);
} shunt_sql_multi_stage;

/* How tightly operators bind. */
typedef enum shunt_precedence {
    SHUNT_BINDS_OR,
    SHUNT_BINDS_AND,
    SHUNT_BINDS_NOT,
    SHUNT_BINDS_IS,
    SHUNT_BINDS_COMPARISON,
    SHUNT_BINDS_IN,
    SHUNT_BINDS_SUM,
    SHUNT_BINDS_PRODUCT,
    SHUNT_BINDS_SIGN
} shunt_precedence;

void shunt_parser_init(shunt_sql_parser *parser, shunt_str text, shunt_arena *arena, shunt_error *err);

/* These fail at the current token, and return NULL. */
shunt_expr *shunt_parser_fail(shunt_sql_parser *parser, shunt_status status, const char *format, ...)
    SHUNT_PRINTF(3, 4);
shunt_expr *shunt_parser_fail_expected(shunt_sql_parser *parser, const char *what);
shunt_expr *shunt_parser_fail_memory(shunt_sql_parser *parser);
shunt_expr *shunt_parser_fail_depth(shunt_sql_parser *parser);

/* For what only Pinot's multi-stage engine runs. `what` is in the plural. */
shunt_expr *shunt_parser_fail_unsupported(shunt_sql_parser *parser, const char *what);

static inline bool shunt_parser_at(const shunt_sql_parser *parser, const char *spelling)
{
    return shunt_lexer_is(&parser->lexer, spelling);
}

/* Steps past the token if it is this one. */
static inline bool shunt_parser_accept(shunt_sql_parser *parser, const char *spelling)
{
    if (!shunt_parser_at(parser, spelling)) {
        return false;
    }
    shunt_lexer_next(&parser->lexer);
    return true;
}

/* Likewise, but fails if it is not. */
static inline bool shunt_parser_expect(shunt_sql_parser *parser, const char *spelling)
{
    if (!shunt_parser_accept(parser, spelling)) {
        shunt_parser_fail_expected(parser, spelling);
        return false;
    }
    return true;
}

/* The lexer as it will be one token on. */
static inline shunt_lexer shunt_parser_peek(const shunt_sql_parser *parser)
{
    shunt_lexer ahead = parser->lexer;
    shunt_lexer_next(&ahead);
    return ahead;
}

bool shunt_parser_next_is(const shunt_sql_parser *parser, const char *spelling);

/* Making nodes. */
shunt_expr *shunt_parser_node(shunt_sql_parser *parser, shunt_expr_kind kind, shunt_expr *const *args, size_t count);
shunt_expr *shunt_parser_call(shunt_sql_parser *parser, const char *name, shunt_expr *const *args, size_t count);
shunt_expr *shunt_parser_text(shunt_sql_parser *parser, shunt_expr_kind kind, shunt_str text);
shunt_expr *shunt_parser_integer(shunt_sql_parser *parser, int64_t value);
shunt_expr *shunt_parser_boolean(shunt_sql_parser *parser, bool value);
/* Stands for a value that shunt cannot be sure of: see shunt_expr_is_opaque(). */
shunt_expr *shunt_parser_opaque(shunt_sql_parser *parser);
/* A call as the query writes it, which may be a predicate: equals(a, 1) is a = 1. */
shunt_expr *shunt_parser_written_call(shunt_sql_parser *parser, shunt_str name, const shunt_exprs *args);
void shunt_parser_push(shunt_sql_parser *parser, shunt_exprs *list, shunt_expr *expr);

/* Names and literals. Text is absent after a failure. */
bool shunt_parser_at_name(const shunt_sql_parser *parser);
shunt_str shunt_parse_name(shunt_sql_parser *parser, const char *what);
shunt_str shunt_parse_dotted_name(shunt_sql_parser *parser, const char *what); /* "t.*" gives "*" */
shunt_str shunt_parse_function_name(shunt_sql_parser *parser);
shunt_str shunt_parse_string(shunt_sql_parser *parser);
shunt_expr *shunt_parse_string_literal(shunt_sql_parser *parser);
shunt_expr *shunt_parse_strings(shunt_sql_parser *parser);                   /* one, or several in a row */
shunt_expr *shunt_parse_keyword(shunt_sql_parser *parser, const char *what); /* as a string in upper case */
shunt_expr *shunt_parse_interval(shunt_sql_parser *parser);                  /* after INTERVAL */
void shunt_skip_precision(shunt_sql_parser *parser);                         /* the "(10, 2)" that may follow a type */
shunt_expr *shunt_parse_number(shunt_sql_parser *parser);

/* An expression whose operators bind at least this tightly. */
shunt_expr *shunt_parse_binding(shunt_sql_parser *parser, shunt_precedence least);

static inline shunt_expr *shunt_parse_expr(shunt_sql_parser *parser)
{
    return shunt_parse_binding(parser, SHUNT_BINDS_OR);
}

/* Appends expressions that are separated by commas. */
void shunt_parse_list(shunt_sql_parser *parser, shunt_exprs *list);

/* Likewise, after ORDER BY; directions are dropped. */
void shunt_parse_order(shunt_sql_parser *parser, shunt_exprs *list);

/* Clauses. The alias is a column, or NULL if there is none. The second says whether any rows are cut off. */
shunt_expr *shunt_parse_alias(shunt_sql_parser *parser);
bool shunt_parse_order_and_limit(shunt_sql_parser *parser, shunt_select *out);

/* The whole text: a query, which `parse_query` reads, with the options and the EXPLAIN that may stand around it. */
void shunt_parse_text(shunt_sql_parser *parser, void (*parse_query)(shunt_sql_parser *, shunt_select *),
                      shunt_select *out);

#endif
