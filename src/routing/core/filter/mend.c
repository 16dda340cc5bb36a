#include "routing/core/filter/mend.h"

#include <stdlib.h>

#include "routing/core/filter/literal.h"
#include "routing/core/filter/pruners.h"

enum { TIME = 1, KEY = 2 };

typedef struct mender {
    shunt_rewriter *rewriter;
    const shunt_mend_target *target;
} mender;

static unsigned roles_of(const shunt_mend_target *target, const shunt_expr *expr)
{
    unsigned roles = 0;
    for (size_t i = 0; expr->kind == SHUNT_EXPR_COLUMN && i < target->config_count; i++) {
        const shunt_table_config *config = target->configs[i];
        roles |= shunt_str_equal(expr->text, config->time_column) ? TIME : 0;
        for (size_t key = 0; key < config->partition_column_count; key++) {
            roles |= shunt_str_equal(expr->text, config->partition_columns[key].name) ? KEY : 0;
        }
    }
    return roles;
}

static bool hides(const shunt_mend_target *target, const shunt_expr *expr, bool covered)
{
    covered |= expr->kind == SHUNT_EXPR_NOT || expr->kind == SHUNT_EXPR_CALL;
    for (size_t i = 0; i < expr->count; i++) {
        if (hides(target, expr->args[i], covered)) {
            return true;
        }
    }
    return covered && roles_of(target, expr) != 0;
}

bool shunt_hides_pruning_column(const shunt_mend_target *target, const shunt_expr *filter)
{
    return hides(target, filter, false);
}

/* NULL unless the expression is a column with one value in each row. */
static const shunt_schema_column *column_of(const mender *m, const shunt_expr *expr)
{
    const shunt_schema_column *column = expr != NULL && expr->kind == SHUNT_EXPR_COLUMN
                                            ? shunt_schema_find(m->rewriter->schema, expr->text, false)
                                            : NULL;
    return column != NULL && column->single_value ? column : NULL;
}

static bool holds_whole_numbers(const shunt_schema_column *column)
{
    return column != NULL &&
           (column->type == SHUNT_TYPE_INT || column->type == SHUNT_TYPE_LONG || column->type == SHUNT_TYPE_TIMESTAMP);
}

/* The functions below return `predicate` itself if they have nothing better, or if memory ran out. */

static shunt_expr *copy_as(const mender *m, shunt_expr_kind kind, shunt_expr *predicate)
{
    shunt_expr *copy = shunt_rewriter_node(m->rewriter, kind, predicate->args, predicate->count);
    return copy != NULL ? copy : predicate;
}

static shunt_expr *respell_keys(const mender *m, shunt_expr *predicate, shunt_data_type type)
{
    const shunt_query_context *context = m->rewriter->context;
    shunt_expr *copy = copy_as(m, predicate->kind, predicate);
    for (size_t i = 1; copy != predicate && i < copy->count; i++) {
        shunt_number_text room;
        shunt_str text;
        if (!shunt_key_stored_text(copy->args[i], type, context->zone, &room, &text)) {
            continue;
        }
        shunt_expr value = shunt_literal_long(0);
        if (type == SHUNT_TYPE_DOUBLE && shunt_number_parse_real(text, false, &value.real)) {
            value.kind = SHUNT_EXPR_DOUBLE;
        } else if (type == SHUNT_TYPE_STRING || type == SHUNT_TYPE_BYTES || !shunt_str_to_i64(text, &value.integer)) {
            value = shunt_literal_string(shunt_arena_copy(context->arena, text));
            for (size_t at = 0; type == SHUNT_TYPE_BYTES && value.text.ptr != NULL && at < text.len; at++) {
                ((char *)value.text.ptr)[at] = shunt_ascii_lower(text.ptr[at]);
            }
        }
        copy->args[i] = shunt_rewriter_leaf(m->rewriter, value);
        if (copy->args[i] == NULL || (value.kind == SHUNT_EXPR_STRING && value.text.ptr == NULL)) {
            shunt_rewriter_fail_memory(m->rewriter);
            return predicate;
        }
    }
    return copy;
}

