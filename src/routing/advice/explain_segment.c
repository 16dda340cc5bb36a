#include "routing/advice/explain_segment.h"

#include <stdlib.h>

#include "common/base/nearest.h"
#include "routing/advice/readiness.h"
#include "routing/core/query/tables.h"

typedef struct subject {
    shunt_advice *advice;
    const shunt_state *state;
    const shunt_table *table;
    const shunt_segment *row;
    uint32_t placement; /* 0 unless it is in the online set */
    shunt_members members;
    bool *blocked;
    uint32_t serving;
} subject;

static bool is_assigned(const shunt_table *table, uint32_t id)
{
    const shunt_segment *row = shunt_segment_get(table->segments, id);
    return row->ideal != 0 || row->external != 0;
}

uint32_t shunt_find_segment(const shunt_table *table, const char *name)
{
    shunt_str wanted = shunt_str_of(name);
    for (uint32_t id = 1, limit = shunt_column_limit(table->segments); id < limit; id++) {
        if (shunt_str_equal(shunt_names_get(table->names, id), wanted) && is_assigned(table, id)) {
            return id;
        }
    }
    return 0;
}

/* How many bytes two names share at their start and at their end. */
static size_t likeness(shunt_str a, shunt_str b)
{
    size_t most = SHUNT_MIN(a.len, b.len);
    size_t head = 0;
    size_t tail = 0;
    while (head < most && shunt_ascii_lower(a.ptr[head]) == shunt_ascii_lower(b.ptr[head])) {
        head++;
    }
    while (head + tail < most && a.ptr[a.len - 1 - tail] == b.ptr[b.len - 1 - tail]) {
        tail++;
    }
    return head + tail;
}

shunt_status shunt_fail_unknown_segment(const shunt_table *const *tables, size_t count, const char *name,
                                        shunt_error *err)
{
    /* An edit distance for each of millions would take seconds, so past the first few only the likeliest get one. */
    enum { ALWAYS_OFFERED = 1000 };
    shunt_nearest nearest = {.wanted = shunt_str_of(name)};
    size_t best = 0;
    for (const shunt_table *const *table = tables; table < tables + count; table++) {
        for (uint32_t id = 1, limit = shunt_column_limit((*table)->segments); id < limit; id++) {
            shunt_str each = shunt_names_get((*table)->names, id);
            size_t alike = likeness(each, nearest.wanted);
            if (is_assigned(*table, id) && (id <= ALWAYS_OFFERED || alike > best)) {
                shunt_nearest_offer(&nearest, each);
                best = SHUNT_MAX(best, alike);
            }
        }
    }
    if (nearest.best.ptr == NULL) {
        return shunt_fail(err, SHUNT_ERR_NOT_FOUND, "there is no segment '%.200s'", name);
    }
    return shunt_fail(err, SHUNT_ERR_NOT_FOUND, "there is no segment '%.200s'; did you mean '%.*s'?", name,
                      SHUNT_STR_ARG(nearest.best));
}

/* Replicas */

static const char *describe_block(subject *s, uint16_t server)
{
    const shunt_view *view = s->members.view;
    shunt_id_list blockers = {0};
    size_t capacity = 0;
    uint32_t id = s->placement;
    do {
        const shunt_placement *member = shunt_placement_get(view, id);
        shunt_replica_walk walk = shunt_replica_walk_over(s->state->replica_maps, member->ideal, member->external);
        while (!member->is_new && shunt_replica_walk_next(&walk)) {
            if (walk.server == server && !shunt_replica_serves(&walk)) {
                shunt_advice_append(s->advice, &blockers, &capacity, shunt_members_of(s->advice, &s->members, id));
            }
        }
        id = shunt_ring_link_get(view, id).next;
    } while (id != s->placement);
    shunt_advice_say(s->advice, "with strict replica groups it must also serve ");
    shunt_advice_say_names(s->advice, s->table->names, blockers);
    return shunt_advice_text(s->advice, ", and does not");
}

