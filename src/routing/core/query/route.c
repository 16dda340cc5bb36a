/* A query's path: parse, find its tables, and for each of them plan, prune and pick. */
#include "routing/core/query/route.h"

#include <stdlib.h>

#include "routing/core/filter/nodes.h"
#include "routing/core/query/adaptive.h"
#include "routing/core/query/shared_routes.h"

typedef struct table_route {
    shunt_shown_route shown;
    shunt_buckets buckets;
    shunt_route_server *servers;
    size_t server_capacity;
} table_route;

struct shunt_route {
    table_route *tables; /* those past `count` are kept for their memory */
    size_t count, capacity;
    const shunt_table *const *disabled;
    size_t disabled_count;
    shunt_selection selection;
    shunt_ids united; /* of the selections of several reads */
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
    shunt_ids_fini(&route->united);
    shunt_arena_fini(&route->arena);
    free(route);
}

static void empty(shunt_route *route)
{
    route->count = route->disabled_count = 0;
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
    out->shown.servers = out->servers;
    shunt_route_table *shown = &out->shown.table;
    *shown = (shunt_route_table){.table = request->table,
                                 .unavailable_segments = shunt_buckets_list(buckets, SHUNT_BUCKET_UNAVAILABLE),
                                 .pruned_count = request->view->segments};
    for (size_t i = 0; i < buckets->used.count; i++) {
        uint32_t which = buckets->used.items[i];
        shunt_id_list segments = shunt_buckets_list(buckets, which);
        shown->pruned_count -= (uint32_t)segments.count;
        if (which != SHUNT_BUCKET_UNAVAILABLE && which % 2 == 0) {
            out->servers[shown->server_count++] =
                (shunt_route_server){which / 2, segments, shunt_buckets_list(buckets, which + 1)};
        }
    }
    return true;
}

/* The plans of all a query's reads of one table. */
typedef struct plan_list {
    shunt_plan plan;
    const struct plan_list *next;
} plan_list;

/* Selects the segments that any of the plans keeps. */
static shunt_status select_any(shunt_route *route, const shunt_table *table, size_t view, const plan_list *plans,
                               shunt_error *err)
{
    shunt_selection *selection = &route->selection;
    route->united.count = 0;
    for (const plan_list *each = plans; each != NULL; each = each->next) {
        shunt_status status = shunt_prune(table, view, &each->plan, selection, err);
        if (status != SHUNT_OK || plans->next == NULL || selection->whole_view) {
            return status;
        }
        if (!shunt_ids_append(&route->united, selection->ids.items, selection->ids.count)) {
            return shunt_fail_memory(err);
        }
        shunt_ids_sort_unique(&route->united);
    }
    shunt_ids spare = selection->ids;
    *selection = (shunt_selection){.ids = route->united};
    route->united = spare;
    return SHUNT_OK;
}

static shunt_status work_out(shunt_route *route, const shunt_state *state, const shunt_pick_request *request,
                             const plan_list *plans, const shunt_route_request *asked, table_route *out,
                             shunt_error *err)
{
    shunt_status status =
        select_any(route, request->table, (size_t)(request->view - request->table->views), plans, err);
    if (status != SHUNT_OK) {
        return status;
    }
    if (!shunt_adaptive_applies(request, asked)) {
        status = shunt_pick(request, &route->selection, &route->arena, &out->buckets, err);
    } else if (!shunt_adaptive_pick(state, request, asked, &route->selection, &route->arena, &out->buckets)) {
        return shunt_fail_memory(err);
    }
    return status != SHUNT_OK || show(out, request) ? status : shunt_fail_memory(err);
}

static shunt_status route_table(shunt_route *route, const shunt_state *state, const shunt_table *table, size_t view,
                                const plan_list *plans, const shunt_route_request *asked, shunt_error *err)
{
    shunt_choice fixed = table->config->fixed_replica;
    bool fixed_by_default = fixed != SHUNT_UNSET ? fixed == SHUNT_YES : state->settings.fixed_replica;
    shunt_pick_request request = {
        .table = table,
        .view = &table->views[view],
        .request_id = asked->request_id,
        .fixed_replica = asked->fixed_replica != 0 ? asked->fixed_replica > 0 : fixed_by_default,
        .replica_groups = SHUNT_MAX(asked->replica_groups, 1),
    };
    table_route *out = next_table(route, state);
    if (out == NULL) {
        return shunt_fail_memory(err);
    }
    shunt_memo_key key;
    bool is_common = plans->next == NULL && !shunt_adaptive_applies(&request, asked) &&
                     shunt_shared_route_key(&request, &plans->plan, &key);
    const shunt_shown_route *shared = is_common ? shunt_shared_route_find(table, &key) : NULL;
    if (shared != NULL) {
        out->shown = *shared;
        route->count++;
        return SHUNT_OK;
    }
    shunt_status status = work_out(route, state, &request, plans, asked, out, err);
    if (status != SHUNT_OK) {
        return status;
    }
    if (is_common) {
        shunt_shared_route_offer(&out->shown, &key);
    }
    route->count++;
    return SHUNT_OK;
}

