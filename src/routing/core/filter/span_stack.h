/* A stack of sets of integers, for evaluating a filter. A set is a run of ascending, disjoint spans. The sets on top
 * are combined in place, so memory follows the size of the filter and not its depth. */
#ifndef SHUNT_ROUTING_CORE_FILTER_SPAN_STACK_H
#define SHUNT_ROUTING_CORE_FILTER_SPAN_STACK_H

#include "common/base/arena.h"
#include "common/base/span.h"
#include "routing/limits.h"

/* Start with {.arena = arena}. */
typedef struct shunt_span_stack {
    shunt_arena *arena;
    shunt_span *items;
    size_t count, capacity;
    size_t combined; /* spans so far */
    bool failed;     /* memory ran out, and spans are missing */
} shunt_span_stack;

/* Does nothing if first > last. */
void shunt_span_stack_push(shunt_span_stack *stack, int64_t first, int64_t last);

/* Replaces the spans from index `from` on, in any order, by the set of what at least `need` of them cover: 1 gives the
 * union of some sets, and their number the intersection. */
void shunt_span_stack_combine(shunt_span_stack *stack, size_t from, size_t need);

/* Replaces the set from index `from` on, which holds nothing negative, by the rest of 0 to INT64_MAX. */
void shunt_span_stack_complement(shunt_span_stack *stack, size_t from);

/* Whether so much has been combined, by a filter both huge and deep, that the caller should give up pruning. */
static inline bool shunt_span_stack_exhausted(const shunt_span_stack *stack)
{
    return stack->combined > SHUNT_MAX_COMBINED_SPANS;
}

#endif
