/* A replica's cause is the first of these: its server takes no queries; it is in ERROR; it is not loaded; the ideal
 * state has it off. A segment in ERROR on all of several servers is its table's fault, and not theirs. In a strict
 * group, a replica that is sound but blocked is laid to what is wrong with its server in that table. */
#include "routing/advice/doctor/replicas.h"

#include "routing/advice/doctor/cure.h"

typedef enum fault { SERVER, ERRORS, MISSING, MOVING, SERVER_FAULTS, BROKEN = SERVER_FAULTS, STOPPED, NO_FAULT } fault;

typedef struct cause {
    struct cause *older;
    fault fault;
    uint32_t server; /* 0 for a fault of one table */
    shunt_table_list tables;
    uint64_t own; /* segments that have the fault themselves */
    uint64_t affected, unavailable, without_spare;
    const char *example;              /* the first name of the former, in its first table */
    const shunt_table *failing_table; /* one whose queries all fail */
    uint64_t last_stamp;
} cause;

typedef struct suspect {
    cause *causes[SERVER_FAULTS];
    cause *blocker;   /* in the present table */
    uint64_t serving; /* the stamp of the last placement that it serves */
} suspect;

typedef struct inquiry {
    shunt_exam *exam;
    const shunt_state *state;
    suspect *servers;
    cause *newest;
    uint64_t stamp; /* tells one visit to a placement from the next */

    /* Of the present table. */
    const shunt_table *table;
    const shunt_view *view;
    shunt_members members;
    cause *broken, *stopped;
    bool is_rebalancing, fails, is_explained;
} inquiry;

static shunt_replica_walk walk_over(const inquiry *q, const shunt_placement *placement)
{
    return shunt_replica_walk_over(q->state->replica_maps, placement->ideal, placement->external);
}

static bool is_broken(const inquiry *q, const shunt_placement *placement)
{
    uint32_t errors = 0;
    for (shunt_replica_walk walk = walk_over(q, placement); shunt_replica_walk_next(&walk);) {
        errors += shunt_state_is_up(walk.wanted) && walk.reported == SHUNT_STATE_ERROR;
    }
    return errors >= 2 && errors == placement->expected;
}

static fault fault_of(const inquiry *q, const shunt_placement *placement, const shunt_replica_walk *replica,
                      bool broken)
{
    if (!shunt_state_is_up(replica->wanted)) {
        return STOPPED;
    }
    if (shunt_why_not_serving(q->state, replica->server) != NULL) {
        return SERVER;
    }
    if (replica->reported == SHUNT_STATE_ERROR) {
        return broken ? BROKEN : ERRORS;
    }
    if (shunt_state_is_up(replica->reported) || placement->is_new) {
        return NO_FAULT;
    }
    return q->is_rebalancing ? MOVING : MISSING;
}

/* NULL if memory ran out. */
static cause *cause_of(inquiry *q, fault which, uint32_t server)
{
    cause **slot = which == BROKEN ? &q->broken : which == STOPPED ? &q->stopped : &q->servers[server].causes[which];
    if (*slot == NULL && (*slot = shunt_advice_scratch(q->exam->advice, 1, sizeof **slot)) != NULL) {
        **slot = (cause){.older = q->newest, .fault = which, .server = which < SERVER_FAULTS ? server : 0};
        q->newest = *slot;
    }
    return *slot;
}

static bool may_lack_replicas(const inquiry *q, const shunt_placement *placement)
{
    return placement->segments > 0 &&
           (placement->is_new || q->state->liveness.dead_routable > 0 ||
            placement->candidates.count < shunt_replicas_get(q->state->replica_maps, placement->ideal).count);
}

static void find_blockers(inquiry *q, const shunt_placement *placement)
{
    bool broken = is_broken(q, placement);
    for (shunt_replica_walk walk = walk_over(q, placement); shunt_replica_walk_next(&walk);) {
        fault which = fault_of(q, placement, &walk, broken);
        cause **blocker = &q->servers[walk.server].blocker;
        if (which != NO_FAULT && (*blocker == NULL || which < (*blocker)->fault)) {
            *blocker = cause_of(q, which, walk.server);
        }
    }
}

