/* The limits on a processor's attributes. */
#ifndef SHUNT_PIPE_PROCESSORS_LIMITS_H
#define SHUNT_PIPE_PROCESSORS_LIMITS_H

#include <stdint.h>

#include "common/base/limit.h"

/* Section: Pipes */
enum {
    SHUNT_LIMIT(SHUNT_MAX_OPERATORS, 32, "`operators` of an aggregate", "{count}", "1107"),
    SHUNT_LIMIT(SHUNT_MAX_PROCESSOR_SECONDS, INT32_MAX, "A processor's interval, window or delay", "{count} s", "1107"),
    SHUNT_LIMIT(SHUNT_MAX_PROCESSOR_BYTES, INT32_MAX, "A processor's `memory-limit-in-bytes`",
                "{count}, and at least 4 KiB", "1107"),
};

#endif
