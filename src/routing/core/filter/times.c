/* The times at which a filter can match.
 *
 * NOT is pushed down to the predicates, and each gives the milliseconds in which it *may* hold or, under a NOT, may
 * fail. Pinot instead complements estimates that were already too wide, and loses rows. In all else this is Pinot's
 * evaluation, down to which parts of a filter count as unknown. */
#include <math.h>

#include "routing/core/filter/literal.h"
#include "routing/core/filter/pruners.h"
#include "routing/core/filter/span_stack.h"

typedef struct evaluator {
    shunt_rewriter *rewriter;
    const shunt_schema_column *column;
    shunt_span_stack stack;
} evaluator;

static bool read_epoch(const shunt_time_format *format, int64_t value, shunt_instant *out)
{
    int64_t units, neighbour;
    if (__builtin_mul_overflow(value, format->size, &units)) {
        return false;
    }
    out->ms = shunt_time_unit_to_ms(format->unit, units);
    if (format->unit < SHUNT_MILLISECONDS) {
        out->shared_below = !__builtin_sub_overflow(units, format->size, &neighbour) &&
                            shunt_time_unit_to_ms(format->unit, neighbour) == out->ms;
        out->shared_above = !__builtin_add_overflow(units, format->size, &neighbour) &&
                            shunt_time_unit_to_ms(format->unit, neighbour) == out->ms;
    }
    return true;
}

/* Not inlined, to keep its large frame out of the recursion. */
__attribute__((noinline)) static bool read_text(shunt_rewriter *rewriter, const shunt_time_format *format,
                                                const shunt_expr *predicate, shunt_str text, int64_t *ms)
{
    shunt_error err;
    if (shunt_time_to_ms(format, rewriter->context->zone, text, ms, &err) != SHUNT_OK) {
        shunt_rewriter_fail(rewriter, predicate, "%s", err.message);
        return false;
    }
    return true;
}

bool shunt_read_instant(shunt_rewriter *rewriter, const shunt_schema_column *column, const shunt_expr *predicate,
                        const shunt_expr *literal, shunt_instant *out)
{
    const shunt_time_format *format = column->time;
    bool epoch = format->kind == SHUNT_TIME_EPOCH;
    *out = (shunt_instant){0};
    if (shunt_expr_is_integer(literal) && format->kind != SHUNT_TIME_PATTERN) {
        return read_epoch(format, literal->integer, out);
    }
    if (shunt_expr_is_real(literal) && isnan(literal->real)) {
        return false;
    }
    if (!shunt_expr_is_integer(literal) && literal->kind != SHUNT_EXPR_STRING && predicate->kind != SHUNT_EXPR_RANGE) {
        shunt_rewriter_fail(rewriter, predicate, "Pinot compares a time column only with integers and strings");
        return false;
    }
    shunt_number_text room;
    shunt_str text = shunt_literal_text(literal, &room);
    int64_t whole;
    double real;
    if (epoch && shunt_number_parse_whole(text, &whole)) {
        return read_epoch(format, whole, out);
    }
    if (epoch && shunt_str_trim(text).len == text.len && shunt_number_parse_real(text, false, &real)) {
        /* The fraction is dropped, so what is left is below the literal. */
        bool known = fabs(real) < 0x1p53 && read_epoch(format, (int64_t)real, out);
        out->shared_below = true;
        return known;
    }
    return read_text(rewriter, format, predicate, text, &out->ms);
}

/* Pinot steps 1 ms past an open bound, so it keeps a segment of days 5 to 6 for `day > 5 AND day < 6`. */
static int64_t gap_between_values(const evaluator *eval)
{
    const shunt_time_format *format = eval->column->time;
    bool exactly = eval->rewriter->context->reading == SHUNT_READ_EXACTLY && format->kind == SHUNT_TIME_EPOCH;
    return exactly ? SHUNT_MAX(shunt_time_unit_to_ms(format->unit, format->size), 1) : 1;
}