static shunt_route_request request_of(const shunt_query *query, uint64_t request_id)
{
    return (shunt_route_request){
        .request_id = request_id,
        .fixed_replica = (query->fixed_replica == SHUNT_YES) - (query->fixed_replica == SHUNT_NO),
        .replica_groups = query->replica_groups,
    };
}

static bool comes_before(const shunt_table *a, const shunt_table *b)
{
    return shunt_str_compare_java(shunt_str_of(a->name), shunt_str_of(b->name)) < 0;
}

/* The first table by name that comes after `previous`, which may be NULL; NULL after the last. */
static const shunt_table *table_after(shunt_reads reads, const shunt_table *previous)
{
    const shunt_table *next = NULL;
    for (const shunt_prepared *read = reads.items; read < reads.items + reads.count; read++) {
        for (size_t i = 0; i < read->tables.count; i++) {
            const shunt_table *table = read->tables.tables[i];
            if ((previous == NULL || comes_before(previous, table)) && (next == NULL || comes_before(table, next))) {
                next = table;
            }
        }
    }
    return next;
}

static bool is_listed(const shunt_table *const *tables, size_t count, const shunt_table *table)
{
    while (count > 0 && tables[count - 1] != table) {
        count--;
    }
    return count > 0;
}

static shunt_status route_read_table(shunt_route *route, const shunt_state *state, shunt_reads reads,
                                     const shunt_table *table, uint64_t request_id, shunt_error *err)
{
    const plan_list *plans = NULL;
    for (const shunt_prepared *read = reads.items; read < reads.items + reads.count; read++) {
        if (reads.count > 1 && !is_listed(read->tables.tables, read->tables.count, table)) {
            continue;
        }
        plan_list *one = shunt_arena_alloc(&route->arena, 1, sizeof *one);
        shunt_status status = one != NULL ? shunt_prepared_plan(read, table, &one->plan, err) : shunt_fail_memory(err);
        if (status != SHUNT_OK) {
            return status;
        }
        one->next = plans;
        plans = one->plan.never ? plans : one;
    }
    if (plans == NULL) {
        return SHUNT_OK;
    }
    const shunt_query *query = &reads.items[0].query; /* all have the same options */
    shunt_route_request request = request_of(query, request_id);
    return route_table(route, state, table, shunt_table_find_view(table, query->sampler), plans, &request, err);
}

static bool list_disabled(shunt_route *route, shunt_reads reads)
{
    const shunt_table **all = NULL;
    size_t count = 0, capacity = 0;
    for (const shunt_prepared *read = reads.items; read < reads.items + reads.count; read++) {
        for (size_t i = 0; i < read->tables.disabled_count; i++) {
            if (is_listed(all, count, read->tables.disabled[i])) {
                continue;
            }
            all = shunt_arena_extend(&route->arena, all, count, &capacity, sizeof(const shunt_table *));
            if (all == NULL) {
                return false;
            }
            all[count++] = read->tables.disabled[i];
        }
    }
    route->disabled = all;
    route->disabled_count = count;
    return true;
}

/* The tables of a single read are in order already. */
static shunt_status route_reads(shunt_route *route, const shunt_state *state, shunt_reads reads, uint64_t request_id,
                                shunt_error *err)
{
    shunt_status status = reads.count == 0 || list_disabled(route, reads) ? SHUNT_OK : shunt_fail_memory(err);
    const shunt_table *table = NULL;
    for (size_t i = 0; status == SHUNT_OK && reads.count > 0; i++) {
        const shunt_query_tables *first = &reads.items[0].tables;
        table = reads.count > 1 ? table_after(reads, table) : i < first->count ? first->tables[i] : NULL;
        if (table == NULL) {
            break;
        }
        status = route_read_table(route, state, reads, table, request_id, err);
    }
    if (status != SHUNT_OK) {
        route->count = route->disabled_count = 0;
    }
    return status;
}

