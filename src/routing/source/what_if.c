#include "routing/source/what_if.h"

#include <assert.h>

#include "common/base/map.h"
#include "common/base/nearest.h"
#include "common/json/writer.h"
#include "routing/core/rules.h"
#include "routing/source/layout.h"

/* One supposition on its way into the cluster. */
typedef struct overlay {
    shunt_cluster *cluster;
    const shunt_snapshot *snapshot; /* from before it */
    shunt_supposition *supposed;
    const shunt_table *table;
    shunt_map segments; /* of an assignment: names to their shunt_field */
    shunt_map servers;  /* of the cluster: names to their shunt_server */
    shunt_arena scratch;
    shunt_buf path, ideal, external;
    shunt_error *err;
} overlay;

static const char *const state_names[] = {
    [SHUNT_STATE_MISSING] = NULL,    [SHUNT_STATE_OFFLINE] = "OFFLINE", [SHUNT_STATE_ERROR] = "ERROR",
    [SHUNT_STATE_OTHER] = "DROPPED", [SHUNT_STATE_ONLINE] = "ONLINE",   [SHUNT_STATE_CONSUMING] = "CONSUMING"};

static const char *spell(overlay *o, const char *folder, shunt_str name, const char *suffix)
{
    shunt_buf_clear(&o->path);
    shunt_buf_printf(&o->path, "%s/%.*s%s", folder, (int)name.len, name.ptr, suffix);
    return shunt_buf_str(&o->path).ptr;
}

/* To a cluster, a znode that cannot be read is only a warning. The answer would then pass the old one off as the
 * what-if, so the router is asked first. */
static shunt_status put(overlay *o, const char *path, shunt_str record)
{
    if (o->path.failed || o->ideal.failed || o->external.failed) {
        return shunt_fail_memory(o->err);
    }
    shunt_status status = shunt_router_put(shunt_cluster_router(o->cluster), path, record.ptr, record.len, o->err);
    return status != SHUNT_OK ? status : shunt_cluster_put(o->cluster, path, record, o->err);
}

/* An assignment's table */

static bool is_assigned(const shunt_table *table, uint32_t segment)
{
    return shunt_segment_get(table->segments, segment)->ideal != 0;
}

static size_t count_shared(const overlay *o, const shunt_table *table)
{
    size_t shared = 0;
    for (uint32_t id = 1; id < shunt_column_limit(table->segments); id++) {
        shared += is_assigned(table, id) && shunt_map_get(&o->segments, shunt_names_get(table->names, id)) != NULL;
    }
    return shared;
}

static shunt_status find_table_by_segments(overlay *o)
{
    for (size_t i = 0; i < shunt_snapshot_table_count(o->snapshot); i++) {
        const shunt_table *table = shunt_snapshot_table_at(o->snapshot, i);
        if (count_shared(o, table) == 0) {
            continue;
        }
        if (o->table != NULL) {
            return shunt_fail(o->err, SHUNT_ERR_INVALID,
                              "both %.100s and %.100s have segments of these names; give the dry run's whole answer",
                              o->table->name, table->name);
        }
        o->table = table;
    }
    return o->table != NULL ? SHUNT_OK
                            : shunt_fail(o->err, SHUNT_ERR_NOT_FOUND, "no table that was read has any of its segments");
}

static shunt_status index_names(overlay *o)
{
    const shunt_state *state = &o->snapshot->state;
    bool ok = true;
    for (size_t i = 0; ok && i < o->supposed->segments.count; i++) {
        const shunt_field *segment = &o->supposed->segments.items[i];
        ok = shunt_map_put(&o->segments, segment->key, (void *)segment);
    }
    for (uint32_t id = 1; ok && id < state->server_limit; id++) {
        shunt_str name = shunt_names_get(state->server_names, id);
        ok = name.ptr == NULL || !shunt_instance_is_server(name) ||
             shunt_map_put(&o->servers, name, (void *)shunt_server_get(state->servers, id));
    }
    return ok ? SHUNT_OK : shunt_fail_memory(o->err);
}

/* An assignment's segments */

