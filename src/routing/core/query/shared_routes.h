/* Large routes that many queries have in common, which a table works out once and keeps until it changes.
 *
 * Those are the routes of a whole table or of one partition, either with or without an upper bound on time, as the time
 * boundary is. A request id counts only modulo the number of replicas. Other filters vary too much to be worth keeping.
 *
 * Threads: any. */
#ifndef SHUNT_ROUTING_CORE_QUERY_SHARED_ROUTES_H
#define SHUNT_ROUTING_CORE_QUERY_SHARED_ROUTES_H

#include "routing/core/query/pick.h"
#include "shunt/route.h"

/* A route as it is shown. Its lists lie with a shunt_route, or with the table. */
typedef struct shunt_shown_route {
    shunt_route_table table; /* first, so that it leads back to this struct */
    const shunt_route_server *servers;
} shunt_shown_route;

/* False if the route is not one to share. */
bool shunt_shared_route_key(const shunt_pick_request *request, const shunt_plan *plan, shunt_memo_key *out);

/* NULL if the table does not keep it. */
const shunt_shown_route *shunt_shared_route_find(const shunt_table *table, const shunt_memo_key *key);

/* The table may keep a copy. */
void shunt_shared_route_offer(const shunt_shown_route *route, const shunt_memo_key *key);

#endif
