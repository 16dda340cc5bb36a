#include "routing/core/filter/query.h"

#include <inttypes.h>

#include "common/base/nearest.h"
#include "routing/core/filter/rewriter.h"

/* Absent if the query does not set it. */
static shunt_str find_option(const shunt_select *select, const char *key)
{
    for (size_t i = select->option_count; i-- > 0;) {
        if (shunt_str_is_nocase(select->options[i].key, key)) {
            return select->options[i].value;
        }
    }
    return (shunt_str){0};
}

/* Leaves *out as it is if the option is not set. */
static shunt_status read_positive(const shunt_select *select, const char *key, int64_t most, int64_t *out,
                                  shunt_error *err)
{
    shunt_str text = find_option(select, key);
    if (text.ptr != NULL && !(shunt_str_to_i64(text, out) && *out >= 1 && *out <= most)) {
        return shunt_fail(err, SHUNT_ERR_INVALID,
                          "option %s: expected a whole number from 1 to %" PRId64 ", found '%.*s'", key, most,
                          SHUNT_STR_ARG(text));
    }
    return SHUNT_OK;
}

/* The pools matter only to adaptive selection, but Pinot reads them for every query. */
static shunt_status check_pools(shunt_str text, shunt_error *err)
{
    shunt_str rest = text, pool;
    shunt_str_strip_suffix(&rest, "|");
    for (int64_t id; rest.len > 0 && shunt_str_split(&rest, '|', &pool);) {
        if (!shunt_str_to_i64(shunt_str_trim(pool), &id) || id != (int32_t)id) {
            return shunt_fail(err, SHUNT_ERR_INVALID,
                              "option orderedPreferredPools: expected whole numbers separated by |, found '%.*s'",
                              SHUNT_STR_ARG(text));
        }
    }
    return SHUNT_OK;
}

static shunt_status read_options(shunt_query *query, shunt_error *err)
{
    const shunt_select *select = query->select;
    shunt_str fixed = find_option(select, "useFixedReplica"), sampler = find_option(select, "sampler");
    if (fixed.ptr != NULL) {
        query->fixed_replica = shunt_str_is_nocase(fixed, "true") ? SHUNT_YES : SHUNT_NO;
    }
    if (sampler.ptr != NULL) {
        query->sampler = shunt_str_trim(sampler);
    }
    int64_t groups = 1, timeout_ms;
    shunt_status status = read_positive(select, "numReplicaGroupsToQuery", INT32_MAX, &groups, err);
    if (status == SHUNT_OK) {
        query->replica_groups = (uint32_t)groups;
        status = read_positive(select, "timeoutMs", INT64_MAX, &timeout_ms, err);
    }
    if (status != SHUNT_OK) {
        return status;
    }
    return check_pools(find_option(select, "orderedPreferredPools"), err);
}

bool shunt_query_asks_for_multi_stage(const shunt_query *query)
{
    return query->select != NULL && shunt_str_is_nocase(find_option(query->select, "useMultistageEngine"), "true");
}

shunt_status shunt_query_of_table(shunt_select *select, shunt_str table, shunt_query *out, shunt_error *err)
{
    *out = (shunt_query){.table = table, .replica_groups = 1, .select = select};
    return read_options(out, err);
}

/* Returns whether all became literals. */
static bool fold_each(shunt_rewriter *rewriter, const shunt_exprs *list)
{
    bool literals = true;
    for (size_t i = 0; i < list->count; i++) {
        literals &= shunt_fold(rewriter, list->items[i]);
    }
    return literals;
}

shunt_status shunt_query_parse(const shunt_query_context *context, shunt_str sql, shunt_query *out, shunt_error *err)
{
    shunt_select *select = shunt_arena_alloc(context->arena, 1, sizeof *select);
    *out = (shunt_query){.replica_groups = 1, .select = select};
    shunt_status status =
        select != NULL ? shunt_select_parse(sql, context->arena, select, err) : shunt_fail_memory(err);
    if (status != SHUNT_OK) {
        return status;
    }
    shunt_rewriter rewriter = {.context = context, .err = err};
    out->table = select->table;
    out->reads_no_table = fold_each(&rewriter, &select->items) && !select->distinct && select->group_by.count == 0;
    fold_each(&rewriter, &select->group_by);
    fold_each(&rewriter, &select->order_by);
    if (select->having != NULL) {
        shunt_fold(&rewriter, select->having);
    }
    if (select->where != NULL) {
        shunt_fold(&rewriter, select->where);
        out->filter = shunt_normalize(&rewriter, select->where);
    }
    shunt_check_clauses(&rewriter, select);
    if (rewriter.status != SHUNT_OK || out->reads_no_table) {
        return rewriter.status;
    }
    if (select->table.ptr == NULL) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "the query names no table: it needs a FROM");
    }
    return select->option_count > 0 ? read_options(out, err) : SHUNT_OK;
}

