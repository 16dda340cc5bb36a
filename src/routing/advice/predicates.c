/* Whether a term prunes is asked of the real planner. The code here only finds words for a term that does not. */
#include "routing/advice/predicates.h"

#include "routing/core/filter/rewriter.h"

enum { BY_TIME = 1, BY_PARTITION = 2 };

typedef struct critic {
    shunt_advice *advice;
    const shunt_prepared *prepared;
    const shunt_table *table;
    const shunt_predicate_explanation **tail;
    unsigned count;
} critic;

void shunt_advice_say_sql(shunt_advice *advice, const shunt_expr *expr)
{
    shunt_buf *text = &advice->text;
    size_t end = text->len + SHUNT_MAX_SHOWN_SQL_BYTES;
    shunt_expr_print(expr, text);
    if (text->len > end) {
        while ((text->data[end] & 0xc0) == 0x80 && end > 0) { /* within a character */
            end--;
        }
        text->len = end;
        shunt_buf_puts(text, " ...");
    }
}

#define GUESSED "the table's config makes this pruner depend on a ${NAME:default}, and shunt prunes nothing on a guess"

const char *shunt_why_no_time_pruner(const shunt_table *table)
{
    const shunt_table_config *config = table->config;
    if (config->time_guess.ptr != NULL) {
        return GUESSED;
    }
    if (!config->prune_time) {
        return "routing.segmentPrunerTypes in the table's config does not list \"time\"";
    }
    if (config->time_column.ptr == NULL || table->schema == NULL) {
        return table->schema == NULL ? "the table has no schema" : "the table's config names no time column";
    }
    const shunt_schema_column *column = shunt_schema_find(table->schema, config->time_column, false);
    if (column == NULL || column->time == NULL) {
        return column != NULL && column->time_fault != NULL ? column->time_fault
                                                            : "the schema gives no time format for the time column";
    }
    return NULL;
}

const char *shunt_why_no_partition_pruner(const shunt_table *table)
{
    if (table->config->partition_column_count == 0) {
        return "the table's config has no segmentPartitionConfig";
    }
    if (table->config->partition_guess.ptr != NULL) {
        return GUESSED;
    }
    return table->config->prune_partition
               ? NULL
               : "routing.segmentPrunerTypes in the table's config does not list \"partition\"";
}

/* Which pruners could use the term, if it were the whole filter. */
static unsigned pruners_of(const critic *c, const shunt_expr *term)
{
    shunt_query query = c->prepared->query;
    query.filter = (shunt_expr *)term;
    shunt_plan_target target = {.config = c->table->config, .schema = c->table->schema, .side = c->table->side};
    shunt_plan plan;
    shunt_status status = shunt_plan_make(&c->prepared->context, &query, &target, &plan, NULL);
    c->advice->failed |= status == SHUNT_ERR_NO_MEMORY;
    if (status != SHUNT_OK) {
        return 0;
    }
    bool any_time = plan.span_count == 1 && plan.spans[0].first == 0 && plan.spans[0].last == INT64_MAX;
    return (plan.timed && !any_time ? BY_TIME : 0) | (plan.keys != NULL ? BY_PARTITION : 0);
}

/* Which pruners are concerned with a column. */
static unsigned roles_of(const critic *c, shunt_str column)
{
    const shunt_table_config *config = c->table->config;
    unsigned roles = config->time_column.ptr != NULL && shunt_str_equal(column, config->time_column) ? BY_TIME : 0;
    for (size_t i = 0; i < config->partition_column_count; i++) {
        roles |= shunt_str_equal(column, config->partition_columns[i].name) ? BY_PARTITION : 0;
    }
    return roles;
}

/* The first column in the expression that has a role, or NULL. */
static const shunt_expr *find_column(const critic *c, const shunt_expr *expr)
{
    const shunt_expr *found = expr->kind == SHUNT_EXPR_COLUMN && roles_of(c, expr->text) != 0 ? expr : NULL;
    for (size_t i = 0; found == NULL && i < expr->count; i++) {
        found = find_column(c, expr->args[i]);
    }
    return found;
}

/* The functions below add their reason to the sentence, and return its kind. */

static const char *blame_other_column(const critic *c)
{
    const shunt_table_config *config = c->table->config;
    shunt_advice_say(c->advice, "it reads neither the time column");
    if (config->time_column.ptr != NULL) {
        shunt_advice_say(c->advice, " (%s)", config->time_column.ptr);
    }
    shunt_advice_say(c->advice, " nor a partition column");
    for (size_t i = 0; i < config->partition_column_count; i++) {
        shunt_advice_say(c->advice, "%s%s%s", i == 0 ? " (" : ", ", config->partition_columns[i].name.ptr,
                         i + 1 == config->partition_column_count ? ")" : "");
    }
    return "other-column";
}

static const char *blame_operator(const critic *c, bool by_time)
{
    shunt_advice_say(c->advice, by_time ? "the time pruner uses only =, IN and ranges"
                                        : "the partition pruner uses only = and IN, and nothing under a NOT");
    return "operator";
}

