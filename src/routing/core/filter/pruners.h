/* What a rewritten filter means to each pruner. Both fill their part of a zeroed plan. */
#ifndef SHUNT_ROUTING_CORE_FILTER_PRUNERS_H
#define SHUNT_ROUTING_CORE_FILTER_PRUNERS_H

#include "routing/core/filter/rewriter.h"

/* The column has a time format. */
void shunt_plan_times(shunt_rewriter *rewriter, const shunt_schema_column *column, shunt_plan *plan);

void shunt_plan_keys(shunt_rewriter *rewriter, const shunt_table_config *config, shunt_plan *plan);

#endif
