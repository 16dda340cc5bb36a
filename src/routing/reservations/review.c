#include "routing/reservations/review.h"

#include <inttypes.h>
#include <stdio.h>

bool shunt_review_awaits_pod(const shunt_guard_policy *policy, const shunt_reservation *reservation)
{
    return policy->reads_pods && reservation->pod_uid[0] != '\0' && reservation->watch.pod_gone_ms == 0;
}

void shunt_review_pod(const shunt_guard_policy *policy, shunt_ledger *ledger, size_t index, const shunt_pod *pod,
                      int64_t asked_ms)
{
    shunt_reservation *r = &ledger->items[index];
    if (pod == NULL || strcmp(pod->uid, r->pod_uid) != 0) {
        r->watch.pod_gone_ms = asked_ms;
    } else if (!pod->is_terminating && asked_ms - r->watch.first_seen_ms >= policy->lapse_ms) {
        shunt_ledger_end(ledger, index, "the pod never left");
    }
}

/* The old pod may have had a second session, if its container restarted or it lost the first. So the session that is
 * there when the pod has gone counts only once it has outlasted that of a killed process. */
static bool has_restarted(const shunt_scene *scene, const shunt_server *server, const shunt_reservation *r)
{
    if (!scene->snapshot->state.liveness.knows_sessions) {
        return r->has_left;
    }
    bool is_doubted = r->watch.has_doubted && server->session == r->watch.doubted_session &&
                      scene->steady_ms - r->watch.pod_gone_ms - SHUNT_SESSION_SLACK_MS < scene->policy->session_ms;
    return server->session != 0 && server->session != r->session && !is_doubted;
}

/* Says what the reservation still awaits, or returns false. `load` is NULL for a broker. */
static bool say_awaited(const shunt_scene *scene, shunt_reservation *r, uint32_t id, const shunt_server_load *load)
{
    const shunt_state *state = &scene->snapshot->state;
    const char *text = NULL;
    if (!shunt_is_alive(state, id)) {
        text = "has left, and has no session yet";
    } else if (shunt_review_awaits_pod(scene->policy, r) ||
               !has_restarted(scene, shunt_server_get(state->servers, id), r)) {
        text = r->watch.pod_gone_ms != 0 || r->has_left ? "has not started again yet" : "has not left yet";
    } else if (load != NULL && load->not_routable == NULL && load->missing > 0) {
        text = shunt_advice_text(scene->advice, "serves %" PRIu64 " of its %" PRIu64 " segments",
                                 load->assigned - load->missing, load->assigned);
    } else if (load != NULL) {
        text = load->not_routable != NULL ? load->not_routable : load->not_ready;
    }
    snprintf(r->watch.awaits, sizeof r->watch.awaits, "%s", text != NULL ? text : "has only just come back");
    return text != NULL;
}

/* Why the reservation is over, or NULL. */
static const char *review(const shunt_scene *scene, shunt_ledger *ledger, shunt_reservation *r, uint32_t id,
                          const shunt_server_load *load)
{
    const shunt_state *state = &scene->snapshot->state;
    const shunt_server *server = shunt_server_get(state->servers, id);
    bool is_dead = id == 0 || !shunt_is_alive(state, id);
    if (is_dead && !shunt_review_awaits_pod(scene->policy, r)) {
        if (load != NULL ? load->assigned == 0 : id == 0 || server->standing == SHUNT_NO_CONFIG) {
            return load != NULL ? "it has left, and has no segments to come back to" : "it is not in the cluster";
        }
    }
    if (id == 0) {
        return NULL;
    }
    if (!state->liveness.knows_sessions && !r->has_left && shunt_scene_is_idle(scene, id)) {
        r->has_left = ledger->changed = true;
    }
    shunt_reservation_watch *watch = &r->watch;
    if (watch->pod_gone_ms != 0 && !watch->has_doubted) {
        watch->has_doubted = true;
        watch->doubted_session = server->session;
    }
    if (say_awaited(scene, r, id, load)) {
        watch->back_since_ms = 0;
    } else if (watch->back_since_ms == 0 || watch->session != server->session) {
        watch->back_since_ms = scene->steady_ms;
    }
    watch->session = server->session;
    bool has_held = watch->back_since_ms != 0 && scene->steady_ms - watch->back_since_ms >= scene->policy->hold_ms;
    return has_held ? "it is back" : NULL;
}

static const shunt_server_load *find_load(const shunt_return_result *result, uint32_t id)
{
    const shunt_server_load *load = result->servers;
    while (load != NULL && load->server != id) {
        load = load->next;
    }
    return load;
}

shunt_status shunt_review_ledger(const shunt_scene *scene, shunt_ledger *ledger, shunt_error *err)
{
    if (ledger->count == 0 || scene->stale_cause != NULL) {
        return SHUNT_OK;
    }
    const shunt_state *state = &scene->snapshot->state;
    bool *reserved = shunt_advice_alloc(scene->advice, state->server_limit + 1, sizeof *reserved);
    uint32_t *ids = shunt_advice_alloc(scene->advice, ledger->count, sizeof *ids);
    if (reserved == NULL || ids == NULL) {
        return shunt_fail_memory(err);
    }
    for (size_t i = 0; i < ledger->count; i++) {
        ids[i] = shunt_scene_find(scene, ledger->items[i].instance);
        reserved[ids[i]] = true;
    }
    shunt_drain_options options;
    const shunt_return_result *result;
    if (shunt_scene_options(scene, reserved, NULL, &options, err) != SHUNT_OK ||
        shunt_check_return(scene->advice, scene->snapshot, &options, &result, err) != SHUNT_OK) {
        return err->status;
    }
    for (size_t i = ledger->count; result->stale_cause == NULL && i-- > 0;) {
        const char *why = review(scene, ledger, &ledger->items[i], ids[i], find_load(result, ids[i]));
        if (why != NULL) {
            shunt_ledger_end(ledger, i, why);
        }
    }
    return shunt_advice_finish(scene->advice, SHUNT_OK, err);
}
