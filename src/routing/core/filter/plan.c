#include "routing/core/filter/plan.h"
#include "routing/core/filter/literal.h"
#include "routing/core/filter/pruners.h"

/* NULL if memory ran out. */
static shunt_expr *attach_boundary(shunt_rewriter *rewriter, shunt_expr *filter, const shunt_plan_target *target)
{
    shunt_expr *args[] = {
        shunt_rewriter_leaf(rewriter, (shunt_expr){.kind = SHUNT_EXPR_COLUMN, .text = target->boundary_column}),
        shunt_rewriter_leaf(rewriter, shunt_literal_string(target->boundary_value)),
    };
    shunt_expr *boundary =
        shunt_rewriter_node(rewriter, target->side == SHUNT_OFFLINE ? SHUNT_EXPR_AT_MOST : SHUNT_EXPR_GREATER, args, 2);
    return filter != NULL ? shunt_rewriter_node(rewriter, SHUNT_EXPR_AND, (shunt_expr *[]){filter, boundary}, 2)
                          : boundary;
}

static shunt_expr *filter_for(shunt_rewriter *rewriter, const shunt_query *query, const shunt_plan_target *target)
{
    bool split = target->boundary_column.ptr != NULL;
    shunt_expr *filter = split ? attach_boundary(rewriter, query->filter, target) : query->filter;
    if (filter != NULL && target->overrides.count > 0) {
        filter = shunt_override(rewriter, filter, target->overrides);
    }
    return filter != NULL && split ? shunt_optimize(rewriter, filter) : filter;
}

static void plan_pruners(shunt_rewriter *rewriter, const shunt_table_config *config, const shunt_schema *schema,
                         shunt_plan *plan)
{
    plan->as_stock = rewriter->context->reading == SHUNT_READ_AS_STOCK;
    if (config->prune_time && config->time_column.ptr != NULL && schema != NULL) {
        const shunt_schema_column *column = shunt_schema_find(schema, config->time_column, false);
        if (column != NULL && column->time != NULL) {
            (plan->as_stock ? shunt_plan_stock_times : shunt_plan_times)(rewriter, column, plan);
        }
    }
    if (config->prune_partition) {
        shunt_plan_keys(rewriter, config, plan);
    }
}

shunt_status shunt_plan_make(const shunt_query_context *context, const shunt_query *query,
                             const shunt_plan_target *target, shunt_plan *out, shunt_error *err)
{
    shunt_rewriter rewriter = {.context = context, .schema = query->schema, .err = err};
    const shunt_expr *filter = filter_for(&rewriter, query, target);
    *out = (shunt_plan){0};
    if (rewriter.status != SHUNT_OK || filter == NULL || shunt_literal_is(filter, true)) {
        return rewriter.status;
    }
    out->filter = filter;
    out->never = shunt_literal_is(filter, false);
    rewriter.schema = target->schema != NULL ? target->schema : query->schema;
    plan_pruners(&rewriter, target->config, target->schema, out);
    return rewriter.status;
}

shunt_status shunt_plan_as_given(const shunt_query_context *context, const shunt_expr *filter,
                                 const shunt_table_config *config, const shunt_schema *schema, shunt_plan *out,
                                 shunt_error *err)
{
    shunt_rewriter rewriter = {.context = context, .schema = schema, .err = err};
    *out = (shunt_plan){.filter = filter};
    if (filter != NULL) {
        plan_pruners(&rewriter, config, schema, out);
    }
    return rewriter.status;
}
