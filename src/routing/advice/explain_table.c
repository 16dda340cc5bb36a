/* The root causes of a table's health.
 *
 * A replica that is not loaded is laid to its server if that has many such, and otherwise to its segment. A cause then
 * takes the blame for each segment that it costs a replica: its own, and in a strict group all that share their
 * servers. So the work goes ring by ring, and outside strict groups each placement is a ring by itself. */
#include <stdlib.h>

#include "routing/advice/boundary.h"
#include "routing/advice/scope.h"
#include "routing/core/query/tables.h"

enum { FEW_SEGMENTS = 5 };

typedef struct cause {
    shunt_cause shown;
    struct cause *older;
    size_t server_capacity, segment_capacity, unavailable_capacity;
    uint32_t placement;   /* of a stuck segment; 0 for a server's cause */
    uint32_t last_blamed; /* so that no placement counts twice */
} cause;

/* A server's old segments in this table. */
typedef struct server_counts {
    uint32_t assigned, unloaded, errors;
    cause *cause;
    uint32_t last_ring; /* in which its cause was noted */
    uint32_t wanted_in; /* the last ring in which a segment wants it up */
} server_counts;

/* A cause keeps the server at this position from serving the ring. */
typedef struct fault {
    cause *cause;
    uint32_t position;
} fault;

typedef struct inquiry {
    shunt_advice *advice;
    const shunt_state *state;
    const shunt_table *table;
    const shunt_view *view;
    shunt_members members;
    server_counts *servers;
    cause *newest;
    size_t cause_count;
    fault *faults; /* of the present ring */
    size_t fault_count, fault_capacity;
} inquiry;

static bool is_old(const shunt_placement *placement)
{
    return placement->segments > 0 && !placement->is_new;
}

static shunt_replica_walk walk_over(const inquiry *q, const shunt_placement *placement)
{
    return shunt_replica_walk_over(q->state->replica_maps, placement->ideal, placement->external);
}

static void count_by_server(const inquiry *q)
{
    for (uint32_t id = 1; id <= q->view->highest_placement; id++) {
        const shunt_placement *placement = shunt_placement_get(q->view, id);
        for (shunt_replica_walk walk = walk_over(q, placement); is_old(placement) && shunt_replica_walk_next(&walk);) {
            server_counts *server = &q->servers[walk.server];
            uint32_t wanted = shunt_state_is_up(walk.wanted) ? placement->segments : 0;
            server->assigned += wanted;
            server->unloaded += shunt_replica_serves(&walk) ? 0 : wanted;
            server->errors += walk.reported == SHUNT_STATE_ERROR ? wanted : 0;
        }
    }
}

static bool is_down(const server_counts *server)
{
    return server->unloaded == server->assigned && server->errors == 0;
}

static bool is_servers_fault(const server_counts *server)
{
    return is_down(server) || server->unloaded > FEW_SEGMENTS;
}

static cause *new_cause(inquiry *q, uint32_t placement)
{
    cause *made = shunt_advice_alloc(q->advice, 1, sizeof *made);
    if (made != NULL) {
        *made = (cause){.older = q->newest, .placement = placement};
        q->newest = made;
        q->cause_count++;
    }
    return made;
}

static void add_server(inquiry *q, cause *c, uint32_t server)
{
    shunt_advice_append(q->advice, &c->shown.servers, &c->server_capacity, (shunt_id_list){&server, 1});
}

static void add_segments(inquiry *q, cause *c, uint32_t placement)
{
    shunt_advice_append(q->advice, &c->shown.segments, &c->segment_capacity,
                        shunt_members_of(q->advice, &q->members, placement));
}

static void note_fault(inquiry *q, cause *c, uint32_t position)
{
    fault *faults =
        shunt_arena_extend(&q->advice->scratch, q->faults, q->fault_count, &q->fault_capacity, sizeof *faults);
    q->advice->failed |= faults == NULL;
    if (faults != NULL) {
        q->faults = faults;
        q->faults[q->fault_count++] = (fault){c, position};
    }
}

/* The server's own cause, noted once for the ring; NULL if memory ran out. */
static cause *blame_server(inquiry *q, uint32_t id, uint32_t ring, uint32_t position)
{
    server_counts *server = &q->servers[id];
    if (server->cause == NULL && (server->cause = new_cause(q, 0)) != NULL) {
        add_server(q, server->cause, id);
    }
    if (server->cause != NULL && server->last_ring != ring) {
        server->last_ring = ring;
        note_fault(q, server->cause, position);
    }
    return server->cause;
}

