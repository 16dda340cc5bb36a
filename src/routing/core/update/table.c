#include "routing/core/update/table.h"

#include <stdio.h>
#include <stdlib.h>

#include "routing/core/table_name.h"
#include "routing/core/update/instance_partitions.h"

shunt_table_draft *shunt_table_draft_new(shunt_store *store, shunt_str raw_name, shunt_side side)
{
    size_t size = raw_name.len + strlen(shunt_side_suffix(side)) + 1;
    shunt_table_draft *table = calloc(1, sizeof *table);
    char *name = table != NULL ? shunt_store_alloc(store, size) : NULL;
    if (name == NULL) {
        free(table);
        return NULL;
    }
    snprintf(name, size, "%.*s%s", (int)raw_name.len, raw_name.ptr, shunt_side_suffix(side));
    table->name = name;
    table->side = side;
    table->external_view.churns = true;
    table->version = store->generation;
    return table;
}

void shunt_table_draft_free(shunt_store *store, shunt_table_draft *table)
{
    if (table == NULL) {
        return;
    }
    shunt_derived_fini(store, &table->derived);
    shunt_segments_fini(store, &table->segments);
    shunt_faults_fini(&table->faults);
    shunt_assignment_fini(&table->ideal_state);
    shunt_assignment_fini(&table->external_view);
    shunt_ids_fini(&table->hidden);
    shunt_buf_fini(&table->config_bytes);
    shunt_ids_fini(&table->missing);
    shunt_shared_config_assign(store, &table->staged_config, NULL);
    shunt_shared_config_assign(store, &table->config, NULL);
    shunt_shared_config_assign(store, &table->instance_partitions, NULL);
    shunt_shared_config_assign(store, &table->replacements, NULL);
    shunt_column_clear(store, &table->sizes);
    shunt_store_retire(store, table->name);
    free(table);
}

bool shunt_table_is_listed(const shunt_table_draft *table)
{
    return table->staged_config != NULL || shunt_faults_first(&table->faults) != NULL;
}

bool shunt_table_draft_is_empty(const shunt_table_draft *table)
{
    return !shunt_table_is_listed(table) && !table->has_ideal_state && table->segments.names.index.count == 0 &&
           table->instance_partitions == NULL && table->logical_users == 0;
}

void shunt_table_note_reconfigured(shunt_table_draft *table, shunt_effort effort)
{
    table->effort = SHUNT_MAX(table->effort, effort);
    table->changed = true;
}

bool shunt_table_awaits_instance_partitions(const shunt_table_draft *table)
{
    const shunt_table_config *config = shunt_shared_config_value(table->staged_config);
    return config != NULL && config->selector == SHUNT_MULTI_STAGE && !table->has_instance_partitions;
}

shunt_table_intent shunt_table_intend(const shunt_table_draft *table)
{
    shunt_fault *const *faults = table->faults.of_kind;
    bool unreadable = faults[SHUNT_ZNODE_IDEAL_STATE] != NULL || faults[SHUNT_ZNODE_EXTERNAL_VIEW] != NULL ||
                      faults[SHUNT_ZNODE_LINEAGE] != NULL;
    shunt_shared_config *config = shunt_table_awaits_instance_partitions(table) ? table->config : table->staged_config;
    if (!table->has_ideal_state || (unreadable && table->config == NULL)) {
        config = NULL;
    }
    shunt_derivation how = {.config = shunt_shared_config_value(config), .side = table->side};
    how.effort = shunt_derived_suits(&table->derived, how.config) ? table->effort : SHUNT_BUILD;
    how.frozen = unreadable && config != NULL;
    return (shunt_table_intent){.config = config, .how = how};
}

/* Nobody will put or delete the metadata of a segment that a reader is no longer asked for. */
static bool forget_faults_of_departed(shunt_table_draft *table)
{
    const shunt_map *faults = &table->faults.of_segment;
    for (size_t i = faults->count; i-- > 0;) {
        shunt_znode znode = {.kind = SHUNT_ZNODE_SEGMENT, .segment = faults->entries[i].key};
        uint32_t id = shunt_name_table_find(&table->segments.names, znode.segment);
        if ((id == 0 || shunt_segments_latest(&table->segments, id)->ideal == 0) &&
            !shunt_faults_set(&table->faults, &znode, NULL)) {
            return false;
        }
    }
    return true;
}

bool shunt_table_apply(shunt_draft *draft, shunt_table_draft *table, const shunt_table_intent *intent)
{
    if (!shunt_derived_apply(draft, &table->derived, &table->segments, &intent->how, &table->changed) ||
        (draft->pulls_metadata && !forget_faults_of_departed(table))) {
        return false;
    }
    bool routed = intent->config != NULL;
    shunt_table_switches switches = intent->how.frozen ? table->switches : table->staged_switches;
    table->changed |=
        intent->config != table->config || table->faults.changed ||
        (routed &&
         (switches.disabled != table->switches.disabled || switches.paused != table->switches.paused ||
          switches.boundary_ms != table->switches.boundary_ms || intent->wants_boundary != table->has_boundary));
    table->switches = switches;
    table->has_boundary = intent->wants_boundary;
    table->faults.changed = false;
    table->effort = SHUNT_FOLLOW;
    shunt_shared_config_assign(&draft->store, &table->config, intent->config);
    if (!table->has_instance_partitions && (!routed || intent->how.config->selector != SHUNT_MULTI_STAGE)) {
        shunt_instance_partitions_assign(draft, &table->instance_partitions, NULL);
    }
    return true;
}

int64_t shunt_table_next_timer(const shunt_draft *draft, const shunt_table_draft *table)
{
    int64_t next = shunt_derived_next_timer(draft, &table->derived, table->segments.rows);
    return table->missing.count > 0 ? SHUNT_MIN(next, table->retry_ms) : next;
}
