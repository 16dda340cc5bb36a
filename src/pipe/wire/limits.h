/* The limits on what comes over the wire. */
#ifndef SHUNT_PIPE_WIRE_LIMITS_H
#define SHUNT_PIPE_WIRE_LIMITS_H

#include "common/base/limit.h"

enum {
    /* Section: Inserts */
    SHUNT_LIMIT(SHUNT_MAX_FRAME_BYTES, 64 << 20, "A request", "{size}", "301"),
    SHUNT_LIMIT(SHUNT_MAX_THRIFT_DEPTH, 32, "Nesting of a request's unknown members", "{count} levels", "301"),
    SHUNT_LIMIT(SHUNT_MAX_PLAIN_BYTES, 128 << 20, "A compressed or encoded tablet, once unpacked", "{size}", "301"),
};

#endif
