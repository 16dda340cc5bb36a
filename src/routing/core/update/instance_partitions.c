#include "routing/core/update/instance_partitions.h"

#include <stdlib.h>

typedef struct shunt_instance_slot slot;

static int compare_slots(const void *a, const void *b)
{
    const slot *x = a;
    const slot *y = b;
    return x->server != y->server ? SHUNT_ORDER(x->server, y->server) : SHUNT_ORDER(x->position, y->position);
}

static shunt_status add_list(shunt_draft *draft, shunt_instance_partitions *all, const shunt_list_field *list,
                             shunt_error *err)
{
    shunt_str rest = list->key;
    shunt_str first;
    int64_t partition;
    int64_t group;
    if (!shunt_str_split(&rest, '_', &first) || !shunt_str_to_i64(first, &partition) ||
        !shunt_str_to_i64(rest, &group) || partition < 0 || group < 0) {
        return shunt_fail(err, SHUNT_ERR_CORRUPT, "the list '%.*s' is not named <partition>_<replica group>",
                          SHUNT_STR_ARG(list->key));
    }
    all->partitions = SHUNT_MAX(all->partitions, (uint32_t)SHUNT_MIN(partition, SHUNT_MAX_INSTANCE_LISTS) + 1);
    all->groups = SHUNT_MAX(all->groups, (uint32_t)SHUNT_MIN(group, SHUNT_MAX_INSTANCE_LISTS) + 1);
    if ((uint64_t)all->partitions * all->groups > SHUNT_MAX_INSTANCE_LISTS) {
        return shunt_fail(err, SHUNT_ERR_TOO_BIG, "with '%.*s', partitions times replica groups exceed the limit of %d",
                          SHUNT_STR_ARG(list->key), SHUNT_MAX_INSTANCE_LISTS);
    }
    for (size_t i = 0; i < list->count; i++) {
        uint16_t server;
        if (list->items[i].ptr == NULL) {
            continue;
        }
        shunt_status status = shunt_servers_intern(&draft->store, &draft->servers, list->items[i], &server, err);
        if (status != SHUNT_OK) {
            return status;
        }
        all->slots[all->count] = (slot){server, (uint32_t)partition, (uint32_t)group, (uint32_t)all->count};
        all->count++;
    }
    return SHUNT_OK;
}

shunt_status shunt_instance_partitions_parse(void *draft, const shunt_znrecord *record, shunt_shared_config *document,
                                             shunt_error *err)
{
    size_t slots = 0;
    for (size_t i = 0; i < record->list_count; i++) {
        slots += record->lists[i].count;
    }
    shunt_instance_partitions *all = shunt_arena_alloc(&document->arena, 1, sizeof *all + slots * sizeof(slot));
    if (all == NULL) {
        return shunt_fail_memory(err);
    }
    for (size_t i = 0; i < record->list_count; i++) {
        shunt_status status = add_list(draft, all, &record->lists[i], err);
        if (status != SHUNT_OK) {
            return status;
        }
    }
    qsort(all->slots, all->count, sizeof(slot), compare_slots);
    document->value = all;
    return SHUNT_OK;
}

void shunt_instance_partitions_assign(shunt_draft *draft, shunt_shared_config **held, shunt_shared_config *document)
{
    const shunt_instance_partitions *fresh = shunt_shared_config_value(document);
    const shunt_instance_partitions *old = shunt_shared_config_value(*held);
    for (size_t i = 0; fresh != NULL && i < fresh->count; i++) {
        shunt_servers_retain(&draft->servers, fresh->slots[i].server);
    }
    for (size_t i = 0; old != NULL && i < old->count; i++) {
        shunt_servers_release(&draft->servers, old->slots[i].server);
    }
    shunt_shared_config_assign(&draft->store, held, document);
}
