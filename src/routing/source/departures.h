/* When the processes that have no session went. The leading controller writes that into INSTANCES/<name>/HISTORY.
 *
 * That folder is too busy to follow, so it is looked at once, after the load. Later departures are seen as they happen.
 * Threads: the cluster's. */
#ifndef SHUNT_ROUTING_SOURCE_DEPARTURES_H
#define SHUNT_ROUTING_SOURCE_DEPARTURES_H

#include "routing/source/source.h"

/* Stages what it learns, and returns whether that is worth a commit. The times are only a help, so a failure is none.
 */
bool shunt_read_departures(const shunt_source *source, shunt_router *router);

#endif
