#include "routing/advice/group_waves.h"

#include "routing/core/query/pick.h"

enum { LAST_BIT = 63 };

typedef struct shunt_instance_slot slot;

static uint64_t bit_of(uint32_t wave)
{
    return wave == SHUNT_NO_WAVE ? 0 : UINT64_C(1) << SHUNT_MIN(wave, LAST_BIT);
}

static size_t list_of(const shunt_group_waves *groups, const slot *at)
{
    return (size_t)at->partition * groups->table->instance_partitions->groups + at->group;
}

/* A server may be listed more than once. Its slots lie together, and are walked from the last. */
static const slot *slot_before(const shunt_instance_partitions *layout, const slot *at)
{
    return at > layout->slots && at[-1].server == at->server ? at - 1 : NULL;
}

bool shunt_group_waves_init(shunt_group_waves *groups, shunt_advice *advice, const shunt_table *table, const bool *dead)
{
    size_t lists = (size_t)table->instance_partitions->partitions * table->instance_partitions->groups;
    *groups = (shunt_group_waves){table, shunt_advice_scratch(advice, lists, sizeof *groups->whole),
                                  shunt_advice_scratch(advice, lists, sizeof *groups->waves)};
    advice->failed = advice->failed || !shunt_find_whole_groups(table, dead, &advice->scratch, groups->whole);
    return !advice->failed;
}

void shunt_group_waves_add(shunt_group_waves *groups, uint32_t server, uint32_t wave)
{
    const shunt_instance_partitions *layout = groups->table->instance_partitions;
    for (const slot *at = shunt_find_instance_slot(layout, server); at != NULL; at = slot_before(layout, at)) {
        groups->waves[list_of(groups, at)] |= bit_of(wave);
    }
}

bool shunt_group_waves_spare(const shunt_group_waves *groups, uint32_t server, uint32_t wave)
{
    const shunt_instance_partitions *layout = groups->table->instance_partitions;
    const slot *own = shunt_find_instance_slot(layout, server);
    if (own == NULL || slot_before(layout, own) != NULL) {
        return own == NULL;
    }
    for (size_t group = 0, list = list_of(groups, own) - own->group; group < layout->groups; group++, list++) {
        if (group != own->group && groups->whole[list] && (groups->waves[list] & bit_of(wave)) == 0) {
            return true;
        }
    }
    return false;
}

uint32_t shunt_group_waves_first(const shunt_group_waves *groups, uint32_t server)
{
    const slot *own = shunt_find_instance_slot(groups->table->instance_partitions, server);
    uint64_t waves = own != NULL ? groups->waves[list_of(groups, own)] : 0;
    return waves != 0 ? (uint32_t)__builtin_ctzll(waves) : SHUNT_NO_WAVE;
}
