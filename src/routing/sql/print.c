/* Prints a tree as SQL, with parentheses only where they are needed. */
#include <math.h>

#include "routing/sql/number.h"
#include "routing/sql/parser.h"

static void print_within(const shunt_expr *expr, shunt_precedence least, shunt_buf *out);

static void put(shunt_str text, shunt_buf *out)
{
    shunt_buf_append(out, text.ptr, text.len);
}

static void print_quoted(shunt_str text, char quote, shunt_buf *out)
{
    shunt_buf_putc(out, quote);
    for (size_t i = 0; i < text.len; i++) {
        /* Pinot collapses the quotes of a string twice, so those in a run are written four times. */
        bool in_run = quote == '\'' && i + 1 < text.len && text.ptr[i + 1] == quote;
        for (int copies = text.ptr[i] != quote ? 1 : in_run ? 4 : 2; copies > 0; copies--) {
            shunt_buf_putc(out, text.ptr[i]);
        }
    }
    shunt_buf_putc(out, quote);
}

static void print_name(shunt_str name, shunt_buf *out)
{
    shunt_lexer lexer;
    shunt_lexer_init(&lexer, name);
    bool plain = lexer.kind == SHUNT_TOKEN_WORD && lexer.token.len == name.len && !shunt_sql_is_reserved(name) &&
                 !shunt_lexer_is(&lexer, "UNKNOWN");
    if (plain || shunt_str_is(name, "*")) {
        put(name, out);
    } else {
        print_quoted(name, '"', out);
    }
}

static void print_literal(const shunt_expr *expr, shunt_buf *out)
{
    shunt_number_text room;
    if (expr->kind == SHUNT_EXPR_STRING) {
        print_quoted(expr->text, '\'', out);
    } else if (expr->kind == SHUNT_EXPR_BYTES) {
        shunt_buf_printf(out, "hexToBytes('%.*s')", (int)expr->text.len, expr->text.ptr);
    } else if (shunt_expr_is_integer(expr)) {
        put(shunt_number_print_integer(expr->integer, &room), out);
    } else if (shunt_expr_is_real(expr)) {
        shunt_str text =
            shunt_number_print_real(expr->real, expr->kind == SHUNT_EXPR_FLOAT, SHUNT_NOTATION_JAVA, &room);
        if (isfinite(expr->real)) {
            put(text, out);
        } else {
            shunt_buf_printf(out, "CAST('%.*s' AS DOUBLE)", SHUNT_STR_ARG(text));
        }
    } else {
        shunt_buf_puts(out, expr->kind == SHUNT_EXPR_NULL ? "NULL" : expr->integer != 0 ? "true" : "false");
    }
}

static void print_joined(shunt_expr *const *items, size_t count, const char *between, shunt_precedence least,
                         shunt_buf *out)
{
    for (size_t i = 0; i < count; i++) {
        shunt_buf_puts(out, i > 0 ? between : "");
        print_within(items[i], least, out);
    }
}

static void print_enclosed(const char *open, shunt_expr *const *items, size_t count, const char *close, shunt_buf *out)
{
    shunt_buf_puts(out, open);
    print_joined(items, count, ", ", SHUNT_BINDS_OR, out);
    shunt_buf_puts(out, close);
}

static void print_call(const shunt_expr *expr, shunt_buf *out)
{
    shunt_expr *const *args = expr->args;
    bool pair = expr->count == 2;
    if (shunt_expr_is_call(expr, "case") && expr->count >= 3 && expr->count % 2 == 1) {
        shunt_buf_puts(out, "CASE");
        for (size_t i = 0; i < expr->count; i++) {
            shunt_buf_puts(out, i + 1 == expr->count ? " ELSE " : i % 2 == 0 ? " WHEN " : " THEN ");
            shunt_expr_print(args[i], out);
        }
        shunt_buf_puts(out, " END");
    } else if (shunt_expr_is_call(expr, "cast") && pair && args[1]->kind == SHUNT_EXPR_STRING) {
        print_enclosed("CAST(", args, 1, " AS ", out);
        put(args[1]->text, out);
        shunt_buf_putc(out, ')');
    } else if (shunt_expr_is_call(expr, "trim") && expr->count == 3 && args[0]->kind == SHUNT_EXPR_STRING) {
        shunt_buf_printf(out, "TRIM(%.*s ", SHUNT_STR_ARG(args[0]->text));
        print_joined(args + 1, 2, " FROM ", SHUNT_BINDS_OR, out);
        shunt_buf_putc(out, ')');
    } else if (shunt_expr_is_call(expr, "filter") && pair) {
        shunt_expr_print(args[0], out);
        print_enclosed(" FILTER (WHERE ", args + 1, 1, ")", out);
    } else if (shunt_expr_is_call(expr, "arrayvalueconstructor")) {
        print_enclosed("ARRAY[", args, expr->count, "]", out);
    } else if (shunt_expr_is_call(expr, "minusprefix") && expr->count == 1) {
        print_enclosed("-(", args, 1, ")", out);
    } else {
        print_name(expr->text, out);
        print_enclosed("(", args, expr->count, ")", out);
    }
}

