/* The parser's errors and nodes. */
#include "routing/sql/parser.h"

#include <assert.h>
#include <stdio.h>

void shunt_parser_init(shunt_sql_parser *parser, shunt_str text, shunt_arena *arena, shunt_error *err)
{
    *parser = (shunt_sql_parser){.start = text.ptr != NULL ? text.ptr : "", .arena = arena, .err = err};
    bool fits = text.len <= SHUNT_SQL_MAX_BYTES;
    shunt_lexer_init(&parser->lexer, (shunt_str){parser->start, fits ? text.len : 0});
    if (!fits) {
        shunt_parser_fail(parser, SHUNT_ERR_TOO_BIG, "the query has %zu bytes, over the limit of %d", text.len,
                          SHUNT_SQL_MAX_BYTES);
    }
}

/* Columns count characters. A line ends with LF, CRLF or CR. */
static void name_place(const shunt_sql_parser *parser)
{
    shunt_str before = {parser->start, (size_t)(parser->lexer.token.ptr - parser->start)};
    shunt_str_strip_prefix(&before, "\xef\xbb\xbf");
    size_t line = 1, column = 1;
    for (size_t i = 0; i < before.len; i++) {
        char c = before.ptr[i];
        if (c == '\n' || c == '\r') {
            line += c == '\r' || i == 0 || before.ptr[i - 1] != '\r';
            column = 1;
        } else {
            column += (c & 0xc0) != 0x80;
        }
    }
    shunt_error_wrap(parser->err, "line %zu, column %zu", line, column);
}

shunt_expr *shunt_parser_fail(shunt_sql_parser *parser, shunt_status status, const char *format, ...)
{
    if (parser->status == SHUNT_OK) {
        char cause[sizeof parser->err->message];
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(cause, sizeof cause, format, arguments);
        va_end(arguments);
        parser->status = shunt_fail(parser->err, status, "%s", cause);
        name_place(parser);
        parser->lexer.kind = SHUNT_TOKEN_FAULT;
        parser->lexer.token.len = 0;
    }
    return NULL;
}

shunt_expr *shunt_parser_fail_expected(shunt_sql_parser *parser, const char *what)
{
    const shunt_lexer *lexer = &parser->lexer;
    if (parser->status != SHUNT_OK) {
        return NULL;
    }
    if (lexer->kind == SHUNT_TOKEN_FAULT) {
        return shunt_parser_fail(parser, SHUNT_ERR_INVALID, "%s", lexer->fault);
    }
    shunt_str found = lexer->kind == SHUNT_TOKEN_END ? SHUNT_STR("the end of the query") : lexer->token;
    return shunt_parser_fail(parser, SHUNT_ERR_INVALID, "expected %s, found %.*s", what, SHUNT_STR_ARG(found));
}

shunt_expr *shunt_parser_fail_memory(shunt_sql_parser *parser)
{
    return shunt_parser_fail(parser, SHUNT_ERR_NO_MEMORY, "out of memory");
}

shunt_expr *shunt_parser_fail_depth(shunt_sql_parser *parser)
{
    return shunt_parser_fail(parser, SHUNT_ERR_TOO_BIG, "the query is nested deeper than the limit of %d levels",
                             SHUNT_SQL_MAX_DEPTH);
}

shunt_expr *shunt_parser_fail_unsupported(shunt_sql_parser *parser, const char *what)
{
    return shunt_parser_fail(parser, SHUNT_ERR_UNSUPPORTED, "%s are not supported in a single-stage query", what);
}

bool shunt_parser_next_is(const shunt_sql_parser *parser, const char *spelling)
{
    shunt_lexer ahead = shunt_parser_peek(parser);
    return shunt_lexer_is(&ahead, spelling);
}

shunt_expr *shunt_parser_node(shunt_sql_parser *parser, shunt_expr_kind kind, shunt_expr *const *args, size_t count)
{
    if (parser->status != SHUNT_OK) {
        return NULL;
    }
    if (++parser->terms > SHUNT_SQL_MAX_TERMS) {
        return shunt_parser_fail(parser, SHUNT_ERR_TOO_BIG,
                                 "the query has more than the limit of %d names, values and operators",
                                 SHUNT_SQL_MAX_TERMS);
    }
    shunt_expr *expr = shunt_expr_new(parser->arena, kind, count);
    if (expr == NULL) {
        return shunt_parser_fail_memory(parser);
    }
    for (size_t i = 0; i < count; i++) {
        assert(args[i] != NULL);
        expr->args[i] = args[i];
        expr->depth = SHUNT_MAX(expr->depth, args[i]->depth + 1);
    }
    return expr->depth > SHUNT_SQL_MAX_DEPTH ? shunt_parser_fail_depth(parser) : expr;
}