/* CAST(k AS VARCHAR) = '7' is k = 7. No other spelling of the number matches it. */
static shunt_expr *uncast_key(const mender *m, shunt_expr *predicate)
{
    const shunt_expr *cast = predicate->args[0];
    if (!shunt_expr_is_call(cast, "cast") || cast->count != 2 || (roles_of(m->target, cast->args[0]) & KEY) == 0 ||
        cast->args[1]->kind != SHUNT_EXPR_STRING ||
        !(shunt_str_is(cast->args[1]->text, "VARCHAR") || shunt_str_is(cast->args[1]->text, "STRING"))) {
        return predicate;
    }
    const shunt_schema_column *column = column_of(m, cast->args[0]);
    bool plain = holds_whole_numbers(column) && column->type != SHUNT_TYPE_TIMESTAMP;
    for (size_t i = 1; plain && i < predicate->count; i++) {
        const shunt_expr *value = predicate->args[i];
        shunt_number_text rooms[2];
        shunt_expr number;
        plain = value->kind == SHUNT_EXPR_STRING &&
                shunt_literal_convert(value, column->type, NULL, &rooms[0], &number) &&
                shunt_str_equal(value->text, shunt_literal_text(&number, &rooms[1]));
    }
    shunt_expr *bare = plain ? copy_as(m, predicate->kind, predicate) : predicate;
    if (bare != predicate) {
        bare->args[0] = cast->args[0];
    }
    return bare;
}

/* A broker steps a millisecond past an open bound, so those of a finer column are closed. */
static shunt_expr *close_bounds(const mender *m, shunt_expr *predicate)
{
    const shunt_schema_column *column = column_of(m, predicate->args[0]);
    if (!shunt_expr_is_range(predicate) || (roles_of(m->target, predicate->args[0]) & TIME) == 0 ||
        !holds_whole_numbers(column) || column->time == NULL || column->time->kind != SHUNT_TIME_EPOCH ||
        column->time->unit >= SHUNT_MILLISECONDS) {
        return predicate;
    }
    shunt_bound bounds[2] = {0};
    for (size_t end = 0; end < 2; end++) {
        bool open = false;
        shunt_number_text room;
        shunt_expr *value = &bounds[end].value;
        const shunt_expr *literal = shunt_predicate_bound(predicate, end, &open);
        if (literal != NULL && (!shunt_literal_convert(literal, SHUNT_TYPE_LONG, NULL, &room, value) ||
                                __builtin_add_overflow(value->integer, end == 0 ? open : -open, &value->integer))) {
            return predicate;
        }
    }
    shunt_expr *closed = shunt_rewriter_range(m->rewriter, predicate->args[0], bounds);
    return closed != NULL ? closed : predicate;
}

/* The column that a function should be taken off, or NULL. A broker gets dateTrunc() wrong on any column. */
static const shunt_expr *wrapped_column(const mender *m, const shunt_expr *operand)
{
    const shunt_expr *column = shunt_monotone_column(operand);
    bool matters = holds_whole_numbers(column_of(m, column)) &&
                   ((roles_of(m->target, column) & TIME) != 0 || shunt_expr_is_call(operand, "datetrunc"));
    return matters ? column : NULL;
}

static shunt_expr *mend_predicate(const mender *m, shunt_expr *predicate)
{
    bool by_value = predicate->kind == SHUNT_EXPR_EQUALS || predicate->kind == SHUNT_EXPR_IN;
    if (!(by_value || shunt_expr_is_range(predicate)) || !shunt_predicate_has_literals(predicate)) {
        return predicate;
    }
    if (wrapped_column(m, predicate->args[0]) != NULL) {
        shunt_expr *bare = shunt_invert_monotone(m->rewriter, m->target->cache, predicate);
        for (size_t i = 0; bare != NULL && bare->kind == SHUNT_EXPR_OR && i < bare->count; i++) {
            bare->args[i] = close_bounds(m, bare->args[i]);
        }
        return bare != NULL ? close_bounds(m, bare) : predicate;
    }
    predicate = by_value ? uncast_key(m, predicate) : close_bounds(m, predicate);
    const shunt_schema_column *column = column_of(m, predicate->args[0]);
    bool is_key = by_value && column != NULL && (roles_of(m->target, predicate->args[0]) & KEY) != 0;
    return is_key ? respell_keys(m, predicate, column->type) : predicate;
}

/* What lies below the range, or above it. NULL if memory ran out. */
static shunt_expr *outside(const mender *m, const shunt_expr *range)
{
    shunt_expr *sides[2];
    size_t count = 0;
    for (size_t end = 0; end < 2; end++) {
        bool open = false;
        shunt_expr *args[] = {range->args[0], (shunt_expr *)shunt_predicate_bound(range, end, &open)};
        shunt_expr_kind kind = end == 0 ? (open ? SHUNT_EXPR_AT_MOST : SHUNT_EXPR_LESS)
                                        : (open ? SHUNT_EXPR_AT_LEAST : SHUNT_EXPR_GREATER);
        if (args[1] != NULL) {
            shunt_expr *side = shunt_rewriter_node(m->rewriter, kind, args, 2);
            sides[count++] = side != NULL ? mend_predicate(m, side) : NULL;
        }
    }
    return count == 1 ? sides[0] : shunt_rewriter_node(m->rewriter, SHUNT_EXPR_OR, sides, count);
}

