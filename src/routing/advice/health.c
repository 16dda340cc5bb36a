/* Whether queries on a table are whole.
 *
 * The gauges already count what the external view shows. Placements are visited only where something else may matter:
 * a server without a session, a new segment, or a replica that consumes. Threads: that of the advice. */
#include "routing/advice/health.h"

#include <stdlib.h>

#include "routing/advice/scope.h"
#include "routing/advice/streams.h"
#include "routing/core/table_name.h"

static const struct {
    const char *kind, *name;
} words[SHUNT_HEALTH_COUNT] = {
    [SHUNT_HEALTH_UNAVAILABLE] = {"unavailable", "unavailable"},
    [SHUNT_HEALTH_NO_REPLICA_GROUP] = {"no-replica-group", "no replica group"},
    [SHUNT_HEALTH_DEAD_SERVER] = {"dead-server", "dead server"},
    [SHUNT_HEALTH_NO_BROKER] = {"no-broker", "no broker"},
    [SHUNT_HEALTH_NOT_CONSUMING] = {"not-consuming", "not consuming"},
    [SHUNT_HEALTH_HALF_DISABLED] = {"half-disabled", "half disabled"},
    [SHUNT_HEALTH_BEHIND] = {"behind", "behind"},
    [SHUNT_HEALTH_STALE] = {"stale", "stale"},
    [SHUNT_HEALTH_NOT_ROUTED] = {"not-routed", "not routed"},
    [SHUNT_HEALTH_AT_RISK] = {"at-risk", "at risk"},
    [SHUNT_HEALTH_DEGRADED] = {"degraded", "degraded"},
    [SHUNT_HEALTH_SETTLING] = {"settling", "settling"},
    [SHUNT_HEALTH_PAUSED] = {"paused", "paused"},
    [SHUNT_HEALTH_DISABLED] = {"disabled", "disabled"},
    [SHUNT_HEALTH_HEALTHY] = {"healthy", "healthy"},
};

const char *shunt_health_name(shunt_health health)
{
    return words[health].name;
}

typedef struct examination {
    shunt_advice *advice;
    const shunt_state *state;
    const shunt_table *table;
    shunt_catch_up_judge judge;
    shunt_table_health *health;
    const shunt_problem **tail;
    shunt_id_list dead; /* servers that routes use, and that have no session */
} examination;

static void rank_at_most(examination *e, shunt_health rank)
{
    e->health->rank = SHUNT_MIN(e->health->rank, (uint32_t)rank);
}

/* Ends the sentence that was being said, and makes it the problem's text. */
static void add_problem(examination *e, shunt_health rank, shunt_id_list servers, shunt_id_list segments)
{
    const char *text = shunt_advice_said(e->advice);
    shunt_problem *problem = shunt_advice_alloc(e->advice, 1, sizeof *problem);
    if (problem != NULL) {
        *problem = (shunt_problem){.kind = words[rank].kind, .text = text, .servers = servers, .segments = segments};
        *e->tail = problem;
        e->tail = &problem->next;
    }
    rank_at_most(e, rank);
}

static void add_plain_problem(examination *e, shunt_health rank, const char *text)
{
    shunt_advice_say(e->advice, "%s", text);
    add_problem(e, rank, (shunt_id_list){0}, (shunt_id_list){0});
}

/* Segments */

static void find_dead(examination *e)
{
    size_t capacity = 0;
    for (uint32_t id = 1; e->state->liveness.dead_routable > 0 && id < e->state->server_limit; id++) {
        if (!shunt_is_alive(e->state, id) && shunt_table_segments_on(e->table, id) > 0) {
            shunt_advice_append(e->advice, &e->dead, &capacity, (shunt_id_list){&id, 1});
        }
    }
    shunt_sort_by_name(e->state->server_names, (uint32_t *)e->dead.ids, e->dead.count);
}

/* Whether a server that should load a new segment is there to do so. */
static bool can_be_loaded(const shunt_state *state, const shunt_placement *placement)
{
    shunt_replicas wanted = shunt_replicas_get(state->replica_maps, placement->ideal);
    for (size_t i = 0; i < wanted.count; i++) {
        if (shunt_state_is_up(wanted.items[i].state) && shunt_why_not_serving(state, wanted.items[i].server) == NULL) {
            return true;
        }
    }
    return false;
}

