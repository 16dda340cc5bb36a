/* Finding what patterns match in the store. Threads: as the store. */
#ifndef SHUNT_PIPE_CATALOGUE_SELECTION_H
#define SHUNT_PIPE_CATALOGUE_SELECTION_H

#include "common/base/array.h"
#include "common/base/error.h"
#include "pipe/catalogue/store.h"
#include "pipe/model/change.h"

/* Set in the id of a series that was matched by its alias. */
#define SHUNT_BY_ALIAS (UINT32_C(1) << 31)

/* Zero-initialised, it is empty. */
typedef struct shunt_selection {
    shunt_ids ids; /* ascending, each once */
    bool unsure;   /* the store may lack something that matches */
} shunt_selection;

/* Errors: SHUNT_ERR_NO_MEMORY; SHUNT_ERR_TOO_BIG for a pattern of too many nodes. */
SHUNT_MUST_CHECK shunt_status shunt_select_series(const shunt_store *store, const shunt_paths *paths,
                                                  shunt_selection *out, shunt_error *err);
SHUNT_MUST_CHECK shunt_status shunt_select_nodes(const shunt_store *store, shunt_node_kind kind,
                                                 const shunt_paths *paths, shunt_selection *out, shunt_error *err);

/* A device exists as long as it has a series. */
bool shunt_device_has_series(const shunt_store *store, uint32_t device);

#endif