static void judge(subject *s, const shunt_replica_walk *walk, size_t position, shunt_replica_explanation *out)
{
    static const struct {
        const char *kind, *text;
    } words[] = {
        [SHUNT_VERDICT_SERVES] = {"serves", "it is loaded, and its server takes queries"},
        [SHUNT_VERDICT_OPTIONAL] = {"optional", "the segment is new, so the server is asked in case it has it by then"},
        [SHUNT_VERDICT_NOT_WANTED] = {"not-wanted", "the ideal state does not have it ONLINE or CONSUMING"},
        [SHUNT_VERDICT_NOT_LOADED] = {"not-loaded", "the external view does not have it ONLINE or CONSUMING"},
        [SHUNT_VERDICT_BLOCKED] = {"blocked", NULL},
        [SHUNT_VERDICT_NOT_ROUTABLE] = {"not-routable", NULL},
    };
    const char *standing = shunt_why_not_routable(s->state, walk->server);
    shunt_verdict verdict = shunt_replica_verdict(walk, shunt_placement_get(s->members.view, s->placement)->is_new,
                                                  s->table->config->strict, s->blocked[position], standing == NULL);
    *out = (shunt_replica_explanation){.server = walk->server,
                                       .ideal_state = shunt_replica_state_name(walk->wanted),
                                       .external_view = shunt_replica_state_name(walk->reported),
                                       .kind = words[verdict].kind,
                                       .text = words[verdict].text};
    if (s->placement == 0 && verdict != SHUNT_VERDICT_NOT_WANTED) {
        out->kind = "hidden";
        out->text = "lineage hides the segment";
    } else if (verdict == SHUNT_VERDICT_BLOCKED) {
        out->text = describe_block(s, walk->server);
    } else if (verdict == SHUNT_VERDICT_NOT_ROUTABLE) {
        out->text = shunt_advice_text(s->advice, "its server %s", standing);
    } else if (verdict <= SHUNT_VERDICT_OPTIONAL && !shunt_is_alive(s->state, walk->server)) {
        out->text = "brokers send it queries, as the external view says; but its server has no session, so they fail";
    } else if (verdict == SHUNT_VERDICT_NOT_LOADED && standing != NULL) {
        out->text = shunt_advice_text(s->advice, "%s, and its server %s", out->text, standing);
    }
    s->serving += s->placement != 0 && verdict == SHUNT_VERDICT_SERVES;
}

static int compare_replicas(const void *a, const void *b, void *state)
{
    return shunt_str_compare_java(
        shunt_str_of(shunt_server_name(state, ((const shunt_replica_explanation *)a)->server)),
        shunt_str_of(shunt_server_name(state, ((const shunt_replica_explanation *)b)->server)));
}

static const shunt_replica_explanation *list_replicas(subject *s)
{
    shunt_column maps = s->state->replica_maps;
    shunt_replica_walk walk = shunt_replica_walk_over(maps, s->row->ideal, s->row->external);
    shunt_replica_explanation *all = shunt_advice_alloc(s->advice, walk.ideal.count + walk.external.count, sizeof *all);
    s->blocked = shunt_advice_scratch(s->advice, walk.ideal.count, sizeof *s->blocked);
    if (all == NULL || s->blocked == NULL) {
        return NULL;
    }
    if (s->placement != 0 && s->table->config->strict) {
        shunt_find_blocked(maps, s->members.view, s->placement, s->blocked);
    }
    size_t count = 0;
    for (; shunt_replica_walk_next(&walk); count++) {
        judge(s, &walk, count, &all[count]);
    }
    /* The same walk with the two maps swapped finds what only the external view lists. */
    for (walk = shunt_replica_walk_over(maps, s->row->external, s->row->ideal); shunt_replica_walk_next(&walk);) {
        if (walk.reported == SHUNT_STATE_MISSING && walk.wanted != SHUNT_STATE_MISSING) {
            all[count++] = (shunt_replica_explanation){.server = walk.server,
                                                       .external_view = shunt_replica_state_name(walk.wanted),
                                                       .kind = "not-wanted",
                                                       .text = "the ideal state does not put it on this server"};
        }
    }
    qsort_r(all, count, sizeof *all, compare_replicas, (void *)s->state);
    for (size_t i = 1; i < count; i++) {
        all[i - 1].next = &all[i];
    }
    return count > 0 ? all : NULL;
}

