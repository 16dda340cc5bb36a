/* For a restart plan: which waves stop a server of which replica group, in one multi-stage table.
 *
 * A group that is whole, and of which a wave stops nothing, still serves its instance partition during that wave. That
 * settles nearly every question of a plan without a look at the table's placements. */
#ifndef SHUNT_ROUTING_ADVICE_GROUP_WAVES_H
#define SHUNT_ROUTING_ADVICE_GROUP_WAVES_H

#include "routing/advice/advice.h"

#define SHUNT_NO_WAVE UINT32_MAX

/* It lives in the advice's scratch memory. The arrays are by partition, and then by group. */
typedef struct shunt_group_waves {
    const shunt_table *table;
    bool *whole;
    uint64_t *waves; /* a bit for each; all from 63 on share the last */
} shunt_group_waves;

/* `dead` is by server. False if memory ran out. */
bool shunt_group_waves_init(shunt_group_waves *groups, shunt_advice *advice, const shunt_table *table,
                            const bool *dead);

void shunt_group_waves_add(shunt_group_waves *groups, uint32_t server, uint32_t wave);

/* True only if the table is sure to keep its groups when the server stops with that wave, which keeps them by itself;
 * or, for SHUNT_NO_WAVE, alone. */
bool shunt_group_waves_spare(const shunt_group_waves *groups, uint32_t server, uint32_t wave);

/* The first wave that stops another server of its group, or SHUNT_NO_WAVE. */
uint32_t shunt_group_waves_first(const shunt_group_waves *groups, uint32_t server);

#endif