/* The milliseconds in which a range or an equality may hold or, if `surely`, must. */
static bool push_range(evaluator *eval, const shunt_expr *predicate, const shunt_expr *value, bool surely)
{
    int64_t ends[] = {0, INT64_MAX};
    for (size_t end = 0; end < 2; end++) {
        bool open = false;
        shunt_instant at;
        const shunt_expr *literal = value != NULL ? value : shunt_predicate_bound(predicate, end, &open);
        if (literal == NULL) {
            continue;
        }
        if (!shunt_read_instant(eval->rewriter, eval->column, predicate, literal, &at)) {
            return false;
        }
        bool shared_inside = end == 0 ? at.shared_above : at.shared_below;
        bool shared_outside = end == 0 ? at.shared_below : at.shared_above;
        bool excluded = surely ? open || shared_outside : open && !shared_inside;
        int64_t step = !excluded ? 0 : surely || at.shared_below ? 1 : gap_between_values(eval);
        /* Pinot's bound wraps here, and then excludes nothing. */
        if (__builtin_add_overflow(at.ms, end == 0 ? step : -step, &ends[end]) &&
            (surely || eval->rewriter->context->reading == SHUNT_READ_EXACTLY)) {
            return true;
        }
    }
    shunt_span_stack_push(&eval->stack, SHUNT_MAX(ends[0], 0), ends[1]);
    return true;
}

static bool evaluate_predicate(evaluator *eval, const shunt_expr *predicate, bool negated)
{
    bool excludes = eval->rewriter->context->reading == SHUNT_READ_EXACTLY &&
                    (predicate->kind == SHUNT_EXPR_NOT_IN || predicate->kind == SHUNT_EXPR_NOT_EQUALS);
    bool in = predicate->kind == SHUNT_EXPR_IN || excludes;
    negated ^= excludes;
    if (!(in || predicate->kind == SHUNT_EXPR_EQUALS || shunt_expr_is_range(predicate)) ||
        predicate->args[0]->kind != SHUNT_EXPR_COLUMN ||
        !shunt_str_equal(predicate->args[0]->text, eval->column->name) || !shunt_predicate_has_literals(predicate)) {
        return false;
    }
    size_t from = eval->stack.count;
    for (size_t i = 1; i < (in ? predicate->count : 2); i++) {
        if (!push_range(eval, predicate, in ? predicate->args[i] : NULL, negated)) {
            eval->stack.count = from;
            return false;
        }
    }
    if (in) {
        shunt_span_stack_combine(&eval->stack, from, 1);
    }
    if (negated) {
        shunt_span_stack_complement(&eval->stack, from);
    }
    return true;
}

/* Pushes the set of times at which the filter, or its negation, may hold. False, with nothing pushed, if unknown. */
static bool evaluate(evaluator *eval, const shunt_expr *filter, bool negated)
{
    if (filter->kind == SHUNT_EXPR_NOT) {
        return evaluate(eval, filter->args[0], !negated);
    }
    if (!shunt_expr_is_connective(filter)) {
        return evaluate_predicate(eval, filter, negated);
    }
    shunt_span_stack *stack = &eval->stack;
    bool is_and = filter->kind == SHUNT_EXPR_AND, intersects = is_and != negated;
    size_t from = stack->count, known = 0;
    for (size_t i = 0; i < filter->count; i++) {
        size_t before = stack->count;
        if (evaluate(eval, filter->args[i], negated)) {
            known++;
            if (is_and && !negated && stack->count == before) {
                stack->count = from;
                return true;
            }
        } else if (!is_and) {
            stack->count = from;
            return false;
        }
    }
    if (known == 0 || shunt_span_stack_exhausted(stack)) {
        stack->count = from;
        return false;
    }
    if (!intersects && known < filter->count) {
        stack->count = from;
        shunt_span_stack_push(stack, 0, INT64_MAX);
    } else if (known > 1) {
        shunt_span_stack_combine(stack, from, intersects ? known : 1);
    }
    return true;
}

void shunt_plan_times(shunt_rewriter *rewriter, const shunt_schema_column *column, shunt_plan *plan)
{
    evaluator eval = {.rewriter = rewriter, .column = column, .stack = {.arena = rewriter->context->arena}};
    plan->timed = evaluate(&eval, plan->filter, false);
    plan->spans = eval.stack.items;
    plan->span_count = eval.stack.count;
    if (eval.stack.failed) {
        shunt_rewriter_fail_memory(rewriter);
    }
}
