#include "routing/compare/comparison.h"

#include <stdio.h>

#include "common/base/clock.h"
#include "routing/advice/losses.h"
#include "routing/helix/znrecord.h"
#include "routing/source/layout.h"
#include "routing/source/source.h"

enum { FIRST_PAUSE_MS = 250, RECONNECT_MS = 15000 };

static shunt_status keep_broker_resource(void *context, const char *path, shunt_str bytes, shunt_error *err)
{
    shunt_buf *kept = context;
    if (strcmp(path, SHUNT_BROKER_RESOURCE) == 0) {
        shunt_buf_clear(kept);
        shunt_buf_append(kept, bytes.ptr, bytes.len);
    }
    return kept->failed ? shunt_fail_memory(err) : SHUNT_OK;
}

/* Sets *failed if memory ran out. NULL stays NULL. */
static const char *keep(shunt_comparison *c, const char *text, bool *failed)
{
    const char *copy = text != NULL ? shunt_arena_copy(&c->arena, shunt_str_of(text)).ptr : NULL;
    *failed |= text != NULL && copy == NULL;
    return copy;
}

static shunt_status add_item(shunt_comparison *c, const shunt_table *table, const char *sql, const char *debug_sql,
                             shunt_error *err)
{
    shunt_compared *items = shunt_arena_extend(&c->arena, c->items, c->count, &c->capacity, sizeof *items);
    bool failed = items == NULL;
    if (items != NULL) {
        c->items = items;
        items[c->count++] = (shunt_compared){
            .table = keep(c, shunt_table_name(table), &failed), .sql = sql, .debug_sql = keep(c, debug_sql, &failed)};
    }
    return failed ? shunt_fail_memory(err) : SHUNT_OK;
}

static shunt_status prepare(shunt_comparison *c, const shunt_snapshot *snapshot, const char *sql, bool as_debug_route,
                            shunt_prepared *out, shunt_error *err)
{
    shunt_route_options options = {
        .size = sizeof options, .now_ms = shunt_cluster_now_ms(c->cluster), .as_debug_route = as_debug_route};
    return shunt_prepare(&snapshot->state, shunt_str_of(sql), &options, &c->arena, out, err);
}

/* The debug route takes only a physical table, so any other name becomes a query on each of its tables. */
static shunt_status add_query(shunt_comparison *c, const shunt_snapshot *snapshot, const char *sql, shunt_error *err)
{
    shunt_prepared prepared;
    if (prepare(c, snapshot, sql, true, &prepared, NULL) == SHUNT_OK) {
        return add_item(c, prepared.tables.tables[0], sql, sql, err);
    }
    shunt_error fault;
    if (prepare(c, snapshot, sql, false, &prepared, &fault) != SHUNT_OK) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "--query: %s", fault.message);
    }
    shunt_buf text = {0};
    shunt_status status = SHUNT_OK;
    for (size_t i = 0; status == SHUNT_OK && i < prepared.tables.count; i++) {
        shunt_buf_clear(&text);
        shunt_buf_printf(&text, "SELECT * FROM \"%s\"", prepared.tables.tables[i]->name);
        if (prepared.query.resolved != NULL && !shunt_expr_is_literal(prepared.query.resolved)) {
            shunt_buf_puts(&text, " WHERE ");
            shunt_expr_print(prepared.query.resolved, &text);
        }
        const char *debug_sql = shunt_buf_str(&text).ptr;
        status = text.failed ? shunt_fail_memory(err) : add_item(c, prepared.tables.tables[i], sql, debug_sql, err);
    }
    shunt_buf_fini(&text);
    return status;
}

static shunt_status list_items(shunt_comparison *c, shunt_error *err)
{
    const shunt_snapshot *snapshot = NULL;
    shunt_status status = shunt_snapshot_acquire(shunt_cluster_router(c->cluster), &snapshot, err);
    for (size_t i = 0; status == SHUNT_OK && i < shunt_snapshot_table_count(snapshot); i++) {
        status = add_item(c, shunt_snapshot_table_at(snapshot, i), NULL, NULL, err);
    }
    for (size_t i = 0; i < c->query_count && status == SHUNT_OK; i++) {
        status = add_query(c, snapshot, c->queries[i], err);
    }
    shunt_snapshot_release(snapshot);
    return status;
}

