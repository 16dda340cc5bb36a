/* Refuses the select lists, groupings and orderings that Pinot refuses.
 *
 * Pinot gains aggregates with every release, so a function that shunt does not know counts as neither an aggregate nor
 * a scalar function, and is never the reason for an error. */
#include "routing/core/filter/functions.h"

typedef struct checker {
    shunt_rewriter *rewriter;
    const shunt_select *select;
    shunt_expr_set aliases;
    size_t *aliased; /* by an alias's number: its item */
    size_t budget;   /* of terms, for writing aliases out */
} checker;

static bool is_aggregate(const shunt_expr *expr)
{
    static const char *const names[] = {
        "count",   "sum",       "min",           "max",          "avg",         "mode",       "countmv",
        "summv",   "minmv",     "maxmv",         "avgmv",        "minmaxrange", "stddevpop",  "stddevsamp",
        "varpop",  "varsamp",   "anyvalue",      "sumprecision", "booland",     "boolor",     "arrayagg",
        "listagg", "histogram", "firstwithtime", "lastwithtime", "distinctsum", "distinctavg"};
    if (expr->kind != SHUNT_EXPR_CALL) {
        return false;
    }
    shunt_str name = expr->text;
    for (size_t i = 0; i < SHUNT_COUNT(names); i++) {
        if (shunt_str_is(name, names[i])) {
            return true;
        }
    }
    return shunt_str_strip_prefix(&name, "distinctcount") || shunt_str_strip_prefix(&name, "percentile");
}

static bool has_aggregate(const shunt_expr *expr)
{
    bool found = is_aggregate(expr);
    for (size_t i = 0; !found && i < expr->count; i++) {
        found = has_aggregate(expr->args[i]);
    }
    return found;
}

/* Whether the expression surely reads a column other than through the expressions of `keys` or an aggregate. With
 * `is_scalar`, it is known to hold no aggregate, whatever its functions are. */
static bool reads_outside(const shunt_expr *expr, const shunt_expr_set *keys, bool is_scalar)
{
    if (shunt_expr_is_literal(expr) || shunt_expr_set_find(keys, expr) != SHUNT_EXPR_ABSENT) {
        return false;
    }
    bool scalar = is_scalar || expr->kind != SHUNT_EXPR_CALL || shunt_expr_is_call(expr, "case") ||
                  shunt_function_find(expr->text, expr->count) != NULL;
    for (size_t i = 0; scalar && i < expr->count; i++) {
        if (reads_outside(expr->args[i], keys, is_scalar)) {
            return true;
        }
    }
    return expr->kind == SHUNT_EXPR_COLUMN;
}

static bool index_aliases(checker *check)
{
    const shunt_exprs *aliases = &check->select->aliases;
    shunt_arena *arena = check->rewriter->context->arena;
    for (size_t i = 0; i < aliases->count; i++) {
        const shunt_expr *alias = aliases->items[i];
        if (alias == NULL || shunt_expr_equal(alias, check->select->items.items[i])) {
            continue;
        }
        if (check->aliased == NULL) {
            check->aliased = shunt_arena_alloc(arena, aliases->count, sizeof *check->aliased);
            if (check->aliased == NULL || !shunt_expr_set_init(&check->aliases, arena, aliases->count)) {
                return false;
            }
        }
        size_t known = check->aliases.count, number = shunt_expr_set_add(&check->aliases, alias);
        if (number < known) {
            shunt_rewriter_fail(check->rewriter, alias, "two items of the select list have this alias");
        }
        check->aliased[number] = i;
    }
    return true;
}

/* The item that an alias or a position stands for, or SHUNT_EXPR_ABSENT. */
static size_t find_item(checker *check, const shunt_expr *expr)
{
    size_t count = check->select->items.count;
    if (expr->kind == SHUNT_EXPR_INT) {
        if (expr->integer >= 1 && (size_t)expr->integer <= count) {
            return (size_t)expr->integer - 1;
        }
        shunt_rewriter_fail(check->rewriter, expr, "a position in the select list must be from 1 to %zu", count);
    }
    size_t number = expr->kind == SHUNT_EXPR_COLUMN ? shunt_expr_set_find(&check->aliases, expr) : SHUNT_EXPR_ABSENT;
    return number != SHUNT_EXPR_ABSENT && check->aliased != NULL ? check->aliased[number] : SHUNT_EXPR_ABSENT;
}

/* Replaces each alias by NULL, so that only real columns are left to resolve. Putting the item in its place would let a
 * short query grow huge. */
static void drop_aliases(const checker *check, shunt_expr *expr)
{
    if (expr->kind == SHUNT_EXPR_COLUMN && shunt_expr_set_find(&check->aliases, expr) != SHUNT_EXPR_ABSENT) {
        *expr = (shunt_expr){.kind = SHUNT_EXPR_NULL};
        return;
    }
    for (size_t i = 0; i < expr->count; i++) {
        drop_aliases(check, expr->args[i]);
    }
}

/* Takes an expression's terms off the budget. False if that ran out. */
static bool spend(checker *check, const shunt_expr *expr)
{
    bool is_left = check->budget > 0;
    check->budget -= is_left;
    for (size_t i = 0; is_left && i < expr->count; i++) {
        is_left = spend(check, expr->args[i]);
    }
    return is_left;
}

/* The expression with each alias in it replaced by its item, as Pinot groups by it. So in `f(t) AS t ... GROUP BY f(t)`
 * the key is f(f(t)). NULL if that is too large to write out, or memory ran out. */
