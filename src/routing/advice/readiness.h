/* What verdicts know of a server beyond routing: whether it is alive, and whether it has caught up.
 *
 * Invariant: what the source has not told of counts in the server's favour, so a cluster that was saved without its
 * sessions is judged by its external views alone. Threads: that of the advice. */
#ifndef SHUNT_ROUTING_ADVICE_READINESS_H
#define SHUNT_ROUTING_ADVICE_READINESS_H

#include "routing/advice/advice.h"

static inline bool shunt_is_alive(const shunt_state *state, uint32_t instance)
{
    return !state->liveness.knows_sessions || shunt_server_get(state->servers, instance)->session != 0;
}

/* By server: whether it has no session. It lasts until shunt_advice_finish(); NULL if memory ran out. */
bool *shunt_mark_dead(shunt_advice *advice, const shunt_state *state);

/* As shunt_why_not_routable(), but also "has no session ...". */
const char *shunt_why_not_serving(const shunt_state *state, uint32_t server);

/* Why nobody keeps the external views current, or NULL. */
const char *shunt_why_views_stand_still(const shunt_state *state);

/* A caller's evidence, which may be NULL, with the defaults filled in. */
shunt_evidence shunt_evidence_complete(const shunt_state *state, const shunt_evidence *given);

/* How long until the server's session has settled; 0 if it has. The evidence must be complete. */
int64_t shunt_ms_to_settle(const shunt_state *state, const shunt_evidence *evidence, uint32_t server);

/* Whether a replica has its rows. The later, the worse. */
typedef enum shunt_readiness {
    SHUNT_READY, /* it does not consume, or nothing is known of its session */
    SHUNT_READY_BY_OFFSETS,
    SHUNT_READY_BY_TIME,
    SHUNT_SETTLING,
    SHUNT_BEHIND
} shunt_readiness;

/* Judges the consuming replicas of one table after another, and remembers the worst that it found of each server. */
typedef struct shunt_catch_up_judge {
    shunt_advice *advice;
    const shunt_state *state;
    shunt_evidence evidence;
    const shunt_table *table; /* that `told` is about */
    uint8_t *told, *worst;    /* shunt_readiness, by server; made when first needed */
} shunt_catch_up_judge;

/* It lasts until shunt_advice_finish(). */
shunt_catch_up_judge shunt_catch_up_judge_new(shunt_advice *advice, const shunt_state *state,
                                              const shunt_evidence *evidence);

/* Whether the server's replica of a placement's segments can be counted on for their rows. */
bool shunt_has_caught_up(shunt_catch_up_judge *judge, const shunt_table *table, const shunt_placement *placement,
                         uint32_t server);

static inline shunt_readiness shunt_worst_readiness(const shunt_catch_up_judge *judge, uint32_t server)
{
    return judge->worst != NULL ? judge->worst[server] : SHUNT_READY;
}

/* The servers that were judged so far. NULL only if memory ran out. */
const shunt_catch_up *shunt_catch_up_summary(const shunt_catch_up_judge *judge);

#endif
