#include "routing/core/update/liveness.h"

#include <stdlib.h>

#include "routing/core/update/details.h"

typedef struct shunt_table_brokers table_brokers;

static void set_flag(shunt_draft *draft, bool *flag, bool value)
{
    draft->changed |= *flag != value;
    *flag = value;
}

static shunt_status stage_session(shunt_draft *draft, shunt_str instance, bool exists, const shunt_znrecord *record,
                                  shunt_error *err)
{
    uint16_t id;
    shunt_status status = shunt_servers_intern(&draft->store, &draft->servers, instance, &id, err);
    if (status != SHUNT_OK) {
        return status;
    }
    shunt_fields fields = record != NULL ? record->simple : (shunt_fields){0};
    shunt_str name = shunt_fields_get(fields, "SESSION_ID");
    int64_t start_ms;
    if (!shunt_str_to_i64(shunt_fields_get(fields, SHUNT_SESSION_START_FIELD), &start_ms) || start_ms < 0) {
        start_ms = 0;
    }
    /* Guards store this number and compare it with their own, so it must be the same in every process and release. */
    uint64_t session = (((uint64_t)(uint32_t)shunt_str_hash_java(name) << 31) + (uint64_t)start_ms) << 1 | 1;
    shunt_servers_stage_session(&draft->servers, id, exists ? session : 0, start_ms);
    return SHUNT_OK;
}

static shunt_status stage_leader(shunt_draft *draft, shunt_liveness_draft *liveness, bool exists,
                                 const shunt_znrecord *record, shunt_error *err)
{
    shunt_shared_config *leader = NULL;
    if (exists) {
        leader = shunt_shared_config_new(&draft->store);
        shunt_str name = record != NULL && record->id.ptr != NULL ? record->id : SHUNT_STR("");
        if (leader == NULL || (leader->value = shunt_arena_copy(&leader->arena, name).ptr) == NULL) {
            shunt_store_retire(&draft->store, leader);
            return shunt_fail_memory(err);
        }
    }
    draft->changed |= leader != liveness->leader;
    shunt_shared_config_assign(&draft->store, &liveness->leader, leader);
    return SHUNT_OK;
}

/* Brokers */

static int compare_tables(const void *a, const void *b)
{
    return shunt_str_compare_java(((const table_brokers *)a)->table, ((const table_brokers *)b)->table);
}

static shunt_status read_brokers(shunt_draft *draft, const shunt_map_field *entry, shunt_arena *arena,
                                 table_brokers *out, shunt_error *err)
{
    uint32_t *ids = shunt_arena_alloc(arena, entry->fields.count, sizeof *ids);
    *out = (table_brokers){shunt_arena_copy(arena, entry->key), {ids, 0}};
    if (ids == NULL || out->table.ptr == NULL) {
        return shunt_fail_memory(err);
    }
    for (size_t i = 0; i < entry->fields.count; i++) {
        uint16_t id;
        if (!shunt_str_is(entry->fields.items[i].value, "ONLINE")) {
            continue;
        }
        shunt_status status =
            shunt_servers_intern(&draft->store, &draft->servers, entry->fields.items[i].key, &id, err);
        if (status != SHUNT_OK) {
            return status;
        }
        ids[out->online.count++] = id;
    }
    return SHUNT_OK;
}

static shunt_status parse_broker_view(void *draft, const shunt_znrecord *record, shunt_shared_config *document,
                                      shunt_error *err)
{
    shunt_broker_view *view =
        shunt_arena_alloc(&document->arena, 1, sizeof *view + record->map_count * sizeof(table_brokers));
    if (view == NULL) {
        return shunt_fail_memory(err);
    }
    for (; view->count < record->map_count; view->count++) {
        shunt_status status =
            read_brokers(draft, &record->maps[view->count], &document->arena, &view->tables[view->count], err);
        if (status != SHUNT_OK) {
            return status;
        }
    }
    qsort(view->tables, view->count, sizeof(table_brokers), compare_tables);
    document->value = view;
    return SHUNT_OK;
}

