/* The limits on statements and patterns. */
#ifndef SHUNT_PIPE_CORE_LIMITS_H
#define SHUNT_PIPE_CORE_LIMITS_H

#include "common/base/limit.h"

enum {
    /* Section: Pipes */
    SHUNT_LIMIT(SHUNT_MAX_PIPE_NAME_BYTES, 200, "A pipe's name", "{count}", "1107"),
    SHUNT_LIMIT(SHUNT_MAX_ATTRIBUTES, 256, "Attributes in a clause", "{count}", "1107"),
    SHUNT_LIMIT(SHUNT_MAX_RULES, 1024, "Patterns of a pipe", "{count}", "1107"),
    SHUNT_LIMIT(SHUNT_MAX_PATTERN_NODES, 63, "Nodes in a pattern", "{count}", "1107"),
    SHUNT_LIMIT(SHUNT_MATCH_CACHE_BYTES, 4 << 20, "The cache of which pipes match a device", "{size}", "It is emptied"),
};

#endif
