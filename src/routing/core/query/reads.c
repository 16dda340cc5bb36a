/* Conditions travel down from each WHERE and ON, through the subqueries of a FROM, to the tables. At each step only the
 * part that is about one relation goes on, under the names that its columns have there. */
#include "routing/core/query/reads.h"

#include "routing/core/filter/project.h"
#include "routing/sql/statement.h"

typedef struct walk {
    const shunt_state *state;
    shunt_str database;
    shunt_sql_statement *statement;
    shunt_rewriter rewriter;
    shunt_reads reads;
    size_t capacity, steps, depth;
} walk;

/* From a block to one of its relations; or, without a relation, from a block's result to its input. */
typedef struct passage {
    shunt_projection base; /* first, so that its functions can find the rest */
    walk *walk;
    const shunt_sql_block *block;
    const shunt_sql_relation *relation;
} passage;

static bool is_too_much(walk *w)
{
    if (w->rewriter.status == SHUNT_OK && (++w->steps > SHUNT_MAX_PUSH_STEPS || w->depth > SHUNT_SQL_MAX_DEPTH)) {
        w->rewriter.status =
            shunt_fail(w->rewriter.err, SHUNT_ERR_TOO_BIG,
                       "following the query's subqueries takes more than the limit of %d steps or %d levels",
                       SHUNT_MAX_PUSH_STEPS, SHUNT_SQL_MAX_DEPTH);
    }
    return w->rewriter.status != SHUNT_OK;
}

/* Names */

static bool same_name(const walk *w, shunt_str a, shunt_str b)
{
    return a.ptr != NULL && (w->state->settings.any_case ? shunt_str_equal_nocase(a, b) : shunt_str_equal(a, b));
}

/* What follows the last dot. *qualifier, if asked for, is what comes before it, or absent. */
static shunt_str last_part(shunt_str name, shunt_str *qualifier)
{
    const char *dot = name.len > 0 ? memrchr(name.ptr, '.', name.len) : NULL;
    size_t skipped = dot != NULL ? (size_t)(dot - name.ptr) + 1 : 0;
    if (qualifier != NULL) {
        *qualifier = dot != NULL ? (shunt_str){name.ptr, skipped - 1} : (shunt_str){0};
    }
    return dot != NULL ? (shunt_str){dot + 1, name.len - skipped} : name;
}

static bool answers_to(const walk *w, const shunt_sql_relation *relation, shunt_str qualifier)
{
    return relation->alias.ptr != NULL
               ? same_name(w, relation->alias, qualifier)
               : same_name(w, relation->table, qualifier) || same_name(w, last_part(relation->table, NULL), qualifier);
}

static const shunt_schema_column *find_in_table(walk *w, shunt_str table, shunt_str name, bool *has_schema)
{
    shunt_query_tables found;
    shunt_status status =
        shunt_query_tables_find(w->state, table, w->database, w->rewriter.context->arena, &found, NULL);
    if (status == SHUNT_ERR_NO_MEMORY) {
        shunt_rewriter_fail_memory(&w->rewriter);
    }
    *has_schema = status == SHUNT_OK && found.schema != NULL;
    return *has_schema ? shunt_schema_find(found.schema, name, w->state->settings.any_case) : NULL;
}

/* The columns of one name: how many there surely are, and whether there may be others. */
typedef struct matches {
    size_t sure;
    bool doubt;
    const shunt_sql_item *item; /* of a block: where the last sure one is */
} matches;

static matches find_in_block(walk *w, const shunt_sql_block *block, shunt_str name);

static matches find_in_relation(walk *w, const shunt_sql_relation *relation, shunt_str name)
{
    if (relation->renamed || is_too_much(w)) {
        return (matches){.doubt = true};
    }
    if (relation->block != NULL) {
        w->depth++;
        matches found = find_in_block(w, relation->block, name);
        w->depth--;
        return found;
    }
    bool has_schema = false;
    bool found = relation->table.ptr != NULL && find_in_table(w, relation->table, name, &has_schema) != NULL;
    return (matches){.sure = found, .doubt = !has_schema};
}

static matches find_in_block(walk *w, const shunt_sql_block *block, shunt_str name)
{
    while (block->named_by != NULL) {
        block = block->named_by;
    }
    matches found = {.doubt = block->items == NULL};
    for (const shunt_sql_item *item = block->items; item != NULL && !is_too_much(w); item = item->next) {
        size_t before = found.sure;
        if (item->expr != NULL) {
            bool is_column = item->expr->kind == SHUNT_EXPR_COLUMN && item->name.ptr == NULL;
            found.sure += same_name(w, is_column ? last_part(item->expr->text, NULL) : item->name, name);
            found.doubt |= is_column && shunt_str_is(item->expr->text, "*");
        }
        for (const shunt_sql_relation *each = block->relations; item->expr == NULL && each != NULL; each = each->next) {
            if (item->name.ptr == NULL || answers_to(w, each, item->name)) {
                matches more = find_in_relation(w, each, name);
                found.sure += more.sure;
                found.doubt |= more.doubt;
            }
        }
        found.item = found.sure > before ? item : found.item;
    }
    return found;
}

