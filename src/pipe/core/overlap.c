#include "pipe/core/overlap.h"

#include <string.h>

#include "pipe/model/path.h"
#include "pipe/model/table.h"

/* Patterns with many ** can meet in very many ways. */
enum { MAX_STEPS = 4096, MAX_DEPTH = 2 * SHUNT_MAX_PATTERN_NODES };

typedef struct meeting {
    shunt_overlap *overlap;
    shunt_buf made; /* the nodes so far, each before a dot */
    int steps;
} meeting;

static bool holds(const shunt_paths *paths, size_t from, shunt_str path)
{
    for (size_t i = from; i < paths->count; i++) {
        if (shunt_str_equal(paths->items[i], path)) {
            return true;
        }
    }
    return false;
}

static void emit(meeting *m, shunt_str rest, bool vague)
{
    shunt_overlap *overlap = m->overlap;
    shunt_str start = shunt_buf_str(&m->made);
    overlap->partial |= vague;
    overlap->failed |= m->made.failed;
    if (!vague && !overlap->failed) {
        shunt_str path = rest.ptr != NULL ? shunt_path_join(overlap->arena, start, rest)
                                          : shunt_arena_copy(overlap->arena, (shunt_str){start.ptr, start.len - 1});
        overlap->failed |= !shunt_paths_add(&overlap->paths, overlap->arena, path);
    }
}

/* Whether the first node takes all that the second does. */
static bool covers(shunt_str wide, shunt_str narrow)
{
    shunt_str rest = wide, core = narrow;
    bool open_before = shunt_str_strip_prefix(&rest, "*"), open_after = shunt_str_strip_suffix(&rest, "*");
    bool fits =
        (!shunt_str_strip_prefix(&core, "*") || open_before) && (!shunt_str_strip_suffix(&core, "*") || open_after);
    return shunt_str_is(wide, "*") || (fits && shunt_node_matches(wide, core));
}

/* False if two nodes other than ** take nothing in common. *vague is set if what they do take has no spelling. */
static bool meet_nodes(shunt_str a, shunt_str b, shunt_str *common, bool *vague)
{
    *common = covers(a, b) ? b : a;
    if (covers(a, b) || covers(b, a)) {
        return true;
    }
    bool both_prefixes = a.ptr[0] != '*' && b.ptr[0] != '*',
         both_suffixes = a.ptr[a.len - 1] != '*' && b.ptr[b.len - 1] != '*';
    *vague = true;
    return shunt_path_is_wild(a) && shunt_path_is_wild(b) && !both_prefixes && !both_suffixes;
}

/* `a` and `b` are what is left of the two patterns; absent once it is used up. */
static void meet(meeting *m, shunt_str a, shunt_str b, bool vague, int depth)
{
    if (a.ptr == NULL || b.ptr == NULL) {
        if (a.ptr == b.ptr) {
            emit(m, a, vague);
        }
        return;
    }
    if (shunt_str_is(a, "**") || shunt_str_is(b, "**") || shunt_str_equal(a, b)) {
        emit(m, shunt_str_is(a, "**") ? b : a, vague);
        return;
    }
    if (++m->steps > MAX_STEPS || depth > MAX_DEPTH) {
        m->overlap->partial = true;
        return;
    }
    shunt_str a_rest = a, b_rest = b, x, y, common;
    shunt_path_split(&a_rest, '.', &x);
    shunt_path_split(&b_rest, '.', &y);
    bool x_runs = shunt_str_is(x, "**"), y_runs = shunt_str_is(y, "**");
    common = x_runs ? y : x;
    if (x.len == 0 || y.len == 0 || (!x_runs && !y_runs && !meet_nodes(x, y, &common, &vague))) {
        return;
    }
    size_t before = m->made.len;
    shunt_buf_append(&m->made, common.ptr, common.len);
    shunt_buf_putc(&m->made, '.');
    meet(m, a_rest, b_rest, vague, depth + 1);
    if (x_runs) {
        meet(m, a, b_rest, vague, depth + 1);
    }
    if (y_runs) {
        meet(m, a_rest, b, vague, depth + 1);
    }
    m->made.len = before;
}

