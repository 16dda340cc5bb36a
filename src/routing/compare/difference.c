#include "routing/compare/difference.h"

#include "routing/report/answer.h"

const shunt_difference_kind shunt_difference_kinds[SHUNT_DIFFERENCE_COUNT] = {
    [SHUNT_DIFFERENCE_NOT_ROUTED] = {"not-routed", "the broker has no routing for it", NULL},
    [SHUNT_DIFFERENCE_MISSING_SEGMENTS] = {"missing-segments", "the broker leaves out segments that are served", NULL},
    [SHUNT_DIFFERENCE_EXTRA_SEGMENTS] = {"extra-segments", "the broker routes segments that are gone or replaced",
                                         NULL},
    [SHUNT_DIFFERENCE_ROUTED_TWICE] = {"routed-twice", "the broker sends segments to two servers at once", NULL},
    [SHUNT_DIFFERENCE_WRONG_SERVER] = {"wrong-server", "the broker sends segments to servers that do not serve them",
                                       NULL},
    [SHUNT_DIFFERENCE_UNUSED_SERVER] =
        {"unused-server",
         "the broker does not use servers that serve it; it may also have excluded them, "
         "or select adaptively",
         NULL},
    [SHUNT_DIFFERENCE_BOUNDARY] = {"time-boundary", "the time boundaries differ", NULL},
    [SHUNT_DIFFERENCE_ERROR] = {"error", "only one side can route it", NULL},
    [SHUNT_DIFFERENCE_STALE] = {"stale", "shunt cannot read one of its znodes, so it cannot vouch for the broker",
                                NULL},
    [SHUNT_DIFFERENCE_DISABLED_SERVER] =
        {"disabled-server", "the broker uses servers that take no queries",
         "Pinot misses the disabling of a server while another is excluded, and keeps a "
         "server whose config does not parse"},
    [SHUNT_DIFFERENCE_STILL_NEW] = {"still-new",
                                    "the broker treats segments as new, and does not report them unavailable",
                                    "Pinot ends a new segment's grace only when its table changes, and counts it from "
                                    "when that broker first saw it"},
    [SHUNT_DIFFERENCE_BOUNDARY_AHEAD] = {"boundary-ahead", "the broker's time boundary is later",
                                         "when Pinot rebuilds a table's routing, it counts offline segments that no "
                                         "server has loaded; it also remembers those that were served once"},
    [SHUNT_DIFFERENCE_OVER_PRUNED] = {"over-pruned", "the broker prunes segments that can hold matching rows",
                                      "Pinot does so for an unsorted IN or a NOT on the time column, for bounds finer "
                                      "than a millisecond, and for a partition value in an unusual spelling"},
    [SHUNT_DIFFERENCE_LOSES_ROWS] = {"loses-rows", "a stock broker loses rows of this query",
                                     "the broker rewrites a real query's filter, which its debug routes do not show"},
};

void shunt_differences_add(shunt_differences *found, shunt_difference kind, const char *what)
{
    shunt_str key = shunt_str_of(what);
    if (shunt_map_get(&found->of[kind], key) != NULL ||
        (found->earlier != NULL && shunt_map_get(&found->earlier->of[kind], key) == NULL)) {
        return;
    }
    key = shunt_arena_copy(&found->arena, key);
    found->failed |= key.ptr == NULL || !shunt_map_put(&found->of[kind], key, found);
}

/* Whether the server's config is there and lets it take queries. Only asked about a pick that is already wrong. */
static bool is_routable(const shunt_snapshot *snapshot, const char *server)
{
    for (uint32_t id = 1; id < shunt_snapshot_server_limit(snapshot); id++) {
        const char *name = shunt_snapshot_server_name(snapshot, id);
        if (name != NULL && strcmp(name, server) == 0) {
            return shunt_snapshot_server_routable(snapshot, id);
        }
    }
    return false;
}

typedef struct sides {
    const shunt_comparand *what;
    shunt_picks ours, theirs;
    bool has_new;
} sides;

/* A new segment is optional on some request, or left out when its server is not contacted. */
static bool is_always_required(const sides *s, const shunt_picked_segment *ours)
{
    return ours != NULL && ours->required_in == s->ours.answers;
}

static void judge_pick(shunt_differences *found, const sides *s, const char *segment, const shunt_pick *pick)
{
    const shunt_picked_segment *ours = shunt_map_get(&s->ours.segments, shunt_str_of(segment));
    if (pick->optional && ours != NULL) {
        if (ours->unavailable || (is_always_required(s, ours) && !s->has_new)) {
            shunt_differences_add(found, SHUNT_DIFFERENCE_STILL_NEW, segment);
        }
    } else if (ours == NULL) {
        if (!pick->optional || !s->has_new) {
            shunt_differences_add(found, SHUNT_DIFFERENCE_EXTRA_SEGMENTS, segment);
        }
    } else if (!shunt_picked_as_required(ours, pick->server)) {
        shunt_error text;
        if (shunt_map_get(&s->ours.servers, shunt_str_of(pick->server)) == NULL &&
            !is_routable(s->what->snapshot, pick->server)) {
            shunt_differences_add(found, SHUNT_DIFFERENCE_DISABLED_SERVER, pick->server);
        } else {
            shunt_error_set(&text, SHUNT_OK, "%s on %s", segment, pick->server);
            shunt_differences_add(found, SHUNT_DIFFERENCE_WRONG_SERVER, text.message);
        }
    }
}

