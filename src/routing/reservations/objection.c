#include "routing/reservations/objection.h"

#include "routing/reservations/pod.h"

enum { NAMED_TABLES = 5, NAMED_INSTANCES = 4 };

typedef struct inquiry {
    const shunt_scene *scene;
    const shunt_state *state;
    const shunt_ledger *ledger;
    const bool *asking; /* by id, as are the next two */
    bool *gone;
    bool *awaited;       /* its return would help */
    bool lacks_replicas; /* some loss is there however long we wait */
} inquiry;

/* Says a list's next name. After the last, call it with NULL. */
static void say_listed(shunt_advice *advice, size_t *count, const char *name)
{
    if (name != NULL && (*count)++ < NAMED_TABLES) {
        shunt_advice_say(advice, "%s%s", *count > 1 ? ", " : "", name);
    } else if (name == NULL && *count > NAMED_TABLES) {
        shunt_advice_say(advice, " and %zu more", *count - NAMED_TABLES);
    }
}

static void say_standing(const inquiry *q, uint32_t id)
{
    shunt_advice *advice = q->scene->advice;
    const char *name = shunt_server_name(q->state, id);
    const shunt_reservation *r = shunt_ledger_find(q->ledger, name, NULL);
    if (r != NULL) {
        shunt_advice_say(advice, "%s, which is reserved for %s%s%s", name, r->holder,
                         r->watch.awaits[0] != '\0' ? " and " : "", r->watch.awaits);
        return;
    }
    bool is_server = shunt_instance_is_server(shunt_str_of(name));
    const char *why = is_server || !shunt_is_alive(q->state, id) ? shunt_why_not_serving(q->state, id) : NULL;
    shunt_advice_say(advice, "%s, which %s", name, why != NULL ? why : "is still loading or catching up");
}

static void say_awaited(const inquiry *q)
{
    size_t count = 0;
    for (uint32_t id = 1; id < q->state->server_limit; id++) {
        if (q->awaited[id] && count++ < NAMED_INSTANCES) {
            shunt_advice_say(q->scene->advice, "%s", count == 1 ? " Waiting for " : "; ");
            say_standing(q, id);
        }
    }
    if (count > NAMED_INSTANCES) {
        shunt_advice_say(q->scene->advice, "; and %zu more", count - NAMED_INSTANCES);
    }
    shunt_advice_say(q->scene->advice, "%s", count > 0 ? "." : "");
}

/* Servers */

static bool is_listed(shunt_id_list list, uint32_t id)
{
    for (size_t i = 0; i < list.count; i++) {
        if (list.ids[i] == id) {
            return true;
        }
    }
    return false;
}

static bool is_spare(const inquiry *q, const shunt_drain_result *result, const shunt_segment *segment, uint32_t server)
{
    shunt_replicas reported = shunt_replicas_get(q->state->replica_maps, segment->external);
    bool is_up = false;
    for (size_t i = 0; i < reported.count; i++) {
        is_up |= reported.items[i].server == server && shunt_state_is_up(reported.items[i].state);
    }
    return is_up && !q->gone[server] && shunt_why_not_serving(q->state, server) == NULL &&
           !is_listed(result->catch_up->settling, server) && !is_listed(result->catch_up->behind, server);
}

/* `lost` has no server left, so each of its other replicas is awaited, even one that only its group keeps idle. */
static void mark_awaited(inquiry *q, const shunt_drain_result *result, const shunt_table *table, shunt_id_list segments,
                         bool lost, uint32_t minimum)
{
    for (size_t i = 0; i < segments.count; i++) {
        const shunt_segment *segment = shunt_segment_get(table->segments, segments.ids[i]);
        shunt_replicas wanted = shunt_replicas_get(q->state->replica_maps, segment->ideal);
        uint32_t others = 0;
        for (const shunt_replica *each = wanted.items; each < wanted.items + wanted.count; each++) {
            if (!q->asking[each->server] && shunt_state_is_up(each->state)) {
                others++;
                q->awaited[each->server] =
                    q->awaited[each->server] || lost || !is_spare(q, result, segment, each->server);
            }
        }
        q->lacks_replicas |= others < minimum;
    }
}

static void say_losses(inquiry *q, const shunt_drain_result *result, uint32_t minimum)
{
    shunt_advice *advice = q->scene->advice;
    uint64_t segments = result->unavailable + result->below_minimum + result->not_caught_up;
    if (segments > 0) {
        shunt_advice_say_count(advice, segments, "segment");
        shunt_advice_say(advice, " of ");
    }
    size_t tables = 0;
    for (const shunt_table_loss *loss = result->tables; loss != NULL; loss = loss->next) {
        if (loss->fault != NULL ||
            loss->unavailable.count + loss->below_minimum.count + loss->not_caught_up.count > 0) {
            say_listed(advice, &tables, loss->table->name);
        }
        mark_awaited(q, result, loss->table, loss->unavailable, true, minimum);
        mark_awaited(q, result, loss->table, loss->below_minimum, false, minimum);
        mark_awaited(q, result, loss->table, loss->not_caught_up, false, minimum);
        for (uint32_t id = 1; loss->fault != NULL && id < q->state->server_limit; id++) {
            q->awaited[id] |= !q->asking[id] && (q->gone[id] || !shunt_is_alive(q->state, id)) &&
                              shunt_instance_is_server(shunt_names_get(q->state->server_names, id)) &&
                              shunt_server_name(q->state, id) != NULL;
        }
    }
    say_listed(advice, &tables, NULL);
    if (segments == 0) {
        shunt_advice_say(advice, " would have no complete replica group.");
    } else if (minimum > 1) {
        shunt_advice_say(advice, " would keep fewer than %u replicas that serve and have caught up.", minimum);
    } else {
        shunt_advice_say(advice, " would have no replica that %s.",
                         result->not_caught_up > 0 ? "serves and has caught up" : "serves");
    }
}

