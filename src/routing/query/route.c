/* A query's path: parse, find its tables, and for each of them plan, prune and pick. */
#include "shunt/route.h"

#include <stdlib.h>

#include "routing/query/pick.h"
#include "routing/query/prepared.h"

typedef struct table_route {
    shunt_route_table shown; /* first, so that it leads back to this struct */
    shunt_buckets buckets;
    shunt_route_server *servers;
    size_t server_capacity;
} table_route;

struct shunt_route {
    table_route *tables; /* those past `count` are kept for their memory */
    size_t count, capacity;
    shunt_selection selection;
    shunt_arena arena;
};

shunt_status shunt_route_new(shunt_route **out, shunt_error *err)
{
    *out = calloc(1, sizeof **out);
    return *out != NULL ? SHUNT_OK : shunt_fail_memory(err);
}

void shunt_route_free(shunt_route *route)
{
    if (route == NULL) {
        return;
    }
    for (size_t i = 0; i < route->capacity; i++) {
        shunt_buckets_fini(&route->tables[i].buckets);
        free(route->tables[i].servers);
    }
    free(route->tables);
    shunt_ids_fini(&route->selection.ids);
    shunt_arena_fini(&route->arena);
    free(route);
}

static void empty(shunt_route *route)
{
    route->count = 0;
    shunt_arena_reset(&route->arena);
}

static table_route *next_table(shunt_route *route, const shunt_state *state)
{
    size_t had = route->capacity;
    if (!SHUNT_RESERVE(route->tables, route->capacity, route->count + 1)) {
        return NULL;
    }
    memset(route->tables + had, 0, (route->capacity - had) * sizeof *route->tables);
    table_route *next = &route->tables[route->count];
    return shunt_buckets_reset(&next->buckets, state->server_limit) ? next : NULL;
}

/* A server is contacted only for a required segment; optional ones go with it, or nowhere. */
static bool show(table_route *out, const shunt_pick_request *request)
{
    const shunt_buckets *buckets = &out->buckets;
    if (!SHUNT_RESERVE(out->servers, out->server_capacity, buckets->used.count)) {
        return false;
    }
    out->shown = (shunt_route_table){.table = request->table,
                                     .unavailable_segments = shunt_buckets_list(buckets, SHUNT_BUCKET_UNAVAILABLE),
                                     .pruned_count = request->view->segments};
    for (size_t i = 0; i < buckets->used.count; i++) {
        uint32_t which = buckets->used.items[i];
        shunt_id_list segments = shunt_buckets_list(buckets, which);
        out->shown.pruned_count -= (uint32_t)segments.count;
        if (which != SHUNT_BUCKET_UNAVAILABLE && which % 2 == 0) {
            out->servers[out->shown.server_count++] =
                (shunt_route_server){which / 2, segments, shunt_buckets_list(buckets, which + 1)};
        }
    }
    return true;
}

static shunt_status route_table(shunt_route *route, const shunt_state *state, const shunt_table *table,
                                const shunt_query *query, const shunt_plan *plan, uint64_t request_id, shunt_error *err)
{
    size_t view = shunt_table_find_view(table, query->sampler);
    shunt_choice fixed = query->fixed_replica != SHUNT_UNSET ? query->fixed_replica : table->config->fixed_replica;
    shunt_pick_request request = {
        .table = table,
        .view = &table->views[view],
        .request_id = request_id,
        .fixed_replica = fixed != SHUNT_UNSET ? fixed == SHUNT_YES : state->settings.fixed_replica,
        .replica_groups = query->replica_groups,
    };
    table_route *out = next_table(route, state);
    if (out == NULL) {
        return shunt_fail_memory(err);
    }
    shunt_status status = shunt_prune(table, view, plan, &route->selection, err);
    if (status == SHUNT_OK) {
        status = shunt_pick(&request, &route->selection, &route->arena, &out->buckets, err);
    }
    if (status == SHUNT_OK && !show(out, &request)) {
        status = shunt_fail_memory(err);
    }
    route->count += status == SHUNT_OK;
    return status;
}

shunt_status shunt_route_sql(shunt_route *route, const shunt_snapshot *snapshot, const char *sql, size_t len,
                             const shunt_route_options *options, shunt_error *err)
{
    empty(route);
    shunt_route_options given = shunt_route_options_complete(options);
    shunt_prepared prepared;
    shunt_status status = shunt_prepare(&snapshot->state, (shunt_str){sql, len}, &given, &route->arena, &prepared, err);
    for (size_t i = 0; status == SHUNT_OK && i < prepared.tables.count; i++) {
        const shunt_table *table = prepared.tables.tables[i];
        shunt_plan plan;
        status = shunt_prepared_plan(&prepared, table, &plan, err);
        if (status == SHUNT_OK && !plan.never) {
            status = route_table(route, &snapshot->state, table, &prepared.query, &plan, given.request_id, err);
        }
    }
    route->count = status == SHUNT_OK ? route->count : 0;
    return status;
}

shunt_status shunt_route_whole_table(shunt_route *route, const shunt_snapshot *snapshot, const shunt_table *table,
                                     const shunt_route_options *options, shunt_error *err)
{
    empty(route);
    shunt_route_options given = shunt_route_options_complete(options);
    shunt_status status = shunt_table_check_routable(table, given.as_debug_route, err);
    if (status != SHUNT_OK) {
        return status;
    }
    return route_table(route, &snapshot->state, table, &(shunt_query){.replica_groups = 1}, &(shunt_plan){0},
                       given.request_id, err);
}

size_t shunt_route_table_count(const shunt_route *route)
{
    return route->count;
}

const shunt_route_table *shunt_route_table_at(const shunt_route *route, size_t index)
{
    return index < route->count ? &route->tables[index].shown : NULL;
}

const shunt_route_server *shunt_route_server_at(const shunt_route_table *table, size_t index)
{
    return index < table->server_count ? &((const table_route *)table)->servers[index] : NULL;
}
