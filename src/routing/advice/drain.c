/* The drain check, and the check that servers are back.
 *
 * A server that stops takes away only its own candidacies: in a strict group it blocks itself, and nobody else. So what
 * a segment would be left with is its candidates now, less those servers. The candidates already hold every rule. */
#include <stdlib.h>

#include "routing/advice/scope.h"

typedef struct drain {
    shunt_scope scope;
    uint16_t *serving; /* room for one placement's */
    shunt_table_loss *losses;
    size_t loss_count, loss_capacity;
} drain;

static bool is_touched(const shunt_scope *scope, const shunt_table *table)
{
    for (size_t i = 0; i < scope->servers.count; i++) {
        if (shunt_table_segments_on(table, scope->servers.ids[i]) > 0) {
            return true;
        }
    }
    return false;
}

static void find_lost_segments(const drain *d, shunt_table_loss *loss)
{
    const shunt_scope *scope = &d->scope;
    shunt_members members = {.view = &loss->table->views[0]};
    size_t capacities[3] = {0};
    for (uint32_t id = 1; id <= members.view->highest_placement; id++) {
        const shunt_placement *placement = shunt_placement_get(members.view, id);
        uint32_t before =
            shunt_scope_counts(scope, placement) ? shunt_list_serving(loss->table, placement, d->serving) : 0;
        uint32_t after = before;
        for (uint32_t i = 0; i < before; i++) {
            after -= scope->chosen[d->serving[i]];
        }
        if (after == before || (after > 1 && after >= scope->minimum)) {
            continue;
        }
        shunt_id_list segments = shunt_members_of(scope->advice, &members, id);
        if (after == 0) {
            shunt_advice_append(scope->advice, &loss->unavailable, &capacities[0], segments);
        } else if (after < scope->minimum) {
            shunt_advice_append(scope->advice, &loss->below_minimum, &capacities[1], segments);
        }
        if (after == 1) {
            shunt_advice_append(scope->advice, &loss->without_redundancy, &capacities[2], segments);
        }
    }
}

static void judge_table(drain *d, const shunt_table *table)
{
    shunt_advice *advice = d->scope.advice;
    shunt_table_loss loss = {.table = table};
    shunt_error why;
    find_lost_segments(d, &loss);
    if (shunt_loses_replica_groups(advice, table, d->scope.chosen, &why) &&
        !shunt_loses_replica_groups(advice, table, NULL, NULL)) {
        loss.fault = shunt_advice_text(advice, "%s", why.message);
    }
    if (loss.fault == NULL && loss.unavailable.count + loss.below_minimum.count + loss.without_redundancy.count == 0) {
        return;
    }
    shunt_table_loss *losses =
        shunt_arena_extend(&advice->answers, d->losses, d->loss_count, &d->loss_capacity, sizeof loss);
    advice->failed |= losses == NULL;
    if (losses != NULL) {
        d->losses = losses;
        d->losses[d->loss_count++] = loss;
    }
}

static int compare_losses(const void *first, const void *second)
{
    const shunt_table_loss *a = first;
    const shunt_table_loss *b = second;
    int order = SHUNT_ORDER(b->unavailable.count, a->unavailable.count);
    order = order != 0 ? order : SHUNT_ORDER(b->fault != NULL, a->fault != NULL);
    order = order != 0 ? order : SHUNT_ORDER(b->below_minimum.count, a->below_minimum.count);
    order = order != 0 ? order : SHUNT_ORDER(b->without_redundancy.count, a->without_redundancy.count);
    return order != 0 ? order : shunt_str_compare_java(shunt_str_of(a->table->name), shunt_str_of(b->table->name));
}

