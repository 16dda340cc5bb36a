/* One pipe: what was asked for, and what was built from that.
 *
 * Threads: the loop makes and frees it. The members say who else may use them. */
#ifndef SHUNT_PIPE_DELIVERY_PIPE_H
#define SHUNT_PIPE_DELIVERY_PIPE_H

#include "pipe/core/source.h"
#include "pipe/delivery/consumer.h"
#include "pipe/delivery/data_dir.h"
#include "pipe/processors/processor.h"
#include "pipe/sinks/sink.h"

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
    shunt_pipe_source source;
    int cancel_fd;

    shunt_consumer consumer;

    /* The worker's, while there is one. */
    shunt_processor *processor;
    shunt_sink *sink;
    bool sink_is_open;
    shunt_rejects rejects;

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

/* It must have no worker. NULL is allowed. */
void shunt_pipe_free(shunt_pipe *pipe);

/* The times that it wants of the record at a position. */
static inline shunt_span shunt_pipe_times(const shunt_pipe *pipe, uint64_t position)
{
    return position < pipe->definition.history_end ? pipe->source.history : pipe->source.realtime;
}

#endif