static void find_faults(inquiry *q, uint32_t ring, uint32_t id)
{
    cause *stuck = NULL;
    shunt_replica_walk walk = walk_over(q, shunt_placement_get(q->view, id));
    for (uint32_t position = 0; !q->advice->failed && shunt_replica_walk_next(&walk); position++) {
        bool wanted = shunt_state_is_up(walk.wanted);
        if (wanted && shunt_why_not_routable(q->state, walk.server) != NULL) {
            blame_server(q, walk.server, ring, position);
        }
        if (shunt_replica_serves(&walk) || q->servers[walk.server].wanted_in != ring) {
            continue;
        }
        if (wanted && is_servers_fault(&q->servers[walk.server])) {
            cause *c = blame_server(q, walk.server, ring, position);
            if (c != NULL) {
                add_segments(q, c, id);
            }
            continue;
        }
        if (stuck == NULL && (stuck = new_cause(q, id)) != NULL) {
            add_segments(q, stuck, id);
        }
        if (stuck != NULL) {
            add_server(q, stuck, walk.server);
            note_fault(q, stuck, position);
        }
    }
}

static void lay_blame(inquiry *q, uint32_t id)
{
    const shunt_placement *placement = shunt_placement_get(q->view, id);
    shunt_replicas wanted = shunt_replicas_get(q->state->replica_maps, placement->ideal);
    shunt_placement_health health = shunt_health_of_placement(placement);
    for (const fault *f = q->faults; f != NULL && f < q->faults + q->fault_count; f++) {
        if (shunt_state_is_up(wanted.items[f->position].state) && f->cause->last_blamed != id) {
            shunt_cause *shown = &f->cause->shown;
            f->cause->last_blamed = id;
            shown->affected += placement->segments;
            shown->unavailable += health.unavailable ? placement->segments : 0;
            if (health.unavailable) {
                shunt_advice_append(q->advice, &shown->unavailable_segments, &f->cause->unavailable_capacity,
                                    shunt_members_of(q->advice, &q->members, id));
            }
            shown->without_redundancy += health.without_redundancy ? placement->segments : 0;
            shown->at_min_percent +=
                health.replicated && health.percent == q->view->lowest_percent ? placement->segments : 0;
        }
    }
}

static uint32_t next_in_ring(const inquiry *q, uint32_t id)
{
    return q->table->config->strict ? shunt_ring_link_get(q->view, id).next : id;
}

/* A replica that the ideal state has off blocks its server too, but that matters only if another segment wants it. */
static void mark_wanted(const inquiry *q, uint32_t ring, uint32_t id)
{
    for (shunt_replica_walk walk = walk_over(q, shunt_placement_get(q->view, id)); shunt_replica_walk_next(&walk);) {
        if (shunt_state_is_up(walk.wanted)) {
            q->servers[walk.server].wanted_in = ring;
        }
    }
}

static void study_ring(inquiry *q, uint32_t first, bool *seen)
{
    shunt_ids *old = &q->advice->ids;
    old->count = q->fault_count = 0;
    for (uint32_t id = first; !seen[id]; id = next_in_ring(q, id)) {
        seen[id] = true;
        if (is_old(shunt_placement_get(q->view, id))) {
            q->advice->failed |= !shunt_ids_push(old, id);
            mark_wanted(q, first, id);
        }
    }
    for (size_t i = 0; i < old->count; i++) {
        find_faults(q, first, old->items[i]);
    }
    for (size_t i = 0; i < old->count; i++) {
        lay_blame(q, old->items[i]);
    }
}

/* Words */

static void describe_server(const inquiry *q, shunt_cause *shown)
{
    shunt_advice *advice = q->advice;
    const server_counts *server = &q->servers[shown->servers.ids[0]];
    const char *standing = shunt_why_not_routable(q->state, shown->servers.ids[0]);
    shown->kind = standing != NULL ? "server-not-routable" : is_down(server) ? "server-down" : "server-behind";
    shunt_advice_say(advice, "%s ", shunt_server_name(q->state, shown->servers.ids[0]));
    if (standing != NULL) {
        shunt_advice_say(advice, "%s%s", standing, shown->segments.count > 0 ? ", and " : "");
    } else if (is_down(server)) {
        shunt_advice_say(advice, "is down, or has only just started: it ");
    }
    if (shown->segments.count > 0 && is_down(server)) {
        shunt_advice_say(advice, "has loaded none of its segments");
    } else if (shown->segments.count > 0) {
        shunt_advice_say(advice, "lacks ");
        shunt_advice_say_count(advice, server->unloaded, "segment");
        if (server->errors > 0) {
            shunt_advice_say(advice, ", with ");
            shunt_advice_say_count(advice, server->errors, "replica");
            shunt_advice_say(advice, " in ERROR");
        }
    }
}

/* Names the cause's servers on which the segment is in one state. Returns whether there are any. */
static bool say_servers(const inquiry *q, const cause *c, bool wanted, shunt_replica_state state, bool is_first)
{
    shunt_advice *advice = q->advice;
    shunt_ids *found = &advice->ids;
    found->count = 0;
    size_t at = 0;
    shunt_replica_walk walk = walk_over(q, shunt_placement_get(q->view, c->placement));
    while (at < c->shown.servers.count && shunt_replica_walk_next(&walk)) {
        if (walk.server == c->shown.servers.ids[at]) {
            at++;
            if (shunt_state_is_up(walk.wanted) == wanted && (!wanted || walk.reported == state)) {
                advice->failed |= !shunt_ids_push(found, walk.server);
            }
        }
    }
    if (found->count > 0) {
        const char *name = state == SHUNT_STATE_MISSING ? "missing" : shunt_replica_state_name(state);
        shunt_advice_say(advice, "%s%s on ", is_first ? "" : ", and ", wanted ? name : "off in the ideal state");
        shunt_sort_by_name(q->state->server_names, found->items, found->count);
        shunt_advice_say_names(advice, q->state->server_names, (shunt_id_list){found->items, found->count});
    }
    return found->count > 0;
}

