/* The check that servers are back: alive, taking queries, serving all their segments, and caught up.
 * Threads: that of the advice. */
#include <inttypes.h>

#include "routing/advice/scope.h"

/* ZooKeeper ends sessions on its ticks, 2 s apart by default, so one can outlive its time-out by that much. */
enum { MAX_EXPIRY_DELAY_MS = 3000 };

/* Counts each wanted replica as missing, and then takes those that serve off again. `loads` is by server. */
static void add_loads(shunt_scope *scope, const shunt_table *table, const shunt_placement *placement,
                      shunt_server_load *loads)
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
        uint32_t server = candidates[i] / 2;
        if (candidates[i] % 2 != 0 || scope->dead[server]) {
            continue;
        }
        loads[server].missing -= placement->segments;
        if (scope->chosen[server]) {
            shunt_has_caught_up(&scope->judge, table, placement, server); /* for the judge's summary */
        }
    }
}

/* How much longer the server's session must last, to show that it is not that of a killed process; or 0. */
static int64_t ms_to_trust_session(const shunt_scope *scope, uint32_t server)
{
    const shunt_drain_options *options = &scope->options;
    if (options->waiting_since_ms <= 0 || !scope->state->liveness.knows_sessions ||
        shunt_server_get(scope->state->servers, server)->session_seen_ms > options->waiting_since_ms) {
        return 0;
    }
    int64_t timeout_ms = options->server_session_ms > 0 ? SHUNT_MIN(options->server_session_ms, INT32_MAX)
                                                        : SHUNT_DEFAULT_SERVER_SESSION_MS;
    int64_t waited_ms = SHUNT_MAX(scope->judge.evidence.now_ms - options->waiting_since_ms, 0);
    return SHUNT_MAX(timeout_ms + SHUNT_MIN(timeout_ms / 2, MAX_EXPIRY_DELAY_MS) - waited_ms, 0);
}

static int64_t whole_seconds(int64_t ms)
{
    return (ms - 1) / 1000 + 1;
}

static const char *why_not_ready(const shunt_scope *scope, uint32_t server)
{
    int64_t doubt_ms = scope->dead[server] ? 0 : ms_to_trust_session(scope, server);
    if (doubt_ms > 0) {
        return shunt_advice_text(scope->advice,
                                 "has the session that it had when the wait began; if that is a killed process's, it "
                                 "ends within %" PRId64 " s",
                                 whole_seconds(doubt_ms));
    }
    switch (shunt_worst_readiness(&scope->judge, server)) {
    case SHUNT_BEHIND:
        return "is still catching up, as its offsets show";
    case SHUNT_SETTLING:
        return shunt_advice_text(scope->advice, "may still be catching up; its settling time ends in %" PRId64 " s",
                                 whole_seconds(shunt_ms_to_settle(scope->state, &scope->judge.evidence, server)));
    default:
        return NULL;
    }
}

static const shunt_return_result *find_loads(shunt_scope *scope)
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
                add_loads(scope, scope->tables[i], shunt_placement_get(view, id), loads);
            }
        }
    }
    *result = (shunt_return_result){.back = scope->stale_cause == NULL,
                                    .stale_cause = scope->stale_cause,
                                    .catch_up = shunt_catch_up_summary(&scope->judge)};
    for (size_t i = scope->servers.count; i-- > 0;) {
        shunt_server_load *load = &loads[scope->servers.ids[i]];
        load->next = result->servers;
        load->server = scope->servers.ids[i];
        load->not_routable = shunt_why_not_serving(scope->state, load->server);
        load->not_ready = why_not_ready(scope, load->server);
        result->servers = load;
        result->back &= load->not_routable == NULL && load->missing == 0 && load->not_ready == NULL;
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
