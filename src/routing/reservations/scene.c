#include "routing/reservations/scene.h"

#include "routing/report/names.h"

uint32_t shunt_scene_find(const shunt_scene *scene, const char *instance)
{
    const shunt_state *state = &scene->snapshot->state;
    shunt_str name = shunt_str_of(instance);
    for (uint32_t id = 1; name.len > 0 && id < state->server_limit; id++) {
        if (shunt_str_equal(shunt_names_get(state->server_names, id), name)) {
            return id;
        }
    }
    return 0;
}

static bool is_idle_broker(const shunt_liveness *liveness, uint32_t broker)
{
    for (size_t i = 0; liveness->brokers != NULL && i < liveness->brokers->count; i++) {
        shunt_id_list online = liveness->brokers->tables[i].online;
        for (size_t j = 0; j < online.count; j++) {
            if (online.ids[j] == broker) {
                return false;
            }
        }
    }
    return liveness->brokers != NULL;
}

bool shunt_scene_is_idle(const shunt_scene *scene, uint32_t instance)
{
    const shunt_state *state = &scene->snapshot->state;
    const shunt_server *server = shunt_server_get(state->servers, instance);
    if (!shunt_is_alive(state, instance)) {
        return true;
    }
    if (shunt_instance_is_broker(shunt_names_get(state->server_names, instance))) {
        return is_idle_broker(&state->liveness, instance);
    }
    if (!shunt_server_is_routable(server)) {
        return server->standing != SHUNT_BAD_CONFIG;
    }
    for (size_t i = 0; i < shunt_snapshot_table_count(scene->snapshot); i++) {
        const shunt_table *table = shunt_snapshot_table_at(scene->snapshot, i);
        if (table->stale_path != NULL ||
            (table->config != NULL && !table->disabled && shunt_table_segments_on(table, instance) > 0)) {
            return false;
        }
    }
    return true;
}

shunt_status shunt_scene_options(const shunt_scene *scene, const bool *marked, const shunt_drain_options *terms,
                                 shunt_drain_options *out, shunt_error *err)
{
    const shunt_state *state = &scene->snapshot->state;
    const shunt_drain_options *policy = &scene->policy->terms;
    *out = terms != NULL ? *terms : (shunt_drain_options){0};
    const char **servers = shunt_advice_alloc(scene->advice, state->server_limit + 1, sizeof *servers);
    const char **excluded = shunt_advice_alloc(
        scene->advice, policy->excluded_table_count + out->excluded_table_count + 1, sizeof *excluded);
    if (servers == NULL || excluded == NULL) {
        return shunt_fail_memory(err);
    }
    out->server_count = 0;
    for (uint32_t id = 1; id < state->server_limit; id++) {
        if (marked[id] && shunt_instance_is_server(shunt_names_get(state->server_names, id))) {
            servers[out->server_count++] = shunt_server_name(state, id);
        }
    }
    for (size_t i = 0; i < out->excluded_table_count; i++) {
        excluded[i] = out->excluded_tables[i];
    }
    /* The policy outlives tables, and one that has been deleted must not make every check fail. */
    for (size_t i = 0; i < policy->excluded_table_count; i++) {
        if (shunt_find_tables(scene->snapshot, policy->excluded_tables[i], NULL, &(shunt_tables){0}, NULL) ==
            SHUNT_OK) {
            excluded[out->excluded_table_count++] = policy->excluded_tables[i];
        }
    }
    out->size = sizeof *out;
    out->servers = servers;
    out->excluded_tables = excluded;
    out->min_replicas = SHUNT_MAX(out->min_replicas, policy->min_replicas);
    out->ignore_single_replica |= policy->ignore_single_replica;
    out->ignore_new |= policy->ignore_new;
    out->stale_cause = scene->stale_cause;
    out->evidence = scene->evidence;
    return SHUNT_OK;
}