/* NULL if memory ran out. A column with several values in a row, or with NaN, has no plain opposite. */
static shunt_expr *mend_opposite(const mender *m, shunt_expr *predicate)
{
    static const shunt_expr_kind opposites[] = {[SHUNT_EXPR_EQUALS] = SHUNT_EXPR_NOT_EQUALS,
                                                [SHUNT_EXPR_NOT_EQUALS] = SHUNT_EXPR_EQUALS,
                                                [SHUNT_EXPR_IN] = SHUNT_EXPR_NOT_IN,
                                                [SHUNT_EXPR_NOT_IN] = SHUNT_EXPR_IN};
    if (predicate->kind < SHUNT_EXPR_EQUALS || predicate->kind > SHUNT_EXPR_NOT_IN) {
        return shunt_rewriter_node(m->rewriter, SHUNT_EXPR_NOT, &predicate, 1);
    }
    const shunt_expr *wrapped = wrapped_column(m, predicate->args[0]);
    const shunt_schema_column *column = column_of(m, wrapped != NULL ? wrapped : predicate->args[0]);
    if (column == NULL || column->type == SHUNT_TYPE_FLOAT || column->type == SHUNT_TYPE_DOUBLE) {
        return shunt_rewriter_node(m->rewriter, SHUNT_EXPR_NOT, &predicate, 1);
    }
    if (wrapped != NULL && predicate->kind == SHUNT_EXPR_EQUALS) {
        shunt_expr *range = mend_predicate(m, predicate);
        predicate = range->kind == SHUNT_EXPR_RANGE ? range : predicate;
    }
    return shunt_expr_is_range(predicate) ? outside(m, predicate)
                                          : mend_predicate(m, copy_as(m, opposites[predicate->kind], predicate));
}

/* NULL if memory ran out. */
static shunt_expr *mend(const mender *m, shunt_expr *filter, bool negated)
{
    if (filter->kind == SHUNT_EXPR_NOT) {
        return mend(m, filter->args[0], !negated);
    }
    if (!shunt_expr_is_connective(filter)) {
        return negated ? mend_opposite(m, filter) : mend_predicate(m, filter);
    }
    bool is_and = (filter->kind == SHUNT_EXPR_AND) != negated;
    shunt_expr *out = shunt_rewriter_node(m->rewriter, is_and ? SHUNT_EXPR_AND : SHUNT_EXPR_OR, NULL, filter->count);
    for (size_t i = 0; out != NULL && i < filter->count; i++) {
        if ((out->args[i] = mend(m, filter->args[i], negated)) == NULL) {
            return NULL;
        }
    }
    return out;
}

/* Numbers by their value, however they are written, and dates as text. */
static int compare_times(const void *left, const void *right)
{
    shunt_number_text rooms[2];
    shunt_str a = shunt_literal_text(*(shunt_expr *const *)left, &rooms[0]);
    shunt_str b = shunt_literal_text(*(shunt_expr *const *)right, &rooms[1]);
    int64_t x = 0, y = 0;
    bool a_is_number = shunt_str_to_i64(a, &x), b_is_number = shunt_str_to_i64(b, &y);
    if (a_is_number != b_is_number) {
        return SHUNT_ORDER(a_is_number, b_is_number);
    }
    return a_is_number ? SHUNT_ORDER(x, y) : shunt_str_compare_java(a, b);
}

/* A repeat goes too, since a broker would shuffle the list to remove it. Changes ANDs and ORs in place. */
static shunt_expr *sort_times(const mender *m, shunt_expr *filter)
{
    for (size_t i = 0; shunt_expr_is_connective(filter) && i < filter->count; i++) {
        filter->args[i] = sort_times(m, filter->args[i]);
    }
    bool lists_times = filter->kind == SHUNT_EXPR_IN && (roles_of(m->target, filter->args[0]) & TIME) != 0 &&
                       shunt_predicate_has_literals(filter);
    shunt_expr *sorted = lists_times ? copy_as(m, SHUNT_EXPR_IN, filter) : filter;
    if (sorted != filter) {
        qsort(sorted->args + 1, sorted->count - 1, sizeof *sorted->args, compare_times);
        sorted->count = 2;
        for (size_t i = 2; i < filter->count; i++) {
            sorted->args[sorted->count] = sorted->args[i];
            sorted->count += compare_times(&sorted->args[sorted->count - 1], &sorted->args[i]) != 0;
        }
    }
    return sorted;
}

shunt_expr *shunt_mend(shunt_rewriter *rewriter, const shunt_mend_target *target, shunt_expr *filter)
{
    const mender m = {rewriter, target};
    shunt_expr *mended = mend(&m, filter, false);
    mended = mended != NULL ? shunt_optimize(rewriter, mended) : NULL;
    return rewriter->status == SHUNT_OK && mended != NULL ? sort_times(&m, mended) : filter;
}