void shunt_overlap_patterns(shunt_overlap *overlap, shunt_str a, shunt_str b)
{
    meeting m = {.overlap = overlap};
    overlap->failed |= a.ptr == NULL || b.ptr == NULL;
    if (!overlap->failed) {
        meet(&m, a, b, false, 0);
    }
    shunt_buf_fini(&m.made);
}

/* A prefix takes the nodes that start with its last, and all below them. */
static void overlap_prefix(shunt_overlap *overlap, shunt_str path, shunt_str prefix)
{
    shunt_str parent, last;
    shunt_path_last(prefix, &parent, &last);
    if (last.len == prefix.len || last.len == 0) {
        shunt_overlap_patterns(
            overlap, path, shunt_path_join(overlap->arena, prefix, last.len == 0 ? SHUNT_STR("**") : SHUNT_STR(".**")));
        return;
    }
    if (last.ptr[0] == '`') { /* no wildcard can stand for the rest of a quoted node */
        shunt_overlap wider = {.arena = overlap->arena};
        shunt_overlap_patterns(
            &wider, path,
            shunt_path_join(overlap->arena, (shunt_str){prefix.ptr, prefix.len - last.len}, SHUNT_STR("**")));
        bool within = path.len >= prefix.len && memcmp(path.ptr, prefix.ptr, prefix.len) == 0;
        overlap->partial |= !within && (wider.partial || wider.paths.count > 0);
        overlap->failed |= wider.failed || (within && !shunt_paths_add(&overlap->paths, overlap->arena, path));
        return;
    }
    shunt_overlap_patterns(overlap, path, shunt_path_join(overlap->arena, prefix, SHUNT_STR("*")));
    shunt_overlap_patterns(overlap, path, shunt_path_join(overlap->arena, prefix, SHUNT_STR("*.**")));
}

/* With the inclusions, or with the exclusions. */
static shunt_overlap overlap_side(shunt_arena *arena, shunt_str path, const shunt_pattern *rules, bool excluded)
{
    shunt_overlap found = {.arena = arena};
    shunt_pattern_rule rule;
    shunt_str text;
    for (size_t i = 0; shunt_pattern_rule_at(rules, i, &rule, &text); i++) {
        if (shunt_is_table_path(text)) {
            continue;
        }
        if (rule == (excluded ? SHUNT_PATTERN_EXCLUDE : SHUNT_PATTERN_INCLUDE)) {
            shunt_overlap_patterns(&found, path, text);
        } else if (rule == (excluded ? SHUNT_PATTERN_EXCLUDE_PREFIX : SHUNT_PATTERN_INCLUDE_PREFIX)) {
            overlap_prefix(&found, path, text);
        }
    }
    if (holds(&found.paths, 0, path)) {
        found.paths.items[0] = path;
        found.paths.count = 1;
        found.partial = false;
    }
    return found;
}

static bool takes_series(const shunt_pattern *rules, shunt_str series)
{
    shunt_str device, name;
    shunt_path_last(series, &device, &name);
    return shunt_pattern_matches(rules, device.ptr, device.len, name.ptr, name.len);
}

void shunt_overlap_rules(shunt_overlap *overlap, shunt_str path, const shunt_pattern *rules)
{
    if (path.ptr == NULL || !shunt_path_is_wild(path)) {
        overlap->failed |=
            path.ptr == NULL || (takes_series(rules, path) && !shunt_paths_add(&overlap->paths, overlap->arena, path));
        return;
    }
    shunt_overlap included = overlap_side(overlap->arena, path, rules, false);
    overlap->partial |= included.partial;
    overlap->failed |= included.failed;
    for (size_t i = 0, first = overlap->paths.count; i < included.paths.count; i++) {
        shunt_str one = included.paths.items[i];
        shunt_overlap excluded = overlap_side(overlap->arena, one, rules, true);
        bool touched = excluded.partial || excluded.paths.count > 0;
        overlap->partial |= touched && !holds(&excluded.paths, 0, one);
        overlap->failed |= excluded.failed || (!touched && !holds(&overlap->paths, first, one) &&
                                               !shunt_paths_add(&overlap->paths, overlap->arena, one));
    }
}