static shunt_status fail_unknown_server(const overlay *o, shunt_str name)
{
    shunt_nearest nearest = {.wanted = name};
    for (size_t i = 0; i < o->servers.count; i++) {
        shunt_nearest_offer(&nearest, o->servers.entries[i].key);
    }
    return shunt_fail(o->err, SHUNT_ERR_NOT_FOUND, "the cluster has no server %.*s%s%.*s%s", SHUNT_STR_ARG(name),
                      nearest.best.ptr != NULL ? "; did you mean " : "", SHUNT_STR_ARG(nearest.best),
                      nearest.best.ptr != NULL ? "?" : "");
}

static void write_replica(shunt_buf *out, shunt_str server, shunt_replica_state state)
{
    if (state != SHUNT_STATE_MISSING) {
        shunt_json_member(out, server);
        shunt_buf_json_string(out, shunt_str_of(state_names[state]));
    }
}

static void write_replicas(const overlay *o, shunt_buf *out, uint32_t map)
{
    shunt_replicas replicas = shunt_replicas_get(o->snapshot->state.replica_maps, map);
    for (const shunt_replica *each = replicas.items; each < replicas.items + replicas.count; each++) {
        write_replica(out, shunt_names_get(o->snapshot->state.server_names, each->server), each->state);
    }
}

/* What the external view will say of a replica that the assignment wants. */
static shunt_replica_state foresee(const overlay *o, const shunt_segment *row, const shunt_server *server,
                                   shunt_replica_state wanted)
{
    const shunt_state *state = &o->snapshot->state;
    shunt_replica_walk walk = shunt_replica_walk_over(state->replica_maps, row->ideal, row->external);
    while (shunt_replica_walk_next(&walk)) {
        if (shunt_server_get(state->servers, walk.server) == server && walk.wanted == wanted) {
            return walk.reported;
        }
    }
    return !state->liveness.knows_sessions || server->session != 0 ? wanted : SHUNT_STATE_MISSING;
}

static shunt_status read_state(const overlay *o, const shunt_segment *row, shunt_str json, shunt_replica_state *out)
{
    if (shunt_str_is(json, "\"CONSUMING\"")) { /* it may have been committed since the dry run */
        shunt_replicas now = shunt_replicas_get(o->snapshot->state.replica_maps, row->ideal);
        *out = shunt_replicas_have(now, SHUNT_STATE_ONLINE) ? SHUNT_STATE_ONLINE : SHUNT_STATE_CONSUMING;
    } else if (shunt_str_is(json, "\"ONLINE\"")) {
        *out = SHUNT_STATE_ONLINE;
    } else if (shunt_str_is(json, "\"OFFLINE\"")) {
        *out = SHUNT_STATE_OFFLINE;
    } else {
        return shunt_fail(o->err, SHUNT_ERR_INVALID, "expected ONLINE, CONSUMING or OFFLINE, found %.*s",
                          SHUNT_STR_ARG(json.ptr != NULL ? json : SHUNT_STR("null")));
    }
    return SHUNT_OK;
}

static shunt_status move_segment(overlay *o, const shunt_segment *row, shunt_str json)
{
    shunt_fields replicas = {0};
    shunt_arena_reset(&o->scratch);
    if (json.ptr != NULL && json.ptr[0] == '{' &&
        shunt_what_if_split(json, &o->scratch, &replicas, o->err) != SHUNT_OK) {
        return o->err->status;
    }
    if (replicas.count == 0) {
        return shunt_fail(o->err, SHUNT_ERR_INVALID, "expected its servers, as in {\"Server_a_8098\":\"ONLINE\"}");
    }
    for (const shunt_field *replica = replicas.items; replica < replicas.items + replicas.count; replica++) {
        const shunt_server *server = shunt_map_get(&o->servers, replica->key);
        shunt_replica_state wanted;
        if (server == NULL) {
            return fail_unknown_server(o, replica->key);
        }
        if (read_state(o, row, replica->value, &wanted) != SHUNT_OK) {
            return o->err->status;
        }
        write_replica(&o->ideal, replica->key, wanted);
        write_replica(&o->external, replica->key, foresee(o, row, server, wanted));
    }
    return SHUNT_OK;
}

