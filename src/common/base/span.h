/* A closed interval of times or ids. */
#ifndef SHUNT_COMMON_BASE_SPAN_H
#define SHUNT_COMMON_BASE_SPAN_H

#include <stdint.h>

typedef struct shunt_span {
    int64_t first, last;
} shunt_span;

/* Of ascending, disjoint spans, the first that ends at or after `time`; `end` if none does. */
static inline const shunt_span *shunt_spans_reaching(const shunt_span *spans, const shunt_span *end, int64_t time)
{
    while (spans < end && spans->last < time) {
        const shunt_span *middle = spans + (end - spans) / 2;
        if (middle->last < time) {
            spans = middle + 1;
        } else {
            end = middle;
        }
    }
    return spans;
}

#endif
