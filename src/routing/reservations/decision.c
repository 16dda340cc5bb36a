#include "routing/reservations/decision.h"

#include "common/base/nearest.h"
#include "routing/limits.h"
#include "routing/reservations/objection.h"

static bool is_guarded(shunt_str instance)
{
    return instance.ptr != NULL && (shunt_instance_is_server(instance) || shunt_instance_is_broker(instance));
}

/* Before the ledger */

static const char *why_exempt(const shunt_guard_policy *policy, const shunt_request *request)
{
    const shunt_pod *pod = &request->pod;
    if (!request->removes_pod) {
        return "it removes no pod";
    }
    if (pod->is_shunt || (policy->namespace != NULL && strcmp(policy->namespace, pod->namespace) != 0)) {
        return "the pod is not Pinot's";
    }
    if (request->ends_namespace) {
        return "its namespace is being deleted";
    }
    return request->pod_is_missing || pod->is_terminating || pod->has_finished ? "the pod has stopped already" : NULL;
}

bool shunt_decide_at_once(const shunt_scene *scene, shunt_request *request)
{
    if (request->kind != SHUNT_ASK_ADMISSION) {
        return false;
    }
    const char *why = why_exempt(scene->policy, request);
    if (why != NULL) {
        shunt_request_settle(request, SHUNT_EXEMPT, "%s", why);
        return true;
    }
    if (scene->snapshot == NULL || request->pod.is_labelled) {
        return false;
    }
    const shunt_state *state = &scene->snapshot->state;
    bool has_addresses = false;
    for (uint32_t id = 1; id < state->server_limit; id++) {
        shunt_str name = shunt_names_get(state->server_names, id);
        if (is_guarded(name) && shunt_pod_runs(&request->pod, name)) {
            return false;
        }
        has_addresses |= is_guarded(name) && shunt_is_alive(state, id) && shunt_instance_has_address(name);
    }
    if (has_addresses && request->pod_fault.status != SHUNT_OK) {
        shunt_request_settle(request, SHUNT_REFUSED,
                             "Cannot tell whether %s is Pinot's, whose instances are named by address: %s",
                             request->holder, request->pod_fault.message);
    } else {
        shunt_request_settle(request, SHUNT_EXEMPT, "the pod runs no server or broker");
    }
    return true;
}

/* Who asks */

typedef struct claim {
    const shunt_scene *scene;
    const shunt_state *state;
    shunt_ledger *ledger;
    shunt_request *request;
    bool *asking; /* by id */
    shunt_id_list ids;
} claim;

static shunt_status mark_named(claim *c, const char *given, shunt_error *err)
{
    uint32_t exact = shunt_scene_find(c->scene, given);
    shunt_nearest nearest = {.wanted = shunt_str_of(given)};
    bool found = false;
    for (uint32_t id = 1; id < c->state->server_limit; id++) {
        shunt_str name = shunt_names_get(c->state->server_names, id);
        if (is_guarded(name) && (exact != 0 ? id == exact : shunt_instance_runs_on(name, nearest.wanted))) {
            found = c->asking[id] = true;
        } else if (is_guarded(name)) {
            shunt_nearest_offer(&nearest, name);
        }
    }
    if (found) {
        return SHUNT_OK;
    }
    return shunt_fail(err, SHUNT_ERR_NOT_FOUND, "there is no server or broker '%.200s'%s%.*s%s", given,
                      nearest.best.ptr != NULL ? "; did you mean '" : "", SHUNT_STR_ARG(nearest.best),
                      nearest.best.ptr != NULL ? "'?" : "");
}

static shunt_status add_instance(shunt_request *request, size_t *capacity, const char *instance, shunt_error *err)
{
    const char **names =
        shunt_arena_extend(&request->arena, request->instances, request->instance_count, capacity, sizeof *names);
    const char *copy = shunt_arena_copy(&request->arena, shunt_str_of(instance)).ptr;
    if (names == NULL || copy == NULL) {
        return shunt_fail_memory(err);
    }
    request->instances = names;
    names[request->instance_count++] = copy;
    return SHUNT_OK;
}

