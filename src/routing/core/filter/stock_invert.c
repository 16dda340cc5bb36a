/* A range that is too narrow loses a row only where it decides: the other terms of each AND above it hold, and no other
 * branch of an OR lets the row in. */
#include "routing/core/filter/stock_invert.h"

enum { DATE_TRUNC = 1U << SHUNT_QUIRK_DATE_TRUNC };

typedef struct inverted {
    shunt_expr *after;
    shunt_expr *shut_out; /* NULL if there are no such rows */
    size_t nodes;
} inverted;

static shunt_expr *negate_if(shunt_rewriter *rewriter, bool negated, shunt_expr *condition)
{
    return negated ? shunt_rewriter_node(rewriter, SHUNT_EXPR_NOT, &condition, 1) : condition;
}

static shunt_expr *both(shunt_rewriter *rewriter, shunt_expr *a, shunt_expr *b)
{
    return shunt_rewriter_node(rewriter, SHUNT_EXPR_AND, (shunt_expr *[]){a, b}, 2);
}

static inverted invert_predicate(shunt_rewriter *rewriter, shunt_expr *predicate, bool negated)
{
    shunt_quirk_notes *notes = rewriter->context->notes;
    uint32_t met = notes->met;
    notes->met = 0;
    inverted out = {.after = shunt_invert_time_function(rewriter, predicate, negated), .nodes = predicate->count};
    if ((notes->met & DATE_TRUNC) != 0) {
        out.shut_out =
            both(rewriter, negate_if(rewriter, negated, predicate), negate_if(rewriter, !negated, out.after));
    }
    notes->met |= met;
    return out;
}

static inverted invert(shunt_rewriter *rewriter, shunt_expr *filter, bool negated)
{
    if (!shunt_expr_is_connective(filter)) {
        return invert_predicate(rewriter, filter, negated);
    }
    inverted out = {.after = shunt_rewriter_node(rewriter, filter->kind, NULL, filter->count)};
    if (out.after == NULL) {
        return (inverted){.after = filter};
    }
    shunt_exprs losses = {0};
    for (size_t i = 0; i < filter->count; i++) {
        inverted term = invert(rewriter, filter->args[i], negated != (filter->kind == SHUNT_EXPR_NOT));
        out.after->args[i] = term.after;
        out.nodes += 1 + term.nodes;
        if (term.shut_out != NULL && !shunt_exprs_push(&losses, rewriter->context->arena, term.shut_out)) {
            shunt_rewriter_fail_memory(rewriter);
        }
    }
    if (losses.count == 0) {
        return out;
    }
    out.shut_out =
        losses.count > 1 ? shunt_rewriter_node(rewriter, SHUNT_EXPR_OR, losses.items, losses.count) : losses.items[0];
    /* Each level repeats all that is below it, so a huge filter is judged without its context. */
    if (filter->count > 1 && shunt_rewriter_charge(rewriter, out.nodes * sizeof *filter)) {
        bool needs_all = (filter->kind == SHUNT_EXPR_AND) != negated;
        out.shut_out =
            both(rewriter, out.shut_out,
                 needs_all ? negate_if(rewriter, negated, filter) : negate_if(rewriter, !negated, out.after));
    }
    return out;
}

shunt_expr *shunt_invert_as_stock(shunt_rewriter *rewriter, shunt_expr *filter)
{
    inverted out = invert(rewriter, filter, false);
    if (out.shut_out != NULL) {
        rewriter->context->notes->shut_out = out.shut_out;
    }
    return out.after;
}
