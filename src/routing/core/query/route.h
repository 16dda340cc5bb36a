/* Routing for the rest of shunt, beyond shunt/route.h. */
#ifndef SHUNT_ROUTING_CORE_QUERY_ROUTE_H
#define SHUNT_ROUTING_CORE_QUERY_ROUTE_H

#include "routing/core/query/reads.h"

/* As shunt_route_sql(), for one engine. */
SHUNT_MUST_CHECK shunt_status shunt_route_sql_for(shunt_route *route, const shunt_snapshot *snapshot, shunt_str sql,
                                                  const shunt_route_options *options, shunt_engine engine,
                                                  shunt_error *err);

/* Routes reads that were prepared elsewhere. */
SHUNT_MUST_CHECK shunt_status shunt_route_reads(shunt_route *route, const shunt_snapshot *snapshot, shunt_reads reads,
                                                uint64_t request_id, shunt_error *err);

#endif