/* Counts a placement's segments, and returns whether no server answers for them. */
static bool count_placement(examination *e, const shunt_placement *placement)
{
    const shunt_candidate *candidates = shunt_candidates_items(&placement->candidates);
    uint32_t serving = 0;
    for (uint32_t i = 0; i < placement->candidates.count; i++) {
        if (candidates[i] % 2 == 0 && shunt_is_alive(e->state, candidates[i] / 2)) {
            shunt_has_caught_up(&e->judge, e->table, placement, candidates[i] / 2); /* for the judge's summary */
            serving++;
        }
    }
    if (placement->is_new) {
        return serving == 0 && !can_be_loaded(e->state, placement);
    }
    e->health->without_redundancy += placement->expected >= 2 && serving <= 1 ? placement->segments : 0;
    return serving == 0;
}

static void check_segments(examination *e)
{
    const shunt_view *view = &e->table->views[0];
    if (e->dead.count == 0 && view->unavailable == 0 && view->new_segments == 0 && e->table->side == SHUNT_OFFLINE) {
        e->health->without_redundancy = view->without_redundancy;
        return;
    }
    shunt_members members = {.view = view};
    shunt_id_list lost = {0};
    size_t capacity = 0;
    for (uint32_t id = 1; id <= view->highest_placement; id++) {
        const shunt_placement *placement = shunt_placement_get(view, id);
        if (placement->segments > 0 && count_placement(e, placement)) {
            shunt_advice_append(e->advice, &lost, &capacity, shunt_members_of(e->advice, &members, id));
        }
    }
    e->health->unavailable = (uint32_t)lost.count;
    if (lost.count > 0) {
        shunt_advice_say(e->advice, "no server serves ");
        shunt_advice_say_count(e->advice, lost.count, "segment");
        if (e->dead.count > 0) {
            shunt_advice_say(e->advice, "; ");
            shunt_advice_say_names(e->advice, e->state->server_names, e->dead);
            shunt_advice_say(e->advice, " %s no session", e->dead.count == 1 ? "has" : "have");
        }
        add_problem(e, SHUNT_HEALTH_UNAVAILABLE, e->dead, lost);
    }
}

static void check_replica_groups(examination *e)
{
    shunt_error why;
    if (e->table->config->selector == SHUNT_MULTI_STAGE &&
        shunt_loses_replica_groups(e->advice, e->table, shunt_mark_dead(e->advice, e->state), &why)) {
        add_plain_problem(e, SHUNT_HEALTH_NO_REPLICA_GROUP, why.message);
    }
}

/* A leading controller takes a dead server out of the views at once. Without one, brokers go on using it. */
static void check_dead_servers(examination *e)
{
    const char *why = shunt_why_views_stand_still(e->state);
    if (e->dead.count > 0 && why != NULL) {
        shunt_advice_say(e->advice, "brokers still send queries to ");
        shunt_advice_say_names(e->advice, e->state->server_names, e->dead);
        shunt_advice_say(e->advice, ", with no session: %s", why);
        add_problem(e, SHUNT_HEALTH_DEAD_SERVER, e->dead, (shunt_id_list){0});
    }
}

/* Brokers */

static int compare_to_table(const void *name, const void *entry)
{
    return shunt_str_compare_java(shunt_str_of(name), ((const struct shunt_table_brokers *)entry)->table);
}

static void check_brokers(examination *e)
{
    const shunt_broker_view *view = e->state->liveness.brokers;
    if (view == NULL) {
        return;
    }
    const struct shunt_table_brokers *found =
        bsearch(e->table->name, view->tables, view->count, sizeof *found, compare_to_table);
    shunt_id_list online = found != NULL ? found->online : (shunt_id_list){0};
    e->health->brokers = 0;
    for (size_t i = 0; i < online.count; i++) {
        e->health->brokers += shunt_is_alive(e->state, online.ids[i]);
    }
    if (e->health->brokers == 0) {
        add_plain_problem(e, SHUNT_HEALTH_NO_BROKER,
                          online.count > 0 ? "none of its brokers has a session"
                                           : "no broker has it ONLINE in the external view of brokerResource");
    }
}

/* Streams */

static void check_partitions(examination *e)
{
    shunt_id_list stopped = {0};
    size_t capacity = 0;
    e->health->partitions = shunt_list_stream_partitions(e->advice, e->state, e->table);
    for (const shunt_stream_partition *each = e->health->partitions; each != NULL; each = each->next) {
        shunt_advice_append(e->advice, &stopped, &capacity, (shunt_id_list){&each->segment, each->stopped});
    }
    if (stopped.count > 0 && !e->table->paused) {
        shunt_advice_say_count(e->advice, stopped.count, "partition");
        shunt_advice_say(e->advice, " stopped consuming: ");
        shunt_advice_say_names(e->advice, e->table->names, stopped);
        shunt_advice_say(e->advice, " %s OFFLINE on every server", stopped.count == 1 ? "is" : "are");
        add_problem(e, SHUNT_HEALTH_NOT_CONSUMING, (shunt_id_list){0}, stopped);
    }
}

