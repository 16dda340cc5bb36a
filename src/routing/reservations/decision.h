/* The guard's answer to a request.
 *
 * Invariant: a yes that rests on the drain check counts every reserved server as gone, and adds its own to the ledger.
 * The caller sends that yes only once the ledger is stored over the very version that it read. So two guards never both
 * say yes to the last two replicas of a segment. Threads: that of the ledger. */
#ifndef SHUNT_ROUTING_RESERVATIONS_DECISION_H
#define SHUNT_ROUTING_RESERVATIONS_DECISION_H

#include "routing/reservations/ledger.h"
#include "routing/reservations/request.h"
#include "routing/reservations/scene.h"

/* Settles an admission that needs no ledger and no current view, such as one for a pod that is not Pinot's. Returns
 * whether it did. */
bool shunt_decide_at_once(const shunt_scene *scene, shunt_request *request);

/* Settles any request, and changes the ledger to match. It may be called again for the same request. What that
 * says of its pod should be newer than the scene. */
void shunt_decide(const shunt_scene *scene, shunt_ledger *ledger, shunt_request *request);

/* Takes back a yes that needed the ledger, since that could not be read or stored. */
void shunt_decide_without_ledger(shunt_request *request, const char *cause);

#endif
