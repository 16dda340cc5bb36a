/* What a rewritten filter means to each pruner. Both fill their part of a zeroed plan. */
#ifndef SHUNT_ROUTING_CORE_FILTER_PRUNERS_H
#define SHUNT_ROUTING_CORE_FILTER_PRUNERS_H

#include "routing/core/filter/rewriter.h"
#include "routing/sql/number.h"

/* The column has a time format. */
void shunt_plan_times(shunt_rewriter *rewriter, const shunt_schema_column *column, shunt_plan *plan);

/* The same, as a stock broker has it. */
void shunt_plan_stock_times(shunt_rewriter *rewriter, const shunt_schema_column *column, shunt_plan *plan);

/* A literal's millisecond, and whether lesser and greater values of the column can fall in the same one. */
typedef struct shunt_instant {
    int64_t ms;
    bool shared_below, shared_above;
} shunt_instant;

/* Reads a value of a predicate on the time column. False if it says nothing about time, or is an error. */
bool shunt_read_instant(shunt_rewriter *rewriter, const shunt_schema_column *column, const shunt_expr *predicate,
                        const shunt_expr *literal, shunt_instant *out);

/* Spells the stored value that equals the literal; if none can, the literal itself. False if that cannot be told. */
bool shunt_key_stored_text(const shunt_expr *literal, shunt_data_type type, const shunt_zone *zone,
                           shunt_number_text *room, shunt_str *out);

void shunt_plan_keys(shunt_rewriter *rewriter, const shunt_table_config *config, shunt_plan *plan);

#endif
