/* Inverts the time functions of a filter as a stock broker does, and notes the rows that this loses. */
#ifndef SHUNT_ROUTING_CORE_FILTER_STOCK_INVERT_H
#define SHUNT_ROUTING_CORE_FILTER_STOCK_INVERT_H

#include "routing/core/filter/rewriter.h"

/* The rewriter reads as stock. The filter is left as it is, and returned if memory ran out. */
shunt_expr *shunt_invert_as_stock(shunt_rewriter *rewriter, shunt_expr *filter);

#endif
