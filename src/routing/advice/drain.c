/* The drain check.
 *
 * A server that stops takes away only its own candidacies: in a strict group it blocks itself, and nobody else. So what
 * a segment would be left with is its candidates now, less those servers. The candidates already hold every rule of
 * routing. Of those that are left, only the ones that have caught up are spares. Threads: that of the advice. */
#include <stdlib.h>

#include "routing/advice/scope.h"

typedef struct drain {
    shunt_scope scope;
    uint16_t *serving; /* room for one placement's */
    bool *gone;        /* by server: chosen, or dead already */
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

/* How many of a placement's servers would be left, and how many of those have its rows. */
typedef struct remainder_count {
    uint32_t before, serving, spare;
} remainder_count;

static remainder_count count_remainder(drain *d, const shunt_table *table, const shunt_placement *placement)
{
    shunt_scope *scope = &d->scope;
    remainder_count left = {.before = shunt_list_serving(scope, table, placement, d->serving)};
    for (uint32_t i = 0; i < left.before; i++) {
        left.serving += !scope->chosen[d->serving[i]];
    }
    for (uint32_t i = 0; i < left.before && left.serving < left.before; i++) {
        left.spare +=
            !scope->chosen[d->serving[i]] && shunt_has_caught_up(&scope->judge, table, placement, d->serving[i]);
    }
    return left;
}

static void find_lost_segments(drain *d, shunt_table_loss *loss)
{
    const shunt_scope *scope = &d->scope;
    shunt_members members = {.view = &loss->table->views[0]};
    size_t capacities[4] = {0};
    for (uint32_t id = 1; id <= members.view->highest_placement; id++) {
        const shunt_placement *placement = shunt_placement_get(members.view, id);
        remainder_count left =
            shunt_scope_counts(scope, placement) ? count_remainder(d, loss->table, placement) : (remainder_count){0};
        if (left.serving == left.before || (left.spare > 1 && left.spare >= scope->minimum)) {
            continue;
        }
        shunt_id_list segments = shunt_members_of(scope->advice, &members, id);
        if (left.serving == 0) {
            shunt_advice_append(scope->advice, &loss->unavailable, &capacities[0], segments);
        } else if (left.serving < scope->minimum) {
            shunt_advice_append(scope->advice, &loss->below_minimum, &capacities[1], segments);
        } else if (left.spare < scope->minimum) {
            shunt_advice_append(scope->advice, &loss->not_caught_up, &capacities[2], segments);
        }
        if (left.spare == 1) {
            shunt_advice_append(scope->advice, &loss->without_redundancy, &capacities[3], segments);
        }
    }
}

/* As the gauge, but for servers that died without the external view saying so. */
static uint64_t count_unavailable(const drain *d, const shunt_table *table)
{
    const shunt_view *view = &table->views[0];
    if (d->scope.state->liveness.dead_routable == 0) {
        return view->unavailable;
    }
    uint64_t count = 0;
    for (uint32_t id = 1; id <= view->highest_placement; id++) {
        const shunt_placement *placement = shunt_placement_get(view, id);
        if (!placement->is_new && shunt_list_serving(&d->scope, table, placement, d->serving) == 0) {
            count += placement->segments;
        }
    }
    return count;
}

static void judge_table(drain *d, const shunt_table *table)
{
    shunt_advice *advice = d->scope.advice;
    shunt_table_loss loss = {.table = table};
    shunt_error why;
    find_lost_segments(d, &loss);
    if (shunt_loses_replica_groups(advice, table, d->gone, &why) &&
        !shunt_loses_replica_groups(advice, table, d->scope.dead, NULL)) {
        loss.fault = shunt_advice_text(advice, "%s", why.message);
    }
    if (loss.fault == NULL &&
        loss.unavailable.count + loss.below_minimum.count + loss.not_caught_up.count + loss.without_redundancy.count ==
            0) {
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
    order = order != 0 ? order : SHUNT_ORDER(b->not_caught_up.count, a->not_caught_up.count);
    order = order != 0 ? order : SHUNT_ORDER(b->without_redundancy.count, a->without_redundancy.count);
    return order != 0 ? order : shunt_str_compare_java(shunt_str_of(a->table->name), shunt_str_of(b->table->name));
}

static const shunt_drain_result *judge(drain *d)
{
    const shunt_scope *scope = &d->scope;
    shunt_drain_result *result = shunt_advice_alloc(scope->advice, 1, sizeof *result);
    d->serving = shunt_advice_scratch(scope->advice, scope->state->server_limit, sizeof *d->serving);
    d->gone = shunt_advice_scratch(scope->advice, scope->state->server_limit, sizeof *d->gone);
    if (result == NULL || d->serving == NULL || d->gone == NULL) {
        return NULL;
    }
    for (uint32_t id = 1; id < scope->state->server_limit; id++) {
        d->gone[id] = scope->chosen[id] || scope->dead[id];
    }
    *result = (shunt_drain_result){
        .safe = scope->stale_cause == NULL, .stale_cause = scope->stale_cause, .servers = scope->servers};
    for (size_t i = 0; i < scope->table_count; i++) {
        result->already_unavailable += count_unavailable(d, scope->tables[i]);
        if (is_touched(scope, scope->tables[i])) {
            judge_table(d, scope->tables[i]);
        }
    }
    result->catch_up = shunt_catch_up_summary(&scope->judge);
    if (d->loss_count > 1) {
        qsort(d->losses, d->loss_count, sizeof *d->losses, compare_losses);
    }
    for (size_t i = d->loss_count; i-- > 0;) {
        shunt_table_loss *loss = &d->losses[i];
        loss->next = result->tables;
        result->tables = loss;
        result->unavailable += loss->unavailable.count;
        result->below_minimum += loss->below_minimum.count;
        result->not_caught_up += loss->not_caught_up.count;
        result->without_redundancy += loss->without_redundancy.count;
        result->safe &=
            loss->fault == NULL && loss->unavailable.count + loss->below_minimum.count + loss->not_caught_up.count == 0;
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
