/* Memory that is freed all at once. Zero-initialised, an arena is empty.
 *
 * After a reset it serves the same load again without calling malloc. */
#ifndef SHUNT_COMMON_BASE_ARENA_H
#define SHUNT_COMMON_BASE_ARENA_H

#include "common/base/str.h"

typedef struct shunt_arena {
    struct shunt_arena_block *first, *current;
    size_t used; /* of the current block */
} shunt_arena;

/* Zeroed room for `count` items, aligned for any type; NULL only if memory ran out. */
void *shunt_arena_alloc(shunt_arena *arena, size_t count, size_t item_size);

/* A NUL-terminated copy; its `ptr` is NULL only if memory ran out. */
shunt_str shunt_arena_copy(shunt_arena *arena, shunt_str text);

/* Returns `items`, or a larger copy, with room for one more than `count`; NULL if memory ran out. */
void *shunt_arena_extend(shunt_arena *arena, void *items, size_t count, size_t *capacity, size_t item_size);

/* The memory that it holds. */
size_t shunt_arena_bytes(const shunt_arena *arena);

void shunt_arena_reset(shunt_arena *arena);
void shunt_arena_fini(shunt_arena *arena);

#endif
