/* Copy-on-write memory, shared by one writer and the snapshots that it has published.
 *
 * Each block is stamped with the generation in which it was made. The writer changes in place only the blocks of the
 * current generation, which no reader can see. It replaces an older block with a copy, and retires the original;
 * update/publisher.c frees that once no snapshot from its lifetime is pinned. So publishing costs what was changed,
 * and readers count no references but the one to their snapshot. */
#ifndef SHUNT_ROUTING_CORE_STORE_STORE_H
#define SHUNT_ROUTING_CORE_STORE_STORE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/base/macros.h"

/* The header before each block's contents. Only the writer touches it. */
typedef struct shunt_block {
    struct shunt_block *next; /* once retired */
    uint64_t born : 63;
    uint64_t has_finalizer : 1;
} shunt_block;

typedef struct shunt_store {
    uint64_t generation; /* the version that the next snapshot will have */
    shunt_block *retired;
} shunt_store;

/* The first member of a block that owns something else. It is called just before the block is freed. */
typedef void (*shunt_finalizer)(void *contents);

static inline bool shunt_store_is_draft(const shunt_store *store, const void *contents)
{
    return ((const shunt_block *)contents - 1)->born == store->generation;
}

/* These three return NULL if memory ran out. New contents are not initialised. */
void *shunt_store_alloc(shunt_store *store, size_t size);
void *shunt_store_alloc_owner(shunt_store *store, size_t size, shunt_finalizer finalizer);

/* Returns a writable block of `size` bytes in place of one that has at least `kept`, which are carried over. */
void *shunt_store_resize(shunt_store *store, const void *contents, size_t kept, size_t size);

/* Returns the block itself if it is a draft, and otherwise a copy in its place. */
static inline void *shunt_store_edit(shunt_store *store, const void *contents, size_t size)
{
    return shunt_store_is_draft(store, contents) ? (void *)contents : shunt_store_resize(store, contents, size, size);
}

/* Gives up a block: at once if it is a draft. NULL is allowed. */
void shunt_store_retire(shunt_store *store, const void *contents);

/* Retires a draft as if every snapshot so far could see it, which puts off its finalizer until they are all gone. */
void shunt_store_defer(shunt_store *store, void *contents);

void shunt_block_free(shunt_block *block);

/* Asks for a block ahead of its use. Blocks lie anywhere in the heap, where the processor cannot foresee them.
 * Unless it is inlined first, gcc takes it for a function without effect and drops the call. */
__attribute__((always_inline)) static inline void shunt_prefetch(const void *contents, size_t size)
{
    enum { CACHE_LINE = 64 };
    for (size_t at = 0; contents != NULL && at < size + CACHE_LINE; at += CACHE_LINE) {
        __builtin_prefetch((const char *)contents + SHUNT_MIN(at, size));
    }
}

#endif
