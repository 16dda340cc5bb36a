/* What the kinds of processor share. To add one, write a shunt_processor_type and list it in processor.c.
 *
 * A kind keeps all that it knows of a series in that series' record, since only records are bounded, saved and
 * restored. Threads: the processor's. */
#ifndef SHUNT_PIPE_PROCESSORS_PROCESSOR_TYPE_H
#define SHUNT_PIPE_PROCESSORS_PROCESSOR_TYPE_H

#include "pipe/model/rows.h"
#include "pipe/processors/rewrite.h"
#include "pipe/processors/series.h"

/* Each kind of processor starts with this. */
typedef struct shunt_processor {
    const struct shunt_processor_type *type;
    shunt_arena settings;
    shunt_rewrite rewrite;
    int64_t memory_limit;      /* past it, series are forgotten */
    int64_t open_limit;        /* which an aggregate cannot do while they are in use; past this, it fails */
    int64_t idle_ms, quiet_ms; /* -1 for never */

    shunt_series_table table;
    int64_t floor;         /* the earliest time that no forgotten series has accounted for */
    bool drained, quieted; /* no window is open, or is yet to be emitted */

    shunt_insert output;
    size_t output_bytes;
    bool output_failed; /* memory ran out */
    uint64_t skipped, evictions;

    shunt_rows rows;
    shunt_series **columns; /* of the entry at hand; NULL where not yet looked up */
    size_t column_capacity;
    shunt_buf path, values, scratch;
} shunt_processor;

typedef struct shunt_point {
    int64_t time;
    shunt_value value; /* typed, and not null */
    bool row_kept;     /* an earlier point of its row was */
} shunt_point;

typedef struct shunt_processor_type {
    const char *name;
    shunt_keys keys;
    size_t size;               /* of the struct that starts with shunt_processor */
    size_t record_bytes;       /* of its state for one series; 0 passes everything */
    size_t first_record_bytes; /* of those, what version 1 of the state had; 0 for all */
    bool whole_rows;           /* a row is kept whole if any of its points is */
    bool own_series;           /* its output is not of the input's series */
    shunt_status (*init)(shunt_processor *processor, const shunt_attributes *attributes,
                         const shunt_time_context *clock, shunt_error *err);
    /* Returns whether the point is kept. */
    bool (*take)(shunt_processor *processor, shunt_series *series, const shunt_point *point);
    /* The rest are for those that hold points back. This one emits them. */
    void (*release)(shunt_processor *processor, shunt_series *series);
    /* Called each `quiet_ms`. Returns whether the series has points that are not yet emitted. */
    bool (*tick)(shunt_processor *processor, shunt_series *series);
    void (*doubt)(shunt_series *series);
    /* Whether the series may be released and forgotten. */
    bool (*retire)(shunt_processor *processor, const shunt_series *series);
} shunt_processor_type;

extern const shunt_processor_type shunt_tumbling_sampler, shunt_change_sampler, shunt_door_sampler, shunt_aggregator;

/* Adds an entry to the output, under its rewritten path. Borrows all but the device. */
void shunt_processor_pass(shunt_processor *processor, shunt_entry entry);

/* Adds a row to the output. Its device and values are copied; its names must last until the run ends. */
void shunt_processor_emit(shunt_processor *processor, shunt_entry row);

/* Reads a positive number of seconds, and gives it in the clock's unit. *out is the default, in seconds, on entry. */
SHUNT_MUST_CHECK shunt_status shunt_processor_read_seconds(const shunt_attributes *attributes, const char *key,
                                                           const shunt_time_context *clock, int64_t *out,
                                                           shunt_error *err);

#endif
