#include "pipe/delivery/checkpoint.h"

#include <stdlib.h>

#include "common/base/log.h"
#include "pipe/rejects/version1.h"

enum { STOPPED = 1, TRUSTED = 2, RESEND_WANTED = 4 }; /* the last only in version 1 */

static void put_clause(shunt_buf *out, int64_t given_ns, const shunt_attributes *attributes)
{
    shunt_buf_be64(out, (uint64_t)given_ns);
    shunt_buf_be32(out, (uint32_t)attributes->count);
    for (size_t i = 0; i < attributes->count; i++) {
        shunt_buf_sized(out, attributes->items[i].key);
        shunt_buf_sized(out, attributes->items[i].value);
    }
}

static void put_pipe(shunt_pipe *pipe, shunt_buf *out)
{
    shunt_consumer_state state = shunt_consumer_read(&pipe->consumer);
    const shunt_pipe_definition *definition = &pipe->definition;
    shunt_buf_u8(out, (state.stopped ? STOPPED : 0) | (definition->trusted ? TRUSTED : 0));
    shunt_buf_sized(out, definition->name);
    shunt_buf_be64(out, (uint64_t)definition->created_ms);
    shunt_buf_be64(out, definition->history_end);
    for (shunt_clause clause = 0; clause < SHUNT_CLAUSES; clause++) {
        put_clause(out, definition->given_ns[clause], &definition->clauses[clause]);
    }
    for (const shunt_recipe *recipe = pipe->recipe;
         recipe->former != NULL && recipe->from > state.progress.marks[0].position; recipe = recipe->former) {
        shunt_buf_be64(out, recipe->from);
        for (size_t clause = 0; clause < SHUNT_RECIPE_CLAUSES; clause++) {
            put_clause(out, recipe->former->clocks[clause].now_ns, &recipe->former->clauses[clause]);
        }
    }
    shunt_buf_be64(out, 0);
}

static shunt_status get_clauses(shunt_reader *in, size_t count, shunt_pipe_definition *definition, shunt_arena *arena,
                                shunt_error *err)
{
    shunt_status status = SHUNT_OK;
    for (size_t clause = 0; clause < count; clause++) {
        definition->given_ns[clause] = (int64_t)shunt_reader_be64(in);
        for (uint32_t left = shunt_reader_be32(in); left > 0 && !in->failed && status == SHUNT_OK; left--) {
            shunt_str key = shunt_reader_sized(in), value = shunt_reader_sized(in);
            status = shunt_attributes_set(&definition->clauses[clause], arena, key, value, err);
        }
    }
    return status;
}

/* No other thread runs yet. */
static shunt_status get_state(shunt_reader *in, unsigned flags, shunt_pipe *pipe, shunt_arena *arena, shunt_error *err)
{
    uint32_t version = pipe->dir->state.version;
    for (uint64_t until; version > 1 && (until = shunt_reader_be64(in)) != 0;) {
        shunt_pipe_definition former = {0};
        if (get_clauses(in, SHUNT_RECIPE_CLAUSES, &former, arena, err) != SHUNT_OK ||
            shunt_pipe_add_former(pipe, &former, until, err) != SHUNT_OK) {
            return err->status;
        }
    }
    shunt_consumer_state *state = &pipe->consumer.state;
    state->stopped = (flags & STOPPED) != 0;
    if (!shunt_progress_load(&state->progress, version, in)) {
        return shunt_fail_memory(err);
    }
    pipe->rated_points = state->progress.counts.delivered;
    shunt_str resend = version > 1 ? shunt_reader_sized(in) : (shunt_str){0};
    return resend.len > 0 || (flags & RESEND_WANTED) != 0 ? shunt_consumer_ask_resend(&pipe->consumer, resend, err)
                                                          : SHUNT_OK;
}

static shunt_status get_pipe(shunt_reader *in, shunt_pipe_set *set, shunt_error *err)
{
    unsigned flags = shunt_reader_u8(in);
    shunt_pipe_definition definition = {.trusted = (flags & TRUSTED) != 0};
    definition.name = shunt_reader_sized(in);
    definition.created_ms = (int64_t)shunt_reader_be64(in);
    definition.history_end = shunt_reader_be64(in);
    shunt_arena arena = {0};
    shunt_buf notes = {0};
    shunt_pipe *pipe = NULL;
    shunt_status status = get_clauses(in, SHUNT_CLAUSES, &definition, &arena, err);
    if (status == SHUNT_OK && !in->failed &&
        (status = shunt_pipe_new(&set->dir, &definition, &notes, &pipe, err)) == SHUNT_OK) {
        set->pipes[set->count++] = pipe;
        status = get_state(in, flags, pipe, &arena, err);
        shunt_error refusal;
        if (shunt_pipe_vet(pipe, &notes, &refusal) != SHUNT_OK) {
            shunt_error_wrap(&refusal, "it is stopped, and keeps its backlog, until ALTER PIPE mends this");
            shunt_consumer_report(&pipe->consumer, &refusal, false);
            pipe->consumer.state.stopped = true;
        }
    }
    if (status != SHUNT_OK) {
        shunt_error_wrap(err, "the saved pipe %.*s", SHUNT_STR_ARG(definition.name));
    }
    shunt_arena_fini(&arena);
    shunt_buf_fini(&notes);
    return status;
}

static shunt_status open_rejects(shunt_pipe_set *set, shunt_error *err)
{
    for (size_t i = 0; i < set->count; i++) {
        shunt_pipe *pipe = set->pipes[i];
        if (shunt_rejects_open(&set->dir.reject_room, pipe->definition.name.ptr, &pipe->consumer.state.progress.rejects,
                               &pipe->rejects, err) != SHUNT_OK) {
            return err->status;
        }
    }
    return SHUNT_OK;
}