static shunt_expr *expand_aliases(checker *check, shunt_expr *expr)
{
    if (expr->kind == SHUNT_EXPR_COLUMN) {
        size_t item = find_item(check, expr);
        shunt_expr *meant = item != SHUNT_EXPR_ABSENT ? check->select->items.items[item] : expr;
        return meant == expr || spend(check, meant) ? meant : NULL;
    }
    shunt_expr *result = expr;
    for (size_t i = 0; i < expr->count; i++) {
        shunt_expr *arg = expand_aliases(check, expr->args[i]);
        if (arg != NULL && arg != expr->args[i] && result == expr) {
            result = shunt_rewriter_node(check->rewriter, expr->kind, expr->args, expr->count);
        }
        if (arg == NULL || result == NULL) {
            return NULL;
        }
        if (result != expr) {
            result->text = expr->text;
            result->args[i] = arg;
        }
    }
    return result;
}

static bool check_grouping(checker *check)
{
    const shunt_exprs *items = &check->select->items, *group_by = &check->select->group_by;
    shunt_arena *arena = check->rewriter->context->arena;
    shunt_expr_set keys, written;
    bool *named = shunt_arena_alloc(arena, items->count, sizeof *named); /* by alias or position */
    if (named == NULL || !shunt_expr_set_init(&keys, arena, group_by->count) ||
        !shunt_expr_set_init(&written, arena, group_by->count)) {
        return false;
    }
    bool keys_known = true;
    for (size_t i = 0; i < group_by->count; i++) {
        shunt_expr *key = group_by->items[i];
        size_t item = find_item(check, key);
        if (item != SHUNT_EXPR_ABSENT && named[item]) {
            continue;
        }
        if (item != SHUNT_EXPR_ABSENT) {
            named[item] = true;
            key = items->items[item];
        } else if (check->aliased != NULL) {
            shunt_expr_set_add(&written, key);
            shunt_expr *expanded = expand_aliases(check, key);
            keys_known &= expanded != NULL;
            key = expanded != NULL ? expanded : key;
        }
        if (has_aggregate(key)) {
            shunt_rewriter_fail(check->rewriter, key, "GROUP BY cannot hold an aggregate");
        }
        shunt_expr_set_add(&keys, key);
    }
    for (size_t i = 0; keys_known && i < items->count; i++) {
        bool is_hidden = shunt_expr_set_find(&written, items->items[i]) != SHUNT_EXPR_ABSENT;
        if (!has_aggregate(items->items[i]) && reads_outside(items->items[i], &keys, is_hidden)) {
            shunt_rewriter_fail(check->rewriter, items->items[i], "%s",
                                is_hidden ? "in GROUP BY, an alias hides the column of its name; choose another alias"
                                          : "it is neither an aggregate nor in GROUP BY");
        }
    }
    for (size_t i = 0; i < group_by->count; i++) {
        drop_aliases(check, group_by->items[i]);
    }
    return true;
}

static void check_ungrouped(const checker *check)
{
    const shunt_exprs *items = &check->select->items;
    const shunt_expr_set none = {0};
    const shunt_expr *plain = NULL;
    bool aggregates = false;
    for (size_t i = 0; items->count > 1 && i < items->count; i++) {
        const shunt_expr *item = items->items[i];
        if (has_aggregate(item)) {
            aggregates = true;
        } else if (shunt_expr_is_literal(item) || reads_outside(item, &none, false)) {
            plain = item;
        }
    }
    if (aggregates && plain != NULL) {
        shunt_rewriter_fail(check->rewriter, plain, "beside an aggregate it needs a GROUP BY");
    }
}

static bool check_distinct(const checker *check)
{
    const shunt_select *select = check->select;
    shunt_expr_set items;
    if (!shunt_expr_set_init(&items, check->rewriter->context->arena, select->items.count)) {
        return false;
    }
    for (size_t i = 0; i < select->items.count; i++) {
        const shunt_expr *item = select->items.items[i];
        bool star = item->kind == SHUNT_EXPR_COLUMN && shunt_str_is(item->text, "*");
        if (star || is_aggregate(item) || select->group_by.count > 0 || select->limit_zero) {
            shunt_rewriter_fail(check->rewriter, item, "DISTINCT does not go with *, aggregates, GROUP BY or LIMIT 0");
        }
        shunt_expr_set_add(&items, item);
    }
    for (size_t i = 0; i < select->order_by.count; i++) {
        const shunt_expr *key = select->order_by.items[i];
        if (key->kind == SHUNT_EXPR_COLUMN && shunt_expr_set_find(&items, key) == SHUNT_EXPR_ABSENT) {
            shunt_rewriter_fail(check->rewriter, key, "with DISTINCT, what ORDER BY names must be in the select list");
        }
    }
    return true;
}

void shunt_check_clauses(shunt_rewriter *rewriter, shunt_select *select)
{
    checker check = {.rewriter = rewriter, .select = select, .budget = SHUNT_MAX_ALIASED_TERMS};
    if (!index_aliases(&check)) {
        shunt_rewriter_fail_memory(rewriter);
        return;
    }
    for (size_t i = 0; i < select->order_by.count; i++) {
        find_item(&check, select->order_by.items[i]);
        drop_aliases(&check, select->order_by.items[i]);
    }
    if (select->having != NULL) {
        drop_aliases(&check, select->having);
    }
    if ((select->distinct && !check_distinct(&check)) || (select->group_by.count > 0 && !check_grouping(&check))) {
        shunt_rewriter_fail_memory(rewriter);
    } else if (!select->distinct && select->group_by.count == 0) {
        check_ungrouped(&check);
    }
}
