/* When a reservation ends by itself: its server has left and is back, or its pod is certain not to leave.
 *
 * Invariant: time alone ends none. A server that never returns stays reserved until it is released, has no segments
 * assigned, or is dropped from the cluster. Threads: that of the ledger. */
#ifndef SHUNT_ROUTING_RESERVATIONS_REVIEW_H
#define SHUNT_ROUTING_RESERVATIONS_REVIEW_H

#include "routing/reservations/ledger.h"
#include "routing/reservations/pod.h"
#include "routing/reservations/scene.h"

/* Whether the guard has yet to see this reservation's pod go. */
bool shunt_review_awaits_pod(const shunt_guard_policy *policy, const shunt_reservation *reservation);

/* Takes in what the API server said of that pod, when it was asked at `asked_ms` on the steady clock. `pod` is NULL if
 * there is none of that name. It may end the reservation, so go through the ledger backwards. */
void shunt_review_pod(const shunt_guard_policy *policy, shunt_ledger *ledger, size_t index, const shunt_pod *pod,
                      int64_t asked_ms);

/* Ends those whose servers are back, and notes what each other one awaits. A stale scene ends none. The scene must be
 * newer than all that shunt_review_pod() was told. */
SHUNT_MUST_CHECK shunt_status shunt_review_ledger(const shunt_scene *scene, shunt_ledger *ledger, shunt_error *err);

#endif