static void check_catch_up(examination *e)
{
    const shunt_catch_up *catch_up = shunt_catch_up_summary(&e->judge);
    if (catch_up == NULL) {
        return;
    }
    e->health->settling = catch_up->settling;
    if (catch_up->behind.count > 0) {
        shunt_advice_say(e->advice, "queries miss the rows that ");
        shunt_advice_say_names(e->advice, e->state->server_names, catch_up->behind);
        shunt_advice_say(e->advice, " %s yet to consume, and other replicas have",
                         catch_up->behind.count == 1 ? "has" : "have");
        add_problem(e, SHUNT_HEALTH_BEHIND, catch_up->behind, (shunt_id_list){0});
    }
}

/* The whole table */

static void check_other_half(examination *e)
{
    shunt_str raw = shunt_str_of(e->table->name);
    shunt_str_strip_suffix(&raw, shunt_side_suffix(e->table->side));
    const shunt_family *family = shunt_family_get(e->state, shunt_state_find_family(e->state, raw, false));
    const shunt_table *other = family->sides[1 - e->table->side];
    if (other != NULL && other->config != NULL && other->disabled != e->table->disabled) {
        shunt_advice_say(e->advice, "%s is disabled, so queries on %.*s miss its rows",
                         (other->disabled ? other : e->table)->name, SHUNT_STR_ARG(raw));
        add_problem(e, SHUNT_HEALTH_HALF_DISABLED, (shunt_id_list){0}, (shunt_id_list){0});
    }
}

static void check_freshness(examination *e)
{
    if (e->table->stale_path != NULL) {
        shunt_advice_say(e->advice, "%s: %s", e->table->stale_path, e->table->stale_cause);
        add_problem(e, SHUNT_HEALTH_STALE, (shunt_id_list){0}, (shunt_id_list){0});
    } else if (e->state->liveness.brokers_unreadable && !e->table->disabled) {
        add_plain_problem(e, SHUNT_HEALTH_STALE, "EXTERNALVIEW/brokerResource cannot be read");
    }
}

static void examine_serving(examination *e)
{
    find_dead(e);
    check_segments(e);
    check_replica_groups(e);
    check_dead_servers(e);
    check_brokers(e);
    check_partitions(e);
    check_other_half(e);
    check_catch_up(e);
    bool is_short = e->table->views[0].lowest_percent < 100 || e->dead.count > 0;
    rank_at_most(e, e->health->without_redundancy > 0 ? SHUNT_HEALTH_AT_RISK
                    : is_short                        ? SHUNT_HEALTH_DEGRADED
                    : e->health->settling.count > 0   ? SHUNT_HEALTH_SETTLING
                    : e->table->paused                ? SHUNT_HEALTH_PAUSED
                                                      : SHUNT_HEALTH_HEALTHY);
}

static void examine(examination *e)
{
    const shunt_table *table = e->table;
    *e->health = (shunt_table_health){.table = table,
                                      .rank = SHUNT_HEALTH_HEALTHY,
                                      .paused = table->paused,
                                      .disabled = table->disabled,
                                      .brokers = -1};
    e->tail = &e->health->problems;
    if (table->disabled) {
        check_other_half(e);
        rank_at_most(e, SHUNT_HEALTH_DISABLED);
    } else if (table->config != NULL) {
        examine_serving(e);
    }
    check_freshness(e);
    if (table->config == NULL && table->stale_path == NULL) {
        add_plain_problem(e, SHUNT_HEALTH_NOT_ROUTED, "it has a config, but no ideal state");
    }
    e->health->whole = e->health->rank >= SHUNT_HEALTH_AT_RISK;
    e->health->kind = words[e->health->rank].kind;
}

shunt_status shunt_check_health(shunt_advice *advice, const shunt_snapshot *snapshot, const shunt_table *table,
                                const shunt_evidence *evidence, const shunt_table_health **out, shunt_error *err)
{
    examination e = {.advice = advice,
                     .state = &snapshot->state,
                     .table = table,
                     .judge = shunt_catch_up_judge_new(advice, &snapshot->state, evidence),
                     .health = shunt_advice_alloc(advice, 1, sizeof *e.health)};
    if (e.health != NULL) {
        examine(&e);
    }
    shunt_status status = shunt_advice_finish(advice, SHUNT_OK, err);
    *out = status == SHUNT_OK ? e.health : NULL;
    return status;
}
