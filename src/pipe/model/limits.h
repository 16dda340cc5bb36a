/* The limits on paths and inserts. */
#ifndef SHUNT_PIPE_MODEL_LIMITS_H
#define SHUNT_PIPE_MODEL_LIMITS_H

#include "common/base/limit.h"

enum {
    /* Section: Inserts */
    SHUNT_LIMIT(SHUNT_MAX_ENTRIES, 1 << 20, "Rows or tablets in a request", "{count}", "301"),
    SHUNT_LIMIT(SHUNT_MAX_NAMES, 1 << 20, "Measurements in a row or tablet", "{count}", "301"),
    SHUNT_LIMIT(SHUNT_MAX_PATH_BYTES, 4096, "A device's path", "{count}", "509"),
    SHUNT_LIMIT(SHUNT_MAX_MEASUREMENT_BYTES, 4096, "A measurement's name", "{count}", "509"),
};

#endif
