#include "pipe/core/change_cut.h"

#include "common/base/macros.h"
#include "pipe/core/overlap.h"

/* The series of a pattern that lie within the scope, by their names at the gateway. */
static shunt_overlap confine(shunt_str path, const shunt_scope *scope, shunt_arena *arena)
{
    shunt_overlap site = {.arena = arena}, found = {.arena = arena};
    shunt_overlap_patterns(&site, path,
                           scope->to.ptr != NULL ? shunt_path_join(arena, scope->from, SHUNT_STR(".**"))
                                                 : SHUNT_STR("root.**"));
    for (size_t i = 0; i < site.paths.count; i++) {
        shunt_overlap_rules(&found, site.paths.items[i], scope->pattern);
    }
    found.partial |= site.partial;
    found.failed |= site.failed;
    return found;
}

/* Turns a pattern of series back into an operand of the change. False if the change cannot be confined to it. */
static bool to_operand(shunt_change_kind kind, shunt_str path, shunt_str *part)
{
    shunt_str stem = *part, reach = shunt_change_reach(kind, path);
    if (reach.len > 0 && !shunt_str_strip_suffix(part, reach.ptr)) {
        return false;
    }
    switch (kind) {
    case SHUNT_SET_TTL:
    case SHUNT_UNSET_TTL:
        return reach.len > 0 ? shunt_str_equal(*part, path)
                             : shunt_str_strip_suffix(&stem, ".**") && !shunt_path_is_wild(stem);
    case SHUNT_SET_TEMPLATE:
    case SHUNT_UNSET_TEMPLATE:
        return !shunt_path_is_wild(*part);
    case SHUNT_DELETE_DATABASE:
        return shunt_str_equal(*part, path);
    default:
        return true;
    }
}

static bool cut_path(shunt_str path, const shunt_scope *scope, shunt_arena *arena, shunt_cut *out)
{
    shunt_change_kind kind = out->change.kind;
    shunt_overlap found = confine(shunt_path_join(arena, path, shunt_change_reach(kind, path)), scope, arena);
    out->partial |= found.partial;
    for (size_t i = 0; i < found.paths.count && !found.failed; i++) {
        shunt_str part = found.paths.items[i];
        /* Where the databases lie below a new prefix is the target's affair. */
        if (!to_operand(kind, path, &part) || (kind == SHUNT_DELETE_DATABASE && scope->to.ptr != NULL)) {
            out->partial = true;
            continue;
        }
        if (scope->to.ptr != NULL) {
            part =
                shunt_path_join(arena, scope->to, (shunt_str){part.ptr + scope->from.len, part.len - scope->from.len});
        }
        found.failed = !shunt_paths_add(&out->change.paths, arena, part);
    }
    return !found.failed;
}

static bool is_of_database(shunt_change_kind kind)
{
    return kind == SHUNT_TABLE_DROP_DATABASE || kind == SHUNT_TABLE_SET_DATABASE_TTL;
}

/* Whether it would erase what other sites, or other tables of this one, have at the target. */
static bool reaches_others(shunt_change_kind kind, const shunt_scope *scope)
{
    if (!shunt_change_can_erase(kind) || kind == SHUNT_TABLE_DELETE_ROWS || kind == SHUNT_TABLE_DELETE_DEVICES) {
        return false;
    }
    return scope->site.tag.ptr != NULL ||
           (is_of_database(kind) && (!scope->takes_whole_databases || scope->site.database.ptr != NULL));
}

static bool cut_table_change(const shunt_change *change, const shunt_scope *scope, shunt_arena *arena, shunt_cut *out)
{
    if (!shunt_pattern_reaches_below(scope->pattern, shunt_table_of(change->paths.items[0]))) {
        return true;
    }
    if (reaches_others(change->kind, scope)) {
        out->partial = true;
        return true;
    }
    shunt_buf path = {0}, spans = {0};
    bool fits = true;
    for (size_t i = 0; i < change->paths.count && fits; i++) {
        shunt_span times = shunt_change_times_at(change, i);
        times = (shunt_span){SHUNT_MAX(times.first, scope->times.first), SHUNT_MIN(times.last, scope->times.last)};
        if (times.first <= times.last) {
            path.len = 0;
            shunt_site_rewrite(&path, &scope->site, change->paths.items[i]);
            shunt_buf_be64(&spans, (uint64_t)times.first);
            shunt_buf_be64(&spans, (uint64_t)times.last);
            fits = shunt_paths_add(&out->change.paths, arena, shunt_arena_copy(arena, shunt_buf_str(&path)));
        }
    }
    if (change->kind == SHUNT_TABLE_DELETE_ROWS) {
        fits = fits && (out->change.clauses = shunt_arena_copy(arena, shunt_buf_str(&spans))).ptr != NULL;
    }
    out->is_empty = out->change.paths.count == 0;
    fits = fits && !path.failed && !spans.failed;
    shunt_buf_fini(&path);
    shunt_buf_fini(&spans);
    return fits;
}

bool shunt_change_cut(const shunt_change *change, const shunt_scope *scope, shunt_arena *arena, shunt_cut *out)
{
    *out = (shunt_cut){.change = *change, .is_empty = true};
    out->change.paths = (shunt_paths){0};
    if (shunt_change_is_of_table(change->kind)) {
        return cut_table_change(change, scope, arena, out);
    }
    out->change.times = (shunt_span){SHUNT_MAX(change->times.first, scope->times.first),
                                     SHUNT_MIN(change->times.last, scope->times.last)};
    if (out->change.times.first > out->change.times.last) {
        return true;
    }
    for (size_t i = 0; i < change->paths.count; i++) {
        if (!cut_path(change->paths.items[i], scope, arena, out)) {
            return false;
        }
    }
    out->is_empty = change->paths.count > 0 && out->change.paths.count == 0;
    return true;
}
