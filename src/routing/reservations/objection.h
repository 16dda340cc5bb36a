/* Whether some servers and brokers may be gone all at once, and if not, the sentence that says why and what is awaited.
 * Threads: that of the advice. */
#ifndef SHUNT_ROUTING_RESERVATIONS_OBJECTION_H
#define SHUNT_ROUTING_RESERVATIONS_OBJECTION_H

#include "routing/reservations/ledger.h"
#include "routing/reservations/scene.h"

/* `asking` marks, by id, those that want to stop. All that the ledger has count as gone too. `terms` is as for
 * shunt_scene_options(). *out lives in the advice, and is NULL if there is no objection.
 * Errors: those of shunt_check_drain(). */
SHUNT_MUST_CHECK shunt_status shunt_find_objection(const shunt_scene *scene, const shunt_ledger *ledger,
                                                   const bool *asking, const shunt_drain_options *terms,
                                                   const char **out, shunt_error *err);

#endif
