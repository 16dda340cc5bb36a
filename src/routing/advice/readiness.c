#include "routing/advice/readiness.h"

bool *shunt_mark_dead(shunt_advice *advice, const shunt_state *state)
{
    bool *dead = shunt_advice_scratch(advice, state->server_limit, sizeof *dead);
    for (uint32_t id = 1; dead != NULL && id < state->server_limit; id++) {
        dead[id] = !shunt_is_alive(state, id);
    }
    return dead;
}

const char *shunt_why_not_serving(const shunt_state *state, uint32_t server)
{
    return shunt_is_alive(state, server) ? shunt_why_not_routable(state, server) : "has no session in ZooKeeper";
}

const char *shunt_why_views_stand_still(const shunt_state *state)
{
    if (state->liveness.controller_paused) {
        return "the controller is paused (CONTROLLER/PAUSE), so nobody updates the external views";
    }
    return state->liveness.knows_controller && state->liveness.leader == NULL
               ? "no controller leads, so nobody updates the external views"
               : NULL;
}

shunt_evidence shunt_evidence_complete(const shunt_state *state, const shunt_evidence *given)
{
    shunt_evidence evidence = {0};
    if (given != NULL) {
        memcpy(&evidence, given, SHUNT_MIN(given->size, sizeof evidence));
    }
    evidence.size = sizeof evidence;
    evidence.now_ms = evidence.now_ms > 0 ? evidence.now_ms : state->now_ms;
    evidence.settle_ms = evidence.settle_ms != 0 ? evidence.settle_ms : SHUNT_DEFAULT_SETTLE_MS;
    return evidence;
}

int64_t shunt_ms_to_settle(const shunt_state *state, const shunt_evidence *evidence, uint32_t server)
{
    int64_t start_ms = shunt_server_get(state->servers, server)->session_start_ms;
    int64_t age_ms = SHUNT_MAX(evidence->now_ms - start_ms, 0);
    return start_ms > 0 && age_ms < evidence->settle_ms ? evidence->settle_ms - age_ms : 0;
}

shunt_catch_up_judge shunt_catch_up_judge_new(shunt_advice *advice, const shunt_state *state,
                                              const shunt_evidence *evidence)
{
    return (shunt_catch_up_judge){
        .advice = advice, .state = state, .evidence = shunt_evidence_complete(state, evidence)};
}

/* Fills `told` with what the offsets say of a table. False if memory ran out. */
static bool turn_to(shunt_catch_up_judge *judge, const shunt_table *table)
{
    uint32_t limit = judge->state->server_limit;
    if (judge->told == NULL && (judge->told = shunt_advice_scratch(judge->advice, limit, 2)) == NULL) {
        return false;
    }
    judge->worst = judge->told + limit;
    judge->table = table;
    memset(judge->told, SHUNT_READY, limit);
    const shunt_table_progress *progress = judge->evidence.progress;
    while (progress != NULL && strcmp(progress->table, table->name) != 0) {
        progress = progress->next;
    }
    for (const shunt_server_progress *each = progress != NULL ? progress->servers : NULL; each != NULL;
         each = each->next) {
        if (each->server < limit &&
            shunt_server_get(judge->state->servers, each->server)->session_start_ms == each->session_start_ms) {
            judge->told[each->server] = each->caught_up ? SHUNT_READY_BY_OFFSETS : SHUNT_BEHIND;
        }
    }
    return true;
}

static bool reports_consuming(const shunt_state *state, const shunt_placement *placement, uint32_t server)
{
    shunt_replicas reported = shunt_replicas_get(state->replica_maps, placement->external);
    for (size_t i = 0; i < reported.count; i++) {
        if (reported.items[i].server == server) {
            return reported.items[i].state == SHUNT_STATE_CONSUMING;
        }
    }
    return false;
}

bool shunt_has_caught_up(shunt_catch_up_judge *judge, const shunt_table *table, const shunt_placement *placement,
                         uint32_t server)
{
    if (table->side != SHUNT_REALTIME || !reports_consuming(judge->state, placement, server)) {
        return true;
    }
    if (judge->table != table && !turn_to(judge, table)) {
        return false;
    }
    shunt_readiness readiness = judge->told[server];
    if (readiness == SHUNT_READY && shunt_server_get(judge->state->servers, server)->session_start_ms > 0) {
        readiness =
            shunt_ms_to_settle(judge->state, &judge->evidence, server) > 0 ? SHUNT_SETTLING : SHUNT_READY_BY_TIME;
    }
    judge->worst[server] = (uint8_t)SHUNT_MAX(judge->worst[server], readiness);
    return readiness < SHUNT_SETTLING;
}

const shunt_catch_up *shunt_catch_up_summary(const shunt_catch_up_judge *judge)
{
    shunt_catch_up *summary = shunt_advice_alloc(judge->advice, 1, sizeof *summary);
    if (summary == NULL || judge->worst == NULL) {
        return summary;
    }
    shunt_id_list *lists[] = {&summary->by_offsets, &summary->by_settling_time, &summary->settling, &summary->behind};
    for (size_t i = 0; i < SHUNT_COUNT(lists); i++) {
        size_t capacity = 0;
        for (uint32_t server = 1; server < judge->state->server_limit; server++) {
            if (judge->worst[server] == SHUNT_READY_BY_OFFSETS + i) {
                shunt_advice_append(judge->advice, lists[i], &capacity, (shunt_id_list){&server, 1});
            }
        }
        shunt_sort_by_name(judge->state->server_names, (uint32_t *)lists[i]->ids, lists[i]->count);
    }
    return summary;
}