/* Adds a segment to both records: where the assignment has it, or else where it is. */
static shunt_status write_segment(overlay *o, uint32_t id)
{
    const shunt_segment *row = shunt_segment_get(o->table->segments, id);
    shunt_str name = shunt_names_get(o->table->names, id);
    const shunt_field *moved = shunt_map_get(&o->segments, name);
    shunt_buf *records[] = {&o->ideal, &o->external};
    for (size_t i = 0; i < SHUNT_COUNT(records); i++) {
        shunt_json_member(records[i], name);
        shunt_buf_putc(records[i], '{');
    }
    if (moved == NULL) {
        write_replicas(o, &o->ideal, row->ideal);
        write_replicas(o, &o->external, row->external);
    } else if (move_segment(o, row, moved->value) != SHUNT_OK) {
        shunt_error_wrap(o->err, "%.*s", SHUNT_STR_ARG(name));
        return o->err->status;
    }
    shunt_buf_putc(&o->ideal, '}');
    shunt_buf_putc(&o->external, '}');
    return SHUNT_OK;
}

/* A rebalance leaves alone the switches that an ideal state also holds. */
static void open_records(overlay *o)
{
    shunt_buf_puts(&o->ideal, "{\"simpleFields\":{");
    shunt_json_bool(&o->ideal, "HELIX_ENABLED", !o->table->disabled);
    shunt_json_bool(&o->ideal, "isTablePaused", o->table->paused);
    if (o->table->boundary.is_fixed) {
        shunt_json_number(&o->ideal, "HYBRID_TABLE_TIME_BOUNDARY", o->table->boundary.value_ms);
    }
    shunt_buf_puts(&o->ideal, "},\"mapFields\":{");
    shunt_buf_puts(&o->external, "{\"mapFields\":{");
}

static shunt_status check_overlap(const overlay *o, size_t assigned)
{
    size_t shared = count_shared(o, o->table);
    if (shared == 0 && assigned > 0) {
        return shunt_fail(o->err, SHUNT_ERR_INVALID, "it names none of the segments of %.200s", o->table->name);
    }
    if (shared < assigned) {
        shunt_cluster_log(o->cluster, SHUNT_LOG_WARNING,
                          "%s: it lacks %zu of the segments of %s; those stay where they are", o->supposed->file,
                          assigned - shared, o->table->name);
    }
    if (shared < o->segments.count) {
        shunt_cluster_log(o->cluster, SHUNT_LOG_WARNING, "%s: %s lacks %zu of its segments; those are left out",
                          o->supposed->file, o->table->name, o->segments.count - shared);
    }
    return SHUNT_OK;
}

static shunt_status put_segments(overlay *o)
{
    size_t assigned = 0;
    open_records(o);
    for (uint32_t id = 1; id < shunt_column_limit(o->table->segments); id++) {
        assigned += is_assigned(o->table, id);
        if (is_assigned(o->table, id) && write_segment(o, id) != SHUNT_OK) {
            return o->err->status;
        }
    }
    shunt_buf_puts(&o->ideal, "}}");
    shunt_buf_puts(&o->external, "}}");
    shunt_str name = shunt_str_of(o->table->name);
    if (check_overlap(o, assigned) != SHUNT_OK ||
        put(o, spell(o, SHUNT_IDEAL_STATES, name, ""), shunt_buf_str(&o->ideal)) != SHUNT_OK) {
        return o->err->status;
    }
    return put(o, spell(o, SHUNT_EXTERNAL_VIEWS, name, ""), shunt_buf_str(&o->external));
}

/* A dry run also shows the one list that stands in for a table without instance partitions. Pinot never stores that. */
static shunt_status put_groups(overlay *o)
{
    shunt_fields groups = o->supposed->groups;
    if (groups.count == 0 || (groups.count == 1 && o->table->instance_partitions == NULL)) {
        return SHUNT_OK;
    }
    shunt_buf *record = &o->ideal;
    shunt_buf_clear(record);
    shunt_buf_puts(record, "{\"listFields\":{");
    for (const shunt_field *group = groups.items; group < groups.items + groups.count; group++) {
        shunt_str servers = group->value.ptr != NULL ? group->value : SHUNT_STR("[]");
        shunt_json_member(record, group->key);
        shunt_buf_append(record, servers.ptr, servers.len);
    }
    shunt_buf_puts(record, "}}");
    const char *path = spell(o, SHUNT_INSTANCE_PARTITIONS, shunt_raw_table_name(shunt_str_of(o->table->name)),
                             o->table->side == SHUNT_OFFLINE ? "_OFFLINE" : "_CONSUMING");
    return put(o, path, shunt_buf_str(record));
}