/* Version 1 kept rejects as JSON, and let some sources take rows that their attributes rule out. */
static shunt_status migrate(shunt_pipe_set *set, shunt_error *err)
{
    const char *directory = set->dir.reject_room.directory;
    for (size_t i = 0; i < set->count; i++) {
        shunt_pipe *pipe = set->pipes[i];
        shunt_progress *progress = &pipe->consumer.state.progress;
        if (shunt_rejects_import(pipe->rejects, directory, pipe->definition.name.ptr, set->dir.precision, err) !=
            SHUNT_OK) {
            return err->status;
        }
        progress->rejects = shunt_rejects_get_stats(pipe->rejects).held;
        if (shunt_attributes_get(&pipe->definition.clauses[SHUNT_SOURCE],
                                 "inclusion|inclusion.exclusion|start-time|end-time")
                    .ptr != NULL &&
            !shunt_progress_is_counting(progress)) {
            shunt_progress_recount(progress, set->totals.end);
        }
    }
    for (int copy = 0; copy < 2; copy++) {
        if (shunt_checkpoint_save(set, &(shunt_standpoint){0}, err) != SHUNT_OK) {
            return err->status;
        }
    }
    for (size_t i = 0; i < set->count; i++) {
        shunt_rejects_delete_imported(directory, set->pipes[i]->definition.name.ptr);
    }
    return SHUNT_OK;
}

static shunt_status decode(shunt_pipe_set *set, shunt_str saved, shunt_error *err)
{
    shunt_reader in = shunt_reader_over(saved);
    shunt_totals *totals = &set->totals;
    uint64_t *const numbers[] = {&totals->end, &totals->accepted, &totals->unwanted, &totals->unclaimed_from,
                                 &totals->unclaimed};
    set->dir.precision = shunt_reader_u8(&in);
    for (size_t i = 0; i < SHUNT_COUNT(numbers); i++) {
        *numbers[i] = shunt_reader_be64(&in);
    }
    while (in.left > 0 && set->count < SHUNT_MAX_PIPES && set->dir.precision <= SHUNT_PRECISION_NS) {
        if (get_pipe(&in, set, err) != SHUNT_OK) {
            return err->status;
        }
    }
    return in.failed || in.left > 0 || set->dir.precision > SHUNT_PRECISION_NS
               ? shunt_fail(err, SHUNT_ERR_CORRUPT, "%s: the saved state is malformed", set->dir.data)
               : SHUNT_OK;
}

shunt_status shunt_checkpoint_restore(const shunt_storage_options *options, const shunt_zone *zone,
                                      shunt_pipe_set **out, shunt_error *err)
{
    shunt_pipe_set *set = *out = calloc(1, sizeof *set);
    if (set == NULL) {
        return shunt_fail_memory(err);
    }
    pthread_mutex_init(&set->lock, NULL);
    shunt_buf saved = {0};
    bool opened = shunt_data_dir_open(&set->dir, options, zone, &saved, err) == SHUNT_OK &&
                  (saved.len == 0 || decode(set, shunt_buf_str(&saved), err) == SHUNT_OK) &&
                  shunt_data_dir_open_journal(&set->dir, set->totals.end, err) == SHUNT_OK &&
                  open_rejects(set, err) == SHUNT_OK && (set->dir.state.version != 1 || migrate(set, err) == SHUNT_OK);
    if (opened && saved.len == 0) {
        set->totals.end = set->totals.unclaimed_from = shunt_journal_get_extent(set->dir.journal).start;
    }
    shunt_buf_fini(&saved);
    return opened ? SHUNT_OK : err->status;
}

static shunt_status save(shunt_pipe_set *set, bool lean, shunt_standpoint *saved, shunt_error *err)
{
    shunt_buf bytes = {0};
    shunt_state_file_begin(&bytes);
    shunt_buf_u8(&bytes, (uint8_t)set->dir.precision);
    shunt_standpoint now = shunt_pipe_set_survey(set, put_pipe, lean, &bytes);
    shunt_status status = shunt_journal_sync(set->dir.journal, err);
    for (size_t i = 0; i < set->count && status == SHUNT_OK; i++) {
        status = shunt_rejects_sync(set->pipes[i]->rejects, err);
    }
    if (status == SHUNT_OK && (status = shunt_state_file_write(&set->dir.state, &bytes, err)) == SHUNT_OK) {
        *saved = now;
        saved->changes = lean ? UINT64_MAX : now.changes;
    }
    for (size_t i = 0; i < set->count && status == SHUNT_OK; i++) {
        status = shunt_rejects_trim(set->pipes[i]->rejects, shunt_consumer_saved(&set->pipes[i]->consumer), err);
    }
    shunt_buf_fini(&bytes);
    return status;
}

shunt_status shunt_checkpoint_save(shunt_pipe_set *set, shunt_standpoint *saved, shunt_error *err)
{
    shunt_status status = save(set, false, saved, err);
    if (status == SHUNT_ERR_TOO_BIG && shunt_reserve_spend(&set->dir.reserve)) {
        status = save(set, false, saved, err);
    }
    /* Without the processors' state it fits the room that the files hold. That lets the journal be freed, and then the
     * next is whole. */
    if (status == SHUNT_ERR_TOO_BIG && shunt_pipe_set_survey(set, NULL, false, NULL).floor > saved->floor) {
        shunt_log(SHUNT_LOG_WARNING, "%s; the state of the processors is left out until there is room", err->message);
        status = save(set, true, saved, err);
    }
    return status;
}
