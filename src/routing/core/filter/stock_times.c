/* The times that a stock broker keeps for a filter, faults and all. Nothing is routed by them.
 *
 * The broker works on lists of spans that it takes for sorted, though an IN gives its values as they come. It
 * complements a list that is only an estimate, and steps a whole millisecond past an open bound. */
#include "routing/core/filter/pruners.h"
#include "routing/core/filter/span_stack.h"

typedef struct span_list {
    shunt_span *items;
    size_t count;
    bool known;
    bool estimate; /* an AND in it has a term that is not about time */
} span_list;

typedef struct evaluator {
    shunt_rewriter *rewriter;
    const shunt_schema_column *column;
    size_t made; /* spans so far */
} evaluator;

static void note(const evaluator *eval, shunt_quirk quirk, bool met)
{
    eval->rewriter->context->notes->met |= (uint32_t)met << quirk;
}

/* An empty list with this much room. It is unknown if there is none. */
static span_list new_list(evaluator *eval, size_t room)
{
    eval->made += room;
    if (eval->made > SHUNT_MAX_COMBINED_SPANS) {
        return (span_list){0};
    }
    shunt_span *items = shunt_arena_alloc(eval->rewriter->context->arena, room, sizeof *items);
    if (items == NULL) {
        shunt_rewriter_fail_memory(eval->rewriter);
    }
    return (span_list){.items = items, .known = items != NULL};
}

static bool read_ms(evaluator *eval, const shunt_expr *predicate, const shunt_expr *literal, int64_t *ms)
{
    shunt_instant at;
    bool known = shunt_read_instant(eval->rewriter, eval->column, predicate, literal, &at);
    note(eval, SHUNT_QUIRK_FINE_TIME, at.shared_below || at.shared_above);
    *ms = at.ms;
    return known;
}

static span_list of_values(evaluator *eval, const shunt_expr *in)
{
    span_list out = new_list(eval, in->count - 1);
    for (int64_t ms; out.known && out.count < in->count - 1; out.count++) {
        out.known = read_ms(eval, in, in->args[out.count + 1], &ms);
        out.items[out.count] = (shunt_span){ms, ms};
        note(eval, SHUNT_QUIRK_UNSORTED_IN, out.count > 0 && ms < out.items[out.count - 1].first);
    }
    return out;
}

static span_list of_range(evaluator *eval, const shunt_expr *range)
{
    int64_t ends[] = {0, INT64_MAX};
    for (size_t end = 0; end < 2; end++) {
        bool open = false;
        const shunt_expr *literal = shunt_predicate_bound(range, end, &open);
        if (literal != NULL && !read_ms(eval, range, literal, &ends[end])) {
            return (span_list){0};
        }
        if (literal != NULL && open) {
            ends[end] = (int64_t)((uint64_t)ends[end] + (end == 0 ? 1 : UINT64_MAX)); /* wraps, as in Java */
        }
    }
    span_list out = new_list(eval, 1);
    if (out.known && ends[0] <= ends[1]) {
        out.items[out.count++] = (shunt_span){ends[0], ends[1]};
    }
    return out;
}

static bool overlap(shunt_span a, shunt_span b)
{
    return a.last >= b.first && b.last >= a.first;
}

static void intersect(span_list a, span_list b, span_list *out)
{
    for (size_t i = 0, j = 0; i < a.count && j < b.count;) {
        shunt_span left = a.items[i], right = b.items[j];
        if (overlap(left, right)) {
            out->items[out->count++] =
                (shunt_span){SHUNT_MAX(left.first, right.first), SHUNT_MIN(left.last, right.last)};
        }
        i += left.last <= right.last;
        j += left.last > right.last;
    }
}

static bool comes_after(shunt_span a, shunt_span b)
{
    return a.first != b.first ? a.first > b.first : a.last > b.last;
}

