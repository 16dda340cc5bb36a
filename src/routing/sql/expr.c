#include "routing/sql/expr.h"

#include <assert.h>

#include "common/base/hash.h"

shunt_expr *shunt_expr_new(shunt_arena *arena, shunt_expr_kind kind, size_t count)
{
    shunt_expr *expr = shunt_arena_alloc(arena, 1, sizeof *expr + count * sizeof *expr->args);
    if (expr != NULL) {
        expr->kind = kind;
        expr->count = (uint32_t)count;
        expr->args = (shunt_expr **)(expr + 1);
    }
    return expr;
}

bool shunt_exprs_push(shunt_exprs *list, shunt_arena *arena, shunt_expr *expr)
{
    shunt_expr **items = shunt_arena_extend(arena, list->items, list->count, &list->capacity, sizeof *items);
    if (items == NULL) {
        return false;
    }
    items[list->count++] = expr;
    list->items = items;
    return true;
}

/* The bytes that tell a node from others of its kind, arguments aside. */
static shunt_str payload(const shunt_expr *expr)
{
    if (expr->kind >= SHUNT_EXPR_STRING && expr->kind <= SHUNT_EXPR_CALL) {
        return expr->text;
    }
    if (expr->kind == SHUNT_EXPR_RANGE) {
        return (shunt_str){(const char *)&expr->open, sizeof expr->open};
    }
    bool number = expr->kind != SHUNT_EXPR_NULL && shunt_expr_is_literal(expr);
    return (shunt_str){(const char *)&expr->integer, number ? sizeof expr->integer : 0};
}

bool shunt_expr_equal(const shunt_expr *a, const shunt_expr *b)
{
    if (a->kind != b->kind || a->count != b->count || !shunt_str_equal(payload(a), payload(b))) {
        return false;
    }
    for (size_t i = 0; i < a->count; i++) {
        if (!shunt_expr_equal(a->args[i], b->args[i])) {
            return false;
        }
    }
    return true;
}

static uint64_t hash_of(const shunt_expr *expr)
{
    uint64_t hash = shunt_hash_str(payload(expr)) + expr->kind;
    for (size_t i = 0; i < expr->count; i++) {
        hash = (hash ^ (hash >> 29)) * 0x9e3779b97f4a7c15U + hash_of(expr->args[i]);
    }
    return hash;
}

typedef struct shunt_expr_slot {
    const shunt_expr *expr;
    uint32_t hash, number;
} slot;

bool shunt_expr_set_init(shunt_expr_set *set, shunt_arena *arena, size_t capacity)
{
    size_t size = 2;
    while (size < 2 * capacity) {
        size *= 2;
    }
    *set = (shunt_expr_set){.slots = shunt_arena_alloc(arena, size, sizeof(slot)), .mask = size - 1};
    return set->slots != NULL;
}

/* The slot that holds the expression, or else the free one where it belongs. */
static slot *locate(const shunt_expr_set *set, const shunt_expr *expr, uint32_t hash)
{
    for (size_t at = hash;; at++) {
        slot *candidate = &set->slots[at & set->mask];
        if (candidate->expr == NULL || (candidate->hash == hash && shunt_expr_equal(candidate->expr, expr))) {
            return candidate;
        }
    }
}

size_t shunt_expr_set_add(shunt_expr_set *set, const shunt_expr *expr)
{
    uint32_t hash = (uint32_t)hash_of(expr);
    slot *place = locate(set, expr, hash);
    if (place->expr == NULL) {
        assert(set->count < set->mask); /* a free slot must remain, for a search to end at */
        *place = (slot){expr, hash, (uint32_t)set->count++};
    }
    return place->number;
}

size_t shunt_expr_set_find(const shunt_expr_set *set, const shunt_expr *expr)
{
    if (set->count == 0) {
        return SHUNT_EXPR_ABSENT;
    }
    const slot *place = locate(set, expr, (uint32_t)hash_of(expr));
    return place->expr != NULL ? place->number : SHUNT_EXPR_ABSENT;
}
