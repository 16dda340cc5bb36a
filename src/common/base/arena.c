#include "common/base/arena.h"

#include <stdalign.h>
#include <stdlib.h>

#include "common/base/macros.h"

enum { FIRST_BLOCK = 512, LARGEST_STEP = 1 << 20, KEPT_BYTES = 16 << 20 };

typedef struct shunt_arena_block {
    struct shunt_arena_block *next;
    size_t size;
    alignas(max_align_t) char bytes[];
} block;

/* Moves on to a block with room for `size` bytes: one kept from before the last reset, or a new one. */
static bool advance(shunt_arena *arena, size_t size)
{
    block **link = arena->current != NULL ? &arena->current->next : &arena->first;
    while (*link != NULL && (*link)->size < size) {
        block *small = *link;
        *link = small->next;
        free(small);
    }
    if (*link == NULL) {
        size_t step = arena->current != NULL ? SHUNT_MIN(2 * arena->current->size, LARGEST_STEP) : FIRST_BLOCK;
        size = SHUNT_MAX(size, step);
        block *fresh = malloc(sizeof *fresh + size);
        if (fresh == NULL) {
            return false;
        }
        fresh->next = NULL;
        fresh->size = size;
        *link = fresh;
    }
    arena->current = *link;
    arena->used = 0;
    return true;
}

/* Not initialised. */
static inline char *take(shunt_arena *arena, size_t size)
{
    if (size > SIZE_MAX / 4) {
        return NULL;
    }
    size = (size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    if ((arena->current == NULL || size > arena->current->size - arena->used) && !advance(arena, size)) {
        return NULL;
    }
    char *room = arena->current->bytes + arena->used;
    arena->used += size;
    return room;
}

void *shunt_arena_alloc(shunt_arena *arena, size_t count, size_t item_size)
{
    size_t size;
    char *room = __builtin_mul_overflow(count, item_size, &size) ? NULL : take(arena, size);
    return room != NULL ? memset(room, 0, size) : NULL;
}

shunt_str shunt_arena_copy(shunt_arena *arena, shunt_str text)
{
    char *copy = take(arena, text.len + 1);
    if (copy == NULL) {
        return (shunt_str){0};
    }
    copy[text.len] = '\0';
    return (shunt_str){text.len > 0 ? memcpy(copy, text.ptr, text.len) : copy, text.len};
}

void *shunt_arena_extend(shunt_arena *arena, void *items, size_t count, size_t *capacity, size_t item_size)
{
    if (count < *capacity) {
        return items;
    }
    size_t wanted = SHUNT_MAX(2 * count, 4);
    void *larger = shunt_arena_alloc(arena, wanted, item_size);
    if (larger == NULL) {
        return NULL;
    }
    if (count > 0) {
        memcpy(larger, items, count * item_size);
    }
    *capacity = wanted;
    return larger;
}

size_t shunt_arena_bytes(const shunt_arena *arena)
{
    size_t bytes = 0;
    for (const block *each = arena->first; each != NULL; each = each->next) {
        bytes += each->size;
    }
    return bytes;
}

static void free_from(block **link)
{
    while (*link != NULL) {
        block *gone = *link;
        *link = gone->next;
        free(gone);
    }
}

void shunt_arena_reset(shunt_arena *arena)
{
    block **link = &arena->first;
    for (size_t kept = 0; *link != NULL && (kept += (*link)->size) <= KEPT_BYTES;) {
        link = &(*link)->next;
    }
    free_from(link);
    arena->current = NULL;
}

void shunt_arena_fini(shunt_arena *arena)
{
    free_from(&arena->first);
    arena->current = NULL;
}