static const shunt_drain_result *judge(drain *d)
{
    const shunt_scope *scope = &d->scope;
    shunt_drain_result *result = shunt_advice_alloc(scope->advice, 1, sizeof *result);
    d->serving = shunt_advice_scratch(scope->advice, scope->state->server_limit, sizeof *d->serving);
    if (result == NULL || d->serving == NULL) {
        return NULL;
    }
    *result = (shunt_drain_result){
        .safe = scope->stale_cause == NULL, .stale_cause = scope->stale_cause, .servers = scope->servers};
    for (size_t i = 0; i < scope->table_count; i++) {
        result->already_unavailable += scope->tables[i]->views[0].unavailable;
        if (is_touched(scope, scope->tables[i])) {
            judge_table(d, scope->tables[i]);
        }
    }
    if (d->loss_count > 1) {
        qsort(d->losses, d->loss_count, sizeof *d->losses, compare_losses);
    }
    for (size_t i = d->loss_count; i-- > 0;) {
        shunt_table_loss *loss = &d->losses[i];
        loss->next = result->tables;
        result->tables = loss;
        result->unavailable += loss->unavailable.count;
        result->below_minimum += loss->below_minimum.count;
        result->without_redundancy += loss->without_redundancy.count;
        result->safe &= loss->fault == NULL && loss->unavailable.count + loss->below_minimum.count == 0;
    }
    return result;
}

shunt_status shunt_check_drain(shunt_advice *advice, const shunt_snapshot *snapshot, const shunt_drain_options *options,
                               const shunt_drain_result **out, shunt_error *err)
{
    drain d = {0};
    shunt_status status = shunt_scope_init(&d.scope, advice, snapshot, options, err);
    if (status == SHUNT_OK && d.scope.whole_cluster) {
        status = shunt_fail(err, SHUNT_ERR_INVALID, "name the servers to stop, or give their tag or pool");
    }
    const shunt_drain_result *result = status == SHUNT_OK ? judge(&d) : NULL;
    status = shunt_advice_finish(advice, status, err);
    *out = status == SHUNT_OK ? result : NULL;
    return status;
}

/* Being back */

/* Counts each wanted replica as missing, and then takes those that serve off again. `loads` is by server. */
static void add_loads(const shunt_scope *scope, const shunt_placement *placement, shunt_server_load *loads)
{
    shunt_replicas wanted = shunt_replicas_get(scope->state->replica_maps, placement->ideal);
    for (const shunt_replica *replica = wanted.items; replica < wanted.items + wanted.count; replica++) {
        if (shunt_state_is_up(replica->state)) {
            loads[replica->server].assigned += placement->segments;
            loads[replica->server].missing += placement->segments;
        }
    }
    const shunt_candidate *candidates = shunt_candidates_items(&placement->candidates);
    for (uint32_t i = 0; i < placement->candidates.count; i++) {
        loads[candidates[i] / 2].missing -= candidates[i] % 2 == 0 ? placement->segments : 0;
    }
}

static const shunt_return_result *find_loads(const shunt_scope *scope)
{
    shunt_return_result *result = shunt_advice_alloc(scope->advice, 1, sizeof *result);
    shunt_server_load *loads = shunt_advice_alloc(scope->advice, scope->state->server_limit, sizeof *loads);
    if (result == NULL || loads == NULL) {
        return NULL;
    }
    for (size_t i = 0; i < scope->table_count; i++) {
        const shunt_view *view = &scope->tables[i]->views[0];
        for (uint32_t id = 1; id <= view->highest_placement; id++) {
            if (shunt_scope_counts(scope, shunt_placement_get(view, id))) {
                add_loads(scope, shunt_placement_get(view, id), loads);
            }
        }
    }
    *result = (shunt_return_result){.back = scope->stale_cause == NULL, .stale_cause = scope->stale_cause};
    for (size_t i = scope->servers.count; i-- > 0;) {
        shunt_server_load *load = &loads[scope->servers.ids[i]];
        load->next = result->servers;
        load->server = scope->servers.ids[i];
        load->not_routable = shunt_why_not_routable(scope->state, load->server);
        result->servers = load;
        result->back &= load->not_routable == NULL && load->missing == 0;
    }
    return result;
}

shunt_status shunt_check_return(shunt_advice *advice, const shunt_snapshot *snapshot,
                                const shunt_drain_options *options, const shunt_return_result **out, shunt_error *err)
{
    shunt_scope scope;
    shunt_status status = shunt_scope_init(&scope, advice, snapshot, options, err);
    const shunt_return_result *result = status == SHUNT_OK ? find_loads(&scope) : NULL;
    status = shunt_advice_finish(advice, status, err);
    *out = status == SHUNT_OK ? result : NULL;
    return status;
}
