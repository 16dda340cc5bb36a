/* One pipe: what was asked for, what was built from that, and the worker that carries it out. */
#ifndef SHUNT_PIPE_DELIVERY_PIPE_H
#define SHUNT_PIPE_DELIVERY_PIPE_H

#include <pthread.h>

#include "pipe/core/source.h"
#include "pipe/core/statement.h"
#include "pipe/delivery/progress.h"
#include "pipe/processors/processor.h"
#include "pipe/sinks/sink.h"

struct shunt_ledger;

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
    struct shunt_ledger *ledger;
    shunt_pipe_definition definition;
    shunt_arena arena;
    shunt_pipe_source source;
    int cancel_fd;

    /* The worker's, while there is one. */
    shunt_processor *processor;
    shunt_sink *sink;
    bool sink_is_open;
    shunt_rejects rejects;

    /* Under the ledger's lock. */
    shunt_progress progress;
    bool stopped, failing;
    bool halting, resend_wanted;
    shunt_error error; /* the last */
    int64_t error_ms;
    uint64_t wake_at; /* the worker wants a signal when `wanted_end` reaches this */
    pthread_cond_t wake;

    /* The loop's. */
    bool has_worker;
    pthread_t worker;
    shunt_stretch staged; /* the records for it that are not yet written */
    uint64_t staged_points;
    uint64_t rated_points;
    double points_per_second;
} shunt_pipe;

/* Copies the definition and checks it. It opens nothing. Adds to `notes` what it will not honour. */
SHUNT_MUST_CHECK shunt_status shunt_pipe_new(struct shunt_ledger *ledger, const shunt_pipe_definition *definition,
                                             shunt_buf *notes, shunt_pipe **out, shunt_error *err);

/* Halts it first. NULL is allowed. */
void shunt_pipe_free(shunt_pipe *pipe);

/* The times that it wants of the record at a position. */
static inline shunt_span shunt_pipe_times(const shunt_pipe *pipe, uint64_t position)
{
    return position < pipe->definition.history_end ? pipe->source.history : pipe->source.realtime;
}

/* Call these two with the ledger's lock. The first also logs the error, if it is news. */
void shunt_pipe_set_error(shunt_pipe *pipe, const shunt_error *error);
bool shunt_pipe_is_finished(const shunt_pipe *pipe);

/* Starts the worker, unless the pipe has one or is stopped. Failure shows as the pipe's error. */
void shunt_pipe_launch(shunt_pipe *pipe);

/* Asks the worker to end; waits for it too, and closes the sink. */
void shunt_pipe_interrupt(shunt_pipe *pipe);
void shunt_pipe_halt(shunt_pipe *pipe);

/* The worker's thread. */
void *shunt_pipe_work(void *pipe);

#endif
