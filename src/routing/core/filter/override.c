/* A table's expressionOverrideMap. As in Pinot, its texts are parsed but not rewritten, names in them match with case,
 * and an entry that does not parse is skipped. */
#include "routing/core/filter/rewriter.h"

typedef struct overrider {
    shunt_rewriter *rewriter;
    shunt_expr_set sources;
    shunt_expr **targets; /* by the source's number */
} overrider;

/* NULL if it does not parse. */
static shunt_expr *parse(shunt_rewriter *rewriter, shunt_str text)
{
    shunt_expr *expr;
    shunt_status status = shunt_expr_parse(text, rewriter->context->arena, &expr, NULL);
    if (status == SHUNT_ERR_NO_MEMORY) {
        shunt_rewriter_fail_memory(rewriter);
    }
    return status == SHUNT_OK ? expr : NULL;
}

/* Copies only the nodes above a replacement. */
static shunt_expr *substitute(const overrider *map, shunt_expr *expr)
{
    size_t number = shunt_expr_set_find(&map->sources, expr);
    if (number != SHUNT_EXPR_ABSENT) {
        return map->targets[number];
    }
    shunt_expr *result = expr;
    for (size_t i = 0; i < (expr->kind == SHUNT_EXPR_RANGE ? 1 : expr->count); i++) {
        shunt_expr *arg = substitute(map, expr->args[i]);
        if (arg != expr->args[i] && result == expr) {
            result = shunt_rewriter_node(map->rewriter, expr->kind, expr->args, expr->count);
            if (result == NULL) {
                return expr;
            }
            shunt_expr **own_args = result->args;
            *result = *expr;
            result->args = own_args;
        }
        if (result != expr) {
            result->args[i] = arg;
        }
    }
    return result;
}

shunt_expr *shunt_override(shunt_rewriter *rewriter, shunt_expr *filter, shunt_fields overrides)
{
    shunt_arena *arena = rewriter->context->arena;
    overrider map = {.rewriter = rewriter, .targets = shunt_arena_alloc(arena, overrides.count, sizeof *map.targets)};
    if (map.targets == NULL || !shunt_expr_set_init(&map.sources, arena, overrides.count)) {
        shunt_rewriter_fail_memory(rewriter);
        return filter;
    }
    for (size_t i = 0; i < overrides.count; i++) {
        shunt_expr *source = parse(rewriter, overrides.items[i].key),
                   *target = parse(rewriter, overrides.items[i].value);
        if (source != NULL && target != NULL) {
            map.targets[shunt_expr_set_add(&map.sources, source)] = target;
        }
    }
    return substitute(&map, filter);
}
