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

bool shunt_change_cut(const shunt_change *change, const shunt_scope *scope, shunt_arena *arena, shunt_cut *out)
{
    *out = (shunt_cut){.change = *change, .is_empty = true};
    out->change.paths = (shunt_paths){0};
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
