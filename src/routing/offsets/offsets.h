/* The evidence for verdicts on a cluster: its clock, the settling time, and which servers have caught up.
 *
 * A round asks the controller about each realtime table that is in doubt. That a server has caught up holds for the
 * rest of its session, so a quiet cluster is asked nothing after the first round. That it is behind holds only while
 * rounds confirm it. A failure to ask is no error: the settling time then decides, and the evidence says why.
 *
 * Threads: rounds run on the caller's thread, or on one of its own after shunt_offsets_follow(). Any may read. */
#ifndef SHUNT_ROUTING_OFFSETS_OFFSETS_H
#define SHUNT_ROUTING_OFFSETS_OFFSETS_H

#include "routing/offsets/controller.h"
#include "routing/source/cluster.h"
#include "shunt/advice.h"

typedef struct shunt_offsets shunt_offsets;

typedef struct shunt_offsets_options {
    bool ask;          /* false for a saved cluster, whose controller may be anyone's by now */
    int64_t settle_ms; /* as in shunt_evidence */
    shunt_controller_options controller;
} shunt_offsets_options;

/* The cluster must outlive it. Errors: SHUNT_ERR_INVALID for a bad URL. */
SHUNT_MUST_CHECK shunt_status shunt_offsets_new(shunt_cluster *cluster, const shunt_offsets_options *options,
                                                shunt_offsets **out, shunt_error *err);

/* Waits for the request in flight. NULL is allowed. */
void shunt_offsets_free(shunt_offsets *offsets);

/* One round, which takes up to 2 s longer if a replica is behind. It is about the tables that these servers consume or,
 * with NULL, that any server consumes whose session has not settled. */
void shunt_offsets_ask(shunt_offsets *offsets, const shunt_snapshot *snapshot, const shunt_id_list *servers);

/* From now on runs a round each second, about all tables, on the cluster's newest snapshot. */
SHUNT_MUST_CHECK shunt_status shunt_offsets_follow(shunt_offsets *offsets, shunt_error *err);

/* When the last round that has ended began, on the steady clock; INT64_MAX if it asks nobody. */
int64_t shunt_offsets_current_ms(shunt_offsets *offsets);

/* The evidence as of now, which lives in the advice; NULL if memory ran out. */
const shunt_evidence *shunt_offsets_evidence(shunt_offsets *offsets, shunt_advice *advice);

/* Why the last round that asked got no offsets, in the advice; or NULL. */
const char *shunt_offsets_fault(shunt_offsets *offsets, shunt_advice *advice);

#endif
