#include "routing/update/document.h"

static void finalize(void *contents)
{
    shunt_document *document = contents;
    shunt_arena_fini(&document->arena);
}

shunt_document *shunt_document_new(shunt_store *store)
{
    shunt_document *document = shunt_store_alloc_owner(store, sizeof *document, finalize);
    if (document != NULL) {
        *document = (shunt_document){.finalizer = finalize};
    }
    return document;
}

shunt_status shunt_document_read(shunt_store *store, shunt_document *current, const shunt_znrecord *record,
                                 shunt_document_parser parse, void *context, shunt_document **out, shunt_error *err)
{
    *out = NULL;
    if (record == NULL) {
        return SHUNT_OK;
    }
    shunt_digest digest = shunt_znrecord_digest(record);
    if (current != NULL && shunt_digest_equal(current->digest, digest)) {
        *out = current;
        return SHUNT_OK;
    }
    shunt_document *document = shunt_document_new(store);
    if (document == NULL) {
        return shunt_fail_memory(err);
    }
    document->digest = digest;
    shunt_status status = parse(context, record, document, err);
    if (status != SHUNT_OK) {
        shunt_store_retire(store, document);
        return status;
    }
    *out = document;
    return SHUNT_OK;
}

void shunt_document_assign(shunt_store *store, shunt_document **slot, shunt_document *document)
{
    shunt_document *old = *slot;
    *slot = document;
    if (document != NULL) {
        document->references++;
    }
    if (old != NULL && --old->references == 0) {
        shunt_store_retire(store, old);
    }
}
