/* The store as a file: a head, then checksummed blocks of nodes and series. docs/pipe/journal-format.md has the bytes.
 * Threads: as the store. */
#ifndef SHUNT_PIPE_CATALOGUE_SNAPSHOT_H
#define SHUNT_PIPE_CATALOGUE_SNAPSHOT_H

#include <stdio.h>

#include "common/base/error.h"
#include "pipe/catalogue/store.h"

/* `position` is that in the journal up to which the store is complete. Errors: SHUNT_ERR_IO, SHUNT_ERR_NO_MEMORY. */
SHUNT_MUST_CHECK shunt_status shunt_store_save(const shunt_store *store, uint64_t position, FILE *file,
                                               shunt_error *err);

/* Fills an empty store. Errors: SHUNT_ERR_CORRUPT, also for a version that it does not know. */
SHUNT_MUST_CHECK shunt_status shunt_store_load(shunt_store *store, uint64_t *position, FILE *file, shunt_error *err);

#endif