static const char *blame_predicate(const critic *c, const shunt_expr *term, bool negated)
{
    const shunt_expr *column = find_column(c, term);
    if (column == NULL) {
        return blame_other_column(c);
    }
    unsigned roles = roles_of(c, column->text);
    bool by_time = (roles & BY_TIME) != 0 && (roles == BY_TIME || shunt_why_no_time_pruner(c->table) == NULL);
    const char *absent = by_time ? shunt_why_no_time_pruner(c->table) : shunt_why_no_partition_pruner(c->table);
    if (absent != NULL) {
        shunt_str guess = by_time ? c->table->config->time_guess : c->table->config->partition_guess;
        shunt_advice_say(c->advice, "%s", absent);
        if (guess.ptr != NULL) {
            shunt_advice_say(c->advice, "; give the broker's value with --set shunt.env.%.*s=VALUE",
                             SHUNT_STR_ARG(guess));
        }
        return by_time && c->table->config->prune_time ? "no-time-format" : "no-pruner";
    }
    const shunt_expr *operand = term->count > 0 ? term->args[0] : term;
    if (operand != column && operand->kind == SHUNT_EXPR_CALL && find_column(c, operand) != NULL) {
        shunt_advice_say(c->advice, "%.*s is inside the function %.*s; compare the bare column with a constant",
                         SHUNT_STR_ARG(column->text), SHUNT_STR_ARG(operand->text));
        return "function";
    }
    bool by_value = term->kind == SHUNT_EXPR_EQUALS || term->kind == SHUNT_EXPR_IN;
    if (operand == column && (by_time ? !by_value && !shunt_expr_is_range(term) : !by_value || negated)) {
        return blame_operator(c, by_time);
    }
    if (operand != column || !shunt_predicate_has_literals(term)) {
        shunt_advice_say(c->advice, "%.*s is compared with another column, or with a call that shunt cannot evaluate",
                         SHUNT_STR_ARG(column->text));
        return "not-constant";
    }
    shunt_advice_say(c->advice, by_time ? "its value rules out no time"
                                        : "its value can be stored in more than one spelling, and so in any partition");
    return "value";
}

/* Only the outermost OR is taken apart, which keeps the work linear in the filter. */
static const char *blame(const critic *c, const shunt_expr *term, bool within_or)
{
    bool negated = false;
    while (term->kind == SHUNT_EXPR_NOT) {
        term = term->args[0];
        negated = true;
    }
    if (!shunt_expr_is_connective(term)) {
        return blame_predicate(c, term, negated);
    }
    if (find_column(c, term) == NULL) {
        return blame_other_column(c);
    }
    if (negated) {
        shunt_advice_say(c->advice, "a NOT prunes only by time, and only if all that it negates prunes by time");
        return "operator";
    }
    for (size_t i = 0; i < term->count; i++) {
        const shunt_expr *part = term->args[i];
        if (term->kind == SHUNT_EXPR_AND && find_column(c, part) != NULL) {
            return blame(c, part, within_or);
        }
        if (term->kind == SHUNT_EXPR_OR && !within_or && pruners_of(c, part) == 0) {
            shunt_advice_say(c->advice, "an OR prunes only if each branch does, and ");
            shunt_advice_say_sql(c->advice, part);
            shunt_advice_say(c->advice, " does not: ");
            blame(c, part, true);
            return "or";
        }
    }
    shunt_advice_say(c->advice, "no one pruner can use every branch of the OR to rule something out");
    return "or";
}

static void explain_terms(critic *c, const shunt_expr *term)
{
    static const char *const uses[] = {[BY_TIME] = "it prunes by time",
                                       [BY_PARTITION] = "it prunes by partition",
                                       [BY_TIME | BY_PARTITION] = "it prunes by time and by partition"};
    if (term->kind == SHUNT_EXPR_AND) {
        for (size_t i = 0; i < term->count; i++) {
            explain_terms(c, term->args[i]);
        }
        return;
    }
    shunt_predicate_explanation *out =
        c->count < SHUNT_MAX_JUDGED_TERMS ? shunt_advice_alloc(c->advice, 1, sizeof *out) : NULL;
    if (out == NULL) {
        return;
    }
    shunt_advice_say_sql(c->advice, term);
    out->sql = shunt_advice_said(c->advice);
    unsigned pruners = pruners_of(c, term);
    out->kind = pruners != 0 ? "prunes" : blame(c, term, false);
    out->text = pruners != 0 ? uses[pruners] : shunt_advice_said(c->advice);
    *c->tail = out;
    c->tail = &out->next;
    c->count++;
}

const shunt_predicate_explanation *shunt_explain_predicates(shunt_advice *advice, const shunt_prepared *prepared,
                                                            const shunt_table *table, const shunt_expr *filter)
{
    const shunt_predicate_explanation *first = NULL;
    if (filter != NULL) {
        explain_terms(&(critic){.advice = advice, .prepared = prepared, .table = table, .tail = &first}, filter);
    }
    return first;
}