/* The segment */

static const char *describe_outsider(const subject *s)
{
    if (s->row->ideal == 0) {
        return "It is not in the ideal state, so it is never routed.";
    }
    if ((s->row->flags & SHUNT_SEGMENT_HIDDEN) != 0) {
        return "Lineage hides it: it has been replaced, or is part of a replacement that has not been completed.";
    }
    return "The ideal state has no replica of it ONLINE or CONSUMING, so it is never routed.";
}

static void describe(const subject *s, shunt_segment_explanation *out)
{
    shunt_advice *advice = s->advice;
    const shunt_placement *placement = shunt_placement_get(s->members.view, s->placement);
    if (s->placement == 0) {
        out->kind = "not-routed";
        shunt_advice_say(advice, "%s", describe_outsider(s));
    } else {
        out->kind = s->serving > 0 ? "available" : placement->is_new ? "new" : "unavailable";
        shunt_advice_say(advice, "It is served by %u of its ", s->serving);
        shunt_advice_say_count(advice, placement->expected, "replica");
        shunt_advice_say(advice, ".");
    }
    if (placement->is_new) {
        int64_t since = *(const int64_t *)shunt_column_get(s->members.view->new_since, out->segment, sizeof since);
        shunt_advice_say(advice, " It is new, so no gauge counts it until all have loaded it, or until ");
        shunt_advice_say_time(advice, shunt_grace_end(since, s->state->settings.grace_ms));
        shunt_advice_say(advice, " UTC.");
    }
    if (placement->is_pruned) {
        shunt_advice_say(advice, " It has no rows, so every query prunes it.");
    } else if (shunt_segment_has_times(s->row)) {
        shunt_advice_say(advice, " Its time range is ");
        shunt_advice_say_time(advice, s->row->start_ms);
        shunt_advice_say(advice, " to ");
        shunt_advice_say_time(advice, s->row->end_ms);
        shunt_advice_say(advice, " UTC.");
    }
    out->text =
        shunt_advice_text(advice, "%s", s->table->disabled ? " The table is disabled, and takes no queries." : "");
}

shunt_status shunt_explain_segment(shunt_advice *advice, const shunt_snapshot *snapshot, const shunt_table *table,
                                   const char *segment, const shunt_segment_explanation **out, shunt_error *err)
{
    *out = NULL;
    shunt_status status = shunt_table_check_routable(table, true, err);
    if (status != SHUNT_OK) {
        return status;
    }
    uint32_t id = shunt_find_segment(table, segment);
    if (id == 0) {
        return shunt_fail_unknown_segment(&table, 1, segment, err);
    }
    subject s = {.advice = advice,
                 .state = &snapshot->state,
                 .table = table,
                 .row = shunt_segment_get(table->segments, id),
                 .placement = shunt_column_u32(table->views[0].cells, id) & ~SHUNT_CELL_PRUNED,
                 .members = {.view = &table->views[0]}};
    shunt_segment_explanation *made = shunt_advice_alloc(advice, 1, sizeof *made);
    if (made != NULL) {
        *made = (shunt_segment_explanation){.table = table, .segment = id, .replicas = list_replicas(&s)};
        describe(&s, made);
    }
    status = shunt_advice_finish(advice, SHUNT_OK, err);
    *out = status == SHUNT_OK ? made : NULL;
    return status;
}