static void describe_segments(const inquiry *q, cause *c)
{
    c->shown.kind = "segment-stuck";
    shunt_advice_say_names(q->advice, q->table->names, c->shown.segments);
    shunt_advice_say(q->advice, c->shown.segments.count == 1 ? " is " : " are ");
    bool said = false;
    for (shunt_replica_state state = SHUNT_STATE_MISSING; state <= SHUNT_STATE_OTHER; state++) {
        said |= say_servers(q, c, true, state, !said);
    }
    say_servers(q, c, false, SHUNT_STATE_MISSING, !said);
    shunt_sort_by_name(q->state->server_names, (uint32_t *)c->shown.servers.ids, c->shown.servers.count);
}

static void describe(const inquiry *q, cause *c)
{
    if (c->placement != 0) {
        describe_segments(q, c);
    } else {
        describe_server(q, &c->shown);
    }
    bool routable = c->placement != 0 || shunt_why_not_routable(q->state, c->shown.servers.ids[0]) == NULL;
    if (routable && c->shown.affected > c->shown.segments.count) {
        shunt_advice_say(q->advice, ". Strict replica groups then keep %s from ",
                         c->shown.servers.count == 1 ? "that server" : "those servers");
        shunt_advice_say_count(q->advice, c->shown.affected - c->shown.segments.count, "more segment");
    }
    c->shown.text = shunt_advice_text(q->advice, ".");
}

static int compare_causes(const void *first, const void *second)
{
    const shunt_cause *a = *(const shunt_cause *const *)first;
    const shunt_cause *b = *(const shunt_cause *const *)second;
    int order = SHUNT_ORDER(b->affected, a->affected);
    order = order != 0 ? order : SHUNT_ORDER(b->unavailable, a->unavailable);
    return order != 0 ? order : strcmp(a->text, b->text);
}

static const shunt_cause *rank(const inquiry *q)
{
    shunt_cause **ranked = shunt_advice_scratch(q->advice, q->cause_count, sizeof *ranked);
    if (q->advice->failed) {
        return NULL;
    }
    size_t count = 0;
    for (cause *c = q->newest; c != NULL; c = c->older) {
        if (c->shown.affected > 0) {
            describe(q, c);
            ranked[count++] = &c->shown;
        }
    }
    qsort(ranked, count, sizeof *ranked, compare_causes);
    for (size_t i = 1; i < count; i++) {
        ranked[i - 1]->next = ranked[i];
    }
    return count > 0 ? ranked[0] : NULL;
}

static const shunt_cause *find_causes(shunt_advice *advice, const shunt_state *state, const shunt_table *table)
{
    const shunt_view *view = &table->views[0];
    if (view->lowest_percent == 100 && view->unavailable == 0) {
        return NULL;
    }
    inquiry q = {.advice = advice, .state = state, .table = table, .view = view, .members = {.view = view}};
    q.servers = shunt_advice_scratch(advice, state->server_limit, sizeof *q.servers);
    bool *seen = shunt_advice_scratch(advice, view->highest_placement + 1, sizeof *seen);
    if (q.servers == NULL || seen == NULL) {
        return NULL;
    }
    count_by_server(&q);
    for (uint32_t id = 1; id <= view->highest_placement; id++) {
        const shunt_placement *placement = shunt_placement_get(view, id);
        if (!seen[id] && is_old(placement) && placement->candidates.count < placement->expected) {
            study_ring(&q, id, seen);
        }
    }
    return rank(&q);
}

shunt_status shunt_explain_table(shunt_advice *advice, const shunt_snapshot *snapshot, const shunt_table *table,
                                 const shunt_table_explanation **out, shunt_error *err)
{
    shunt_table_explanation *made = shunt_advice_alloc(advice, 1, sizeof *made);
    if (made != NULL) {
        shunt_error why;
        bool routable = shunt_table_check_routable(table, false, &why) == SHUNT_OK;
        made->table = table;
        if (!routable || shunt_loses_replica_groups(advice, table, NULL, &why)) {
            made->fault = shunt_advice_text(advice, "%s", why.message);
        }
        made->causes = routable ? find_causes(advice, &snapshot->state, table) : NULL;
        made->boundary = shunt_explain_boundary(advice, &snapshot->state, table);
    }
    shunt_status status = shunt_advice_finish(advice, SHUNT_OK, err);
    *out = status == SHUNT_OK ? made : NULL;
    return status;
}
