/* A parsed config that snapshots point to: the arena that holds it, with a count of the writer's references. */
#ifndef SHUNT_ROUTING_UPDATE_DOCUMENT_H
#define SHUNT_ROUTING_UPDATE_DOCUMENT_H

#include "helix/znrecord.h"
#include "routing/store/store.h"

typedef struct shunt_document {
    shunt_finalizer finalizer;
    shunt_arena arena;
    shunt_digest digest; /* of the record that it was read from */
    const void *value;
    size_t references;
} shunt_document;

/* It has no reference yet: give it to shunt_document_assign() or shunt_store_retire(). NULL if memory ran out. */
shunt_document *shunt_document_new(shunt_store *store);

/* Fills document->value, allocating in document->arena. */
typedef shunt_status (*shunt_document_parser)(void *context, const shunt_znrecord *record, shunt_document *document,
                                              shunt_error *err);

/* Parses a record into a new document. *out is `current`, which may be NULL, if that was read from an equal record,
 * and NULL if there is no record. */
shunt_status shunt_document_read(shunt_store *store, shunt_document *current, const shunt_znrecord *record,
                                 shunt_document_parser parse, void *context, shunt_document **out, shunt_error *err);

/* Makes *slot refer to a document, or to none. The one that loses its last reference is retired. */
void shunt_document_assign(shunt_store *store, shunt_document **slot, shunt_document *document);

static inline const void *shunt_document_value(const shunt_document *document)
{
    return document != NULL ? document->value : NULL;
}

#endif