shunt_expr *shunt_parser_call(shunt_sql_parser *parser, const char *name, shunt_expr *const *args, size_t count)
{
    shunt_expr *expr = shunt_parser_node(parser, SHUNT_EXPR_CALL, args, count);
    if (expr != NULL) {
        expr->text = shunt_str_of(name);
    }
    return expr;
}

shunt_expr *shunt_parser_text(shunt_sql_parser *parser, shunt_expr_kind kind, shunt_str text)
{
    shunt_expr *expr = shunt_parser_node(parser, kind, NULL, 0);
    if (expr != NULL) {
        expr->text = text;
    }
    return expr;
}

shunt_expr *shunt_parser_integer(shunt_sql_parser *parser, int64_t value)
{
    bool narrow = value >= INT32_MIN && value <= INT32_MAX;
    shunt_expr *expr = shunt_parser_node(parser, narrow ? SHUNT_EXPR_INT : SHUNT_EXPR_LONG, NULL, 0);
    if (expr != NULL) {
        expr->integer = value;
    }
    return expr;
}

shunt_expr *shunt_parser_boolean(shunt_sql_parser *parser, bool value)
{
    shunt_expr *expr = shunt_parser_node(parser, SHUNT_EXPR_BOOLEAN, NULL, 0);
    if (expr != NULL) {
        expr->integer = value;
    }
    return expr;
}

shunt_expr *shunt_parser_opaque(shunt_sql_parser *parser)
{
    return shunt_parser_call(parser, SHUNT_EXPR_OPAQUE, NULL, 0);
}

void shunt_parser_push(shunt_sql_parser *parser, shunt_exprs *list, shunt_expr *expr)
{
    if (expr != NULL && !shunt_exprs_push(list, parser->arena, expr)) {
        shunt_parser_fail_memory(parser);
    }
}

/* Pinot takes equals(a, 1) for a = 1, and so on. */
static shunt_expr_kind kind_of(shunt_str name, size_t count)
{
    static const struct {
        shunt_str name;
        size_t count;
        shunt_expr_kind kind;
        bool or_more;
    } predicates[] = {
#define NAME(text) {text, sizeof(text) - 1}
        {NAME("equals"), 2, SHUNT_EXPR_EQUALS, false},
        {NAME("notequals"), 2, SHUNT_EXPR_NOT_EQUALS, false},
        {NAME("greaterthan"), 2, SHUNT_EXPR_GREATER, false},
        {NAME("greaterthanorequal"), 2, SHUNT_EXPR_AT_LEAST, false},
        {NAME("lessthan"), 2, SHUNT_EXPR_LESS, false},
        {NAME("lessthanorequal"), 2, SHUNT_EXPR_AT_MOST, false},
        {NAME("between"), 3, SHUNT_EXPR_BETWEEN, false},
        {NAME("isnull"), 1, SHUNT_EXPR_IS_NULL, false},
        {NAME("isnotnull"), 1, SHUNT_EXPR_IS_NOT_NULL, false},
        {NAME("and"), 2, SHUNT_EXPR_AND, true},
        {NAME("or"), 2, SHUNT_EXPR_OR, true},
        {NAME("not"), 1, SHUNT_EXPR_NOT, false},
        {NAME("in"), 2, SHUNT_EXPR_IN, true},
        {NAME("notin"), 2, SHUNT_EXPR_NOT_IN, true},
#undef NAME
    };
    for (size_t i = 0; i < SHUNT_COUNT(predicates); i++) {
        if ((predicates[i].or_more ? count >= predicates[i].count : count == predicates[i].count) &&
            shunt_str_equal(predicates[i].name, name)) {
            return predicates[i].kind;
        }
    }
    return SHUNT_EXPR_CALL;
}

shunt_expr *shunt_parser_written_call(shunt_sql_parser *parser, shunt_str name, const shunt_exprs *args)
{
    shunt_expr *call = shunt_parser_node(parser, kind_of(name, args->count), args->items, args->count);
    if (call != NULL && call->kind == SHUNT_EXPR_CALL) {
        call->text = name;
    }
    return call;
}
