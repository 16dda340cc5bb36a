/* Merges the equalities on one operand under an OR into an IN, and the ranges on one column under an AND into one.
 *
 * Neither changes which rows match, but both change what Pinot prunes: the values of an IN are not fitted to their
 * column, nor is a time function seen through under one, and bounds are compared in the column's type. */
#include "routing/core/filter/hash_order.h"
#include "routing/core/filter/literal.h"
#include "routing/core/filter/rewriter.h"

static bool is_equality(const shunt_expr *expr)
{
    return (expr->kind == SHUNT_EXPR_EQUALS || expr->kind == SHUNT_EXPR_IN) && shunt_predicate_has_literals(expr);
}

static bool same_text(const shunt_expr *a, const shunt_expr *b)
{
    if (a->kind == b->kind) {
        return shunt_expr_equal(a, b);
    }
    shunt_number_text rooms[2];
    return shunt_str_equal(shunt_literal_text(a, &rooms[0]), shunt_literal_text(b, &rooms[1]));
}

static bool has_one_value(const shunt_expr *in)
{
    for (size_t i = 2; i < in->count; i++) {
        if (!same_text(in->args[i], in->args[1])) {
            return false;
        }
    }
    return true;
}

/* An IN whose values all have the same text becomes an equality. Other repeats do no harm. */
static shunt_expr *shorten(shunt_rewriter *rewriter, shunt_expr *in)
{
    shunt_expr *args[] = {in->args[0], in->args[in->count - 1]};
    shunt_expr *equality = has_one_value(in) ? shunt_rewriter_node(rewriter, SHUNT_EXPR_EQUALS, args, 2) : NULL;
    return equality != NULL ? equality : in;
}

static bool is_stock(const shunt_rewriter *rewriter)
{
    return rewriter->context->reading == SHUNT_READ_AS_STOCK;
}

/* Pinot builds an IN anew if it repeats a value, and leaves it alone otherwise. */
static shunt_expr *without_repeats(shunt_rewriter *rewriter, shunt_expr *in)
{
    shunt_expr *hashed = is_stock(rewriter) ? shunt_in_hash_order(rewriter, in, in->count - 1) : in;
    return hashed->count < in->count ? hashed : in;
}

static bool add_values(shunt_arena *arena, shunt_exprs *list, const shunt_expr *equality)
{
    for (size_t i = list->count > 0; i < equality->count; i++) {
        if (!shunt_exprs_push(list, arena, equality->args[i])) {
            return false;
        }
    }
    return true;
}

/* If anything changes, the other terms come first. That is Pinot's order, and its pruners read no further than the
 * first term that decides, so the order says whether a bad literal after it is an error. */
static bool merge_or(shunt_rewriter *rewriter, shunt_expr *any, size_t equalities)
{
    shunt_arena *arena = rewriter->context->arena;
    shunt_expr_set operands;
    shunt_exprs *lists = shunt_arena_alloc(arena, equalities, sizeof *lists);
    size_t *expected =
        shunt_arena_alloc(arena, equalities, sizeof *expected); /* the size of a first term that is an IN */
    if (lists == NULL || expected == NULL || !shunt_expr_set_init(&operands, arena, equalities)) {
        return false;
    }
    bool shortened = false;
    for (size_t i = 0; i < any->count; i++) {
        shunt_expr *term = any->args[i];
        if (is_equality(term)) {
            bool is_in = term->kind == SHUNT_EXPR_IN;
            size_t operand = shunt_expr_set_add(&operands, term->args[0]);
            shortened = shortened || (is_in && (has_one_value(term) || without_repeats(rewriter, term) != term));
            if (is_in && lists[operand].count == 0) {
                expected[operand] = term->count - 1;
            }
            if (!add_values(arena, &lists[operand], term)) {
                return false;
            }
        }
    }
    if (operands.count == equalities && !shortened) {
        return true;
    }
    uint32_t kept = 0;
    for (size_t i = 0; i < any->count; i++) {
        if (!is_equality(any->args[i])) {
            any->args[kept++] = any->args[i];
        }
    }
    for (size_t i = 0; i < operands.count; i++) {
        shunt_expr *in = shunt_rewriter_node(rewriter, SHUNT_EXPR_IN, lists[i].items, lists[i].count);
        if (in == NULL) {
            return false;
        }
        any->args[kept++] = shorten(rewriter, is_stock(rewriter) ? shunt_in_hash_order(rewriter, in, expected[i]) : in);
    }
    any->count = kept;
    return true;
}

static void merge_equalities_below(shunt_rewriter *rewriter, shunt_expr *expr)
{
    for (size_t i = 0; i < expr->count; i++) {
        expr->args[i] = shunt_merge_equalities(rewriter, expr->args[i]);
    }
}

/* Pinot looks inside a NOT only if it is a term of an OR. */
shunt_expr *shunt_merge_equalities(shunt_rewriter *rewriter, shunt_expr *filter)
{
    if (filter->kind == SHUNT_EXPR_AND) {
        merge_equalities_below(rewriter, filter);
    }
    if (filter->kind != SHUNT_EXPR_OR) {
        return filter->kind == SHUNT_EXPR_IN && is_equality(filter)
                   ? shorten(rewriter, without_repeats(rewriter, filter))
                   : filter;
    }
    size_t equalities = 0, terms = filter->count;
    for (size_t i = 0; i < terms; i++) {
        shunt_expr *term = filter->args[i];
        if (term->kind == SHUNT_EXPR_AND || term->kind == SHUNT_EXPR_NOT) {
            merge_equalities_below(rewriter, term);
        }
        equalities += is_equality(term);
    }
    if (equalities > 0 && !merge_or(rewriter, filter, equalities)) {
        shunt_rewriter_fail_memory(rewriter);
    }
    return filter->count == 1 && terms > 1 ? filter->args[0] : filter;
}

