/* Where the ledger is kept: a file, or a ConfigMap. Either is replaced only by compare-and-swap, so several guards can
 * share one. A write that has returned survives a crash. One that failed may have taken effect all the same.
 * Threads: one at a time. */
#ifndef SHUNT_ROUTING_GUARD_STORE_H
#define SHUNT_ROUTING_GUARD_STORE_H

#include "routing/guard/kubernetes.h"

enum { SHUNT_OBJECT_NAME_BYTES = 254 };

typedef struct shunt_ledger_store {
    const char *address;
    shunt_kubernetes *api; /* NULL for a file */
    char namespace[SHUNT_OBJECT_NAME_BYTES], name[SHUNT_OBJECT_NAME_BYTES];
    shunt_buf text;    /* as last read */
    shunt_buf version; /* of the ConfigMap then; empty if there was none */
} shunt_ledger_store;

bool shunt_ledger_store_is_config_map(const char *address);

/* Borrows both. Call shunt_ledger_store_fini() even if it fails. Errors: SHUNT_ERR_INVALID; SHUNT_ERR_IO if a file
 * could not be written there. */
SHUNT_MUST_CHECK shunt_status shunt_ledger_store_init(shunt_ledger_store *store, const char *address,
                                                      shunt_kubernetes *api, shunt_error *err);

/* Fills `text`, which is empty if nothing has been stored yet. */
SHUNT_MUST_CHECK shunt_status shunt_ledger_store_read(shunt_ledger_store *store, shunt_error *err);

/* Errors: SHUNT_ERR_EXISTS if somebody has written since the last read. */
SHUNT_MUST_CHECK shunt_status shunt_ledger_store_write(shunt_ledger_store *store, shunt_str text, shunt_error *err);

void shunt_ledger_store_fini(shunt_ledger_store *store);

#endif