static shunt_status find_asking(claim *c, shunt_error *err)
{
    shunt_request *request = c->request;
    uint32_t *ids = shunt_advice_alloc(c->scene->advice, c->state->server_limit + 1, sizeof *ids);
    c->asking = shunt_advice_alloc(c->scene->advice, c->state->server_limit + 1, sizeof *c->asking);
    if (ids == NULL || c->asking == NULL) {
        return shunt_fail_memory(err);
    }
    for (size_t i = 0; i < request->terms.server_count; i++) {
        if (mark_named(c, request->terms.servers[i], err) != SHUNT_OK) {
            return err->status;
        }
    }
    size_t capacity = 0;
    c->ids.ids = ids;
    for (uint32_t id = 1; id < c->state->server_limit; id++) {
        shunt_str name = shunt_names_get(c->state->server_names, id);
        c->asking[id] |=
            request->kind == SHUNT_ASK_ADMISSION && is_guarded(name) && shunt_pod_runs(&request->pod, name);
        if (!c->asking[id]) {
            continue;
        }
        ids[c->ids.count++] = id;
        if (add_instance(request, &capacity, name.ptr, err) != SHUNT_OK) {
            return err->status;
        }
    }
    return SHUNT_OK;
}

/* Yes or no */

/* By a stale view a server may have come back unseen, and its partner been let go since. That is ruled out while it is
 * still reserved, if its pod is not ready, or, where the pod is not known, if nothing else is reserved. */
static bool is_idle(const claim *c)
{
    const shunt_pod *pod = &c->request->pod;
    bool is_reserved = true;
    for (size_t i = 0; i < c->ids.count; i++) {
        if (!shunt_scene_is_idle(c->scene, c->ids.ids[i])) {
            return false;
        }
        is_reserved &= shunt_ledger_find(c->ledger, c->request->instances[i], NULL) != NULL;
    }
    return c->scene->stale_cause == NULL || is_reserved || (pod->is_known ? !pod->is_ready : c->ledger->count == 0);
}

/* Two scripts must not restart one server: the second restart could come after the first had ended the reservation.
 * A pod may go under a script's reservation, since that is how the script restarts it. */
static const char *find_rival(const claim *c)
{
    for (size_t i = 0; c->request->kind == SHUNT_ASK_RESERVE && i < c->ledger->count; i++) {
        const shunt_reservation *r = &c->ledger->items[i];
        if (strcmp(r->holder, c->request->holder) != 0 && c->asking[shunt_scene_find(c->scene, r->instance)]) {
            return shunt_advice_text(c->scene->advice, "%s is reserved already, for %s.", r->instance, r->holder);
        }
    }
    return NULL;
}

static bool has_room(const claim *c)
{
    size_t count = c->ledger->count;
    for (size_t i = 0; i < c->ids.count; i++) {
        count += shunt_ledger_find(c->ledger, c->request->instances[i], c->request->holder) == NULL;
    }
    return count <= SHUNT_MAX_RESERVATIONS;
}

static shunt_status reserve(claim *c, shunt_error *err)
{
    const shunt_request *request = c->request;
    for (size_t i = 0; !request->dry_run && i < c->ids.count; i++) {
        const shunt_server *server = shunt_server_get(c->state->servers, c->ids.ids[i]);
        shunt_reservation grant = {
            .instance = request->instances[i],
            .holder = request->holder,
            .pod_namespace = request->pod.namespace,
            .pod_name = request->pod.name,
            .pod_uid = request->pod.uid,
            .session = server->session,
            .since_ms = c->scene->epoch_ms,
            .granted_ms = c->scene->epoch_ms,
            .watch = {.first_seen_ms = c->scene->steady_ms, .awaits = "has not left yet"},
        };
        if (shunt_ledger_grant(c->ledger, &grant, err) != SHUNT_OK) {
            return err->status;
        }
    }
    return SHUNT_OK;
}

static shunt_status judge(claim *c, const char **objection, shunt_error *err)
{
    shunt_advice *advice = c->scene->advice;
    if (c->scene->stale_cause != NULL) {
        *objection = shunt_advice_text(advice, "the view is stale: %s.", c->scene->stale_cause);
    } else if (!has_room(c)) {
        *objection = shunt_advice_text(advice, "the limit is %d reservations.", SHUNT_MAX_RESERVATIONS);
    } else if ((*objection = find_rival(c)) == NULL) {
        return shunt_find_objection(c->scene, c->ledger, c->asking, &c->request->terms, objection, err);
    }
    return SHUNT_OK;
}

static void settle_overridden(shunt_request *request)
{
    shunt_request_settle(request, SHUNT_OVERRIDDEN,
                         "shunt did not guard %s, which has " SHUNT_OVERRIDE_ANNOTATION "=%.100s", request->holder,
                         request->pod.override);
}

