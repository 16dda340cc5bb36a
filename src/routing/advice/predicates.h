/* Why each term of a filter does or does not prune. */
#ifndef SHUNT_ROUTING_ADVICE_PREDICATES_H
#define SHUNT_ROUTING_ADVICE_PREDICATES_H

#include "routing/advice/advice.h"
#include "routing/core/query/prepared.h"

/* `filter` is that of the table's plan, and may be NULL. */
const shunt_predicate_explanation *shunt_explain_predicates(shunt_advice *advice, const shunt_prepared *prepared,
                                                            const shunt_table *table, const shunt_expr *filter);

/* Adds the expression to the sentence, and cuts it if it is long. */
void shunt_advice_say_sql(shunt_advice *advice, const shunt_expr *expr);

/* Why the table's time or partition pruner can never prune, or NULL. */
const char *shunt_why_no_time_pruner(const shunt_table *table);
const char *shunt_why_no_partition_pruner(const shunt_table *table);

#endif