static bool strip_qualifier(shunt_str *name, shunt_str table, bool any_case)
{
    shunt_str head = {name->ptr, table.len};
    if (name->len <= table.len || name->ptr[table.len] != '.' ||
        !(any_case ? shunt_str_equal_nocase(head, table) : shunt_str_equal(head, table))) {
        return false;
    }
    *name = (shunt_str){name->ptr + table.len + 1, name->len - table.len - 1};
    return true;
}

static void fail_unknown(shunt_rewriter *rewriter, shunt_str table, const shunt_expr *column, shunt_str name)
{
    shunt_nearest nearest = {.wanted = name};
    for (size_t i = 0; i < shunt_schema_column_count(rewriter->schema); i++) {
        shunt_nearest_offer(&nearest, shunt_schema_column_at(rewriter->schema, i)->name);
    }
    bool hint = nearest.best.ptr != NULL;
    shunt_rewriter_fail(rewriter, column, "table %.*s has no such column%s%.*s%s", SHUNT_STR_ARG(table),
                        hint ? "; did you mean " : "", SHUNT_STR_ARG(nearest.best), hint ? "?" : "");
}

static void resolve_column(shunt_rewriter *rewriter, shunt_str table, shunt_expr *column)
{
    bool any_case = rewriter->context->any_case;
    shunt_str name = column->text, database, bare_table = table;
    if (shunt_str_is(name, "*")) {
        return;
    }
    if (!strip_qualifier(&name, table, any_case) && shunt_str_split(&bare_table, '.', &database) &&
        bare_table.len > 0) {
        strip_qualifier(&name, bare_table, any_case);
    }
    const shunt_schema_column *found = shunt_schema_find(rewriter->schema, name, any_case);
    if (found != NULL) {
        column->text = found->name;
    } else if (!shunt_str_strip_prefix(&name, "$")) { /* a virtual column, such as $segmentName */
        fail_unknown(rewriter, table, column, name);
    }
}

static void resolve_names(shunt_rewriter *rewriter, shunt_str table, shunt_expr *expr)
{
    if (expr->kind == SHUNT_EXPR_COLUMN && rewriter->status == SHUNT_OK) {
        resolve_column(rewriter, table, expr);
    }
    /* lookUp() names another table's columns, and all but the first argument of gapFill() are for the broker. */
    size_t count = shunt_expr_is_call(expr, "lookup")    ? 0
                   : shunt_expr_is_call(expr, "gapfill") ? SHUNT_MIN(expr->count, 1)
                                                         : expr->count;
    for (size_t i = 0; i < count; i++) {
        resolve_names(rewriter, table, expr->args[i]);
    }
}

static void resolve_each(shunt_rewriter *rewriter, shunt_str table, shunt_expr *const *items, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        resolve_names(rewriter, table, items[i]);
    }
}

shunt_status shunt_query_resolve(const shunt_query_context *context, shunt_query *query, shunt_str raw_name,
                                 const shunt_schema *schema, shunt_error *err)
{
    shunt_rewriter rewriter = {.context = context, .schema = schema, .err = err};
    const shunt_select *select = query->select;
    query->schema = schema;
    if (schema != NULL) {
        resolve_each(&rewriter, raw_name, select->items.items, select->items.count);
        resolve_each(&rewriter, raw_name, &query->filter, query->filter != NULL);
        resolve_each(&rewriter, raw_name, select->group_by.items, select->group_by.count);
        resolve_each(&rewriter, raw_name, &select->having, select->having != NULL);
        resolve_each(&rewriter, raw_name, select->order_by.items, select->order_by.count);
    }
    query->resolved = query->filter;
    if (query->filter != NULL && rewriter.status == SHUNT_OK) {
        query->filter = shunt_optimize(&rewriter, query->filter);
    }
    return rewriter.status;
}
