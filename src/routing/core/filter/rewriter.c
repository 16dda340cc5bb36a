#include "routing/core/filter/rewriter.h"

enum { SHOWN_BYTES = 160 };

void shunt_rewriter_fail(shunt_rewriter *rewriter, const shunt_expr *expr, const char *format, ...)
{
    if (rewriter->status != SHUNT_OK) {
        return;
    }
    shunt_buf message = {0};
    shunt_expr_print(expr, &message);
    if (message.len > SHOWN_BYTES) {
        for (message.len = SHOWN_BYTES; message.len > 0 && (message.data[message.len] & 0xc0) == 0x80;) {
            message.len--;
        }
        shunt_buf_puts(&message, "...");
    }
    shunt_buf_puts(&message, ": ");
    va_list arguments;
    va_start(arguments, format);
    shunt_buf_vprintf(&message, format, arguments);
    va_end(arguments);
    shunt_str text = shunt_buf_str(&message);
    rewriter->status = message.failed ? shunt_fail_memory(rewriter->err)
                                      : shunt_fail(rewriter->err, SHUNT_ERR_INVALID, "%s", text.ptr);
    shunt_buf_fini(&message);
}

void shunt_rewriter_fail_memory(shunt_rewriter *rewriter)
{
    if (rewriter->status == SHUNT_OK) {
        rewriter->status = shunt_fail_memory(rewriter->err);
    }
}

bool shunt_rewriter_charge(shunt_rewriter *rewriter, size_t bytes)
{
    if (bytes > SHUNT_MAX_FOLDED_BYTES - rewriter->charged_bytes) {
        return false;
    }
    rewriter->charged_bytes += bytes;
    return true;
}

shunt_expr *shunt_rewriter_node(shunt_rewriter *rewriter, shunt_expr_kind kind, shunt_expr *const *args, size_t count)
{
    shunt_expr *expr = shunt_expr_new(rewriter->context->arena, kind, count);
    if (expr == NULL) {
        shunt_rewriter_fail_memory(rewriter);
        return NULL;
    }
    for (size_t i = 0; args != NULL && i < count; i++) {
        if (args[i] == NULL) {
            return NULL;
        }
        expr->args[i] = args[i];
    }
    return expr;
}

shunt_expr *shunt_rewriter_leaf(shunt_rewriter *rewriter, shunt_expr leaf)
{
    shunt_expr *expr = shunt_rewriter_node(rewriter, leaf.kind, NULL, 0);
    if (expr != NULL) {
        *expr = leaf;
    }
    return expr;
}

shunt_expr *shunt_rewriter_truth(shunt_rewriter *rewriter, bool value, shunt_expr *fallback)
{
    shunt_expr *expr = shunt_rewriter_leaf(rewriter, (shunt_expr){.kind = SHUNT_EXPR_BOOLEAN, .integer = value});
    return expr != NULL ? expr : fallback;
}

shunt_expr *shunt_rewriter_range(shunt_rewriter *rewriter, shunt_expr *operand, const shunt_bound bounds[2])
{
    shunt_expr *args[] = {operand, shunt_rewriter_leaf(rewriter, bounds[0].value),
                          shunt_rewriter_leaf(rewriter, bounds[1].value)};
    shunt_expr *range = shunt_rewriter_node(rewriter, SHUNT_EXPR_RANGE, args, 3);
    if (range != NULL) {
        range->open.lower = bounds[0].open;
        range->open.upper = bounds[1].open;
    }
    return range;
}

const shunt_expr *shunt_predicate_bound(const shunt_expr *predicate, size_t end, bool *open)
{
    shunt_expr_kind kind = predicate->kind;
    *open = kind == SHUNT_EXPR_GREATER || kind == SHUNT_EXPR_LESS;
    switch (kind) {
    case SHUNT_EXPR_GREATER:
    case SHUNT_EXPR_AT_LEAST:
        return end == 0 ? predicate->args[1] : NULL;
    case SHUNT_EXPR_LESS:
    case SHUNT_EXPR_AT_MOST:
        return end == 1 ? predicate->args[1] : NULL;
    case SHUNT_EXPR_BETWEEN:
        return predicate->args[1 + end];
    case SHUNT_EXPR_RANGE:
        *open = end == 0 ? predicate->open.lower : predicate->open.upper;
        return predicate->args[1 + end]->kind != SHUNT_EXPR_NULL ? predicate->args[1 + end] : NULL;
    default:
        return predicate->args[1];
    }
}

bool shunt_predicate_has_literals(const shunt_expr *predicate)
{
    for (size_t i = 1; i < predicate->count; i++) {
        if (!shunt_expr_is_literal(predicate->args[i])) {
            return false;
        }
    }
    return true;
}
