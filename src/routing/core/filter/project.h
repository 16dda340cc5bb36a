/* The part of a condition that one relation can be held to. */
#ifndef SHUNT_ROUTING_CORE_FILTER_PROJECT_H
#define SHUNT_ROUTING_CORE_FILTER_PROJECT_H

#include "routing/core/filter/rewriter.h"

typedef struct shunt_projection {
    shunt_rewriter *rewriter;
    /* What to put in a predicate's place; NULL if nothing can be. */
    shunt_expr *(*translate)(const struct shunt_projection *projection, shunt_expr *predicate);
    /* For shunt_translate_columns(): a column's name on the other side; absent if it has none there. */
    shunt_str (*rename)(const struct shunt_projection *projection, shunt_str column);
    size_t *steps; /* counts the nodes visited. Past SHUNT_MAX_PUSH_STEPS nothing is kept */
} shunt_projection;

/* A condition that is true wherever the given one is, made of the predicates that translate. NULL if that is any row.
 */
shunt_expr *shunt_project(const shunt_projection *projection, shunt_expr *condition);

/* A translation: a copy with each column renamed. A predicate with anything opaque in it has none. */
shunt_expr *shunt_translate_columns(const shunt_projection *projection, shunt_expr *predicate);

/* Whether a predicate is neither true nor false where its columns are NULL. It errs towards no. */
bool shunt_predicate_is_strict(const shunt_expr *predicate);

/* A translation for the last step, whose rewriter has the table's schema: the predicate with its constants worked out,
 * if both engines are sure to read it alike and no pruner can refuse it. It changes the predicate in place. */
shunt_expr *shunt_translate_if_sure(const shunt_projection *projection, shunt_expr *predicate);

#endif