/* Nothing keeps the ZooKeeper session alive while we wait for a slow broker, so it may have to be opened again. */
static shunt_status catch_up(shunt_comparison *c, int64_t wait_ms, shunt_error *err)
{
    int64_t until = shunt_clock_steady_ms() + wait_ms;
    shunt_status status = SHUNT_OK;
    do {
        status = shunt_cluster_follow(c->cluster, until - shunt_clock_steady_ms(), err);
    } while (status == SHUNT_OK && shunt_clock_steady_ms() < until);
    shunt_freshness view = shunt_cluster_freshness(c->cluster);
    while (status == SHUNT_OK && view.stale && shunt_clock_steady_ms() < until + RECONNECT_MS) {
        status = shunt_cluster_follow(c->cluster, FIRST_PAUSE_MS, err);
        view = shunt_cluster_freshness(c->cluster);
    }
    return status == SHUNT_OK && view.stale ? shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "%s", view.cause) : status;
}

static shunt_status look_at(shunt_comparison *c, shunt_compared *item, bool again, shunt_error *err)
{
    shunt_comparand what = {.broker = c->broker, .sql = item->debug_sql, .now_ms = shunt_cluster_now_ms(c->cluster)};
    shunt_differences found = {.earlier = again ? &item->differences : NULL};
    shunt_status status = catch_up(c, 0, err);
    if (status == SHUNT_OK) {
        status = shunt_snapshot_acquire(shunt_cluster_router(c->cluster), &what.snapshot, err);
    }
    if (status == SHUNT_OK && shunt_snapshot_find_table(what.snapshot, item->table, &what.table, NULL) == SHUNT_OK) {
        status = shunt_differences_find(&found, &what, err);
    }
    shunt_snapshot_release(what.snapshot);
    shunt_differences_fini(&item->differences);
    item->differences = found;
    item->differences.earlier = NULL;
    return status;
}

static bool is_refused(const shunt_compared *item)
{
    return item->differences.of[SHUNT_DIFFERENCE_NOT_ROUTED].count > 0;
}

static bool serves(const shunt_znrecord *assignment, const char *broker, const char *table)
{
    return shunt_str_is(shunt_fields_get(shunt_znrecord_map(assignment, table), broker), "ONLINE");
}

static bool could_be(const shunt_comparison *c, const shunt_znrecord *assignment, const char *broker)
{
    for (size_t i = 0; i < c->count; i++) {
        const shunt_compared *item = &c->items[i];
        if (!is_refused(item) && shunt_znrecord_map(assignment, item->table).count > 0 &&
            !serves(assignment, broker, item->table)) {
            return false;
        }
    }
    return true;
}

static void skip_tables_not_served(shunt_comparison *c, const shunt_znrecord *assignment, const char *broker)
{
    for (size_t i = 0; i < c->count; i++) {
        c->items[i].skipped |= is_refused(&c->items[i]) && !serves(assignment, broker, c->items[i].table);
    }
}

/* A broker routes only its tenant's tables, and does not say who it is. If the URL does not give its id either, it may
 * be any broker that is assigned all the tables that it did route. */
static shunt_status skip_other_tenants(shunt_comparison *c, shunt_error *err)
{
    shunt_znrecord assignment;
    if (shunt_znrecord_parse(shunt_buf_str(&c->broker_resource).ptr, c->broker_resource.len, &c->arena, &assignment,
                             NULL) != SHUNT_OK) {
        return SHUNT_OK;
    }
    shunt_map brokers = {0};
    bool listed = true;
    for (size_t i = 0; i < assignment.map_count; i++) {
        for (size_t j = 0; j < assignment.maps[i].fields.count; j++) {
            listed &= shunt_map_put(&brokers, assignment.maps[i].fields.items[j].key, c);
        }
    }
    const shunt_endpoint *endpoint = shunt_http_client_endpoint(c->broker);
    char id[sizeof endpoint->host + 16];
    snprintf(id, sizeof id, "Broker_%s_%u", endpoint->host, endpoint->port);
    bool is_known = shunt_map_get(&brokers, shunt_str_of(id)) != NULL;
    for (size_t i = 0; i < brokers.count; i++) {
        const char *broker = brokers.entries[i].key.ptr;
        if (is_known ? strcmp(broker, id) == 0 : could_be(c, &assignment, broker)) {
            skip_tables_not_served(c, &assignment, broker);
        }
    }
    shunt_map_fini(&brokers);
    return listed ? SHUNT_OK : shunt_fail_memory(err);
}

/* Agreement on nothing must not pass for agreement. */
static shunt_status drop_skipped(shunt_comparison *c, shunt_error *err)
{
    size_t compared = 0;
    for (size_t i = 0; i < c->count; i++) {
        if (c->items[i].skipped) {
            shunt_differences_fini(&c->items[i].differences);
        }
        compared += !c->items[i].skipped;
    }
    if (compared == 0) {
        return shunt_fail(err, SHUNT_ERR_NOT_FOUND,
                          "the broker routes none of these tables: it is of another tenant or cluster");
    }
    return SHUNT_OK;
}

