/* The znodes that say who is alive: sessions, the controller's leader, pause and rebalances, and the brokers of each
 * table.
 *
 * No route depends on them, so a change here publishes a snapshot and touches no table. Threads: the writer's. */
#ifndef SHUNT_ROUTING_CORE_UPDATE_LIVENESS_H
#define SHUNT_ROUTING_CORE_UPDATE_LIVENESS_H

#include "routing/core/update/draft.h"
#include "routing/core/update/shared_config.h"
#include "routing/core/update/znode.h"

/* Zero-initialised, it knows nothing. */
typedef struct shunt_liveness_draft {
    shunt_liveness flags; /* only its bools are kept up */
    shunt_shared_config *leader, *brokers, *rebalances;
} shunt_liveness_draft;

/* Stages a znode of liveness. `record` is NULL if it is gone or, with `exists`, could not be read. Most of these znodes
 * say what matters just by being there. */
SHUNT_MUST_CHECK shunt_status shunt_liveness_stage(shunt_draft *draft, shunt_liveness_draft *liveness,
                                                   const shunt_znode *znode, bool exists, const shunt_znrecord *record,
                                                   shunt_error *err);

/* As the next snapshot shows it. */
shunt_liveness shunt_liveness_seal(const shunt_draft *draft, const shunt_liveness_draft *liveness);

void shunt_liveness_fini(shunt_store *store, shunt_liveness_draft *liveness);

#endif
