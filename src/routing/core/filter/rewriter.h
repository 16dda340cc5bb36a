/* The steps between a parsed query and a plan. They follow those of Pinot's single-stage broker, in its order, because
 * what one step makes decides what the next can see, and so what is pruned.
 *
 * The first failure is kept in `status`. A step always returns a whole tree, so its caller checks once, at the end. */
#ifndef SHUNT_ROUTING_CORE_FILTER_REWRITER_H
#define SHUNT_ROUTING_CORE_FILTER_REWRITER_H

#include "routing/core/filter/stages.h"

typedef struct shunt_rewriter {
    const shunt_query_context *context;
    const shunt_schema *schema; /* may be NULL */
    shunt_error *err;
    shunt_status status;
    size_t charged_bytes;
} shunt_rewriter;

/* Fails with SHUNT_ERR_INVALID and "<expr as SQL>: <cause>". */
void shunt_rewriter_fail(shunt_rewriter *rewriter, const shunt_expr *expr, const char *format, ...) SHUNT_PRINTF(3, 4);
void shunt_rewriter_fail_memory(shunt_rewriter *rewriter);

/* What a zone or a pattern is charged, for its memory and for the time that it takes to load. */
enum { SHUNT_ZONE_CHARGE = 16 << 10, SHUNT_PATTERN_CHARGE = 1 << 10 };

/* Counts work that can outgrow the query's text, such as nested functions of long strings. False once the allowance is
 * used up: the expression then stays as it is. */
bool shunt_rewriter_charge(shunt_rewriter *rewriter, size_t bytes);

/* These return NULL if memory ran out. `args` may be NULL, to be filled in later. */
shunt_expr *shunt_rewriter_node(shunt_rewriter *rewriter, shunt_expr_kind kind, shunt_expr *const *args, size_t count);
shunt_expr *shunt_rewriter_leaf(shunt_rewriter *rewriter, shunt_expr leaf);

/* The literal true or false; `fallback` if memory ran out. */
shunt_expr *shunt_rewriter_truth(shunt_rewriter *rewriter, bool value, shunt_expr *fallback);

/* `operand` between two bounds, of which either may be the NULL literal; NULL if memory ran out. */
typedef struct shunt_bound {
    shunt_expr value;
    bool open;
} shunt_bound;
shunt_expr *shunt_rewriter_range(shunt_rewriter *rewriter, shunt_expr *operand, const shunt_bound bounds[2]);

/* One end of a range or an equality: 0 is the lower, 1 the upper. NULL if it has none. */
const shunt_expr *shunt_predicate_bound(const shunt_expr *predicate, size_t end, bool *open);

/* Whether each argument after the operand is a literal. */
bool shunt_predicate_has_literals(const shunt_expr *predicate);

/* Before the schema is known. These change the tree in place. shunt_fold() says whether it left a literal. */
bool shunt_fold(shunt_rewriter *rewriter, shunt_expr *expr);
shunt_expr *shunt_normalize(shunt_rewriter *rewriter, shunt_expr *condition);
void shunt_check_clauses(shunt_rewriter *rewriter, shunt_select *select);

/* Returns a filter with ANDs, ORs and NOTs of its own. It shares predicates with the given one, and changes none. */
shunt_expr *shunt_optimize(shunt_rewriter *rewriter, shunt_expr *filter);

/* The parts of shunt_optimize(). The merges change ANDs, ORs and NOTs in place. */
shunt_expr *shunt_merge_equalities(shunt_rewriter *rewriter, shunt_expr *filter);
shunt_expr *shunt_fit_numbers(shunt_rewriter *rewriter, shunt_expr *predicate);
shunt_expr *shunt_invert_time_function(shunt_rewriter *rewriter, shunt_expr *predicate, bool negated);
shunt_expr *shunt_merge_ranges(shunt_rewriter *rewriter, shunt_expr *filter);

/* Applies an expressionOverrideMap, and leaves the given filter as it is. */
shunt_expr *shunt_override(shunt_rewriter *rewriter, shunt_expr *filter, shunt_fields overrides);

#endif
