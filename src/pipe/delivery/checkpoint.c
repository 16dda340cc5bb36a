#include "pipe/delivery/checkpoint.h"

#include <stdlib.h>

enum { STOPPED = 1, TRUSTED = 2, RESEND_WANTED = 4 };

static void put_pipe(shunt_pipe *pipe, shunt_buf *out)
{
    shunt_consumer_state state = shunt_consumer_read(&pipe->consumer);
    const shunt_pipe_definition *definition = &pipe->definition;
    shunt_buf_u8(out, (state.stopped ? STOPPED : 0) | (definition->trusted ? TRUSTED : 0) |
                          (state.resend_wanted ? RESEND_WANTED : 0));
    shunt_buf_sized(out, definition->name);
    shunt_buf_be64(out, (uint64_t)definition->created_ms);
    shunt_buf_be64(out, definition->history_end);
    for (shunt_clause clause = 0; clause < SHUNT_CLAUSES; clause++) {
        const shunt_attributes *attributes = &definition->clauses[clause];
        shunt_buf_be64(out, (uint64_t)definition->given_ns[clause]);
        shunt_buf_be32(out, (uint32_t)attributes->count);
        for (size_t i = 0; i < attributes->count; i++) {
            shunt_buf_sized(out, attributes->items[i].key);
            shunt_buf_sized(out, attributes->items[i].value);
        }
    }
}

static shunt_status get_definition(shunt_reader *in, shunt_pipe_definition *definition, shunt_arena *arena,
                                   shunt_error *err)
{
    shunt_status status = SHUNT_OK;
    definition->name = shunt_reader_sized(in);
    definition->created_ms = (int64_t)shunt_reader_be64(in);
    definition->history_end = shunt_reader_be64(in);
    for (shunt_clause clause = 0; clause < SHUNT_CLAUSES; clause++) {
        definition->given_ns[clause] = (int64_t)shunt_reader_be64(in);
        for (uint32_t left = shunt_reader_be32(in); left > 0 && !in->failed && status == SHUNT_OK; left--) {
            shunt_str key = shunt_reader_sized(in), value = shunt_reader_sized(in);
            status = shunt_attributes_set(&definition->clauses[clause], arena, key, value, err);
        }
    }
    return status;
}

static shunt_status get_pipe(shunt_reader *in, shunt_pipe_set *set, shunt_error *err)
{
    unsigned flags = shunt_reader_u8(in);
    shunt_pipe_definition definition = {.trusted = (flags & TRUSTED) != 0};
    shunt_arena arena = {0};
    shunt_buf notes = {0};
    shunt_pipe *pipe = NULL;
    shunt_status status = get_definition(in, &definition, &arena, err);
    if (status == SHUNT_OK && !in->failed &&
        (status = shunt_pipe_new(&set->dir, &definition, &notes, &pipe, err)) == SHUNT_OK) {
        shunt_consumer_state *state = &pipe->consumer.state; /* no other thread runs yet */
        set->pipes[set->count++] = pipe;
        state->stopped = (flags & STOPPED) != 0;
        state->resend_wanted = (flags & RESEND_WANTED) != 0;
        status = shunt_progress_load(&state->progress, in) ? SHUNT_OK : shunt_fail_memory(err);
        pipe->rated_points = state->progress.counts.delivered;
        shunt_rejects_init(&pipe->rejects, set->dir.rejects, pipe->definition.name.ptr, &set->dir.reject_room);
    }
    if (status != SHUNT_OK) {
        shunt_error_wrap(err, "the saved pipe %.*s", SHUNT_STR_ARG(definition.name));
    }
    shunt_arena_fini(&arena);
    shunt_buf_fini(&notes);
    return status;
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
                  shunt_data_dir_open_journal(&set->dir, set->totals.end, err) == SHUNT_OK;
    if (opened && saved.len == 0) {
        set->totals.end = set->totals.unclaimed_from = shunt_journal_get_extent(set->dir.journal).start;
    }
    shunt_buf_fini(&saved);
    return opened ? SHUNT_OK : err->status;
}

shunt_status shunt_checkpoint_save(shunt_pipe_set *set, shunt_standpoint *saved, shunt_error *err)
{
    shunt_buf bytes = {0};
    shunt_state_file_begin(&bytes);
    shunt_buf_u8(&bytes, (uint8_t)set->dir.precision);
    shunt_standpoint now = shunt_pipe_set_survey(set, put_pipe, &bytes);
    shunt_status status = shunt_journal_sync(set->dir.journal, err);
    if (status == SHUNT_OK && (status = shunt_state_file_write(&set->dir.state, &bytes, err)) == SHUNT_OK) {
        *saved = now;
    }
    shunt_buf_fini(&bytes);
    return status;
}
