/* "Did you mean": finds the known name that is closest to a mistyped one. */
#ifndef SHUNT_COMMON_BASE_NEAREST_H
#define SHUNT_COMMON_BASE_NEAREST_H

#include "common/base/str.h"

/* Start with {.wanted = name}, offer each known name, then read `best`. */
typedef struct shunt_nearest {
    shunt_str wanted;
    shunt_str best; /* absent if no name was close enough to suggest */
    size_t distance;
} shunt_nearest;

/* The name is borrowed. Among equally close names the first one offered wins. */
void shunt_nearest_offer(shunt_nearest *nearest, shunt_str name);

#endif
