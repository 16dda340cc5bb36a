#include "routing/core/store/store.h"

#include <stdlib.h>
#include <string.h>

static shunt_block *block_of(const void *contents)
{
    return (shunt_block *)contents - 1;
}

void *shunt_store_alloc(shunt_store *store, size_t size)
{
    shunt_block *block = malloc(sizeof *block + size);
    if (block == NULL) {
        return NULL;
    }
    *block = (shunt_block){.born = store->generation};
    return block + 1;
}

void *shunt_store_alloc_owner(shunt_store *store, size_t size, shunt_finalizer finalizer)
{
    shunt_finalizer *contents = shunt_store_alloc(store, size);
    if (contents != NULL) {
        block_of(contents)->has_finalizer = true;
        *contents = finalizer;
    }
    return contents;
}

void *shunt_store_resize(shunt_store *store, const void *contents, size_t kept, size_t size)
{
    void *copy = shunt_store_alloc(store, size);
    if (copy != NULL && contents != NULL) {
        memcpy(copy, contents, kept);
        shunt_store_retire(store, contents);
    }
    return copy;
}

void shunt_store_retire(shunt_store *store, const void *contents)
{
    if (contents == NULL) {
        return;
    }
    shunt_block *block = block_of(contents);
    if (block->born == store->generation) {
        shunt_block_free(block);
    } else {
        block->next = store->retired;
        store->retired = block;
    }
}

void shunt_store_defer(shunt_store *store, void *contents)
{
    block_of(contents)->born = 0;
    shunt_store_retire(store, contents);
}

void shunt_block_free(shunt_block *block)
{
    if (block->has_finalizer) {
        (*(shunt_finalizer *)(block + 1))(block + 1);
    }
    free(block);
}
