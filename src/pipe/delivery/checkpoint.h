/* The checkpoint: the pipes, their progress and the totals, as the state file holds them. docs/pipe/journal-format.md
 * has the bytes.
 *
 * Invariant: no saved position lies past the synced end of the journal.
 * Threads: retention's, or the loop's while retention is paused. */
#ifndef SHUNT_PIPE_DELIVERY_CHECKPOINT_H
#define SHUNT_PIPE_DELIVERY_CHECKPOINT_H

#include "pipe/delivery/pipe_set.h"

/* Opens a data directory, and makes the pipes that its checkpoint has. Starts no worker. Free *out even if it fails. */
SHUNT_MUST_CHECK shunt_status shunt_checkpoint_restore(const shunt_storage_options *options, const shunt_zone *zone,
                                                       shunt_pipe_set **out, shunt_error *err);

/* Syncs the journal, and saves the rest. Sets *saved only if it succeeds. */
SHUNT_MUST_CHECK shunt_status shunt_checkpoint_save(shunt_pipe_set *set, shunt_standpoint *saved, shunt_error *err);

#endif