/* Its server has yet to join, or has a name that does not tell. By a stale view, it may have joined unseen. */
static void settle_unmatched(const shunt_scene *scene, shunt_request *request)
{
    if (scene->stale_cause != NULL && request->pod.is_ready) {
        shunt_request_settle(request, SHUNT_REFUSED, "Cannot tell what runs in %s, because the view is stale: %s.",
                             request->holder, scene->stale_cause);
    } else {
        shunt_request_settle(request, SHUNT_UNMATCHED,
                             "shunt did not guard %s, as it knows of no Pinot instance there. If there is one, name "
                             "it in the annotation " SHUNT_INSTANCE_ANNOTATION,
                             request->holder);
    }
}

/* A pod that goes without a check is reserved all the same, so that its partners wait for it. */
static shunt_status decide_claim(claim *c, shunt_error *err)
{
    shunt_request *request = c->request;
    if (find_asking(c, err) != SHUNT_OK) {
        return err->status;
    }
    if (request->pod.override[0] != '\0') {
        settle_overridden(request);
        return has_room(c) ? reserve(c, err) : SHUNT_OK;
    }
    if (c->ids.count == 0) {
        settle_unmatched(c->scene, request);
        return SHUNT_OK;
    }
    if (request->kind == SHUNT_ASK_ADMISSION && is_idle(c)) {
        shunt_request_settle(request, SHUNT_IDLE, "it serves nothing");
        return has_room(c) ? reserve(c, err) : SHUNT_OK;
    }
    const char *objection;
    if (judge(c, &objection, err) != SHUNT_OK) {
        return err->status;
    }
    if (objection == NULL) {
        shunt_request_settle(request, SHUNT_ALLOWED, "it is safe");
        return reserve(c, err);
    }
    shunt_advice_say_names(c->scene->advice, c->state->server_names, c->ids);
    shunt_request_settle(request, SHUNT_REFUSED, "%s may not stop now: %s", shunt_advice_said(c->scene->advice),
                         objection);
    return SHUNT_OK;
}

static bool is_named(const shunt_request *request, const shunt_reservation *r)
{
    for (size_t i = 0; i < request->terms.server_count; i++) {
        const char *name = request->terms.servers[i];
        if (strcmp(name, r->instance) == 0 || strcmp(name, r->pod_name) == 0 ||
            shunt_instance_runs_on(shunt_str_of(r->instance), shunt_str_of(name))) {
            return request->holder == NULL || strcmp(request->holder, r->holder) == 0;
        }
    }
    return false;
}

static shunt_status release(shunt_ledger *ledger, shunt_request *request, shunt_error *err)
{
    size_t capacity = 0;
    for (size_t i = ledger->count; i-- > 0;) {
        if (!is_named(request, &ledger->items[i])) {
            continue;
        }
        if (add_instance(request, &capacity, ledger->items[i].instance, err) != SHUNT_OK) {
            return err->status;
        }
        if (!request->dry_run) {
            shunt_ledger_end(ledger, i, "it was released");
        }
    }
    shunt_request_settle(request, SHUNT_ALLOWED, "it was released");
    return SHUNT_OK;
}

void shunt_decide(const shunt_scene *scene, shunt_ledger *ledger, shunt_request *request)
{
    request->instances = NULL;
    request->instance_count = 0;
    if (shunt_decide_at_once(scene, request)) {
        return;
    }
    shunt_error err = {0};
    shunt_status status = SHUNT_OK;
    if (request->kind == SHUNT_ASK_RELEASE) {
        status = release(ledger, request, &err);
    } else if (scene->snapshot != NULL) {
        status = decide_claim(&(claim){scene, &scene->snapshot->state, ledger, .request = request}, &err);
    } else if (request->pod.override[0] != '\0') {
        settle_overridden(request);
    } else {
        status = shunt_fail(&err, SHUNT_ERR_NOT_READY, "%s", scene->stale_cause);
    }
    if (request->kind == SHUNT_ASK_RESERVE && (status == SHUNT_ERR_NOT_FOUND || status == SHUNT_ERR_INVALID)) {
        shunt_request_settle(request, SHUNT_UNKNOWN_NAME, "%s", err.message);
    } else if (status != SHUNT_OK) {
        shunt_request_settle(request, SHUNT_REFUSED, "The guard cannot decide: %s.", err.message);
    }
}

void shunt_decide_without_ledger(shunt_request *request, const char *cause)
{
    if (request->outcome == SHUNT_ALLOWED) {
        shunt_request_settle(request, SHUNT_REFUSED, "The guard cannot use its reservations: %s.", cause);
    }
}
