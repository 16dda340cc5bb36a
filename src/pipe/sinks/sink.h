/* Where a pipe's rows go. To add a kind of sink, write a shunt_sink_type and list it in sink.c.
 *
 * A sink takes calls and reports on them later, in the same order, so several can be in flight. It never retries, and
 * keeps no row: order, retries and rejects belong to delivery. After any failure it is closed, and opened again.
 *
 * Threads: one at a time. A call that waits must end when `cancel_fd` becomes readable. */
#ifndef SHUNT_PIPE_SINKS_SINK_H
#define SHUNT_PIPE_SINKS_SINK_H

#include "common/net/pacer.h"
#include "pipe/core/attributes.h"
#include "pipe/model/point.h"
#include "pipe/wire/replies.h"

/* All of it outlives the sink. */
typedef struct shunt_sink_context {
    const shunt_attributes *attributes;
    shunt_precision precision;
    const char *files; /* the directory of file sinks, absolute and without links */
    bool trusted;      /* the operator wrote the attributes, not a client */
    int cancel_fd;
} shunt_sink_context;

/* Who answered when the sink was opened, which tells whether it may have lost what it had confirmed. */
typedef struct shunt_target {
    uint64_t run;     /* SHUNT_RUN_DURABLE if it loses nothing; else a gateway's run; 0 for an IoTDB */
    uint64_t node;    /* a digest of its address */
    uint64_t session; /* an IoTDB counts these from 1 after each start */
} shunt_target;

/* Rows, or else one statement: SQL for an IoTDB, and a line of JSON for any other sink. The one entry of a statement
 * has only its path. */
typedef struct shunt_sink_call {
    const shunt_entry *entries; /* valid only while it is sent; for a remote sink, all of one form and alignment */
    size_t count;
    shunt_str statement;
    bool compares; /* do not run the statement: answer 200 unless what it would create is there as something else */
    /* Unless NULL, do not write the entries: the answer's message names their devices' series that have the same
     * conflict. */
    const shunt_mismatch *survey;
    bool is_of_table; /* for a remote sink: its entries or its statement are of the table model */
} shunt_sink_call;

/* Takes an entry in the form in which it is to be sent, and copies it. False if memory ran out. */
typedef struct shunt_shaper {
    /* With `alone` it needs a call to itself. With a `refusal` it cannot be sent at all. */
    bool (*add)(void *context, const shunt_entry *entry, bool alone, const shunt_reply_status *refusal);
    void *context;
} shunt_shaper;

typedef enum shunt_recall { SHUNT_HELD, SHUNT_UNKNOWN, SHUNT_MISSING } shunt_recall;

/* A point that the target has confirmed, and whether it can be read back. */
typedef struct shunt_witness {
    shunt_held_point point;
    shunt_recall recall;
} shunt_witness;

/* Each kind of sink starts with this. */
typedef struct shunt_sink {
    const struct shunt_sink_type *type;
    shunt_sink_context context;
    int64_t batch_delay_ms, batch_bytes, in_flight_bytes;
    shunt_pacer pacer;
    struct {
        int64_t bytes, ms;
    } resend;                 /* how much of what it has confirmed a target may lose; both bound it */
    bool skips_forbidden;     /* a lack of privileges is final, not something that may pass */
    uint32_t compressed_rows; /* a tablet of so many rows is compressed if it has a call to itself; 0 for none */
    bool realtime_first;      /* new rows may pass a backlog */
    bool has_spares;          /* opening it again may reach another node */
    bool converts;            /* a number may be sent as the type of its series, if it fits exactly */

    /* Set when it is opened. */
    shunt_target target;
    int64_t round_trip_ms;

    /* Rows of the call last reported on that were left out of it, all for one reason. */
    shunt_insert left_out;
    shunt_reply_status why_left_out;
} shunt_sink;

/* Any function may be NULL if it has nothing to do. A sink without `send` is given nothing. */
typedef struct shunt_sink_type {
    const char *names; /* with '|' between them */
    shunt_keys keys;
    size_t size;   /* of the struct that starts with shunt_sink */
    bool is_local; /* opening it is quick, so that is tried before the pipe is accepted */
    bool is_iotdb; /* it takes statements, and may refuse a call, which is then narrowed down */
    /* Reads the attributes, and touches nothing. */
    shunt_status (*init)(shunt_sink *sink, shunt_error *err);
    /* Refuses attributes that can be read but not honoured, and adds to `notes` what the user should know. */
    shunt_status (*vet)(shunt_sink *sink, shunt_buf *notes, shunt_error *err);
    /* Errors: SHUNT_ERR_DENIED if the login is refused, which is tried again only seldom. */
    shunt_status (*open)(shunt_sink *sink, shunt_error *err);
    bool (*shape)(shunt_sink *sink, const shunt_entry *entry, shunt_shaper shaper);
    shunt_status (*send)(shunt_sink *sink, const shunt_sink_call *call, shunt_error *err);
    /* Waits for the answer to the oldest call in flight. It is valid until the sink's next use. */
    shunt_status (*report)(shunt_sink *sink, const shunt_sink_call *call, shunt_reply_status *answer, shunt_error *err);
    /* With nothing in flight: sets the `recall` of each witness that it can judge. */
    shunt_status (*recall)(shunt_sink *sink, shunt_witness *const *witnesses, size_t count, shunt_error *err);
    shunt_status (*check)(shunt_sink *sink,
                          shunt_error *err); /* while idle: is the target still there? It may free buffers */
    void (*close)(shunt_sink *sink);         /* drops what is in flight, and all memory; may be called when closed */
} shunt_sink_type;

/* The keys that every sink honours. */
#define SHUNT_BATCH_KEYS                                                                                               \
    "batch.enable|batch.size-bytes|batch.max-delay-ms|batch.max-delay-seconds|rate-limit-bytes-per-second"

extern const shunt_sink_type shunt_iotdb_sink, shunt_kafka_sink, shunt_file_sink;

/* Makes the sink that the attributes ask for, closed. Adds to `notes` what has no effect. */
SHUNT_MUST_CHECK shunt_status shunt_sink_new(const shunt_sink_context *context, shunt_buf *notes, shunt_sink **out,
                                             shunt_error *err);
void shunt_sink_free(shunt_sink *sink);

SHUNT_MUST_CHECK shunt_status shunt_sink_open(shunt_sink *sink, shunt_error *err);
void shunt_sink_close(shunt_sink *sink);

/* Hands the shaper an entry in the form in which the sink can send it. False if memory ran out. */
static inline bool shunt_sink_shape(shunt_sink *sink, const shunt_entry *entry, shunt_shaper shaper)
{
    return sink->type->shape != NULL ? sink->type->shape(sink, entry, shaper)
                                     : shaper.add(shaper.context, entry, false, NULL);
}

/* For a sink, before it sends so many bytes: waits for the rate limit. */
static inline SHUNT_MUST_CHECK shunt_status shunt_sink_pace(shunt_sink *sink, size_t bytes, shunt_error *err)
{
    return shunt_pacer_wait(&sink->pacer, bytes, err);
}

#endif
