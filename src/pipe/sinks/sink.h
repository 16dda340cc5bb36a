/* Where a pipe's rows go. To add a kind of sink, write a shunt_sink_type and list it in sink.c.
 *
 * A sink takes writes, may buffer them, and answers for them at a flush. It never retries: after any failure its pipe
 * closes it, waits, opens it again and writes again from the last flush, or from before it if `resend` says so.
 *
 * Threads: one at a time. A call that waits must end when `cancel_fd` becomes readable. */
#ifndef SHUNT_PIPE_SINKS_SINK_H
#define SHUNT_PIPE_SINKS_SINK_H

#include "common/net/pacer.h"
#include "pipe/core/attributes.h"
#include "pipe/model/insert.h"
#include "pipe/model/schema.h"
#include "pipe/sinks/rejects.h"

/* All of it outlives the sink. */
typedef struct shunt_sink_context {
    const shunt_attributes *attributes;
    shunt_precision precision;
    const char *files; /* the directory of file sinks, absolute and without links */
    bool trusted;      /* the operator wrote the attributes, not a client */
    int cancel_fd;
    shunt_rejects *rejects;
} shunt_sink_context;

/* Each kind of sink starts with this. */
typedef struct shunt_sink {
    const struct shunt_sink_type *type;
    shunt_sink_context context;
    int64_t batch_delay_ms, batch_bytes;
    shunt_pacer pacer;
    /* For a target that may lose what it has confirmed: how much is written again after a failure. Both bound it. */
    struct {
        int64_t bytes, ms;
    } resend;
} shunt_sink;

/* Any function may be NULL if it has nothing to do. */
typedef struct shunt_sink_type {
    const char *names; /* with '|' between them */
    shunt_keys keys;
    size_t size;   /* of the struct that starts with shunt_sink */
    bool is_local; /* opening it is quick, so that is tried before the pipe is accepted */
    shunt_status (*init)(shunt_sink *sink, shunt_error *err); /* reads the attributes, and touches nothing */
    shunt_status (*open)(shunt_sink *sink, shunt_error *err);
    shunt_status (*write)(shunt_sink *sink, const shunt_insert *insert, shunt_error *err);
    shunt_status (*create)(shunt_sink *sink, const shunt_creation *creation, shunt_error *err);
    shunt_status (*flush)(shunt_sink *sink, shunt_error *err);
    shunt_status (*check)(shunt_sink *sink, shunt_error *err); /* while idle: is the target still there? */
    void (*close)(shunt_sink *sink); /* drops what is buffered, and all memory; may be called when closed */
} shunt_sink_type;

/* The keys that every sink honours. */
#define SHUNT_BATCH_KEYS                                                                                               \
    "batch.enable|batch.size-bytes|batch.max-delay-ms|batch.max-delay-seconds|rate-limit-bytes-per-second"

extern const shunt_sink_type shunt_iotdb_sink, shunt_kafka_sink, shunt_file_sink;

/* Makes the sink that the attributes ask for, closed. Adds to `notes` what it will not honour. */
SHUNT_MUST_CHECK shunt_status shunt_sink_new(const shunt_sink_context *context, shunt_buf *notes, shunt_sink **out,
                                             shunt_error *err);
void shunt_sink_free(shunt_sink *sink);

SHUNT_MUST_CHECK shunt_status shunt_sink_open(shunt_sink *sink, shunt_error *err);
SHUNT_MUST_CHECK shunt_status shunt_sink_write(shunt_sink *sink, const shunt_insert *insert, shunt_error *err);
SHUNT_MUST_CHECK shunt_status shunt_sink_create(shunt_sink *sink, const shunt_creation *creation, shunt_error *err);
SHUNT_MUST_CHECK shunt_status shunt_sink_check(shunt_sink *sink, shunt_error *err);
void shunt_sink_close(shunt_sink *sink);

/* For a sink, before it sends so many bytes: waits for the rate limit. */
static inline SHUNT_MUST_CHECK shunt_status shunt_sink_pace(shunt_sink *sink, size_t bytes, shunt_error *err)
{
    return shunt_pacer_wait(&sink->pacer, bytes, err);
}

/* Returns once all that was written is with the target, or in the rejects file. */
SHUNT_MUST_CHECK shunt_status shunt_sink_flush(shunt_sink *sink, shunt_error *err);

#endif
