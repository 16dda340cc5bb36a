#include "pipe/gateway/admission.h"

#include "common/base/log.h"
#include "pipe/delivery/changes.h"

typedef struct verdict {
    bool is_asked_for, is_carried;
    const char *cut_short; /* a pipe that cannot carry all of its share */
} verdict;

static bool weigh(const shunt_pipe_set *set, const shunt_change *change, verdict *out)
{
    shunt_arena arena = {0};
    bool fits = true;
    *out = (verdict){0};
    for (size_t i = 0; i < set->count && fits; i++) {
        const shunt_pipe *pipe = set->pipes[i];
        shunt_cut cut;
        shunt_arena_reset(&arena);
        fits = shunt_changes_cut(pipe->recipe, pipe->sink, false, change, &arena, &cut);
        out->is_asked_for |= (shunt_changes_taken(pipe->recipe, pipe->sink, false) >> change->kind & 1) != 0;
        out->is_carried |= !cut.is_empty;
        out->cut_short = cut.partial ? pipe->definition.name.ptr : out->cut_short;
    }
    shunt_arena_fini(&arena);
    return fits;
}

/* Adds what the catalogue has for these paths, each with an ending. */
static shunt_code add_known(shunt_gateway *gateway, shunt_query_kind kind, shunt_paths paths, shunt_str ending,
                            shunt_arena *arena, shunt_paths *out, shunt_error *err)
{
    shunt_catalogue_query query = {.kind = kind, .paths = paths, .limit = UINT64_MAX};
    shunt_result known = {0};
    shunt_code code = shunt_catalogue_answer(gateway->catalogue, &query, &(shunt_time_context){0}, &known, NULL, err);
    for (size_t at = 0; code == SHUNT_CODE_OK && at < known.cell_count; at += known.column_count) {
        code = shunt_paths_add(out, arena, shunt_path_join(arena, known.cells[at], ending)) ? code
                                                                                            : shunt_refuse_memory(err);
    }
    shunt_result_fini(&known);
    return code;
}

static shunt_code refuse_unasked(shunt_change_kind kind, shunt_error *err)
{
    return shunt_refuse(err, SHUNT_CODE_UNSUPPORTED,
                        "%s can erase data at the target, and no pipe asks for it; add %s to the 'inclusion' of a "
                        "pipe's source, as in 'inclusion'='all'",
                        shunt_change_name(kind), shunt_change_operation(kind));
}

static shunt_code refuse_partial(shunt_change_kind kind, const char *pipe, shunt_error *err)
{
    if (shunt_change_is_of_table(kind)) {
        return shunt_refuse(
            err, SHUNT_CODE_UNSUPPORTED,
            "at the target of the pipe %s, this %s would reach other sites' rows, or tables that the pipe "
            "does not send; use DELETE, or run it at the target",
            pipe, shunt_change_name(kind));
    }
    return shunt_refuse(
        err, SHUNT_CODE_UNSUPPORTED,
        "this %s would reach beyond the paths or the prefix of the pipe %s, and cannot be cut to them; %s",
        shunt_change_name(kind), pipe, kind == SHUNT_DELETE_DATABASE ? "use DELETE TIMESERIES" : "name narrower paths");
}

shunt_code shunt_gateway_admit_change(shunt_gateway *gateway, shunt_change *change, shunt_arena *arena,
                                      shunt_error *err)
{
    shunt_change_kind kind = change->kind;
    shunt_change weighed = *change;
    shunt_intake_settle(gateway->service.intake);
    /* A database's time to live is that of all below it, which is what a pipe can cut and rename. */
    if ((kind == SHUNT_SET_TTL || kind == SHUNT_UNSET_TTL) && !shunt_path_is_wild(change->paths.items[0]) &&
        add_known(gateway, SHUNT_QUERY_DATABASES, change->paths, SHUNT_STR(".**"), arena, &change->paths, err) ==
            SHUNT_CODE_OK) {
        weighed.paths = (shunt_paths){&change->paths.items[change->paths.count - 1], 1, 1};
    }
    verdict found;
    if (!weigh(gateway->pipes, &weighed, &found)) {
        return shunt_refuse_memory(err);
    }
    if (!shunt_change_can_erase(kind)) {
        if (found.cut_short != NULL) {
            shunt_log(SHUNT_LOG_WARNING,
                      "pipe %s: a %s is not sent for devices of which the pipe takes only some series", found.cut_short,
                      shunt_change_name(kind));
        }
        return SHUNT_CODE_OK;
    }
    if (!found.is_asked_for) {
        return refuse_unasked(kind, err);
    }
    if (found.cut_short != NULL) {
        bool is_named =
            kind <= SHUNT_DELETE_SERIES && add_known(gateway, SHUNT_QUERY_SERIES, change->paths, SHUNT_STR(""), arena,
                                                     &change->paths, err) == SHUNT_CODE_OK;
        return is_named ? SHUNT_CODE_OK : refuse_partial(kind, found.cut_short, err);
    }
    return found.is_carried ? SHUNT_CODE_OK
                            : shunt_refuse(err, SHUNT_CODE_UNSUPPORTED,
                                           "this %s lies outside the %s of every pipe "
                                           "whose 'inclusion' asks for it",
                                           shunt_change_name(kind),
                                           shunt_change_is_of_table(kind) ? "tables or the times"
                                                                          : "paths, the times or the prefix");
}
