/* Fits a number to the type of the column that it is compared with: on an INT, `c >= 5.5` becomes `c > 5`, and
 * `c = 5.5` false. */
#include <math.h>

#include "routing/core/filter/literal.h"
#include "routing/core/filter/rewriter.h"

typedef struct fitted {
    shunt_expr value;
    int order;   /* of the number as written against `value` */
    bool beyond; /* it lies outside the type's range */
} fitted;

static shunt_data_type type_of(const shunt_rewriter *rewriter, const shunt_expr *operand)
{
    if (operand->kind == SHUNT_EXPR_COLUMN) {
        const shunt_schema_column *column = shunt_schema_find(rewriter->schema, operand->text, false);
        return column != NULL && column->single_value ? column->type : SHUNT_TYPE_OTHER;
    }
    if (!shunt_expr_is_call(operand, "cast") || operand->count != 2 || operand->args[1]->kind != SHUNT_EXPR_STRING) {
        return SHUNT_TYPE_OTHER;
    }
    shunt_str name = operand->args[1]->text;
    for (shunt_data_type type = SHUNT_TYPE_INT; type <= SHUNT_TYPE_DOUBLE; type++) {
        if (shunt_str_is(name, shunt_data_type_name(type))) {
            return type;
        }
    }
    return shunt_str_is(name, "INTEGER")  ? SHUNT_TYPE_INT
           : shunt_str_is(name, "BIGINT") ? SHUNT_TYPE_LONG
                                          : SHUNT_TYPE_OTHER;
}

static fitted fit_to_integer(const shunt_expr *number, shunt_data_type type)
{
    int64_t least = type == SHUNT_TYPE_INT ? INT32_MIN : INT64_MIN, most = -(least + 1);
    bool real = number->kind == SHUNT_EXPR_DOUBLE;
    int64_t wide = real ? shunt_number_to_long(number->real) : number->integer;
    int64_t value = SHUNT_MAX(least, SHUNT_MIN(wide, most));
    int order = !real                    ? SHUNT_ORDER(wide, value)
                : number->real >= 0x1p63 ? 1
                                         : SHUNT_ORDER(number->real, (double)value);
    return (fitted){shunt_literal_long(value), order, (order > 0 && value == most) || (order < 0 && value == least)};
}

static fitted fit_to_real(int64_t number, shunt_data_type type)
{
    double value = type == SHUNT_TYPE_FLOAT ? (float)number : (double)number;
    return (fitted){shunt_literal_double(value), value >= 0x1p63 ? -1 : SHUNT_ORDER(number, (int64_t)value), false};
}

/* False if the number needs no fitting. */
static bool fit(const shunt_expr *number, shunt_data_type type, fitted *out)
{
    bool is_long = number->kind == SHUNT_EXPR_LONG,
         is_double = number->kind == SHUNT_EXPR_DOUBLE && !isnan(number->real);
    if ((type == SHUNT_TYPE_INT && (is_long || is_double)) || (type == SHUNT_TYPE_LONG && is_double)) {
        *out = fit_to_integer(number, type);
        return is_double || out->beyond;
    }
    if ((type == SHUNT_TYPE_FLOAT || type == SHUNT_TYPE_DOUBLE) && is_long) {
        *out = fit_to_real(number->integer, type);
        return true;
    }
    return false;
}

static shunt_expr *fit_comparison(shunt_rewriter *rewriter, shunt_expr *predicate, shunt_data_type type)
{
    shunt_expr_kind kind = predicate->kind;
    const shunt_expr *value = predicate->args[1];
    bool range = shunt_expr_is_range(predicate), upper = kind == SHUNT_EXPR_LESS || kind == SHUNT_EXPR_AT_MOST;
    if (range && type == SHUNT_TYPE_FLOAT && value->kind == SHUNT_EXPR_DOUBLE && fabs(value->real) >= 0x1.ffffffp127) {
        return shunt_rewriter_truth(rewriter, upper == (value->real > 0), predicate);
    }
    fitted number;
    if (!fit(value, type, &number)) {
        return predicate;
    }
    if (number.order != 0 && (!range || number.beyond)) {
        return shunt_rewriter_truth(rewriter, range ? upper == (number.order > 0) : kind == SHUNT_EXPR_NOT_EQUALS,
                                    predicate);
    }
    if (number.order > 0) {
        kind = upper ? SHUNT_EXPR_AT_MOST : SHUNT_EXPR_GREATER;
    } else if (number.order < 0) {
        kind = upper ? SHUNT_EXPR_LESS : SHUNT_EXPR_AT_LEAST;
    }
    shunt_expr *args[] = {predicate->args[0], shunt_rewriter_leaf(rewriter, number.value)};
    shunt_expr *fresh = shunt_rewriter_node(rewriter, kind, args, 2);
    return fresh != NULL ? fresh : predicate;
}

/* A bound with a fraction moves inward. */
static shunt_expr *fit_between(shunt_rewriter *rewriter, shunt_expr *predicate, shunt_data_type type)
{
    shunt_expr *args[] = {predicate->args[0], predicate->args[1], predicate->args[2]};
    bool changed = false;
    for (size_t i = 1; i <= 2; i++) {
        int inward = i == 1 ? 1 : -1;
        fitted number;
        if (!fit(args[i], type, &number)) {
            continue;
        }
        if (number.order == inward && number.beyond) {
            return shunt_rewriter_truth(rewriter, false, predicate);
        }
        number.value.integer += number.order == inward ? inward : 0;
        args[i] = shunt_rewriter_leaf(rewriter, number.value);
        changed = true;
    }
    shunt_expr *fresh = changed ? shunt_rewriter_node(rewriter, SHUNT_EXPR_BETWEEN, args, 3) : NULL;
    return fresh != NULL ? fresh : predicate;
}

static bool may_need_fitting(const shunt_expr *value)
{
    return value->kind == SHUNT_EXPR_LONG || value->kind == SHUNT_EXPR_DOUBLE;
}

shunt_expr *shunt_fit_numbers(shunt_rewriter *rewriter, shunt_expr *predicate)
{
    if (shunt_expr_is_comparison(predicate) && may_need_fitting(predicate->args[1])) {
        return fit_comparison(rewriter, predicate, type_of(rewriter, predicate->args[0]));
    }
    if (predicate->kind != SHUNT_EXPR_BETWEEN ||
        !(may_need_fitting(predicate->args[1]) || may_need_fitting(predicate->args[2]))) {
        return predicate;
    }
    shunt_data_type type = type_of(rewriter, predicate->args[0]);
    return type == SHUNT_TYPE_INT || type == SHUNT_TYPE_LONG ? fit_between(rewriter, predicate, type) : predicate;
}