/* As one or two comparisons. */
static void print_range(const shunt_expr *range, shunt_buf *out)
{
    const char *signs[] = {range->open.lower ? " > " : " >= ", range->open.upper ? " < " : " <= "};
    const char *before = "";
    for (size_t i = 0; i < 2; i++) {
        if (range->args[i + 1]->kind != SHUNT_EXPR_NULL) {
            shunt_buf_puts(out, before);
            print_joined((shunt_expr *[]){range->args[0], range->args[i + 1]}, 2, signs[i], SHUNT_BINDS_SUM, out);
            before = " AND ";
        }
    }
}

typedef struct notation {
    const char *sign; /* NULL for what is written as an operand */
    shunt_precedence binding;
} notation;

static notation notation_of(const shunt_expr *expr)
{
    static const notation by_kind[] = {
        [SHUNT_EXPR_AND] = {" AND ", SHUNT_BINDS_AND},
        [SHUNT_EXPR_OR] = {" OR ", SHUNT_BINDS_OR},
        [SHUNT_EXPR_NOT] = {"NOT ", SHUNT_BINDS_NOT},
        [SHUNT_EXPR_EQUALS] = {" = ", SHUNT_BINDS_COMPARISON},
        [SHUNT_EXPR_NOT_EQUALS] = {" <> ", SHUNT_BINDS_COMPARISON},
        [SHUNT_EXPR_GREATER] = {" > ", SHUNT_BINDS_COMPARISON},
        [SHUNT_EXPR_AT_LEAST] = {" >= ", SHUNT_BINDS_COMPARISON},
        [SHUNT_EXPR_LESS] = {" < ", SHUNT_BINDS_COMPARISON},
        [SHUNT_EXPR_AT_MOST] = {" <= ", SHUNT_BINDS_COMPARISON},
        [SHUNT_EXPR_BETWEEN] = {" BETWEEN ", SHUNT_BINDS_IN},
        [SHUNT_EXPR_RANGE] = {"", SHUNT_BINDS_AND},
        [SHUNT_EXPR_IN] = {" IN (", SHUNT_BINDS_IN},
        [SHUNT_EXPR_NOT_IN] = {" NOT IN (", SHUNT_BINDS_IN},
        [SHUNT_EXPR_IS_NULL] = {" IS NULL", SHUNT_BINDS_IS},
        [SHUNT_EXPR_IS_NOT_NULL] = {" IS NOT NULL", SHUNT_BINDS_IS},
    };
    static const struct {
        const char *name;
        notation notation;
    } by_name[] = {
        {"plus", {" + ", SHUNT_BINDS_SUM}},      {"minus", {" - ", SHUNT_BINDS_SUM}},
        {"times", {" * ", SHUNT_BINDS_PRODUCT}}, {"divide", {" / ", SHUNT_BINDS_PRODUCT}},
        {"mod", {" % ", SHUNT_BINDS_PRODUCT}},   {"||", {" || ", SHUNT_BINDS_PRODUCT}},
        {"like", {" LIKE ", SHUNT_BINDS_IN}},
    };
    for (size_t i = 0; expr->count == 2 && i < SHUNT_COUNT(by_name); i++) {
        if (shunt_expr_is_call(expr, by_name[i].name)) {
            return by_name[i].notation;
        }
    }
    return by_kind[expr->kind];
}

static void print_operator(const shunt_expr *expr, notation written, shunt_buf *out)
{
    shunt_expr *const *args = expr->args;
    if (expr->kind == SHUNT_EXPR_RANGE) {
        print_range(expr, out);
    } else if (expr->kind == SHUNT_EXPR_NOT) {
        shunt_buf_puts(out, written.sign);
        print_within(args[0], SHUNT_BINDS_SIGN, out);
    } else if (shunt_expr_is_connective(expr)) {
        print_joined(args, expr->count, written.sign, written.binding, out);
    } else {
        print_within(args[0], SHUNT_MAX(written.binding, SHUNT_BINDS_SUM), out);
        if (expr->kind == SHUNT_EXPR_IN || expr->kind == SHUNT_EXPR_NOT_IN) {
            print_enclosed(written.sign, args + 1, expr->count - 1, ")", out);
        } else {
            shunt_buf_puts(out, written.sign);
            print_joined(args + 1, expr->count - 1, " AND ", SHUNT_MAX(written.binding + 1, SHUNT_BINDS_SUM), out);
        }
    }
}

static void print_within(const shunt_expr *expr, shunt_precedence least, shunt_buf *out)
{
    notation written = notation_of(expr);
    if (written.sign != NULL) {
        shunt_buf_puts(out, written.binding < least ? "(" : "");
        print_operator(expr, written, out);
        shunt_buf_puts(out, written.binding < least ? ")" : "");
    } else if (expr->kind == SHUNT_EXPR_CALL) {
        print_call(expr, out);
    } else if (expr->kind == SHUNT_EXPR_COLUMN) {
        print_name(expr->text, out);
    } else {
        print_literal(expr, out);
    }
}

void shunt_expr_print(const shunt_expr *expr, shunt_buf *out)
{
    print_within(expr, SHUNT_BINDS_OR, out);
}
