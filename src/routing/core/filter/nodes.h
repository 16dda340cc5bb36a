/* Filters that come as a tree of shunt_filter_node, not as SQL. */
#ifndef SHUNT_ROUTING_CORE_FILTER_NODES_H
#define SHUNT_ROUTING_CORE_FILTER_NODES_H

#include "routing/sql/expr.h"
#include "shunt/route.h"

/* *out is NULL if there are no nodes. It lives in the arena, and points into the nodes' text.
 * Errors: SHUNT_ERR_INVALID unless the nodes are exactly one condition; SHUNT_ERR_TOO_BIG if it is too deep. */
SHUNT_MUST_CHECK shunt_status shunt_filter_from_nodes(const shunt_filter_node *nodes, size_t count, shunt_arena *arena,
                                                      shunt_expr **out, shunt_error *err);

#endif