/* A bare name is the relation's only if no other can have it. So a column of USING, which both have, is neither's. */
static shunt_str name_in_relation(const shunt_projection *projection, shunt_str column)
{
    const passage *p = (const passage *)projection;
    shunt_str qualifier, name = last_part(column, &qualifier);
    for (const shunt_sql_relation *each = p->block->relations; each != NULL; each = each->next) {
        bool is_meant = qualifier.ptr == NULL || answers_to(p->walk, each, qualifier);
        matches found = is_meant ? find_in_relation(p->walk, each, name) : (matches){0};
        if (found.doubt || found.sure != (each == p->relation)) {
            return (shunt_str){0};
        }
    }
    bool has_schema;
    const shunt_schema_column *stored =
        p->relation->table.ptr != NULL ? find_in_table(p->walk, p->relation->table, name, &has_schema) : NULL;
    return stored != NULL ? stored->name : name;
}

/* Only a column that a block passes on unchanged has one. If the block groups, it is one that it groups by. */
static shunt_str name_in_input(const shunt_projection *projection, shunt_str column)
{
    const passage *p = (const passage *)projection;
    const shunt_sql_item *item = find_in_block(p->walk, p->block, column).item;
    if (item == NULL || item->expr != NULL) {
        return item != NULL && item->expr->kind == SHUNT_EXPR_COLUMN ? item->expr->text : (shunt_str){0};
    }
    if (item->name.ptr == NULL) {
        return column;
    }
    size_t len = item->name.len + 1 + column.len;
    char *qualified = shunt_arena_alloc(p->walk->rewriter.context->arena, len, 1);
    if (qualified == NULL) {
        shunt_rewriter_fail_memory(&p->walk->rewriter);
        return (shunt_str){0};
    }
    memcpy(qualified, item->name.ptr, item->name.len);
    qualified[item->name.len] = '.';
    memcpy(qualified + item->name.len + 1, column.ptr, column.len);
    return (shunt_str){qualified, len};
}

/* Conditions */

/* Without one of its rows, an outer join may give NULLs in that row's place. The condition must then refuse those too.
 */
static shunt_expr *translate_for_relation(const shunt_projection *projection, shunt_expr *predicate)
{
    bool holds = !((const passage *)projection)->relation->nullable || shunt_predicate_is_strict(predicate);
    return holds ? shunt_translate_columns(projection, predicate) : NULL;
}

static void add_projected(const passage *p, shunt_expr *condition, shunt_exprs *terms)
{
    shunt_expr *part = condition != NULL ? shunt_project(&p->base, condition) : NULL;
    bool is_and = part != NULL && part->kind == SHUNT_EXPR_AND;
    for (size_t i = 0; part != NULL && i < (is_and ? part->count : 1); i++) {
        if (!shunt_exprs_push(terms, p->walk->rewriter.context->arena, is_and ? part->args[i] : part)) {
            shunt_rewriter_fail_memory(&p->walk->rewriter);
        }
    }
}

/* All that a block asks of a relation's rows; NULL if that is nothing. */
static shunt_expr *condition_for(walk *w, const shunt_sql_block *block, const shunt_sql_relation *relation,
                                 shunt_expr *from_above)
{
    if (relation->sealed) {
        return NULL;
    }
    passage p = {{&w->rewriter, translate_for_relation, name_in_relation, &w->steps}, w, block, relation};
    shunt_exprs terms = {0};
    for (size_t i = 0; i < relation->conditions.count; i++) {
        add_projected(&p, relation->conditions.items[i], &terms);
    }
    add_projected(&p, block->where, &terms);
    add_projected(&p, from_above, &terms);
    if (terms.count <= 1) {
        return terms.count == 1 ? terms.items[0] : NULL;
    }
    return shunt_rewriter_node(&w->rewriter, SHUNT_EXPR_AND, terms.items, terms.count);
}

