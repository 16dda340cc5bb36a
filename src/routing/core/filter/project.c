#include "routing/core/filter/project.h"

#include "routing/core/filter/literal.h"
#include "routing/core/filter/monotone.h"

static bool take_step(const shunt_projection *projection)
{
    return ++*projection->steps <= SHUNT_MAX_PUSH_STEPS;
}

/* Under a NOT the result must be false wherever the condition is, so AND and OR change places. */
static shunt_expr *project(const shunt_projection *projection, shunt_expr *condition, bool negated)
{
    if (!take_step(projection)) {
        return NULL;
    }
    if (!shunt_expr_is_connective(condition)) {
        return projection->translate(projection, condition);
    }
    bool is_not = condition->kind == SHUNT_EXPR_NOT,
         may_drop = !is_not && (condition->kind == SHUNT_EXPR_AND) != negated;
    shunt_expr *out = shunt_rewriter_node(projection->rewriter, condition->kind, NULL, condition->count);
    uint32_t kept = 0;
    for (size_t i = 0; out != NULL && i < condition->count; i++) {
        out->args[kept] = project(projection, condition->args[i], negated != is_not);
        if (out->args[kept] != NULL) {
            kept++;
        } else if (!may_drop) {
            return NULL;
        }
    }
    if (kept == 0) {
        return NULL;
    }
    out->count = kept;
    return kept == 1 && !is_not ? out->args[0] : out;
}

shunt_expr *shunt_project(const shunt_projection *projection, shunt_expr *condition)
{
    return project(projection, condition, false);
}

shunt_expr *shunt_translate_columns(const shunt_projection *projection, shunt_expr *predicate)
{
    /* Whether the multi-stage engine divides whole numbers into whole numbers has changed between releases. */
    if (!take_step(projection) || shunt_expr_is_opaque(predicate) || shunt_expr_is_call(predicate, "divide")) {
        return NULL;
    }
    shunt_expr *copy = shunt_rewriter_node(projection->rewriter, predicate->kind, NULL, predicate->count);
    if (copy == NULL) {
        return NULL;
    }
    shunt_expr **args = copy->args;
    *copy = *predicate;
    copy->args = args;
    if (copy->kind == SHUNT_EXPR_COLUMN) {
        copy->text = projection->rename(projection, predicate->text);
        return copy->text.ptr != NULL ? copy : NULL;
    }
    for (size_t i = 0; i < copy->count; i++) {
        if ((args[i] = shunt_translate_columns(projection, predicate->args[i])) == NULL) {
            return NULL;
        }
    }
    return copy;
}

static bool passes_null_on(const shunt_expr *operand)
{
    return operand->kind == SHUNT_EXPR_COLUMN || shunt_monotone_column(operand) != NULL;
}

bool shunt_predicate_is_strict(const shunt_expr *predicate)
{
    if (predicate->kind < SHUNT_EXPR_EQUALS || predicate->kind > SHUNT_EXPR_NOT_IN) {
        return false;
    }
    return passes_null_on(predicate->args[0]) ||
           (shunt_expr_is_comparison(predicate) && passes_null_on(predicate->args[1]));
}

/* Where the types differ, the multi-stage engine may cast the column and not the value. */
static bool fits_column(const shunt_schema_column *column, const shunt_expr *value, const shunt_zone *zone)
{
    shunt_number_text room;
    shunt_expr converted;
    int64_t ms;
    if (column->type == SHUNT_TYPE_STRING
            ? value->kind != SHUNT_EXPR_STRING
            : (column->type == SHUNT_TYPE_BOOLEAN) != (value->kind == SHUNT_EXPR_BOOLEAN)) {
        return false;
    }
    return shunt_literal_convert(value, column->type, zone, &room, &converted) &&
           (column->time == NULL ||
            (!shunt_expr_is_real(value) &&
             shunt_time_to_ms(column->time, zone, shunt_literal_text(value, &room), &ms, NULL) == SHUNT_OK));
}

static bool has_fitting_values(const shunt_rewriter *rewriter, const shunt_expr *predicate)
{
    const shunt_expr *operand = predicate->kind >= SHUNT_EXPR_EQUALS ? predicate->args[0] : NULL;
    const shunt_schema_column *column = operand != NULL && operand->kind == SHUNT_EXPR_COLUMN
                                            ? shunt_schema_find(rewriter->schema, operand->text, false)
                                            : NULL;
    for (size_t i = 1; column != NULL && i < predicate->count; i++) {
        const shunt_expr *value = predicate->args[i];
        if (shunt_expr_is_literal(value) && value->kind != SHUNT_EXPR_NULL &&
            !fits_column(column, value, rewriter->context->zone)) {
            return false;
        }
    }
    return true;
}

shunt_expr *shunt_translate_if_sure(const shunt_projection *projection, shunt_expr *predicate)
{
    shunt_rewriter *rewriter = projection->rewriter;
    shunt_rewriter trial = {
        .context = rewriter->context, .schema = rewriter->schema, .charged_bytes = rewriter->charged_bytes};
    shunt_fold(&trial, predicate);
    predicate = shunt_normalize(&trial, predicate);
    /* It may come to stand under a NOT, where a time function is seen through in other cases. */
    shunt_expr *negation = shunt_rewriter_node(&trial, SHUNT_EXPR_NOT, &predicate, 1);
    const shunt_expr *plain = trial.status == SHUNT_OK ? shunt_optimize(&trial, predicate) : NULL;
    const shunt_expr *negated = trial.status == SHUNT_OK ? shunt_optimize(&trial, negation) : NULL;
    rewriter->charged_bytes = trial.charged_bytes;
    if (trial.status == SHUNT_ERR_NO_MEMORY) {
        shunt_rewriter_fail_memory(rewriter);
    }
    bool sure = trial.status == SHUNT_OK && plain != NULL && negated != NULL && has_fitting_values(rewriter, plain) &&
                (negated->count == 0 || has_fitting_values(rewriter, negated->args[0]));
    return sure ? predicate : NULL;
}
