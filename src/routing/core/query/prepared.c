#include "routing/core/query/prepared.h"

shunt_route_options shunt_route_options_complete(const shunt_route_options *given)
{
    shunt_route_options options = {0};
    if (given != NULL) {
        memcpy(&options, given, SHUNT_MIN(given->size, sizeof options));
    }
    return options;
}

shunt_query_context shunt_context_of(const shunt_state *state, const shunt_route_options *options, shunt_arena *arena)
{
    return (shunt_query_context){.arena = arena,
                                 .now_ms = options->now_ms,
                                 .zone = state->settings.zone,
                                 .any_case = state->settings.any_case,
                                 .zones = state->settings.zones};
}

static shunt_status find_exact(const shunt_state *state, shunt_prepared *out, shunt_error *err)
{
    const shunt_table *table = shunt_state_find_table(state, out->query.table);
    if (table == NULL) {
        return shunt_fail_unknown_table(state, out->query.table, true, err);
    }
    out->tables.tables = shunt_arena_alloc(out->context.arena, 1, sizeof table);
    if (out->tables.tables == NULL) {
        return shunt_fail_memory(err);
    }
    out->tables.tables[out->tables.count++] = table;
    return shunt_table_check_routable(table, true, err);
}

shunt_status shunt_prepare(const shunt_state *state, shunt_str sql, const shunt_route_options *options,
                           shunt_arena *arena, shunt_prepared *out, shunt_error *err)
{
    *out = (shunt_prepared){.context = shunt_context_of(state, options, arena)};
    shunt_status status = shunt_query_parse(&out->context, sql, &out->query, err);
    if (status == SHUNT_OK && options->as_debug_route) {
        return find_exact(state, out, err);
    }
    if (status != SHUNT_OK || out->query.reads_no_table) {
        return status;
    }
    status =
        shunt_query_tables_find(state, out->query.table, shunt_str_of(options->database), arena, &out->tables, err);
    if (status != SHUNT_OK) {
        return status;
    }
    return shunt_query_resolve(&out->context, &out->query, out->tables.raw_name, out->tables.schema, err);
}

shunt_status shunt_prepared_plan_under(const shunt_prepared *prepared, const shunt_table *table,
                                       const shunt_table_config *config, shunt_plan *out, shunt_error *err)
{
    const shunt_query_tables *found = &prepared->tables;
    shunt_plan_target target = {.config = config, .schema = table->schema, .side = table->side};
    target.overrides = found->logical != NULL ? found->logical->overrides : config->overrides;
    if (found->boundary != NULL && !found->boundary->config->guesses_boundary) {
        target.boundary_column = found->boundary->config->time_column;
        target.boundary_value = shunt_str_of(found->boundary->boundary.value);
    }
    return shunt_plan_make(&prepared->context, &prepared->query, &target, out, err);
}

shunt_status shunt_prepared_plan(const shunt_prepared *prepared, const shunt_table *table, shunt_plan *out,
                                 shunt_error *err)
{
    return shunt_prepared_plan_under(prepared, table, table->config, out, err);
}

size_t shunt_table_find_view(const shunt_table *table, shunt_str sampler)
{
    for (size_t i = 0; sampler.ptr != NULL && i < table->config->sampler_count; i++) {
        if (shunt_str_equal_nocase(table->config->samplers[i].name, sampler)) {
            return i + 1;
        }
    }
    return 0;
}