static void visit_brokers(shunt_servers *servers, const shunt_shared_config *document,
                          void (*visit)(shunt_servers *servers, uint32_t id))
{
    const shunt_broker_view *view = shunt_shared_config_value(document);
    for (size_t i = 0; view != NULL && i < view->count; i++) {
        for (size_t j = 0; j < view->tables[i].online.count; j++) {
            visit(servers, view->tables[i].online.ids[j]);
        }
    }
}

static shunt_status stage_brokers(shunt_draft *draft, shunt_liveness_draft *liveness, bool exists,
                                  const shunt_znrecord *record, shunt_error *err)
{
    shunt_shared_config *view;
    shunt_status status = shunt_shared_config_read(&draft->store, NULL, record, parse_broker_view, draft, &view, err);
    set_flag(draft, &liveness->flags.brokers_unreadable, exists && view == NULL);
    draft->changed |= view != liveness->brokers;
    visit_brokers(&draft->servers, view, shunt_servers_retain);
    visit_brokers(&draft->servers, liveness->brokers, shunt_servers_release);
    shunt_shared_config_assign(&draft->store, &liveness->brokers, view);
    return status;
}

static shunt_status stage_rebalances(shunt_draft *draft, shunt_liveness_draft *liveness, bool exists,
                                     const shunt_znrecord *record, shunt_error *err)
{
    shunt_shared_config *jobs;
    shunt_status status =
        shunt_shared_config_read(&draft->store, NULL, record, shunt_rebalances_parse, NULL, &jobs, err);
    set_flag(draft, &liveness->flags.rebalances_unreadable, exists && jobs == NULL);
    draft->changed |= jobs != liveness->rebalances;
    shunt_shared_config_assign(&draft->store, &liveness->rebalances, jobs);
    return status;
}

shunt_status shunt_liveness_stage(shunt_draft *draft, shunt_liveness_draft *liveness, const shunt_znode *znode,
                                  bool exists, const shunt_znrecord *record, shunt_error *err)
{
    shunt_liveness *flags = &liveness->flags;
    switch (znode->kind) {
    case SHUNT_ZNODE_SESSIONS:
        set_flag(draft, &flags->knows_sessions, exists);
        return SHUNT_OK;
    case SHUNT_ZNODE_SESSION:
        set_flag(draft, &flags->knows_sessions, true);
        return stage_session(draft, znode->name, exists, record, err);
    case SHUNT_ZNODE_CONTROLLER:
        set_flag(draft, &flags->knows_controller, exists);
        return SHUNT_OK;
    case SHUNT_ZNODE_LEADER:
        set_flag(draft, &flags->knows_controller, true);
        return stage_leader(draft, liveness, exists, record, err);
    case SHUNT_ZNODE_PAUSE:
        set_flag(draft, &flags->knows_controller, flags->knows_controller || exists);
        set_flag(draft, &flags->controller_paused, exists);
        return SHUNT_OK;
    case SHUNT_ZNODE_REBALANCES:
        return stage_rebalances(draft, liveness, exists, record, err);
    default:
        return stage_brokers(draft, liveness, exists, record, err);
    }
}

shunt_liveness shunt_liveness_seal(const shunt_draft *draft, const shunt_liveness_draft *liveness)
{
    shunt_liveness sealed = liveness->flags;
    sealed.leader = shunt_shared_config_value(liveness->leader);
    sealed.brokers = shunt_shared_config_value(liveness->brokers);
    sealed.rebalances = shunt_shared_config_value(liveness->rebalances);
    sealed.dead_routable = sealed.knows_sessions ? draft->servers.sessionless : 0;
    return sealed;
}

void shunt_liveness_fini(shunt_store *store, shunt_liveness_draft *liveness)
{
    shunt_shared_config_assign(store, &liveness->leader, NULL);
    shunt_shared_config_assign(store, &liveness->brokers, NULL);
    shunt_shared_config_assign(store, &liveness->rebalances, NULL);
}