static shunt_status add_read(walk *w, shunt_str table, shunt_expr *condition, shunt_error *err)
{
    const shunt_query_context *context = w->rewriter.context;
    if (w->reads.count == SHUNT_SQL_MAX_RELATIONS) {
        return shunt_fail(err, SHUNT_ERR_TOO_BIG, "the query reads tables more than the limit of %d times",
                          SHUNT_SQL_MAX_RELATIONS);
    }
    shunt_prepared *items =
        shunt_arena_extend(context->arena, w->reads.items, w->reads.count, &w->capacity, sizeof *items);
    if (items == NULL) {
        return shunt_fail_memory(err);
    }
    w->reads.items = items;
    shunt_prepared *read = &items[w->reads.count++];
    *read = (shunt_prepared){.context = *context, .multi_stage = true};
    shunt_status status = shunt_query_of_table(&w->statement->select, table, &read->query, err);
    if (status != SHUNT_OK || (status = shunt_query_tables_find(w->state, table, w->database, context->arena,
                                                                &read->tables, err)) != SHUNT_OK) {
        return status;
    }
    w->rewriter.schema = read->tables.schema;
    if (condition != NULL && read->tables.schema != NULL) {
        shunt_projection sure = {.rewriter = &w->rewriter, .translate = shunt_translate_if_sure, .steps = &w->steps};
        read->query.filter = shunt_project(&sure, condition);
    }
    if (w->rewriter.status != SHUNT_OK) {
        return w->rewriter.status;
    }
    return shunt_query_resolve(context, &read->query, read->tables.raw_name, read->tables.schema, err);
}

static void visit(walk *w, const shunt_sql_block *block, shunt_expr *on_result);

/* The parser lists them last first. */
static void visit_nested(walk *w, const shunt_sql_block *block)
{
    size_t count = 0, at = 0;
    for (const shunt_sql_block *each = block->nested; each != NULL; each = each->next_nested) {
        count++;
    }
    const shunt_sql_block **all = shunt_arena_alloc(w->rewriter.context->arena, count, sizeof(const shunt_sql_block *));
    if (all == NULL) {
        shunt_rewriter_fail_memory(&w->rewriter);
        return;
    }
    for (const shunt_sql_block *each = block->nested; each != NULL; each = each->next_nested) {
        all[at++] = each;
    }
    while (at > 0 && !is_too_much(w)) {
        visit(w, all[--at], NULL);
    }
}

static void visit(walk *w, const shunt_sql_block *block, shunt_expr *on_result)
{
    passage inward = {{&w->rewriter, shunt_translate_columns, name_in_input, &w->steps}, w, block, NULL};
    shunt_expr *on_input = on_result != NULL && !block->sealed ? shunt_project(&inward.base, on_result) : NULL;
    w->depth++;
    for (const shunt_sql_relation *each = block->relations; each != NULL && !is_too_much(w); each = each->next) {
        shunt_expr *condition = condition_for(w, block, each, on_input);
        if (each->block != NULL) {
            visit(w, each->block, condition);
        } else if (each->table.ptr != NULL && w->rewriter.status == SHUNT_OK) {
            w->rewriter.status = add_read(w, each->table, condition, w->rewriter.err);
        }
    }
    if (block->nested != NULL) {
        visit_nested(w, block);
    }
    w->depth--;
}

static shunt_status prepare_multi_stage(const shunt_state *state, shunt_str sql, const shunt_route_options *options,
                                        shunt_arena *arena, shunt_reads *out, shunt_error *err)
{
    shunt_sql_statement *statement = shunt_arena_alloc(arena, 1, sizeof *statement);
    shunt_status status =
        statement != NULL ? shunt_sql_statement_parse(sql, arena, statement, err) : shunt_fail_memory(err);
    if (status != SHUNT_OK) {
        return status;
    }
    shunt_query_context context = shunt_context_of(state, options, arena);
    walk w = {.state = state,
              .database = shunt_str_of(options->database),
              .statement = statement,
              .rewriter = {.context = &context, .err = err}};
    visit(&w, statement->root, NULL);
    if (!is_too_much(&w)) {
        *out = w.reads;
    }
    return w.rewriter.status;
}

shunt_status shunt_prepare_reads(const shunt_state *state, shunt_str sql, const shunt_route_options *options,
                                 shunt_engine engine, shunt_arena *arena, shunt_reads *out, shunt_error *err)
{
    *out = (shunt_reads){0};
    if (engine == SHUNT_MULTI_STAGE_ENGINE) {
        return prepare_multi_stage(state, sql, options, arena, out, err);
    }
    shunt_prepared *only = shunt_arena_alloc(arena, 1, sizeof *only);
    if (only == NULL) {
        return shunt_fail_memory(err);
    }
    shunt_error fault;
    shunt_status status = shunt_prepare(state, sql, options, arena, only, &fault);
    if (engine == SHUNT_ANY_ENGINE && !options->as_debug_route && status != SHUNT_ERR_NO_MEMORY &&
        (status == SHUNT_ERR_UNSUPPORTED || shunt_query_asks_for_multi_stage(&only->query))) {
        return prepare_multi_stage(state, sql, options, arena, out, err);
    }
    if (status != SHUNT_OK) {
        return shunt_fail(err, status, "%s", fault.message);
    }
    *out = (shunt_reads){only, 1};
    return SHUNT_OK;
}
