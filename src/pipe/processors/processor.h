/* What a pipe's PROCESSOR clause does to its rows, after they are cut and before the sink sees them.
 *
 * The samplers and the aggregator keep state for each series, and their output depends only on that state and on the
 * inserts that follow. So a pipe saves the state together with the position of the next record, once the sink has been
 * flushed. Whenever it reads records again, after a restart or a failure, it goes back to such a pair.
 *
 * Threads: one at a time. Failure: after any, load a saved state before the next run. */
#ifndef SHUNT_PIPE_PROCESSORS_PROCESSOR_H
#define SHUNT_PIPE_PROCESSORS_PROCESSOR_H

#include "pipe/core/attributes.h"
#include "pipe/model/insert.h"
#include "pipe/model/schema.h"

typedef struct shunt_processor shunt_processor;

/* Takes the output, in pieces of bounded size that are valid only during the call. A failure ends the run. */
typedef struct shunt_outlet {
    shunt_status (*write)(void *context, const shunt_insert *insert, shunt_error *err);
    void *context;
} shunt_outlet;

/* Keeps nothing of its arguments. Adds to `notes` what it will not honour.
 * Errors: SHUNT_ERR_INVALID, SHUNT_ERR_UNSUPPORTED. */
SHUNT_MUST_CHECK shunt_status shunt_processor_new(const shunt_attributes *attributes, const shunt_time_context *clock,
                                                  shunt_buf *notes, shunt_processor **out, shunt_error *err);
void shunt_processor_free(shunt_processor *processor);

/* Adds to *skipped the points that no aggregate could take, being late or not numbers.
 * Errors: the outlet's; SHUNT_ERR_TOO_BIG if the open windows do not fit their memory limit. */
SHUNT_MUST_CHECK shunt_status shunt_processor_run(shunt_processor *processor, const shunt_insert *insert,
                                                  shunt_outlet outlet, uint64_t *skipped, shunt_error *err);

/* Drops or renames the items of a schema request, to fit the rows that will follow. */
SHUNT_MUST_CHECK shunt_status shunt_processor_adapt(shunt_processor *processor, shunt_creation *creation,
                                                    shunt_error *err);

/* Whether its output has series of its own, as an aggregate's has, so that no statement about its input applies. */
bool shunt_processor_has_own_series(const shunt_processor *processor);

/* Emits every open window. Call it when a snapshot pipe ends, and when no insert has come for the idle time. */
SHUNT_MUST_CHECK shunt_status shunt_processor_drain(shunt_processor *processor, shunt_outlet outlet, shunt_error *err);

/* That idle time; -1 if there is none, or no window is open. */
int64_t shunt_processor_idle_ms(const shunt_processor *processor);

/* Emits the open windows of the series that have gone quiet, as they stand; one that grows is emitted again. Call it
 * each time that so many milliseconds have passed; the second gives -1 while there is no need. */
SHUNT_MUST_CHECK shunt_status shunt_processor_release_quiet(shunt_processor *processor, shunt_outlet outlet,
                                                            shunt_error *err);
int64_t shunt_processor_quiet_ms(const shunt_processor *processor);

/* The target may have lost the windows that were emitted so. */
void shunt_processor_doubt(shunt_processor *processor);

/* The series that a sampler has forgotten for lack of memory, since the last call. */
uint64_t shunt_processor_take_evictions(shunt_processor *processor);

/* About how many bytes a save would take, for pacing the saves. 0 if there is no state. */
size_t shunt_processor_state_bytes(const shunt_processor *processor);

/* Appends the state, if there is any. It carries a version but no checksum. */
void shunt_processor_save(const shunt_processor *processor, shunt_buf *out);

/* Replaces the state. No bytes, or those of another kind of processor, give an empty one; other attributes may differ.
 * Errors: SHUNT_ERR_CORRUPT, SHUNT_ERR_UNSUPPORTED for a later version. */
SHUNT_MUST_CHECK shunt_status shunt_processor_load(shunt_processor *processor, shunt_str saved, shunt_error *err);

#endif
