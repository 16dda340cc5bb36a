/* Adaptive server selection: each segment goes to its best candidate, by preferred pool and then by score. */
#ifndef SHUNT_ROUTING_CORE_QUERY_ADAPTIVE_H
#define SHUNT_ROUTING_CORE_QUERY_ADAPTIVE_H

#include "routing/core/query/pick.h"
#include "shunt/route.h"

/* Whether the request's scores decide. The multi-stage selector ignores them, and so does a fixed replica group. */
bool shunt_adaptive_applies(const shunt_pick_request *pick, const shunt_route_request *request);

/* Does the job of shunt_pick() where they do. False if memory ran out. */
bool shunt_adaptive_pick(const shunt_state *state, const shunt_pick_request *pick, const shunt_route_request *request,
                         shunt_selection *selection, shunt_arena *arena, shunt_buckets *out);

#endif
