#include "routing/core/update/shared_config.h"

static void finalize(void *contents)
{
    shunt_shared_config *document = contents;
    shunt_arena_fini(&document->arena);
}

shunt_shared_config *shunt_shared_config_new(shunt_store *store)
{
    shunt_shared_config *document = shunt_store_alloc_owner(store, sizeof *document, finalize);
    if (document != NULL) {
        *document = (shunt_shared_config){.finalizer = finalize};
    }
    return document;
}

shunt_status shunt_shared_config_read(shunt_store *store, shunt_shared_config *current, const shunt_znrecord *record,
                                      shunt_shared_config_parser parse, void *context, shunt_shared_config **out,
                                      shunt_error *err)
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
    shunt_shared_config *document = shunt_shared_config_new(store);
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

void shunt_shared_config_assign(shunt_store *store, shunt_shared_config **slot, shunt_shared_config *document)
{
    shunt_shared_config *old = *slot;
    *slot = document;
    if (document != NULL) {
        document->references++;
    }
    if (old != NULL && --old->references == 0) {
        shunt_store_retire(store, old);
    }
}
