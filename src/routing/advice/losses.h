/* A loss of rows in words: how much, why, and what to write instead. */
#ifndef SHUNT_ROUTING_ADVICE_LOSSES_H
#define SHUNT_ROUTING_ADVICE_LOSSES_H

#include "routing/advice/advice.h"
#include "routing/advice/stock.h"

/* Explains a loss of the query, of one table or summed over its tables. The lists of segments are left to the caller.
 * NULL if memory ran out. */
shunt_loss_explanation *shunt_explain_loss(shunt_advice *advice, shunt_stock_query *query, const shunt_loss *loss);

/* Finds and explains what a stock broker loses of one of a query's tables. *out is NULL if that is nothing, or if the
 * broker would refuse the query. */
SHUNT_MUST_CHECK shunt_status shunt_find_loss(shunt_advice *advice, const shunt_snapshot *snapshot,
                                              const shunt_prepared *prepared, const shunt_table *table,
                                              const shunt_loss_explanation **out, shunt_error *err);

#endif
