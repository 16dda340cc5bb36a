/* Constant folding: evaluates, innermost first, whatever has only literals for arguments. What shunt cannot evaluate
 * exactly as Pinot does stays as it is, and prunes nothing. */
#include <math.h>

#include "routing/core/filter/functions.h"

static bool takes(const shunt_function *function, size_t count)
{
    size_t required = strcspn(function->parameters, "|");
    return count >= required && count <= strlen(function->parameters) - (function->parameters[required] == '|');
}

const shunt_function *shunt_function_find(shunt_str name, size_t argument_count)
{
    const shunt_function *const tables[] = {shunt_math_functions, shunt_time_functions, shunt_text_functions};
    for (size_t i = 0; name.len > 0 && i < SHUNT_COUNT(tables); i++) {
        for (const shunt_function *function = tables[i]; function->name != NULL; function++) {
            if (function->name[0] == name.ptr[0] && shunt_str_is(name, function->name) &&
                takes(function, argument_count)) {
                return function;
            }
        }
    }
    return NULL;
}

static bool has_null(const shunt_expr *expr)
{
    for (size_t i = 0; i < expr->count; i++) {
        if (expr->args[i]->kind == SHUNT_EXPR_NULL) {
            return true;
        }
    }
    return false;
}

static shunt_status invoke(shunt_function_call *call, const shunt_expr *expr)
{
    const shunt_function *function = shunt_function_find(expr->text, expr->count);
    if (function == NULL) {
        return SHUNT_ERR_UNSUPPORTED;
    }
    if (has_null(expr)) {
        return shunt_call_return(call, (shunt_expr){.kind = SHUNT_EXPR_NULL});
    }
    call->variant = function->variant;
    call->count = expr->count;
    const char *type = function->parameters;
    for (size_t i = 0; i < expr->count; i++, type++) {
        type += *type == '|';
        shunt_status status = shunt_call_convert(call, expr->args[i], *type, &call->args[i]);
        if (status != SHUNT_OK) {
            return status;
        }
    }
    return function->evaluate(call);
}

/* The functions for which NULL is an argument like any other. */
static shunt_status evaluate_call(shunt_function_call *call, const shunt_expr *expr)
{
    const shunt_expr null = {.kind = SHUNT_EXPR_NULL};
    shunt_expr *const *args = expr->args;
    size_t at = 0;
    if (shunt_expr_is_call(expr, "case") || shunt_expr_is_call(expr, "casewhen")) {
        while (at + 1 < expr->count && !shunt_literal_is(args[at], true)) {
            at += 2;
        }
        at += at + 1 < expr->count;
        return shunt_call_return(call, at < expr->count ? *args[at] : null);
    }
    if (shunt_expr_is_call(expr, "coalesce")) {
        while (at < expr->count && args[at]->kind == SHUNT_EXPR_NULL) {
            at++;
        }
        return shunt_call_return(call, at < expr->count ? *args[at] : null);
    }
    if (expr->count == 2 && shunt_expr_is_call(expr, "nullif")) {
        return shunt_call_return(call, shunt_expr_equal(args[0], args[1]) ? null : *args[0]);
    }
    bool distinct = shunt_expr_is_call(expr, "isdistinctfrom");
    if (expr->count == 2 && (distinct || shunt_expr_is_call(expr, "isnotdistinctfrom"))) {
        return shunt_call_return(call, shunt_literal_boolean(shunt_expr_equal(args[0], args[1]) != distinct));
    }
    return invoke(call, expr);
}

static bool holds(shunt_expr_kind comparison, int order)
{
    switch (comparison) {
    case SHUNT_EXPR_EQUALS:
        return order == 0;
    case SHUNT_EXPR_NOT_EQUALS:
        return order != 0;
    case SHUNT_EXPR_GREATER:
        return order > 0;
    case SHUNT_EXPR_AT_LEAST:
        return order >= 0;
    case SHUNT_EXPR_LESS:
        return order < 0;
    default:
        return order <= 0;
    }
}