static void unite(span_list a, span_list b, span_list *out)
{
    for (size_t i = 0, j = 0; i < a.count || j < b.count;) {
        bool from_a = j == b.count || (i < a.count && !comes_after(a.items[i], b.items[j]));
        shunt_span next = from_a ? a.items[i++] : b.items[j++];
        if (out->count > 0 && overlap(next, out->items[out->count - 1])) {
            shunt_span last = out->items[--out->count];
            next = (shunt_span){SHUNT_MIN(next.first, last.first), SHUNT_MAX(next.last, last.last)};
        }
        out->items[out->count++] = next;
    }
}

/* By halves, as the broker does. With lists out of order, another grouping would give another result. */
static span_list combine(evaluator *eval, const span_list *lists, size_t count, bool is_and)
{
    if (count == 1) {
        return lists[0];
    }
    span_list a = combine(eval, lists, count / 2, is_and),
              b = combine(eval, lists + count / 2, count - count / 2, is_and);
    span_list out = a.known && b.known ? new_list(eval, a.count + b.count) : (span_list){0};
    if (out.known) {
        (is_and ? intersect : unite)(a, b, &out);
    }
    out.estimate = a.estimate || b.estimate;
    return out;
}

static span_list complement(evaluator *eval, span_list list)
{
    span_list out = list.known ? new_list(eval, list.count + 1) : list;
    note(eval, SHUNT_QUIRK_NOT, out.known && list.estimate);
    int64_t next = 0;
    for (size_t i = 0; out.known && i < list.count; i++) {
        if (list.items[i].first > next) {
            out.items[out.count++] = (shunt_span){next, list.items[i].first - 1};
        }
        if (list.items[i].last == INT64_MAX) {
            return out;
        }
        next = list.items[i].last + 1;
    }
    if (out.known) {
        out.items[out.count++] = (shunt_span){next, INT64_MAX};
    }
    return out;
}

static span_list of_predicate(evaluator *eval, const shunt_expr *predicate)
{
    bool by_value = predicate->kind == SHUNT_EXPR_IN || predicate->kind == SHUNT_EXPR_EQUALS;
    if (!(by_value || shunt_expr_is_range(predicate)) || predicate->args[0]->kind != SHUNT_EXPR_COLUMN ||
        !shunt_str_equal(predicate->args[0]->text, eval->column->name) || !shunt_predicate_has_literals(predicate)) {
        return (span_list){0};
    }
    return by_value ? of_values(eval, predicate) : of_range(eval, predicate);
}

static span_list evaluate(evaluator *eval, const shunt_expr *filter)
{
    if (filter->kind == SHUNT_EXPR_NOT) {
        return complement(eval, evaluate(eval, filter->args[0]));
    }
    if (!shunt_expr_is_connective(filter)) {
        return of_predicate(eval, filter);
    }
    span_list *terms = shunt_arena_alloc(eval->rewriter->context->arena, filter->count, sizeof *terms);
    if (terms == NULL) {
        shunt_rewriter_fail_memory(eval->rewriter);
        return (span_list){0};
    }
    bool is_and = filter->kind == SHUNT_EXPR_AND;
    size_t known = 0;
    for (size_t i = 0; i < filter->count; i++) {
        span_list term = evaluate(eval, filter->args[i]);
        if (is_and ? term.known && term.count == 0 : !term.known) {
            return term;
        }
        terms[known] = term;
        known += term.known;
    }
    span_list out = known > 0 ? combine(eval, terms, known, is_and) : (span_list){0};
    out.estimate |= known < filter->count;
    return out;
}

void shunt_plan_stock_times(shunt_rewriter *rewriter, const shunt_schema_column *column, shunt_plan *plan)
{
    span_list kept = evaluate(&(evaluator){.rewriter = rewriter, .column = column}, plan->filter);
    if (!kept.known) {
        return;
    }
    /* It has room for all that is pushed, and never writes ahead of what has been read. */
    shunt_span_stack sorted = {.arena = rewriter->context->arena, .items = kept.items, .capacity = kept.count};
    for (size_t i = 0; i < kept.count; i++) {
        shunt_span_stack_push(&sorted, SHUNT_MAX(kept.items[i].first, 0), kept.items[i].last);
    }
    shunt_span_stack_combine(&sorted, 0, 1);
    plan->timed = true;
    plan->spans = sorted.items;
    plan->span_count = sorted.count;
}
