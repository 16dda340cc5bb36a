/* The order of the rewrites that follow name resolution, and the two that only tidy: flattening, and the propagation of
 * true and false. As in Pinot, an AND or OR that is left with one term stays. */
#include "routing/core/filter/literal.h"
#include "routing/core/filter/rewriter.h"
#include "routing/core/filter/stock_invert.h"

/* Drops constant terms from an AND, OR or NOT, or returns the constant that it comes to. */
static shunt_expr *propagate(shunt_rewriter *rewriter, shunt_expr *expr)
{
    if (expr->kind == SHUNT_EXPR_NOT) {
        const shunt_expr *term = expr->args[0];
        return term->kind == SHUNT_EXPR_BOOLEAN ? shunt_rewriter_truth(rewriter, term->integer == 0, expr) : expr;
    }
    uint32_t kept = 0;
    shunt_expr *first = expr->args[0];
    for (size_t i = 0; i < expr->count; i++) {
        shunt_expr *term = expr->args[i];
        if (shunt_literal_is(term, expr->kind == SHUNT_EXPR_OR)) {
            return term;
        }
        if (term->kind != SHUNT_EXPR_BOOLEAN) {
            expr->args[kept++] = term;
        }
    }
    expr->count = kept;
    return kept > 0 ? expr : first;
}

/* a = a and a - a = 0 are true, and their opposites false. */
static shunt_expr *fold_identity(shunt_rewriter *rewriter, shunt_expr *predicate)
{
    if (predicate->kind != SHUNT_EXPR_EQUALS && predicate->kind != SHUNT_EXPR_NOT_EQUALS) {
        return predicate;
    }
    const shunt_expr *left = predicate->args[0], *right = predicate->args[1];
    if (right->kind == SHUNT_EXPR_INT && right->integer == 0 && shunt_expr_is_call(left, "minus") && left->count == 2) {
        right = left->args[1];
        left = left->args[0];
    }
    bool identical = left->kind == right->kind && !shunt_expr_is_literal(left) && shunt_expr_equal(left, right);
    return identical ? shunt_rewriter_truth(rewriter, predicate->kind == SHUNT_EXPR_EQUALS, predicate) : predicate;
}

/* Counts the terms of an AND or OR, with those of others of its kind inside it, and stores them unless `out` is NULL.
 */
static size_t gather(const shunt_expr *expr, shunt_expr **out, size_t count)
{
    for (size_t i = 0; i < expr->count; i++) {
        if (expr->args[i]->kind == expr->kind && expr->kind != SHUNT_EXPR_NOT) {
            count = gather(expr->args[i], out, count);
        } else if (out != NULL) {
            out[count++] = expr->args[i];
        } else {
            count++;
        }
    }
    return count;
}

static shunt_expr *flatten(shunt_rewriter *rewriter, shunt_expr *expr)
{
    if (!shunt_expr_is_connective(expr)) {
        return fold_identity(rewriter, expr);
    }
    shunt_expr *flat = shunt_rewriter_node(rewriter, expr->kind, NULL, gather(expr, NULL, 0));
    if (flat == NULL) {
        return expr;
    }
    gather(expr, flat->args, 0);
    for (size_t i = 0; i < flat->count; i++) {
        flat->args[i] = flatten(rewriter, flat->args[i]);
    }
    return propagate(rewriter, flat);
}

static shunt_expr *fit_numbers(shunt_rewriter *rewriter, shunt_expr *expr)
{
    if (!shunt_expr_is_connective(expr)) {
        return shunt_fit_numbers(rewriter, expr);
    }
    for (size_t i = 0; i < expr->count; i++) {
        expr->args[i] = fit_numbers(rewriter, expr->args[i]);
    }
    return propagate(rewriter, expr);
}

static shunt_expr *invert_time_functions(shunt_rewriter *rewriter, shunt_expr *expr, bool negated)
{
    if (!shunt_expr_is_connective(expr)) {
        return shunt_invert_time_function(rewriter, expr, negated);
    }
    for (size_t i = 0; i < expr->count; i++) {
        expr->args[i] = invert_time_functions(rewriter, expr->args[i], negated != (expr->kind == SHUNT_EXPR_NOT));
    }
    return expr;
}

shunt_expr *shunt_optimize(shunt_rewriter *rewriter, shunt_expr *filter)
{
    shunt_expr *own = flatten(rewriter, filter);
    if (rewriter->status != SHUNT_OK) {
        return filter;
    }
    own = shunt_merge_equalities(rewriter, own);
    own = rewriter->schema != NULL ? fit_numbers(rewriter, own) : own;
    own = rewriter->context->reading == SHUNT_READ_AS_STOCK ? shunt_invert_as_stock(rewriter, own)
                                                            : invert_time_functions(rewriter, own, false);
    return rewriter->schema != NULL ? shunt_merge_ranges(rewriter, own) : own;
}
