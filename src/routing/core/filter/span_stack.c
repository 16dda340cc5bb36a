#include "routing/core/filter/span_stack.h"

void shunt_span_stack_push(shunt_span_stack *stack, int64_t first, int64_t last)
{
    if (first > last) {
        return;
    }
    shunt_span *items = shunt_arena_extend(stack->arena, stack->items, stack->count, &stack->capacity, sizeof *items);
    if (items == NULL) {
        stack->failed = true;
        return;
    }
    items[stack->count++] = (shunt_span){first, last};
    stack->items = items;
}

static inline int64_t *end_of(shunt_span *span, bool last)
{
    return last ? &span->last : &span->first;
}

static inline void sift_down(shunt_span *heap, size_t count, size_t at, int64_t value, bool last)
{
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && *end_of(&heap[child + 1], last) > *end_of(&heap[child], last);
        if (*end_of(&heap[child], last) <= value) {
            break;
        }
        *end_of(&heap[at], last) = *end_of(&heap[child], last);
    }
    *end_of(&heap[at], last) = value;
}

/* Sorts one end of the spans, and leaves the other. A heap sort, because qsort() may allocate. */
static void sort_ends(shunt_span *spans, size_t count, bool last)
{
    size_t sorted = 1;
    while (sorted < count && *end_of(&spans[sorted - 1], last) <= *end_of(&spans[sorted], last)) {
        sorted++;
    }
    if (sorted >= count) {
        return;
    }
    for (size_t at = count / 2; at-- > 0;) {
        sift_down(spans, count, at, *end_of(&spans[at], last), last);
    }
    while (--count > 0) {
        int64_t value = *end_of(&spans[count], last);
        *end_of(&spans[count], last) = *end_of(&spans[0], last);
        sift_down(spans, count, 0, value, last);
    }
}

void shunt_span_stack_combine(shunt_span_stack *stack, size_t from, size_t need)
{
    if (stack->count == from) {
        return;
    }
    shunt_span *spans = stack->items + from;
    size_t count = stack->count - from, kept = 0;
    stack->combined += count;
    sort_ends(spans, count, false);
    sort_ends(spans, count, true);
    /* With both ends sorted, `need` spans overlap wherever a start lies at or before the end `need` - 1 places back. */
    for (size_t i = 0; i + need <= count; i++) {
        shunt_span covered = {spans[i + need - 1].first, spans[i].last};
        if (covered.first > covered.last) {
            continue;
        }
        if (kept > 0 && covered.first <= spans[kept - 1].last) {
            spans[kept - 1].last = covered.last;
        } else {
            spans[kept++] = covered;
        }
    }
    stack->count = from + kept;
}

void shunt_span_stack_complement(shunt_span_stack *stack, size_t from)
{
    size_t count = stack->count;
    int64_t next = 0;
    stack->count = from;
    for (size_t i = from; i < count; i++) {
        shunt_span span = stack->items[i];
        shunt_span_stack_push(stack, next, span.first - 1);
        if (span.last == INT64_MAX) {
            return;
        }
        next = span.last + 1;
    }
    shunt_span_stack_push(stack, next, INT64_MAX);
}
