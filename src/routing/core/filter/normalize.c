/* Gives a condition the shape that later steps expect: predicates under AND, OR and NOT, each with its operand first.
 */
#include "routing/core/filter/literal.h"
#include "routing/core/filter/rewriter.h"

static bool reads_column(const shunt_expr *expr)
{
    for (size_t i = 0; i < expr->count; i++) {
        if (reads_column(expr->args[i])) {
            return true;
        }
    }
    return expr->kind == SHUNT_EXPR_COLUMN;
}

static bool is_predicate(const shunt_expr *expr)
{
    static const char *const functions[] = {"like",         "regexplike", "textmatch",
                                            "textcontains", "jsonmatch",  "vectorsimilarity"};
    for (size_t i = 0; expr->kind == SHUNT_EXPR_CALL && i < SHUNT_COUNT(functions); i++) {
        if (shunt_str_is(expr->text, functions[i])) {
            return true;
        }
    }
    return expr->kind > SHUNT_EXPR_NOT;
}

static void put_literal_last(shunt_expr *comparison)
{
    static const shunt_expr_kind mirrored[] = {
        [SHUNT_EXPR_EQUALS] = SHUNT_EXPR_EQUALS, [SHUNT_EXPR_NOT_EQUALS] = SHUNT_EXPR_NOT_EQUALS,
        [SHUNT_EXPR_GREATER] = SHUNT_EXPR_LESS,  [SHUNT_EXPR_AT_LEAST] = SHUNT_EXPR_AT_MOST,
        [SHUNT_EXPR_LESS] = SHUNT_EXPR_GREATER,  [SHUNT_EXPR_AT_MOST] = SHUNT_EXPR_AT_LEAST,
    };
    shunt_expr *left = comparison->args[0];
    if (shunt_expr_is_literal(left) && !shunt_expr_is_literal(comparison->args[1])) {
        comparison->kind = mirrored[comparison->kind];
        comparison->args[0] = comparison->args[1];
        comparison->args[1] = left;
    }
}

static void check_values(shunt_rewriter *rewriter, const shunt_expr *predicate)
{
    for (size_t i = 1; i < predicate->count; i++) {
        const shunt_expr *value = predicate->args[i];
        if (value->kind == SHUNT_EXPR_NULL) {
            shunt_rewriter_fail(rewriter, predicate, "nothing can be compared with NULL; write IS NULL or IS NOT NULL");
        } else if (!shunt_expr_is_comparison(predicate) && reads_column(value)) {
            shunt_rewriter_fail(rewriter, predicate, "Pinot takes only constants here, not columns");
        }
    }
}

shunt_expr *shunt_normalize(shunt_rewriter *rewriter, shunt_expr *condition)
{
    if (shunt_expr_is_connective(condition)) {
        for (size_t i = 0; i < condition->count; i++) {
            condition->args[i] = shunt_normalize(rewriter, condition->args[i]);
        }
    } else if (is_predicate(condition)) {
        if (shunt_expr_is_comparison(condition)) {
            put_literal_last(condition);
        }
        check_values(rewriter, condition);
    } else if (!shunt_expr_is_literal(condition)) {
        shunt_expr *args[] = {condition, shunt_rewriter_truth(rewriter, true, NULL)};
        shunt_expr *test = shunt_rewriter_node(rewriter, SHUNT_EXPR_EQUALS, args, 2);
        return test != NULL ? test : condition;
    } else if (condition->kind != SHUNT_EXPR_BOOLEAN) {
        shunt_rewriter_fail(rewriter, condition, "expected a condition, found a value");
    }
    return condition;
}
