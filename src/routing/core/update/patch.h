/* A way in for benchmarks, past the reading of a whole assignment. */
#ifndef SHUNT_ROUTING_CORE_UPDATE_PATCH_H
#define SHUNT_ROUTING_CORE_UPDATE_PATCH_H

#include "common/base/str.h"
#include "shunt/router.h"

/* Stages a delta: a ZNRecord with only the entries of an ideal state or external view that change, and null for those
 * that leave. The router still remembers the old text, so undo a patch before that znode is next put. */
SHUNT_MUST_CHECK shunt_status shunt_router_patch(shunt_router *router, const char *path, shunt_str delta,
                                                 shunt_error *err);

#endif