static void judge_ours(shunt_differences *found, const sides *s)
{
    for (size_t i = 0; i < s->ours.segments.count; i++) {
        shunt_map_entry entry = s->ours.segments.entries[i];
        const shunt_picked_segment *ours = entry.value;
        bool is_required = is_always_required(s, ours);
        if (is_required && shunt_map_get(&s->theirs.segments, entry.key) == NULL) {
            shunt_differences_add(
                found, s->what->sql != NULL ? SHUNT_DIFFERENCE_OVER_PRUNED : SHUNT_DIFFERENCE_MISSING_SEGMENTS,
                entry.key.ptr);
            continue;
        }
        /* A broker whose picks never vary uses a fixed replica, and is right to leave the others alone. */
        bool expects_all = is_required && s->theirs.varied && s->what->sql == NULL;
        for (const shunt_pick *pick = ours->picks; expects_all && pick != NULL; pick = pick->next) {
            if (shunt_map_get(&s->theirs.servers, shunt_str_of(pick->server)) == NULL) {
                shunt_differences_add(found, SHUNT_DIFFERENCE_UNUSED_SERVER, pick->server);
            }
        }
    }
}

static void judge_theirs(shunt_differences *found, const sides *s)
{
    for (size_t i = 0; i < s->theirs.segments.count; i++) {
        shunt_map_entry entry = s->theirs.segments.entries[i];
        const shunt_picked_segment *theirs = entry.value;
        if (theirs->twice) {
            shunt_differences_add(found, SHUNT_DIFFERENCE_ROUTED_TWICE, entry.key.ptr);
        }
        for (const shunt_pick *pick = theirs->picks; pick != NULL; pick = pick->next) {
            judge_pick(found, s, entry.key.ptr, pick);
        }
    }
}

static shunt_status judge_boundary(shunt_differences *found, const shunt_comparand *what, shunt_error *err)
{
    shunt_str name = shunt_str_of(shunt_table_name(what->table));
    if (!shunt_str_strip_suffix(&name, "_OFFLINE")) {
        return SHUNT_OK;
    }
    shunt_buf value = {0};
    shunt_status status = shunt_boundary_of_broker(what->broker, shunt_table_name(what->table), &value, err);
    shunt_str theirs = shunt_buf_str(&value);
    shunt_str ours = shunt_str_of(shunt_state_of(what->table).time_value);
    if (status == SHUNT_OK && !shunt_str_equal(ours, theirs)) {
        /* Right for numbers, and for the date patterns that Pinot accepts, which must sort as text. */
        bool is_ahead = theirs.len > ours.len || (theirs.len == ours.len && shunt_str_compare_java(theirs, ours) > 0);
        shunt_error text;
        shunt_error_set(&text, SHUNT_OK, "%s at the broker, %s here", theirs.len > 0 ? theirs.ptr : "none",
                        ours.len > 0 ? ours.ptr : "none");
        shunt_differences_add(found, is_ahead ? SHUNT_DIFFERENCE_BOUNDARY_AHEAD : SHUNT_DIFFERENCE_BOUNDARY,
                              text.message);
    }
    shunt_buf_fini(&value);
    return status;
}

static shunt_status judge(shunt_differences *found, sides *s, shunt_error *err)
{
    const shunt_comparand *what = s->what;
    shunt_error ours = {0};
    shunt_error theirs = {0};
    theirs.status = shunt_picks_of_broker(&s->theirs, what->broker, shunt_table_name(what->table), what->sql, &theirs);
    if (theirs.status != SHUNT_OK && theirs.status != SHUNT_ERR_NOT_FOUND && theirs.status != SHUNT_ERR_INVALID) {
        return shunt_fail(err, theirs.status, "%s", theirs.message);
    }
    if (shunt_picks_of_snapshot(&s->ours, what->snapshot, what->table, what->sql, what->now_ms, &ours) ==
        SHUNT_ERR_NO_MEMORY) {
        return shunt_fail_memory(err);
    }
    if (ours.status == SHUNT_OK && theirs.status == SHUNT_ERR_NOT_FOUND) {
        shunt_differences_add(found, SHUNT_DIFFERENCE_NOT_ROUTED, "");
    } else if ((ours.status == SHUNT_OK) != (theirs.status == SHUNT_OK)) {
        shunt_error *fault = ours.status != SHUNT_OK ? &ours : &theirs;
        shunt_error_wrap(fault, "%s", fault == &ours ? "shunt" : "the broker");
        shunt_differences_add(found, SHUNT_DIFFERENCE_ERROR, fault->message);
    } else if (ours.status == SHUNT_OK) {
        judge_ours(found, s);
        if (what->sql == NULL) {
            judge_theirs(found, s);
            return judge_boundary(found, what, err);
        }
    }
    return SHUNT_OK;
}

shunt_status shunt_differences_find(shunt_differences *found, const shunt_comparand *what, shunt_error *err)
{
    shunt_table_state state = shunt_state_of(what->table);
    sides s = {.what = what, .has_new = state.new_segments > 0};
    shunt_status status = SHUNT_OK;
    if (state.stale_path != NULL) {
        shunt_differences_add(found, SHUNT_DIFFERENCE_STALE, state.stale_path);
    } else {
        status = judge(found, &s, err);
    }
    shunt_picks_fini(&s.ours);
    shunt_picks_fini(&s.theirs);
    return status == SHUNT_OK && found->failed ? shunt_fail_memory(err) : status;
}

bool shunt_differences_any(const shunt_differences *found)
{
    for (size_t kind = 0; kind < SHUNT_DIFFERENCE_COUNT; kind++) {
        if (found->of[kind].count > 0) {
            return true;
        }
    }
    return false;
}

void shunt_differences_fini(shunt_differences *found)
{
    for (size_t kind = 0; kind < SHUNT_DIFFERENCE_COUNT; kind++) {
        shunt_map_fini(&found->of[kind]);
    }
    shunt_arena_fini(&found->arena);
    *found = (shunt_differences){0};
}
