#include "routing/core/filter/nodes.h"

#include <inttypes.h>

#include "routing/core/filter/literal.h"

typedef struct reader {
    const shunt_filter_node *nodes;
    size_t next, count;
    shunt_arena *arena;
    shunt_error *err;
} reader;

/* The conditions. To the pruners, a call without a name is one that they cannot see into. */
static const struct {
    shunt_expr_kind kind;
    uint32_t fewest, most; /* children */
} shapes[] = {
    [SHUNT_FILTER_OTHER] = {SHUNT_EXPR_CALL, 0, 0},         [SHUNT_FILTER_AND] = {SHUNT_EXPR_AND, 1, UINT32_MAX},
    [SHUNT_FILTER_OR] = {SHUNT_EXPR_OR, 1, UINT32_MAX},     [SHUNT_FILTER_NOT] = {SHUNT_EXPR_NOT, 1, 1},
    [SHUNT_FILTER_IN] = {SHUNT_EXPR_IN, 1, UINT32_MAX - 1}, [SHUNT_FILTER_GREATER] = {SHUNT_EXPR_GREATER, 1, 1},
    [SHUNT_FILTER_AT_LEAST] = {SHUNT_EXPR_AT_LEAST, 1, 1},  [SHUNT_FILTER_LESS] = {SHUNT_EXPR_LESS, 1, 1},
    [SHUNT_FILTER_AT_MOST] = {SHUNT_EXPR_AT_MOST, 1, 1},
};

static shunt_str text_of(const shunt_filter_node *node)
{
    return node->len > 0 ? (shunt_str){node->text, node->len} : SHUNT_STR("");
}

static shunt_status read_value(reader *in, shunt_expr *out)
{
    const shunt_filter_node *node = &in->nodes[in->next];
    if (node->kind < SHUNT_FILTER_INTEGER || node->kind > SHUNT_FILTER_TEXT || node->count != 0) {
        return shunt_fail(in->err, SHUNT_ERR_INVALID, "filter node %zu: expected a value", in->next);
    }
    *out = node->kind == SHUNT_FILTER_INTEGER ? shunt_literal_long(node->integer)
           : node->kind == SHUNT_FILTER_REAL  ? shunt_literal_double(node->real)
                                              : shunt_literal_string(text_of(node));
    in->next++;
    return SHUNT_OK;
}

static shunt_status read_operands(reader *in, shunt_str column, shunt_expr *predicate)
{
    shunt_expr *leaves = shunt_arena_alloc(in->arena, predicate->count, sizeof *leaves);
    if (leaves == NULL) {
        return shunt_fail_memory(in->err);
    }
    leaves[0] = (shunt_expr){.kind = SHUNT_EXPR_COLUMN, .text = column};
    predicate->args[0] = leaves;
    shunt_status status = SHUNT_OK;
    for (size_t i = 1; status == SHUNT_OK && i < predicate->count; i++) {
        predicate->args[i] = &leaves[i];
        status = read_value(in, &leaves[i]);
    }
    return status;
}

/* Checks that the next node is a condition, with room for its children behind it. */
static shunt_status check_condition(const reader *in, size_t depth)
{
    if (in->next == in->count || (size_t)in->nodes[in->next].kind >= SHUNT_COUNT(shapes)) {
        return shunt_fail(in->err, SHUNT_ERR_INVALID, "filter node %zu: expected a condition", in->next);
    }
    const shunt_filter_node *node = &in->nodes[in->next];
    if (node->count < shapes[node->kind].fewest || node->count > shapes[node->kind].most ||
        node->count >= in->count - in->next) {
        return shunt_fail(in->err, SHUNT_ERR_INVALID, "filter node %zu: it cannot have %" PRIu32 " children", in->next,
                          node->count);
    }
    if (depth > SHUNT_MAX_FILTER_DEPTH) {
        return shunt_fail(in->err, SHUNT_ERR_TOO_BIG, "filter node %zu: it lies deeper than the limit of %d levels",
                          in->next, SHUNT_MAX_FILTER_DEPTH);
    }
    return SHUNT_OK;
}

static shunt_status read_condition(reader *in, size_t depth, shunt_expr **out)
{
    shunt_status status = check_condition(in, depth);
    if (status != SHUNT_OK) {
        return status;
    }
    const shunt_filter_node *node = &in->nodes[in->next++];
    bool is_predicate = node->kind >= SHUNT_FILTER_IN;
    shunt_expr *expr = *out = shunt_expr_new(in->arena, shapes[node->kind].kind, node->count + is_predicate);
    if (expr == NULL) {
        return shunt_fail_memory(in->err);
    }
    if (is_predicate) {
        return read_operands(in, text_of(node), expr);
    }
    for (size_t i = 0; status == SHUNT_OK && i < expr->count; i++) {
        status = read_condition(in, depth + 1, &expr->args[i]);
    }
    return status;
}

shunt_status shunt_filter_from_nodes(const shunt_filter_node *nodes, size_t count, shunt_arena *arena, shunt_expr **out,
                                     shunt_error *err)
{
    *out = NULL;
    reader in = {.nodes = nodes, .count = count, .arena = arena, .err = err};
    shunt_status status = count > 0 ? read_condition(&in, 0, out) : SHUNT_OK;
    if (status == SHUNT_OK && in.next < count) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "filter node %zu: the filter has already ended", in.next);
    }
    return status;
}