/* Marks the servers that answer for the placement's segments, and returns how many there are. */
static uint32_t mark_serving(inquiry *q, const shunt_placement *placement)
{
    const shunt_candidate *candidates = shunt_candidates_items(&placement->candidates);
    uint32_t serving = 0;
    q->stamp++;
    for (uint32_t i = 0; i < placement->candidates.count; i++) {
        if (candidates[i] % 2 == 0 && shunt_is_alive(q->state, candidates[i] / 2)) {
            q->servers[candidates[i] / 2].serving = q->stamp;
            serving++;
        }
    }
    return serving;
}

static bool can_be_loaded(const inquiry *q, const shunt_placement *placement)
{
    for (shunt_replica_walk walk = walk_over(q, placement); shunt_replica_walk_next(&walk);) {
        if (shunt_state_is_up(walk.wanted) && shunt_why_not_serving(q->state, walk.server) == NULL) {
            return true;
        }
    }
    return false;
}

static void note_example(inquiry *q, cause *c, uint32_t placement)
{
    if (c->fault == SERVER || c->tables.count != 1) {
        return;
    }
    shunt_id_list segments = shunt_members_of(q->exam->advice, &q->members, placement);
    for (size_t i = 0; i < segments.count; i++) {
        const char *name = shunt_names_get(q->table->names, segments.ids[i]).ptr;
        c->example = c->example == NULL || strcmp(name, c->example) < 0 ? name : c->example;
    }
}

static void lay_blame(inquiry *q, uint32_t id)
{
    const shunt_placement *placement = shunt_placement_get(q->view, id);
    uint32_t serving = mark_serving(q, placement);
    bool is_lost = serving == 0 && !(placement->is_new && can_be_loaded(q, placement));
    bool broken = is_broken(q, placement);
    for (shunt_replica_walk walk = walk_over(q, placement); shunt_replica_walk_next(&walk);) {
        fault which = fault_of(q, placement, &walk, broken);
        bool is_blocked = which == NO_FAULT && !placement->is_new && q->servers[walk.server].serving != q->stamp;
        cause *c = which != NO_FAULT ? cause_of(q, which, walk.server)
                   : is_blocked      ? q->servers[walk.server].blocker
                                     : NULL;
        if (c == NULL || c->last_stamp == q->stamp) {
            continue;
        }
        c->last_stamp = q->stamp;
        shunt_exam_list_table(q->exam, &c->tables, q->table);
        c->affected += placement->segments;
        c->unavailable += is_lost ? placement->segments : 0;
        c->without_spare += serving == 1 && !placement->is_new ? placement->segments : 0;
        c->failing_table = c->failing_table == NULL && q->fails ? q->table : c->failing_table;
        q->is_explained = true;
        if (!is_blocked) {
            c->own += placement->segments;
            note_example(q, c, id);
        }
    }
}

static void study_placements(inquiry *q)
{
    const shunt_view *view = q->view;
    for (uint32_t id = 1; id < q->state->server_limit; id++) {
        q->servers[id].blocker = NULL;
    }
    for (uint32_t id = 1; q->table->config->strict && id <= view->highest_placement; id++) {
        if (may_lack_replicas(q, shunt_placement_get(view, id))) {
            find_blockers(q, shunt_placement_get(view, id));
        }
    }
    uint32_t segment = q->exam->options.segment;
    uint32_t only = shunt_column_u32(view->cells, segment) & ~SHUNT_CELL_PRUNED;
    for (uint32_t id = 1; id <= view->highest_placement; id++) {
        if ((segment == 0 || id == only) && may_lack_replicas(q, shunt_placement_get(view, id))) {
            lay_blame(q, id);
        }
    }
}