/* Literals of different types are compared as doubles, and are equal if they are less than 1e-7 apart. */
static shunt_status evaluate_comparison(shunt_function_call *call, const shunt_expr *expr)
{
    if (has_null(expr)) {
        return shunt_call_return(call, (shunt_expr){.kind = SHUNT_EXPR_NULL});
    }
    bool alike = expr->args[0]->kind == expr->args[1]->kind && expr->args[0]->kind == expr->args[expr->count - 1]->kind;
    shunt_expr *values = call->args;
    for (size_t i = 0; i < expr->count; i++) {
        shunt_status status = shunt_call_convert(call, expr->args[i], alike ? 'a' : 'd', &values[i]);
        if (status != SHUNT_OK || (shunt_expr_is_real(&values[i]) && !isfinite(values[i].real))) {
            return status != SHUNT_OK ? status : SHUNT_ERR_UNSUPPORTED;
        }
    }
    int order = shunt_literal_compare(&values[0], &values[1]);
    if (expr->kind == SHUNT_EXPR_BETWEEN) {
        bool within = order >= 0 && shunt_literal_compare(&values[0], &values[2]) <= 0;
        return shunt_call_return(call, shunt_literal_boolean(within));
    }
    if (!alike && !shunt_expr_is_range(expr) && fabs(values[0].real - values[1].real) < 1e-7) {
        order = 0;
    }
    return shunt_call_return(call, shunt_literal_boolean(holds(expr->kind, order)));
}

/* In three-valued logic. */
static shunt_status evaluate_connective(shunt_function_call *call, const shunt_expr *expr)
{
    bool decisive = expr->kind == SHUNT_EXPR_OR, decided = false;
    for (size_t i = 0; i < expr->count; i++) {
        if (expr->args[i]->kind > SHUNT_EXPR_BOOLEAN) {
            return SHUNT_ERR_UNSUPPORTED;
        }
        decided = decided || shunt_literal_is(expr->args[i], decisive);
    }
    if (!decided && has_null(expr)) {
        return shunt_call_return(call, (shunt_expr){.kind = SHUNT_EXPR_NULL});
    }
    bool value = decided == decisive;
    return shunt_call_return(call, shunt_literal_boolean(expr->kind == SHUNT_EXPR_NOT ? !value : value));
}

static shunt_status evaluate(shunt_function_call *call, const shunt_expr *expr)
{
    if (expr->kind == SHUNT_EXPR_CALL) {
        return evaluate_call(call, expr);
    }
    if (shunt_expr_is_connective(expr)) {
        return evaluate_connective(call, expr);
    }
    if (shunt_expr_is_comparison(expr) || expr->kind == SHUNT_EXPR_BETWEEN) {
        return evaluate_comparison(call, expr);
    }
    if (expr->kind == SHUNT_EXPR_IS_NULL || expr->kind == SHUNT_EXPR_IS_NOT_NULL) {
        return shunt_call_return(call, shunt_literal_boolean(has_null(expr) == (expr->kind == SHUNT_EXPR_IS_NULL)));
    }
    return SHUNT_ERR_UNSUPPORTED;
}

/* Not inlined, to keep its large frame out of the recursion. */
__attribute__((noinline)) static void replace(shunt_rewriter *rewriter, shunt_expr *expr)
{
    shunt_function_call call = {.rewriter = rewriter};
    shunt_status status = evaluate(&call, expr);
    if (status == SHUNT_OK) {
        *expr = call.result;
    } else if (status == SHUNT_ERR_NO_MEMORY) {
        shunt_rewriter_fail_memory(rewriter);
    } else if (status != SHUNT_ERR_UNSUPPORTED) {
        shunt_rewriter_fail(rewriter, expr, "%s", call.err.message);
    }
}

bool shunt_fold(shunt_rewriter *rewriter, shunt_expr *expr)
{
    bool constant = expr->kind > SHUNT_EXPR_COLUMN;
    for (size_t i = 0; i < expr->count; i++) {
        constant &= shunt_fold(rewriter, expr->args[i]);
    }
    if (constant) {
        replace(rewriter, expr);
    }
    return shunt_expr_is_literal(expr);
}