static shunt_status put_assignment(overlay *o)
{
    if (index_names(o) != SHUNT_OK || (o->table == NULL && find_table_by_segments(o) != SHUNT_OK)) {
        return o->err->status;
    }
    if (o->table->stale_path != NULL) {
        return shunt_fail(o->err, SHUNT_ERR_INVALID, "%.200s: %.200s", o->table->stale_path, o->table->stale_cause);
    }
    if (o->table->config == NULL) {
        return shunt_fail(o->err, SHUNT_ERR_INVALID, "%.200s has no ideal state to rebalance", o->table->name);
    }
    return put_segments(o) != SHUNT_OK ? o->err->status : put_groups(o);
}

/* Any supposition */

static shunt_status put_supposition(overlay *o)
{
    shunt_supposition *supposed = o->supposed;
    shunt_str name = shunt_str_of(supposed->table);
    if (supposed->kind == SHUNT_SUPPOSE_SCHEMA) {
        return put(o, spell(o, SHUNT_SCHEMAS, name, ""), supposed->record);
    }
    if (name.ptr != NULL && shunt_snapshot_find_table(o->snapshot, name.ptr, &o->table, o->err) != SHUNT_OK) {
        return o->err->status;
    }
    return supposed->kind == SHUNT_SUPPOSE_CONFIG ? put(o, spell(o, SHUNT_TABLE_CONFIGS, name, ""), supposed->record)
                                                  : put_assignment(o);
}

static shunt_status lay_over(overlay *o, shunt_arena *names)
{
    shunt_supposition *supposed = o->supposed;
    if (supposed->table != NULL &&
        !shunt_cluster_wants(o->cluster, spell(o, SHUNT_IDEAL_STATES, shunt_str_of(supposed->table), ""))) {
        shunt_cluster_log(o->cluster, SHUNT_LOG_WARNING, "%s: it is about %s, which this command does not read",
                          supposed->file, supposed->table);
        return SHUNT_OK;
    }
    if (shunt_snapshot_acquire(shunt_cluster_router(o->cluster), &o->snapshot, o->err) != SHUNT_OK ||
        put_supposition(o) != SHUNT_OK) {
        shunt_error_wrap(o->err, "%s", supposed->file);
        return o->err->status;
    }
    if (supposed->table == NULL &&
        (supposed->table = shunt_arena_copy(names, shunt_str_of(o->table->name)).ptr) == NULL) {
        return shunt_fail_memory(o->err);
    }
    supposed->applied = true;
    return shunt_cluster_commit(o->cluster, o->err);
}

static shunt_status apply_one(shunt_what_if *what_if, shunt_supposition *supposed, shunt_cluster *cluster,
                              shunt_error *err)
{
    overlay o = {.cluster = cluster, .supposed = supposed, .err = err};
    shunt_status status = lay_over(&o, &what_if->arena);
    shunt_map_fini(&o.segments);
    shunt_map_fini(&o.servers);
    shunt_arena_fini(&o.scratch);
    shunt_buf_fini(&o.path);
    shunt_buf_fini(&o.ideal);
    shunt_buf_fini(&o.external);
    shunt_snapshot_release(o.snapshot);
    return status;
}

shunt_status shunt_what_if_apply(shunt_what_if *what_if, shunt_cluster *cluster, shunt_error *err)
{
    assert(what_if->count == 0 || !shunt_cluster_is_live(cluster));
    for (shunt_supposition_kind kind = 0; kind < SHUNT_SUPPOSITION_KINDS; kind++) {
        for (size_t i = 0; i < what_if->count; i++) {
            if (what_if->items[i].kind == kind && apply_one(what_if, &what_if->items[i], cluster, err) != SHUNT_OK) {
                return err->status;
            }
        }
    }
    return SHUNT_OK;
}