static void study_table(inquiry *q, const shunt_table_health *health)
{
    const shunt_table *table = health->table;
    const shunt_view *view = &table->views[0];
    const struct shunt_rebalance *job = shunt_find_rebalance(q->state, table);
    const shunt_problem *no_group = shunt_find_problem(health, "no-replica-group");
    q->table = table;
    q->view = view;
    q->members = (shunt_members){.view = view};
    q->broken = q->stopped = NULL;
    q->is_rebalancing = job != NULL && strcmp(job->status, "IN_PROGRESS") == 0 &&
                        q->exam->evidence.now_ms - job->updated_ms <= q->exam->options.site.stuck_ms;
    q->fails = no_group != NULL;
    q->is_explained = false;
    if (view->lowest_percent < 100 || view->unavailable > 0 || view->new_segments > 0 ||
        table->side == SHUNT_REALTIME || q->state->liveness.dead_routable > 0) {
        study_placements(q);
    }
    if (no_group != NULL && !q->is_explained && q->exam->options.segment == 0) {
        shunt_advice_say(q->exam->advice,
                         "Every query on all of it fails: %s. Its segments do not lie as its instance partitions say.",
                         no_group->text);
        shunt_cure(q->exam, shunt_exam_add_for_table(q->exam, SHUNT_FINDING_NO_REPLICA_GROUP, table),
                   SHUNT_CURE_REBALANCE);
    }
}

/* Findings */

static bool is_still_queried(const shunt_exam *exam, const cause *c)
{
    return c->fault == SERVER && !shunt_is_alive(exam->state, c->server) &&
           shunt_why_not_routable(exam->state, c->server) == NULL && shunt_why_views_stand_still(exam->state) != NULL;
}

static void say_effect(shunt_exam *exam, const cause *c)
{
    shunt_advice *advice = exam->advice;
    if (is_still_queried(exam, c)) {
        shunt_advice_say(advice, " Brokers may still send it queries, which then fail.");
    }
    if (c->failing_table != NULL) {
        shunt_advice_say(advice, " Queries on %s fail, for want of a whole replica group.", c->failing_table->name);
    }
    shunt_advice_say(advice, " That takes a replica from ");
    shunt_advice_say_count(advice, c->affected, "segment");
    shunt_advice_say(advice, " of ");
    shunt_exam_say_tables(exam, c->tables);
    if (c->unavailable > 0) {
        shunt_advice_say(advice, ". Queries miss the rows of ");
        shunt_advice_say_count(advice, c->unavailable, "segment");
    } else if (c->failing_table == NULL && !is_still_queried(exam, c)) {
        shunt_advice_say(advice, ". Other servers answer for them");
    }
    if (c->without_spare > 0) {
        shunt_advice_say(advice, "; ");
        shunt_advice_say_count(advice, c->without_spare, "segment");
        shunt_advice_say(advice, " %s no spare", c->without_spare == 1 ? "has" : "have");
    }
    shunt_advice_say(advice, ".");
}

static void say_own(shunt_exam *exam, const cause *c, const char *state)
{
    shunt_advice_say_count(exam->advice, c->own, "segment");
    if (c->example != NULL) {
        shunt_advice_say(exam->advice, ", %s%s,", c->own > 1 ? "such as " : "", c->example);
    }
    shunt_advice_say(exam->advice, " %s %s.", c->own == 1 ? "is" : "are", state);
}

/* Ends the text with the effect, and then with `advice`. */
static shunt_finding *add(shunt_exam *exam, const cause *c, shunt_finding_kind kind, const char *advice)
{
    say_effect(exam, c);
    shunt_advice_say(exam->advice, "%s%s", advice[0] != '\0' ? " " : "", advice);
    shunt_finding *finding = c->server != 0 ? shunt_exam_add_for_instance(exam, kind, c->server, c->tables)
                                            : shunt_exam_add_for_tables(exam, kind, c->tables);
    if (c->unavailable > 0 || c->failing_table != NULL || is_still_queried(exam, c)) {
        finding->severity = SHUNT_CRITICAL;
    }
    finding->weight = c->unavailable << 32 | SHUNT_MIN(c->affected, UINT32_MAX);
    return finding;
}

static bool has_just_started(const shunt_exam *exam, uint32_t server)
{
    return shunt_ms_to_settle(exam->state, &exam->evidence, server) > 0;
}

