/* A parsed config that snapshots point to: the arena that holds it, with a count of the writer's references. */
#ifndef SHUNT_ROUTING_CORE_UPDATE_SHARED_CONFIG_H
#define SHUNT_ROUTING_CORE_UPDATE_SHARED_CONFIG_H

#include "routing/core/store/store.h"
#include "routing/helix/znrecord.h"

typedef struct shunt_shared_config {
    shunt_finalizer finalizer;
    shunt_arena arena;
    shunt_digest digest; /* of the record that it was read from */
    const void *value;
    size_t references;
} shunt_shared_config;

/* It has no reference yet: give it to shunt_shared_config_assign() or shunt_store_retire(). NULL if memory ran out. */
shunt_shared_config *shunt_shared_config_new(shunt_store *store);

/* Fills document->value, allocating in document->arena. */
typedef shunt_status (*shunt_shared_config_parser)(void *context, const shunt_znrecord *record,
                                                   shunt_shared_config *document, shunt_error *err);

/* Parses a record into a new document. *out is `current`, which may be NULL, if that was read from an equal record,
 * and NULL if there is no record. */
SHUNT_MUST_CHECK shunt_status shunt_shared_config_read(shunt_store *store, shunt_shared_config *current,
                                                       const shunt_znrecord *record, shunt_shared_config_parser parse,
                                                       void *context, shunt_shared_config **out, shunt_error *err);

/* Makes *slot refer to a document, or to none. The one that loses its last reference is retired. */
void shunt_shared_config_assign(shunt_store *store, shunt_shared_config **slot, shunt_shared_config *document);

static inline const void *shunt_shared_config_value(const shunt_shared_config *document)
{
    return document != NULL ? document->value : NULL;
}

#endif