static shunt_status settle(shunt_comparison *c, shunt_error *err)
{
    int64_t deadline = shunt_clock_steady_ms() + c->settle_ms;
    shunt_status status = SHUNT_OK;
    for (int64_t pause_ms = FIRST_PAUSE_MS; status == SHUNT_OK; pause_ms *= 2) {
        size_t differing = 0;
        for (size_t i = 0; i < c->count; i++) {
            differing += shunt_differences_any(&c->items[i].differences);
        }
        int64_t left = deadline - shunt_clock_steady_ms();
        if (differing == 0 || left <= 0) {
            break;
        }
        shunt_cluster_progress(c->cluster, "waiting for differences to pass", (uint64_t)(c->settle_ms - left),
                               (uint64_t)c->settle_ms);
        status = catch_up(c, SHUNT_MIN(pause_ms, left), err);
        for (size_t i = 0; i < c->count && status == SHUNT_OK; i++) {
            status = shunt_differences_any(&c->items[i].differences) ? look_at(c, &c->items[i], true, err) : SHUNT_OK;
        }
    }
    return status;
}

/* Worked out, since no route of the broker tells it. Where its debug route has shown the same, that finding stands. */
static shunt_status add_loss(shunt_comparison *c, const shunt_snapshot *snapshot, shunt_advice *advice,
                             shunt_compared *item, shunt_error *err)
{
    shunt_prepared prepared;
    const shunt_table *table = shunt_state_find_table(&snapshot->state, shunt_str_of(item->table));
    const shunt_loss_explanation *loss = NULL;
    if (table == NULL || table->config == NULL || prepare(c, snapshot, item->sql, false, &prepared, NULL) != SHUNT_OK) {
        return SHUNT_OK;
    }
    shunt_status status = shunt_find_loss(advice, snapshot, &prepared, table, &loss, err);
    if (status != SHUNT_OK || loss == NULL) {
        return status;
    }
    shunt_differences *found = &item->differences;
    item->loss = keep(c, loss->text, &found->failed);
    item->instead = keep(c, loss->instead, &found->failed);
    size_t count = found->of[SHUNT_DIFFERENCE_OVER_PRUNED].count > 0 ? 0 : loss->left_out.count + loss->cut.count;
    for (size_t i = 0; i < count; i++) {
        uint32_t id = i < loss->left_out.count ? loss->left_out.ids[i] : loss->cut.ids[i - loss->left_out.count];
        shunt_differences_add(found, SHUNT_DIFFERENCE_LOSES_ROWS, shunt_names_get(table->names, id).ptr);
    }
    return found->failed ? shunt_fail_memory(err) : SHUNT_OK;
}

static shunt_status add_losses(shunt_comparison *c, shunt_error *err)
{
    const shunt_snapshot *snapshot = NULL;
    shunt_advice *advice = NULL;
    bool done = shunt_snapshot_acquire(shunt_cluster_router(c->cluster), &snapshot, err) == SHUNT_OK &&
                shunt_advice_new(&advice, err) == SHUNT_OK;
    for (shunt_compared *item = c->items; done && item < c->items + c->count; item++) {
        done = item->sql == NULL || item->skipped || add_loss(c, snapshot, advice, item, err) == SHUNT_OK;
    }
    shunt_advice_free(advice);
    shunt_snapshot_release(snapshot);
    return done ? SHUNT_OK : err->status;
}

shunt_status shunt_comparison_run(shunt_comparison *c, shunt_error *err)
{
    shunt_cluster_set_tap(c->cluster, (shunt_tap){.put = keep_broker_resource, .context = &c->broker_resource});
    shunt_status status = shunt_cluster_load(c->cluster, err);
    shunt_cluster_set_tap(c->cluster, (shunt_tap){0});
    if (status == SHUNT_OK) {
        status = list_items(c, err);
    }
    if (status == SHUNT_OK && c->count == 0) {
        return shunt_fail(err, SHUNT_ERR_NOT_FOUND, "there is no table to compare");
    }
    for (size_t i = 0; i < c->count && status == SHUNT_OK; i++) {
        shunt_cluster_progress(c->cluster, "asking the broker", i, c->count);
        status = look_at(c, &c->items[i], false, err);
    }
    if (status == SHUNT_OK && (status = skip_other_tenants(c, err)) == SHUNT_OK) {
        status = drop_skipped(c, err);
    }
    if (status != SHUNT_OK || (status = settle(c, err)) != SHUNT_OK) {
        return status;
    }
    return add_losses(c, err);
}

void shunt_comparison_fini(shunt_comparison *c)
{
    for (size_t i = 0; i < c->count; i++) {
        shunt_differences_fini(&c->items[i].differences);
    }
    shunt_arena_fini(&c->arena);
    shunt_buf_fini(&c->broker_resource);
}
