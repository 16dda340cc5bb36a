#include "routing/source/departures.h"

#include "routing/core/state.h"

/* 0 if it is not known. Helix writes -1 while an instance is alive. */
static int64_t offline_since(shunt_str history)
{
    shunt_arena arena = {0};
    shunt_znrecord record;
    int64_t since_ms = 0;
    bool is_known = history.len > 0 &&
                    shunt_znrecord_parse(history.ptr, history.len, &arena, &record, NULL) == SHUNT_OK &&
                    shunt_str_to_i64(shunt_fields_get(record.simple, "LAST_OFFLINE_TIME"), &since_ms);
    shunt_arena_fini(&arena);
    return is_known ? SHUNT_MAX(since_ms, 0) : 0;
}

/* Minions come and go, and no finding is about one that has gone. */
static bool has_gone(const shunt_state *state, uint32_t id)
{
    shunt_str name = shunt_names_get(state->server_names, id);
    const shunt_server *instance = shunt_server_get(state->servers, id);
    return instance->labels != NULL && instance->session == 0 && !shunt_str_strip_prefix(&name, "Minion_");
}

bool shunt_read_departures(const shunt_source *source, shunt_router *router)
{
    const shunt_snapshot *snapshot;
    if (source->peek == NULL || shunt_snapshot_acquire(router, &snapshot, NULL) != SHUNT_OK) {
        return false;
    }
    const shunt_state *state = &snapshot->state;
    shunt_buf path = {0}, history = {0};
    bool has_learnt = false, answers = state->liveness.knows_sessions;
    for (uint32_t id = 1, asked = 0; answers && id < state->server_limit && asked < SHUNT_MAX_DEPARTURES; id++) {
        if (!has_gone(state, id)) {
            continue;
        }
        const char *name = shunt_names_get(state->server_names, id).ptr;
        shunt_error ignored;
        asked++;
        shunt_buf_clear(&path);
        shunt_buf_clear(&history);
        shunt_buf_printf(&path, "INSTANCES/%s/HISTORY", name);
        answers = !path.failed && source->peek(source->state, shunt_buf_str(&path).ptr, &history, &ignored) == SHUNT_OK;
        int64_t since_ms = answers ? offline_since(shunt_buf_str(&history)) : 0;
        if (since_ms > 0) {
            shunt_router_note_session_end(router, name, since_ms);
            has_learnt = true;
        }
    }
    shunt_buf_fini(&path);
    shunt_buf_fini(&history);
    shunt_snapshot_release(snapshot);
    return has_learnt && answers;
}
