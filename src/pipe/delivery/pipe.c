#include "pipe/delivery/pipe.h"

#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/threads.h"
#include "pipe/delivery/ledger.h"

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
    const shunt_ledger *ledger = pipe->ledger;
    const shunt_pipe_definition *definition = &pipe->definition;
    shunt_time_context clock = {ledger->precision, ledger->zone, definition->given_ns[SHUNT_SOURCE]};
    shunt_status status = shunt_pipe_source_init(&pipe->source, &definition->clauses[SHUNT_SOURCE], &clock, notes, err);
    if (status == SHUNT_OK) {
        clock.now_ns = definition->given_ns[SHUNT_PROCESSOR];
        status = shunt_processor_new(&definition->clauses[SHUNT_PROCESSOR], &clock, notes, &pipe->processor, err);
    }
    shunt_sink_context context = {.attributes = &definition->clauses[SHUNT_SINK],
                                  .precision = ledger->precision,
                                  .files = ledger->files,
                                  .trusted = definition->trusted,
                                  .cancel_fd = pipe->cancel_fd,
                                  .rejects = &pipe->rejects};
    return status == SHUNT_OK ? shunt_sink_new(&context, notes, &pipe->sink, err) : status;
}

shunt_status shunt_pipe_new(shunt_ledger *ledger, const shunt_pipe_definition *definition, shunt_buf *notes,
                            shunt_pipe **out, shunt_error *err)
{
    shunt_pipe *pipe = calloc(1, sizeof *pipe);
    if (pipe == NULL) {
        return shunt_fail_memory(err);
    }
    pipe->ledger = ledger;
    shunt_condition_init(&pipe->wake);
    pipe->cancel_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    shunt_status status =
        pipe->cancel_fd >= 0 ? copy_definition(pipe, definition, err) : shunt_fail_errno(err, "eventfd");
    status = status == SHUNT_OK ? build(pipe, notes, err) : status;
    if (status != SHUNT_OK) {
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
    shunt_pipe_halt(pipe);
    shunt_sink_free(pipe->sink);
    shunt_processor_free(pipe->processor);
    shunt_pipe_source_fini(&pipe->source);
    shunt_rejects_fini(&pipe->rejects);
    shunt_progress_fini(&pipe->progress);
    shunt_arena_fini(&pipe->arena);
    pthread_cond_destroy(&pipe->wake);
    if (pipe->cancel_fd >= 0) {
        close(pipe->cancel_fd);
    }
    free(pipe);
}

void shunt_pipe_set_error(shunt_pipe *pipe, const shunt_error *error)
{
    enum { REPEAT_MS = 60000, SAME_START = 40 };
    int64_t now = shunt_clock_epoch_ms();
    bool similar = error->status != SHUNT_ERR_CORRUPT && strncmp(error->message, pipe->error.message, SAME_START) == 0;
    if (!similar || now / REPEAT_MS != pipe->error_ms / REPEAT_MS) {
        shunt_log(SHUNT_LOG_WARNING, "pipe %s: %s", pipe->definition.name.ptr, error->message);
    }
    pipe->error = *error;
    pipe->error_ms = now;
}

bool shunt_pipe_is_finished(const shunt_pipe *pipe)
{
    return pipe->source.snapshot && shunt_progress_is_idle(&pipe->progress);
}

void shunt_pipe_launch(shunt_pipe *pipe)
{
    if (pipe->has_worker || pipe->stopped) {
        return;
    }
    shunt_error err = {0};
    pipe->has_worker = shunt_thread_start(&pipe->worker, "pipe", shunt_pipe_work, pipe, &err) == SHUNT_OK;
    if (!pipe->has_worker) {
        pthread_mutex_lock(&pipe->ledger->lock);
        pipe->failing = true;
        shunt_pipe_set_error(pipe, &err);
        pthread_mutex_unlock(&pipe->ledger->lock);
    }
}

void shunt_pipe_interrupt(shunt_pipe *pipe)
{
    if (pipe->has_worker) {
        pthread_mutex_lock(&pipe->ledger->lock);
        pipe->halting = true;
        pthread_cond_signal(&pipe->wake);
        pthread_mutex_unlock(&pipe->ledger->lock);
        eventfd_write(pipe->cancel_fd, 1);
    }
}

void shunt_pipe_halt(shunt_pipe *pipe)
{
    if (pipe->has_worker) {
        shunt_pipe_interrupt(pipe);
        pthread_join(pipe->worker, NULL);
        eventfd_read(pipe->cancel_fd, &(eventfd_t){0});
        pipe->has_worker = pipe->halting = false;
    }
    if (pipe->sink_is_open) {
        shunt_sink_close(pipe->sink);
        pipe->sink_is_open = false;
    }
}
