/* Writes a filter another way, so that a stock broker prunes as much as it can and loses nothing. The same rows match.
 *
 * Each NOT is pushed down to the predicates, functions are taken off the time column, its values are sorted, and keys
 * are spelled as they are stored. */
#ifndef SHUNT_ROUTING_CORE_FILTER_MEND_H
#define SHUNT_ROUTING_CORE_FILTER_MEND_H

#include "routing/core/filter/monotone.h"

typedef struct shunt_mend_target {
    const shunt_table_config *const *configs; /* of the tables that the query reads */
    size_t config_count;
    shunt_bound_cache *cache;
} shunt_mend_target;

/* The rewriter reads safely, and has a schema. The filter has its names resolved, and is left as it is. */
shunt_expr *shunt_mend(shunt_rewriter *rewriter, const shunt_mend_target *target, shunt_expr *filter);

/* Whether a time or partition column stands in a call or under a NOT. If none does, mending prunes no more. */
bool shunt_hides_pruning_column(const shunt_mend_target *target, const shunt_expr *filter);

#endif
