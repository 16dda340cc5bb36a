/* The plain questions of shunt/snapshot.h. */
#include "routing/core/query/tables.h"

uint64_t shunt_snapshot_version(const shunt_snapshot *snapshot)
{
    return snapshot->state.version;
}

size_t shunt_snapshot_table_count(const shunt_snapshot *snapshot)
{
    return shunt_tree_size(snapshot->state.table_order);
}

const shunt_table *shunt_snapshot_table_at(const shunt_snapshot *snapshot, size_t index)
{
    uint32_t id = shunt_tree_at(snapshot->state.table_order, (uint32_t)SHUNT_MIN(index, UINT32_MAX));
    return shunt_family_get(&snapshot->state, id / SHUNT_SIDES)->sides[id % SHUNT_SIDES];
}

shunt_status shunt_snapshot_find_table(const shunt_snapshot *snapshot, const char *name, const shunt_table **out,
                                       shunt_error *err)
{
    *out = shunt_state_find_table(&snapshot->state, shunt_str_of(name));
    return *out != NULL ? SHUNT_OK : shunt_fail_unknown_table(&snapshot->state, shunt_str_of(name), true, err);
}

uint32_t shunt_snapshot_server_limit(const shunt_snapshot *snapshot)
{
    return snapshot->state.server_limit;
}

const char *shunt_snapshot_server_name(const shunt_snapshot *snapshot, uint32_t server)
{
    return shunt_names_get(snapshot->state.server_names, server).ptr;
}

bool shunt_snapshot_server_routable(const shunt_snapshot *snapshot, uint32_t server)
{
    return shunt_server_is_routable(shunt_server_get(snapshot->state.servers, server));
}

const char *shunt_table_name(const shunt_table *table)
{
    return table->name;
}

const char *shunt_table_segment_name(const shunt_table *table, uint32_t segment)
{
    return shunt_names_get(table->names, segment).ptr;
}

uint32_t shunt_table_segments_on(const shunt_table *table, uint32_t server)
{
    return table->config != NULL ? shunt_column_u32(table->views[0].serving, server) : 0;
}

static const char *find_time_fault(const shunt_table *table)
{
    const shunt_table_config *config = table->config;
    if (table->boundary.fault != NULL || !config->prune_time || config->time_column.ptr == NULL ||
        table->schema == NULL) {
        return table->boundary.fault;
    }
    const shunt_schema_column *column = shunt_schema_find(table->schema, config->time_column, false);
    return column != NULL ? column->time_fault : NULL;
}

static void describe_routing(const shunt_table *table, shunt_table_state *state)
{
    const shunt_view *view = &table->views[0];
    state->routed = true;
    state->disabled = table->disabled;
    state->segments = view->segments;
    state->new_segments = view->new_segments;
    state->query_timeout_ms = table->config->timeout_ms;
    state->time_fault = find_time_fault(table);
    if (!table->disabled) {
        state->percent_of_replicas = view->lowest_percent;
        state->segments_at_min_percent = view->at_lowest_percent;
        state->segments_without_redundancy = view->without_redundancy;
        state->unavailable_segments = view->unavailable;
    }
    if (table->boundary.value != NULL) {
        state->time_column = table->config->time_column.ptr;
        state->time_value = table->boundary.value;
        state->time_value_ms = table->boundary.value_ms;
        state->max_end_ms = table->boundary.max_end_ms;
    }
    if (table->has_partition_metadata) {
        const shunt_partition_column *column = &table->config->partition_columns[0];
        state->partition_column = column->name.ptr;
        state->partition_function = shunt_partition_function_name(column->function);
        state->partition_count = (uint32_t)shunt_partition_function_count(column->function);
        state->partition_version = table->partition_version;
        state->replicated_version = table->replicated_version;
    }
}

void shunt_table_get_state(const shunt_table *table, shunt_table_state *out)
{
    shunt_table_state state = {
        .size = SHUNT_MIN(out->size, sizeof state),
        .version = table->version,
        .stale_path = table->stale_path,
        .stale_cause = table->stale_cause,
    };
    if (table->config != NULL) {
        describe_routing(table, &state);
    }
    memcpy(out, &state, state.size);
}
