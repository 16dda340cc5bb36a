/* A closed interval of times or ids. */
#ifndef SHUNT_BASE_SPAN_H
#define SHUNT_BASE_SPAN_H

#include <stdint.h>

typedef struct shunt_span {
    int64_t first, last;
} shunt_span;

#endif
