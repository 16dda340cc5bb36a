/* Listing one partition of a table, with its fully replicated servers. */
#include <inttypes.h>
#include <stdlib.h>

#include "routing/core/rules.h"

typedef struct listing {
    shunt_partition shown; /* first, so that it leads back to this struct */
    shunt_ids segments, replicated, servers;
} listing;

static bool list_segments(const shunt_table *table, uint32_t partition, shunt_ids *out)
{
    const shunt_partition_column *column = &table->config->partition_columns[0];
    const shunt_partition_index *index = &table->partition_indexes[0];
    bool invalid = partition == SHUNT_PARTITION_INVALID;
    bool ok = true;
    if (invalid || index->loose_valid > 0) {
        ok = shunt_tree_list(index->loose, 0, UINT32_MAX, out);
        size_t kept = 0;
        for (size_t i = 0; i < out->count; i++) {
            uint32_t own = shunt_valid_partition(shunt_segment_get(table->segments, out->items[i]), column);
            if (invalid ? own == SHUNT_NO_PARTITION : own == partition) {
                out->items[kept++] = out->items[i];
            }
        }
        out->count = kept;
    }
    for (size_t i = 0; i < index->scheme_count; i++) {
        const shunt_partition_scheme *scheme = &index->schemes[i];
        if (shunt_partition_function_alike(scheme->function, column->function) == invalid) {
            continue;
        }
        uint32_t end = invalid ? shunt_column_limit(scheme->trees) : partition + 1;
        for (uint32_t at = invalid ? 0 : partition; ok && at < end; at++) {
            ok = shunt_tree_list(shunt_scheme_tree(scheme, at), 0, UINT32_MAX, out);
        }
    }
    return ok;
}

static shunt_replicas reported(const shunt_state *state, const shunt_table *table, uint32_t segment)
{
    return shunt_replicas_get(state->replica_maps, shunt_segment_get(table->segments, segment)->external);
}

/* In a partition with only new segments, the one that sets the servers: the first created that has any. Pinot leaves
 * this to hash order. */
static uint32_t find_founder(const shunt_state *state, const shunt_table *table, const shunt_ids *segments)
{
    uint32_t founder = 0;
    for (size_t i = 0; i < segments->count; i++) {
        uint32_t id = segments->items[i];
        int order = SHUNT_ORDER(shunt_segment_get(table->segments, id)->created_ms,
                                shunt_segment_get(table->segments, founder)->created_ms);
        if (order == 0) {
            order = shunt_str_compare_java(shunt_names_get(table->names, id), shunt_names_get(table->names, founder));
        }
        if ((founder == 0 || order < 0) && shunt_replicas_up(reported(state, table, id)) > 0) {
            founder = id;
        }
    }
    return founder;
}

/* Sets *has_entry if any segment has a say. The servers come out in ascending order of id. */
static bool list_servers(const shunt_state *state, const shunt_table *table, uint32_t partition, listing *out,
                         bool *has_entry)
{
    const shunt_partition_coverage *coverage = shunt_column_pointer(table->coverages, partition);
    bool ok = true;
    if (coverage != NULL && coverage->segments > 0) {
        for (size_t i = 0; ok && i < coverage->count; i++) {
            ok = coverage->entries[i].segments < coverage->segments ||
                 shunt_ids_push(&out->servers, coverage->entries[i].server);
        }
        *has_entry = true;
        return ok;
    }
    shunt_replicas replicas = reported(state, table, find_founder(state, table, &out->segments));
    for (size_t i = 0; ok && i < replicas.count; i++) {
        ok = !shunt_state_is_up(replicas.items[i].state) || shunt_ids_push(&out->servers, replicas.items[i].server);
    }
    *has_entry = out->servers.count > 0;
    return ok;
}

static bool is_up_on_all(shunt_replicas replicas, const shunt_ids *servers)
{
    size_t found = 0;
    for (size_t i = 0; i < replicas.count && found < servers->count; i++) {
        found += replicas.items[i].server == servers->items[found] && shunt_state_is_up(replicas.items[i].state);
    }
    return found == servers->count;
}

static bool fill(const shunt_state *state, const shunt_table *table, uint32_t partition, listing *out)
{
    bool has_entry = false;
    bool ok = list_segments(table, partition, &out->segments) &&
              (partition == SHUNT_PARTITION_INVALID || list_servers(state, table, partition, out, &has_entry));
    for (size_t i = 0; ok && has_entry && i < out->segments.count; i++) {
        uint32_t id = out->segments.items[i];
        bool old = (shunt_segment_get(table->segments, id)->flags & SHUNT_SEGMENT_RECENT) == 0;
        if (old || is_up_on_all(reported(state, table, id), &out->servers)) {
            ok = shunt_ids_push(&out->replicated, id);
        }
    }
    out->shown = (shunt_partition){{out->segments.items, out->segments.count},
                                   {out->replicated.items, out->replicated.count},
                                   {out->servers.items, out->servers.count}};
    return ok;
}

shunt_status shunt_partition_new(const shunt_snapshot *snapshot, const shunt_table *table, uint32_t partition,
                                 shunt_partition **out, shunt_error *err)
{
    *out = NULL;
    if (!table->has_partition_metadata) {
        return shunt_fail(err, SHUNT_ERR_NOT_FOUND,
                          "%s has no partition metadata: that takes routing, and exactly one partition column with a "
                          "known function and at most %d partitions",
                          table->name, SHUNT_MAX_PARTITIONS);
    }
    uint32_t count = (uint32_t)shunt_partition_function_count(table->config->partition_columns[0].function);
    if (partition >= count && partition != SHUNT_PARTITION_INVALID) {
        return shunt_fail(err, SHUNT_ERR_NOT_FOUND, "%s has no partition %" PRIu32 ": it has %" PRIu32, table->name,
                          partition, count);
    }
    listing *made = calloc(1, sizeof *made);
    if (made == NULL) {
        return shunt_fail_memory(err);
    }
    if (!fill(&snapshot->state, table, partition, made)) {
        shunt_partition_free(&made->shown);
        return shunt_fail_memory(err);
    }
    *out = &made->shown;
    return SHUNT_OK;
}

void shunt_partition_free(shunt_partition *partition)
{
    listing *made = (listing *)partition;
    if (made != NULL) {
        shunt_ids_fini(&made->segments);
        shunt_ids_fini(&made->replicated);
        shunt_ids_fini(&made->servers);
        free(made);
    }
}
