/* The order in which a stock broker lists the values of an IN that it has built: that of a Java HashMap whose keys are
 * their texts. Its time pruner takes the list for sorted, so the order decides which segments it loses. */
#ifndef SHUNT_ROUTING_CORE_FILTER_HASH_ORDER_H
#define SHUNT_ROUTING_CORE_FILTER_HASH_ORDER_H

#include "routing/core/filter/rewriter.h"

/* A copy of an IN of literals, without repeats, in that order; `in` itself if memory ran out. The map was made for
 * `expected` values, or has the default size if that is 0. */
shunt_expr *shunt_in_hash_order(shunt_rewriter *rewriter, shunt_expr *in, size_t expected);

#endif