typedef struct merged_range {
    const shunt_schema_column *column;
    size_t term, count; /* the first of the column's ranges, and how many there are */
    shunt_bound bounds[2];
} merged_range;

/* The column of a range that can be merged, or NULL. */
static const shunt_schema_column *range_column(const shunt_rewriter *rewriter, const shunt_expr *term)
{
    if (!shunt_expr_is_range(term) || term->args[0]->kind != SHUNT_EXPR_COLUMN || !shunt_predicate_has_literals(term)) {
        return NULL;
    }
    const shunt_schema_column *column = shunt_schema_find(rewriter->schema, term->args[0]->text, false);
    return column != NULL && column->single_value ? column : NULL;
}

static void narrow(shunt_rewriter *rewriter, merged_range *range, const shunt_expr *term, size_t end)
{
    shunt_bound next, *held = &range->bounds[end];
    shunt_number_text room;
    const shunt_expr *literal = shunt_predicate_bound(term, end, &next.open);
    if (literal == NULL) {
        return;
    }
    if (!shunt_literal_convert(literal, range->column->type, rewriter->context->zone, &room, &next.value)) {
        shunt_str text = shunt_literal_text(literal, &room);
        shunt_rewriter_fail(rewriter, term, "cannot read '%.*s' as %s, the column's type", SHUNT_STR_ARG(text),
                            shunt_data_type_name(range->column->type));
        return;
    }
    if (next.value.kind == SHUNT_EXPR_STRING && literal->kind < SHUNT_EXPR_STRING) {
        next.value.text = shunt_arena_copy(rewriter->context->arena, next.value.text);
        if (next.value.text.ptr == NULL) {
            shunt_rewriter_fail_memory(rewriter);
            return;
        }
    }
    int tighter = held->value.kind == SHUNT_EXPR_NULL ? 1
                  : end == 0                          ? shunt_literal_compare(&next.value, &held->value)
                                                      : shunt_literal_compare(&held->value, &next.value);
    if (tighter > 0 || (tighter == 0 && next.open)) {
        *held = next;
    }
}

/* Whether literals converted to the type keep their value and order. Ranges of other types are only checked. */
static bool converts_exactly(shunt_data_type type)
{
    return type != SHUNT_TYPE_BIG_DECIMAL && type != SHUNT_TYPE_BYTES && type != SHUNT_TYPE_OTHER;
}

typedef struct merged_ranges {
    merged_range *items;
    size_t count, capacity;
} merged_ranges;

/* A search from the start, since a filter has ranges on few columns, and never on more than the schema has. */
static merged_range *range_for(shunt_rewriter *rewriter, merged_ranges *ranges, const shunt_schema_column *column)
{
    for (size_t i = 0; i < ranges->count; i++) {
        if (ranges->items[i].column == column) {
            return &ranges->items[i];
        }
    }
    merged_range *items =
        shunt_arena_extend(rewriter->context->arena, ranges->items, ranges->count, &ranges->capacity, sizeof *items);
    if (items == NULL) {
        shunt_rewriter_fail_memory(rewriter);
        return NULL;
    }
    ranges->items = items;
    items[ranges->count] = (merged_range){.column = column};
    return &items[ranges->count++];
}

/* Where Pinot has put them, once it has merged any. What it makes of an unsorted IN depends on the order. */
static void move_ranges_last(shunt_rewriter *rewriter, shunt_expr *all)
{
    const shunt_expr *before = shunt_rewriter_node(rewriter, all->kind, all->args, all->count);
    for (size_t pass = 0, at = 0; before != NULL && pass < 2; pass++) {
        for (size_t i = 0; i < before->count; i++) {
            if ((range_column(rewriter, before->args[i]) != NULL) == pass) {
                all->args[at++] = before->args[i];
            }
        }
    }
}

static void merge_and(shunt_rewriter *rewriter, shunt_expr *all)
{
    merged_range first;
    merged_ranges ranges = {.items = &first, .capacity = 1};
    uint32_t kept = 0;
    for (size_t i = 0; i < all->count; i++) {
        shunt_expr *term = all->args[i];
        const shunt_schema_column *column = range_column(rewriter, term);
        merged_range *range = column != NULL ? range_for(rewriter, &ranges, column) : NULL;
        if (range != NULL) {
            narrow(rewriter, range, term, 0);
            narrow(rewriter, range, term, 1);
        }
        if (range != NULL && converts_exactly(column->type)) {
            if (range->count++ > 0) {
                continue;
            }
            range->term = kept;
        }
        all->args[kept++] = term;
    }
    bool any_merged = kept < all->count;
    all->count = kept;
    for (const merged_range *range = ranges.items; range < ranges.items + ranges.count; range++) {
        shunt_expr **term = &all->args[range->term];
        shunt_expr *merged = range->count > 1 ? shunt_rewriter_range(rewriter, (*term)->args[0], range->bounds) : NULL;
        *term = merged != NULL ? merged : *term;
    }
    if (any_merged && is_stock(rewriter)) {
        move_ranges_last(rewriter, all);
    }
}

shunt_expr *shunt_merge_ranges(shunt_rewriter *rewriter, shunt_expr *filter)
{
    if (!shunt_expr_is_connective(filter)) {
        return filter;
    }
    size_t terms = filter->count;
    for (size_t i = 0; i < terms; i++) {
        filter->args[i] = shunt_merge_ranges(rewriter, filter->args[i]);
    }
    if (filter->kind == SHUNT_EXPR_AND) {
        merge_and(rewriter, filter);
    }
    return filter->count == 1 && terms > 1 ? filter->args[0] : filter;
}
