#include "pipe/delivery/pipe.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

static shunt_status copy_definition(shunt_pipe *pipe, const shunt_pipe_definition *from, shunt_error *err)
{
    shunt_pipe_definition *to = &pipe->definition;
    *to = *from;
    to->name = shunt_arena_copy(&pipe->arena, from->name);
    shunt_status status = to->name.ptr != NULL ? SHUNT_OK : shunt_fail_memory(err);
    for (shunt_clause clause = 0; clause < SHUNT_CLAUSES; clause++) {
        to->clauses[clause] = (shunt_attributes){0};
        if (status == SHUNT_OK) {
            status = shunt_attributes_add_all(&to->clauses[clause], &pipe->arena, &from->clauses[clause], err);
        }
    }
    return status;
}

static shunt_status make_recipe(const shunt_data_dir *dir, const shunt_pipe_definition *definition, shunt_buf *notes,
                                shunt_recipe **out, shunt_error *err)
{
    const shunt_time_context clocks[] = {{dir->precision, dir->zone, definition->given_ns[SHUNT_SOURCE]},
                                         {dir->precision, dir->zone, definition->given_ns[SHUNT_PROCESSOR]}};
    return shunt_recipe_new(definition->clauses, clocks, notes, out, err);
}

static shunt_status build(shunt_pipe *pipe, shunt_buf *notes, shunt_error *err)
{
    shunt_sink_context context = {.attributes = &pipe->definition.clauses[SHUNT_SINK],
                                  .precision = pipe->dir->precision,
                                  .files = pipe->dir->files,
                                  .trusted = pipe->definition.trusted,
                                  .cancel_fd = pipe->cancel_fd};
    return make_recipe(pipe->dir, &pipe->definition, notes, &pipe->recipe, err) != SHUNT_OK
               ? err->status
               : shunt_sink_new(&context, notes, &pipe->sink, err);
}

shunt_status shunt_pipe_new(shunt_data_dir *dir, const shunt_pipe_definition *definition, shunt_buf *notes,
                            shunt_pipe **out, shunt_error *err)
{
    shunt_pipe *pipe = calloc(1, sizeof *pipe);
    if (pipe == NULL) {
        return shunt_fail_memory(err);
    }
    pipe->dir = dir;
    pipe->cancel_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    shunt_status status =
        pipe->cancel_fd >= 0 ? copy_definition(pipe, definition, err) : shunt_fail_errno(err, "eventfd");
    shunt_consumer_init(&pipe->consumer, pipe->definition.name.ptr);
    if (status != SHUNT_OK || (status = build(pipe, notes, err)) != SHUNT_OK) {
        shunt_pipe_free(pipe);
        return status;
    }
    *out = pipe;
    return SHUNT_OK;
}

shunt_status shunt_pipe_vet(shunt_pipe *pipe, shunt_buf *notes, shunt_error *err)
{
    if (shunt_pipe_source_vet(&pipe->definition.clauses[SHUNT_SOURCE], err) != SHUNT_OK) {
        return err->status;
    }
    if (pipe->sink->realtime_first && pipe->recipe->has_state) {
        shunt_buf_printf(notes, "%s'realtime-first' has no effect, as this processor must see rows in their order.",
                         notes->len > 0 ? " " : "");
    }
    return pipe->sink->type->vet != NULL ? pipe->sink->type->vet(pipe->sink, notes, err) : SHUNT_OK;
}

shunt_status shunt_pipe_try_sink(shunt_pipe *pipe, shunt_error *err)
{
    pipe->sink_is_open = pipe->sink->type->is_local;
    return pipe->sink_is_open ? shunt_sink_open(pipe->sink, err) : SHUNT_OK;
}

shunt_status shunt_pipe_add_former(shunt_pipe *pipe, const shunt_pipe_definition *former, uint64_t until,
                                   shunt_error *err)
{
    shunt_recipe *oldest = pipe->recipe;
    while (oldest->former != NULL) {
        oldest = oldest->former;
    }
    oldest->from = until;
    shunt_buf notes = {0};
    shunt_status status = make_recipe(pipe->dir, former, &notes, &oldest->former, err);
    shunt_buf_fini(&notes);
    return status;
}

shunt_status shunt_pipe_drop_rejects(shunt_pipe *pipe, shunt_str patterns, shunt_error *err)
{
    assert(!pipe->has_worker);
    if (patterns.len > 0) {
        shunt_rejects_stage_erasure(pipe->rejects, patterns, SHUNT_ALL_TIME);
    }
    shunt_status status =
        shunt_rejects_write(pipe->rejects, patterns.len > 0 ? 0 : shunt_rejects_get_stats(pipe->rejects).held.end, err);
    shunt_stretch held = shunt_rejects_get_stats(pipe->rejects).held;
    shunt_consumer_lock_progress(&pipe->consumer)->rejects = held;
    shunt_consumer_unlock_progress(&pipe->consumer, true);
    return status;
}

void shunt_pipe_free(shunt_pipe *pipe)
{
    if (pipe == NULL) {
        return;
    }
    assert(!pipe->has_worker);
    shunt_sink_free(pipe->sink);
    shunt_recipe_free(pipe->recipe);
    shunt_rejects_free(pipe->rejects);
    shunt_consumer_fini(&pipe->consumer);
    shunt_arena_fini(&pipe->arena);
    if (pipe->cancel_fd >= 0) {
        close(pipe->cancel_fd);
    }
    free(pipe);
}