static void report_loading(shunt_exam *exam, const cause *c)
{
    bool moves = c->fault == MOVING;
    shunt_finding *finding = add(exam, c, SHUNT_FINDING_SERVER_LOADING,
                                 moves ? "A rebalance is under way, so wait." : "It has only just started, so wait.");
    finding->since_ms = moves ? shunt_find_rebalance(exam->state, c->tables.items[0])->began_ms
                              : shunt_server_get(exam->state->servers, c->server)->session_start_ms;
    shunt_cure_by_waiting(exam, finding, c->server);
}

static void report_server(shunt_exam *exam, const cause *c)
{
    const shunt_server *server = shunt_server_get(exam->state->servers, c->server);
    shunt_advice_say(exam->advice, "It %s.", shunt_why_not_serving(exam->state, c->server));
    if (!shunt_is_alive(exam->state, c->server)) {
        shunt_finding *finding = add(exam, c, SHUNT_FINDING_SERVER_DOWN, "");
        finding->since_ms = server->session_seen_ms;
        shunt_cure_by_restart(exam, finding, c->server);
    } else if (server->standing == SHUNT_HELIX_DISABLED) {
        shunt_finding *finding = add(exam, c, SHUNT_FINDING_SERVER_DISABLED, "");
        finding->since_ms = SHUNT_MAX(server->labels->disabled_ms, 0);
        shunt_cure_by_enabling(exam, finding, c->server);
    } else if (server->standing == SHUNT_QUERIES_DISABLED) {
        const char *name = shunt_cure_word(exam, shunt_names_get(exam->state->server_names, c->server));
        shunt_cure(exam, add(exam, c, SHUNT_FINDING_SERVER_DISABLED, ""),
                   "<GET /instances/%s> | jq '.host = .hostName | .type = \"SERVER\" | .queriesDisabled = false' | "
                   "<SEND /instances/%s>",
                   name, name);
    } else if (server->standing == SHUNT_SHUTTING_DOWN && has_just_started(exam, c->server)) {
        report_loading(exam, c);
    } else {
        shunt_cure_by_restart(
            exam, add(exam, c, SHUNT_FINDING_SERVER_NOT_ROUTABLE, "If its log shows no progress, restart it."),
            c->server);
    }
}

static void report(shunt_exam *exam, const cause *c)
{
    static const char reset[] = "<POST /segments/{table}/reset?errorSegmentsOnly=true>";
    switch (c->fault) {
    case SERVER:
        report_server(exam, c);
        break;
    case ERRORS:
        say_own(exam, c, "in ERROR on it");
        shunt_cure(exam,
                   add(exam, c, SHUNT_FINDING_ERROR_REPLICAS, "Its log says why. Mend that, and load them again."),
                   reset);
        break;
    case BROKEN:
        say_own(exam, c, "in ERROR on every server");
        shunt_cure(
            exam, add(exam, c, SHUNT_FINDING_ERROR_REPLICAS, "Check the files in the deep store, and load them again."),
            reset);
        break;
    case STOPPED:
        say_own(exam, c, "OFFLINE on some servers in the ideal state, as after a consumer's failure");
        shunt_cure(exam, add(exam, c, SHUNT_FINDING_STOPPED_REPLICAS, ""),
                   c->tables.items[0]->side == SHUNT_REALTIME ? "<POST /tables/{table}/forceCommit>"
                                                              : SHUNT_CURE_REBALANCE);
        break;
    default:
        say_own(exam, c, "not loaded on it");
        if (c->fault == MOVING || has_just_started(exam, c->server)) {
            report_loading(exam, c);
        } else {
            shunt_cure_by_restart(
                exam, add(exam, c, SHUNT_FINDING_MISSING_REPLICAS, "If its log shows no progress, restart it."),
                c->server);
        }
    }
}

void shunt_examine_replicas(shunt_exam *exam)
{
    inquiry q = {exam, exam->state,
                 .servers = shunt_advice_scratch(exam->advice, exam->state->server_limit, sizeof(suspect))};
    for (size_t i = 0; q.servers != NULL && i < exam->table_count; i++) {
        if (shunt_is_in_service(exam->healths[i]->table)) {
            study_table(&q, exam->healths[i]);
        }
    }
    for (const cause *c = q.newest; c != NULL && !exam->advice->failed; c = c->older) {
        if (c->affected > 0) {
            report(exam, c);
        }
    }
}