shunt_status shunt_route_reads(shunt_route *route, const shunt_snapshot *snapshot, shunt_reads reads,
                               uint64_t request_id, shunt_error *err)
{
    empty(route);
    return route_reads(route, &snapshot->state, reads, request_id, err);
}

shunt_status shunt_route_sql_for(shunt_route *route, const shunt_snapshot *snapshot, shunt_str sql,
                                 const shunt_route_options *options, shunt_engine engine, shunt_error *err)
{
    empty(route);
    shunt_route_options given = shunt_route_options_complete(options);
    shunt_reads reads;
    shunt_status status = shunt_prepare_reads(&snapshot->state, sql, &given, engine, &route->arena, &reads, err);
    if (status != SHUNT_OK) {
        return status;
    }
    return route_reads(route, &snapshot->state, reads, given.request_id, err);
}

shunt_status shunt_route_sql(shunt_route *route, const shunt_snapshot *snapshot, const char *sql, size_t len,
                             const shunt_route_options *options, shunt_error *err)
{
    return shunt_route_sql_for(route, snapshot, (shunt_str){sql, len}, options, SHUNT_ANY_ENGINE, err);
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
    return route_table(route, &snapshot->state, table, 0, &(plan_list){0},
                       &(shunt_route_request){.request_id = given.request_id}, err);
}

/* A caller's request, with zeros for the members that its version lacks, and what it means for one table. */
typedef struct planned_request {
    shunt_route_request request;
    shunt_query_context context;
    size_t view;
    shunt_plan plan;
} planned_request;

static shunt_status plan_request(shunt_route *route, const shunt_state *state, const shunt_table *table,
                                 const shunt_route_request *given, planned_request *out, shunt_error *err)
{
    empty(route);
    *out = (planned_request){.context = {.arena = &route->arena, .zone = state->settings.zone}};
    memcpy(&out->request, given, SHUNT_MIN(given->size, sizeof out->request));
    shunt_status status = shunt_table_check_routable(table, true, err);
    if (status != SHUNT_OK) {
        return status;
    }
    out->view = shunt_table_find_view(table, shunt_str_of(out->request.sampler));
    shunt_expr *filter;
    status = shunt_filter_from_nodes(out->request.filter, out->request.filter_nodes, &route->arena, &filter, err);
    if (status != SHUNT_OK) {
        return status;
    }
    return shunt_plan_as_given(&out->context, filter, table->config, table->schema, &out->plan, err);
}

shunt_status shunt_route_filter(shunt_route *route, const shunt_snapshot *snapshot, const shunt_table *table,
                                const shunt_route_request *request, shunt_error *err)
{
    planned_request planned;
    shunt_status status = plan_request(route, &snapshot->state, table, request, &planned, err);
    if (status != SHUNT_OK) {
        return status;
    }
    return route_table(route, &snapshot->state, table, planned.view, &(plan_list){.plan = planned.plan},
                       &planned.request, err);
}

shunt_status shunt_route_prune(shunt_route *route, const shunt_snapshot *snapshot, const shunt_table *table,
                               const shunt_route_request *request, shunt_id_list *out, shunt_error *err)
{
    *out = (shunt_id_list){0};
    planned_request planned;
    shunt_status status = plan_request(route, &snapshot->state, table, request, &planned, err);
    if (status != SHUNT_OK ||
        (status = shunt_prune(table, planned.view, &planned.plan, &route->selection, err)) != SHUNT_OK) {
        return status;
    }
    const shunt_view *view = &table->views[planned.view];
    if (!shunt_selection_spell_out(&route->selection, view)) {
        return shunt_fail_memory(err);
    }
    shunt_ids *ids = &route->selection.ids;
    out->ids = ids->items;
    for (size_t i = 0; i < ids->count; i++) {
        if ((shunt_column_u32(view->cells, ids->items[i]) & SHUNT_CELL_PRUNED) == 0) {
            ids->items[out->count++] = ids->items[i];
        }
    }
    return SHUNT_OK;
}

size_t shunt_route_table_count(const shunt_route *route)
{
    return route->count;
}

const shunt_route_table *shunt_route_table_at(const shunt_route *route, size_t index)
{
    return index < route->count ? &route->tables[index].shown.table : NULL;
}

const shunt_table *shunt_route_disabled_at(const shunt_route *route, size_t index)
{
    return index < route->disabled_count ? route->disabled[index] : NULL;
}

const shunt_route_server *shunt_route_server_at(const shunt_route_table *table, size_t index)
{
    return index < table->server_count ? &((const shunt_shown_route *)table)->servers[index] : NULL;
}
