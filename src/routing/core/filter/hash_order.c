/* A HashMap lists its buckets in turn, and each bucket in the order of insertion. So only the final number of buckets
 * matters. A bucket that has grown into a tree has its root moved to the front, which is not followed here: it takes
 * nine values in one of 64 buckets or more. */
#include "routing/core/filter/hash_order.h"

#include <stdlib.h>

#include "routing/core/filter/literal.h"

enum { DEFAULT_BUCKETS = 16, LONGEST_CHAIN = 8, LEAST_BUCKETS_FOR_TREES = 64 };

typedef struct entry {
    shunt_expr *value;
    uint32_t hash, position;
} entry;

static size_t first_size(size_t expected)
{
    size_t wanted = expected == 0 ? DEFAULT_BUCKETS : expected < 3 ? expected + 1 : (4 * expected + 2) / 3, buckets = 1;
    while (buckets < wanted) {
        buckets *= 2;
    }
    return buckets;
}

/* The number of buckets once the last of `count` entries has been added. */
static size_t size_after(const entry *entries, size_t count, size_t buckets)
{
    size_t chain = 0;
    for (size_t i = 0; buckets < LEAST_BUCKETS_FOR_TREES && i < count; i++) {
        chain += ((entries[i].hash ^ entries[count - 1].hash) & (buckets - 1)) == 0;
    }
    buckets *= chain > LONGEST_CHAIN ? 2 : 1;
    return count > buckets * 3 / 4 ? 2 * buckets : buckets;
}

static int compare_entries(const void *left, const void *right, void *context)
{
    const entry *a = left, *b = right;
    size_t mask = *(const size_t *)context - 1;
    int order = SHUNT_ORDER(a->hash & mask, b->hash & mask);
    return order != 0 ? order : SHUNT_ORDER(a->position, b->position);
}

shunt_expr *shunt_in_hash_order(shunt_rewriter *rewriter, shunt_expr *in, size_t expected)
{
    shunt_arena *arena = rewriter->context->arena;
    shunt_expr *out = shunt_rewriter_node(rewriter, SHUNT_EXPR_IN, in->args, in->count);
    shunt_expr *keys = shunt_arena_alloc(arena, in->count, sizeof *keys);
    shunt_number_text *rooms = shunt_arena_alloc(arena, in->count, sizeof *rooms);
    entry *entries = shunt_arena_alloc(arena, in->count, sizeof *entries);
    shunt_expr_set seen;
    if (out == NULL || keys == NULL || rooms == NULL || entries == NULL ||
        !shunt_expr_set_init(&seen, arena, in->count)) {
        shunt_rewriter_fail_memory(rewriter);
        return in;
    }
    size_t buckets = first_size(expected), count = 0;
    for (size_t i = 1; i < in->count; i++) {
        keys[i] = shunt_literal_string(shunt_literal_text(in->args[i], &rooms[i]));
        size_t at = shunt_expr_set_add(&seen, &keys[i]);
        uint32_t hash = (uint32_t)shunt_str_hash_java(keys[i].text);
        entries[at] = (entry){in->args[i], hash ^ hash >> 16, (uint32_t)at};
        if (at == count) {
            buckets = size_after(entries, ++count, buckets);
        }
    }
    qsort_r(entries, count, sizeof *entries, compare_entries, &buckets);
    for (out->count = 1; out->count <= count; out->count++) {
        out->args[out->count] = entries[out->count - 1].value;
    }
    return out;
}
