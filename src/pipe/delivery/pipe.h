/* One pipe: what was asked for, and what was built from that.
 *
 * Threads: the loop makes and frees it. The members say who else may use them. */
#ifndef SHUNT_PIPE_DELIVERY_PIPE_H
#define SHUNT_PIPE_DELIVERY_PIPE_H

#include "pipe/delivery/consumer.h"
#include "pipe/delivery/data_dir.h"
#include "pipe/delivery/recipe.h"

typedef struct shunt_pipe_definition {
    shunt_str name;
    shunt_attributes clauses[SHUNT_CLAUSES];
    int64_t given_ns[SHUNT_CLAUSES]; /* what "now" means in each */
    int64_t created_ms;
    uint64_t history_end; /* the end of the journal when it was created */
    bool trusted;         /* the operator wrote its sink clause */
} shunt_pipe_definition;

typedef struct shunt_pipe {
    /* These never change: ALTER makes a new pipe. */
    shunt_data_dir *dir;
    shunt_pipe_definition definition;
    shunt_arena arena;
    shunt_recipe *recipe;
    shunt_rejects *rejects;
    int cancel_fd;

    shunt_consumer consumer;

    /* The worker's, while there is one. */
    shunt_sink *sink;
    bool sink_is_open;

    /* The loop's. */
    bool has_worker;
    pthread_t worker;
    shunt_stretch staged; /* the records for it that are not yet written */
    uint64_t staged_points;
    uint64_t rated_points;
    double points_per_second;
} shunt_pipe;

/* Copies the definition and checks it. It opens nothing. Adds to `notes` what it will not honour. */
SHUNT_MUST_CHECK shunt_status shunt_pipe_new(shunt_data_dir *dir, const shunt_pipe_definition *definition,
                                             shunt_buf *notes, shunt_pipe **out, shunt_error *err);

/* Refuses attributes that can be read but not honoured. A pipe that has one must not run. */
SHUNT_MUST_CHECK shunt_status shunt_pipe_vet(shunt_pipe *pipe, shunt_buf *notes, shunt_error *err);

/* Opens a sink that is quick to open, so that a wrong path fails the statement. */
SHUNT_MUST_CHECK shunt_status shunt_pipe_try_sink(shunt_pipe *pipe, shunt_error *err);

/* Adds a recipe before its oldest. `until` is where that takes over. */
SHUNT_MUST_CHECK shunt_status shunt_pipe_add_former(shunt_pipe *pipe, const shunt_pipe_definition *former,
                                                    uint64_t until, shunt_error *err);

/* Without a worker: drops the rejects that valid patterns match, or all with none. */
SHUNT_MUST_CHECK shunt_status shunt_pipe_drop_rejects(shunt_pipe *pipe, shunt_str patterns, shunt_error *err);

/* It must have no worker. NULL is allowed. */
void shunt_pipe_free(shunt_pipe *pipe);

/* The times that one of its sources wants of the record at a position. */
static inline shunt_span shunt_pipe_times(const shunt_pipe *pipe, const shunt_pipe_source *source, uint64_t position)
{
    return position < pipe->definition.history_end ? source->history : source->realtime;
}

#endif