static shunt_status object_for_servers(inquiry *q, const shunt_drain_options *options, const char **out,
                                       shunt_error *err)
{
    shunt_advice *advice = q->scene->advice;
    const shunt_drain_result *result;
    if (shunt_check_drain(advice, q->scene->snapshot, options, &result, err) != SHUNT_OK) {
        return err->status;
    }
    if (result->stale_cause != NULL) {
        *out = shunt_advice_text(advice, "the view is stale: %s.", result->stale_cause);
    } else if (!result->safe) {
        say_losses(q, result, SHUNT_MAX(options->min_replicas, 1));
        say_awaited(q);
        if (q->lacks_replicas) {
            shunt_advice_say(advice, " Some have too few other replicas, so waiting will not help: add replicas, or "
                                     "accept the loss with --ignore-single-replica, --exclude-table, or the "
                                     "annotation " SHUNT_OVERRIDE_ANNOTATION " on the pod.");
        }
        *out = shunt_advice_said(advice);
    }
    return SHUNT_OK;
}

/* Brokers */

static bool loses_last_broker(const inquiry *q, const struct shunt_table_brokers *entry)
{
    const shunt_table *table;
    bool loses_one = false;
    for (size_t i = 0; i < entry->online.count; i++) {
        uint32_t id = entry->online.ids[i];
        if (shunt_is_alive(q->state, id) && !q->gone[id]) {
            return false;
        }
        loses_one |= shunt_is_alive(q->state, id) && q->asking[id];
    }
    return loses_one && shunt_snapshot_find_table(q->scene->snapshot, entry->table.ptr, &table, NULL) == SHUNT_OK &&
           !table->disabled;
}

static const char *object_for_brokers(inquiry *q, const shunt_drain_options *options)
{
    shunt_advice *advice = q->scene->advice;
    const shunt_liveness *liveness = &q->state->liveness;
    const char *stale_cause = liveness->brokers_unreadable ? "EXTERNALVIEW/brokerResource cannot be read"
                                                           : shunt_why_views_stand_still(q->state);
    if (stale_cause != NULL) {
        return shunt_advice_text(advice, "the view is stale: %s.", stale_cause);
    }
    size_t others = 0;
    for (uint32_t id = 1; id < q->state->server_limit; id++) {
        bool is_other = !q->asking[id] && shunt_instance_is_broker(shunt_names_get(q->state->server_names, id));
        others += is_other;
        q->awaited[id] = is_other && (q->gone[id] || shunt_scene_is_idle(q->scene, id));
    }
    if (liveness->brokers == NULL || (others == 0 && options->ignore_single_replica)) {
        return NULL;
    }
    size_t tables = 0;
    for (size_t i = 0; i < liveness->brokers->count; i++) {
        if (loses_last_broker(q, &liveness->brokers->tables[i])) {
            say_listed(advice, &tables, liveness->brokers->tables[i].table.ptr);
        }
    }
    if (tables == 0) {
        return NULL;
    }
    say_listed(advice, &tables, NULL);
    shunt_advice_say(advice, " would have no broker.");
    say_awaited(q);
    if (others == 0) {
        shunt_advice_say(advice,
                         " There is no other, so waiting will not help: add one, or accept the outage with "
                         "--ignore-single-replica, or the annotation " SHUNT_OVERRIDE_ANNOTATION " on the pod.");
    }
    return shunt_advice_said(advice);
}

shunt_status shunt_find_objection(const shunt_scene *scene, const shunt_ledger *ledger, const bool *asking,
                                  const shunt_drain_options *terms, const char **out, shunt_error *err)
{
    const shunt_state *state = &scene->snapshot->state;
    inquiry q = {scene, state, ledger, asking, .gone = shunt_advice_alloc(scene->advice, state->server_limit, 2)};
    *out = NULL;
    if (q.gone == NULL) {
        return shunt_fail_memory(err);
    }
    q.awaited = q.gone + state->server_limit;
    bool servers_ask = false, brokers_ask = false;
    for (uint32_t id = 1; id < state->server_limit; id++) {
        q.gone[id] = asking[id];
        bool is_broker = shunt_instance_is_broker(shunt_names_get(state->server_names, id));
        servers_ask |= asking[id] && !is_broker;
        brokers_ask |= asking[id] && is_broker;
    }
    for (size_t i = 0; i < ledger->count; i++) {
        q.gone[shunt_scene_find(scene, ledger->items[i].instance)] = true;
    }
    shunt_drain_options options;
    if (shunt_scene_options(scene, q.gone, terms, &options, err) != SHUNT_OK ||
        (servers_ask && object_for_servers(&q, &options, out, err) != SHUNT_OK)) {
        return err->status;
    }
    if (*out == NULL && brokers_ask) {
        *out = object_for_brokers(&q, &options);
    }
    return shunt_advice_finish(scene->advice, SHUNT_OK, err);
}
