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
        for (size_t i = 0; i < from->clauses[clause].count && status == SHUNT_OK; i++) {
            const shunt_attribute *item = &from->clauses[clause].items[i];
            status = shunt_attributes_set(&to->clauses[clause], &pipe->arena, item->key, item->value, err);
        }
    }
    return status;
}

static shunt_status build(shunt_pipe *pipe, shunt_buf *notes, shunt_error *err)
{
    const shunt_data_dir *dir = pipe->dir;
    const shunt_attributes *clauses = pipe->definition.clauses;
    shunt_time_context for_source = {dir->precision, dir->zone, pipe->definition.given_ns[SHUNT_SOURCE]};
    shunt_time_context for_processor = {dir->precision, dir->zone, pipe->definition.given_ns[SHUNT_PROCESSOR]};
    shunt_sink_context context = {.attributes = &clauses[SHUNT_SINK],
                                  .precision = dir->precision,
                                  .files = dir->files,
                                  .trusted = pipe->definition.trusted,
                                  .cancel_fd = pipe->cancel_fd,
                                  .rejects = &pipe->rejects};
    if (shunt_pipe_source_init(&pipe->source, &clauses[SHUNT_SOURCE], &for_source, notes, err) != SHUNT_OK ||
        shunt_processor_new(&clauses[SHUNT_PROCESSOR], &for_processor, notes, &pipe->processor, err) != SHUNT_OK) {
        return err->status;
    }
    return shunt_sink_new(&context, notes, &pipe->sink, err);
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

void shunt_pipe_free(shunt_pipe *pipe)
{
    if (pipe == NULL) {
        return;
    }
    assert(!pipe->has_worker);
    shunt_sink_free(pipe->sink);
    shunt_processor_free(pipe->processor);
    shunt_pipe_source_fini(&pipe->source);
    shunt_rejects_fini(&pipe->rejects);
    shunt_consumer_fini(&pipe->consumer);
    shunt_arena_fini(&pipe->arena);
    if (pipe->cancel_fd >= 0) {
        close(pipe->cancel_fd);
    }
    free(pipe);
}
