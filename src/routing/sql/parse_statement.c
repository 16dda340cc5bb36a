/* The multi-stage dialect. A name that a WITH gave is resolved here, so the result has no scopes left in it. */
#include "routing/sql/parser.h"
#include "routing/sql/statement.h"

typedef struct named_block {
    const struct named_block *outer;
    shunt_str name;
    const shunt_sql_block *block;
    bool renamed;
} named_block;

typedef struct statement_parser {
    shunt_sql_parser base; /* first, so that a hook can find the rest */
    shunt_sql_block *current, *root;
    const named_block *names;
    size_t parts;          /* relations and names of blocks so far */
    shunt_sql_block spare; /* stands in once memory has run out */
} statement_parser;

static shunt_sql_block *parse_query(statement_parser *p);

static void *make(statement_parser *p, size_t size)
{
    void *room = shunt_arena_alloc(p->base.arena, 1, size);
    if (room == NULL) {
        shunt_parser_fail_memory(&p->base);
    }
    return room;
}

static shunt_sql_block *new_block(statement_parser *p, bool sealed)
{
    shunt_sql_block *block = make(p, sizeof *block);
    block = block != NULL ? block : &p->spare;
    block->sealed = sealed;
    return block;
}

static void count_part(statement_parser *p)
{
    if (++p->parts > SHUNT_SQL_MAX_RELATIONS) {
        shunt_parser_fail(&p->base, SHUNT_ERR_TOO_BIG,
                          "the query names more than the limit of %d tables and subqueries", SHUNT_SQL_MAX_RELATIONS);
    }
}

/* False, having failed, if the query is nested too deeply. Otherwise call leave(). */
static bool enter(shunt_sql_parser *parser)
{
    if (parser->nesting > 2 * SHUNT_SQL_MAX_DEPTH) {
        shunt_parser_fail_depth(parser);
        return false;
    }
    parser->nesting += 2;
    return true;
}

static void leave(shunt_sql_parser *parser)
{
    parser->nesting -= 2;
}

static void nest(shunt_sql_block *outer, shunt_sql_block *inner)
{
    inner->next_nested = outer->nested;
    outer->nested = inner;
}

/* Steps over parentheses that decide nothing here. A subquery in them is still read. */
static void skip_enclosed(statement_parser *p)
{
    shunt_sql_parser *parser = &p->base;
    for (size_t open = shunt_parser_expect(parser, "("); open > 0;) {
        if (parser->lexer.kind == SHUNT_TOKEN_END || parser->lexer.kind == SHUNT_TOKEN_FAULT) {
            shunt_parser_fail_expected(parser, ")");
            return;
        }
        if (shunt_parser_at(parser, "SELECT") || shunt_parser_at(parser, "WITH")) {
            nest(p->current, parse_query(p));
        } else {
            open += (size_t)(shunt_parser_at(parser, "(") - shunt_parser_at(parser, ")"));
            shunt_lexer_next(&parser->lexer);
        }
    }
}

static bool accept_enclosed(statement_parser *p)
{
    bool there = shunt_parser_at(&p->base, "(");
    if (there) {
        skip_enclosed(p);
    }
    return there;
}

static void on_subquery(shunt_sql_parser *parser)
{
    statement_parser *p = (statement_parser *)parser;
    nest(p->current, parse_query(p));
}

static void on_window(shunt_sql_parser *parser)
{
    statement_parser *p = (statement_parser *)parser;
    p->current->sealed = true;
    shunt_lexer_next(&parser->lexer);
    if (!accept_enclosed(p)) {
        shunt_parse_name(parser, "a window");
    }
}

/* FROM */

static bool is_set_operator(const shunt_lexer *lexer)
{
    return shunt_lexer_is(lexer, "UNION") || shunt_lexer_is(lexer, "INTERSECT") || shunt_lexer_is(lexer, "EXCEPT") ||
           shunt_lexer_is(lexer, "MINUS");
}

/* At a parenthesis: whether it holds a query, and not a join. In "((SELECT ...) x JOIN y)" only the x tells. */
static bool encloses_query(shunt_lexer ahead)
{
    size_t open = 0;
    for (; shunt_lexer_is(&ahead, "("); shunt_lexer_next(&ahead)) {
        open++;
    }
    if (!shunt_lexer_is(&ahead, "SELECT") && !shunt_lexer_is(&ahead, "WITH") && !shunt_lexer_is(&ahead, "VALUES")) {
        return false;
    }
    for (; open > 1 && ahead.kind != SHUNT_TOKEN_END && ahead.kind != SHUNT_TOKEN_FAULT; shunt_lexer_next(&ahead)) {
        open += (size_t)(shunt_lexer_is(&ahead, "(") - shunt_lexer_is(&ahead, ")"));
        if (open == 1) {
            shunt_lexer_next(&ahead);
            return is_set_operator(&ahead) || shunt_lexer_is(&ahead, ")") || shunt_lexer_is(&ahead, "ORDER") ||
                   shunt_lexer_is(&ahead, "LIMIT");
        }
    }
    return true;
}

static void parse_table_name(statement_parser *p, shunt_sql_relation *out)
{
    out->table = shunt_parse_dotted_name(&p->base, "the name of a table");
    if (shunt_parser_at(&p->base, "-")) {
        shunt_parser_fail(&p->base, SHUNT_ERR_INVALID, "write a table name that has a - in double quotes");
    }
    const named_block *named = p->names;
    while (named != NULL && !shunt_str_equal_nocase(named->name, out->table)) {
        named = named->outer;
    }
    if (named != NULL) {
        *out = (shunt_sql_relation){.block = named->block, .alias = out->table, .renamed = named->renamed};
    }
}

/* NULL if memory ran out. */
static shunt_sql_relation *parse_relation(statement_parser *p)
{
    shunt_sql_parser *parser = &p->base;
    shunt_sql_relation *out = make(p, sizeof *out);
    count_part(p);
    if (out == NULL) {
        return NULL;
    }
    shunt_parser_accept(parser, "LATERAL");
    if (shunt_parser_accept(parser, "UNNEST")) {
        skip_enclosed(p);
        if (shunt_parser_accept(parser, "WITH")) {
            shunt_parser_expect(parser, "ORDINALITY");
        }
    } else if (shunt_parser_accept(parser, "(")) {
        out->block = parse_query(p);
        shunt_parser_expect(parser, ")");
    } else {
        parse_table_name(p, out);
    }
    const shunt_expr *alias = shunt_parser_at(parser, "MATCH_CONDITION") ? NULL : shunt_parse_alias(parser);
    if (alias != NULL) {
        out->alias = alias->text;
        out->renamed |= accept_enclosed(p);
    }
    return out;
}

typedef struct join {
    bool keeps_left, keeps_right; /* rows without a match */
    bool as_of;
} join;

static bool accept_join(shunt_sql_parser *parser, join *out)
{
    *out = (join){0};
    if (shunt_parser_accept(parser, "JOIN")) {
        return true;
    }
    const char *before = parser->lexer.token.ptr;
    shunt_parser_accept(parser, "NATURAL");
    bool full = shunt_parser_accept(parser, "FULL");
    out->keeps_left = full || shunt_parser_accept(parser, "LEFT");
    out->keeps_right = full || shunt_parser_accept(parser, "RIGHT");
    if (out->keeps_left || out->keeps_right) {
        shunt_parser_accept(parser, "OUTER");
    } else if (!shunt_parser_accept(parser, "INNER")) {
        shunt_parser_accept(parser, "CROSS");
    }
    out->as_of = shunt_parser_accept(parser, "ASOF");
    return parser->lexer.token.ptr != before && shunt_parser_expect(parser, "JOIN");
}

/* The ON, or NULL. */
static shunt_expr *parse_join_condition(statement_parser *p)
{
    if (shunt_parser_accept(&p->base, "MATCH_CONDITION")) {
        shunt_parse_expr(&p->base);
    }
    if (shunt_parser_accept(&p->base, "USING")) {
        skip_enclosed(p);
    }
    return shunt_parser_accept(&p->base, "ON") ? shunt_parse_expr(&p->base) : NULL;
}

/* The functions below append to a list of relations, and return its new end. */
static shunt_sql_relation **parse_joins(statement_parser *p, shunt_sql_relation **end);

static shunt_sql_relation **parse_operand(statement_parser *p, shunt_sql_relation **end)
{
    shunt_sql_parser *parser = &p->base;
    if (!shunt_parser_at(parser, "(") || encloses_query(parser->lexer)) {
        *end = parse_relation(p);
        return *end != NULL ? &(*end)->next : end;
    }
    if (enter(parser)) {
        shunt_lexer_next(&parser->lexer);
        end = parse_joins(p, end);
        shunt_parser_expect(parser, ")");
        leave(parser);
    }
    return end;
}

/* A comma is a cross join. How tightly it binds differs between dialects, so what comes before one is taken as part of
 * the left side of later outer joins, and not given their conditions. */
static shunt_sql_relation **parse_joins(statement_parser *p, shunt_sql_relation **end)
{
    shunt_sql_relation **first = end, **after_comma = end;
    end = parse_operand(p, end);
    for (join kind;;) {
        if (shunt_parser_accept(&p->base, ",")) {
            after_comma = end;
            end = parse_operand(p, end);
            continue;
        }
        if (!accept_join(&p->base, &kind)) {
            return end;
        }
        shunt_sql_relation **right = end;
        end = parse_operand(p, end);
        shunt_expr *on = parse_join_condition(p);
        bool is_right = false, is_joined = false;
        for (shunt_sql_relation *each = *first; each != NULL; each = each->next) {
            is_right |= each == *right;
            is_joined |= each == *after_comma;
            each->nullable |= is_right ? kind.keeps_left : kind.keeps_right;
            each->sealed |= is_right && kind.as_of;
            if (is_joined && !(is_right ? kind.keeps_right : kind.keeps_left)) {
                shunt_parser_push(&p->base, &each->conditions, on);
            }
        }
    }
}

/* SELECT */

/* Takes "*" or "t.*". */
static bool accept_star(shunt_sql_parser *parser, shunt_str *qualifier)
{
    shunt_lexer ahead = shunt_parser_peek(parser);
    if (shunt_lexer_is(&ahead, ".") && shunt_parser_at_name(parser)) {
        shunt_lexer_next(&ahead);
        if (shunt_lexer_is(&ahead, "*")) {
            *qualifier = shunt_parse_name(parser, "a name");
            shunt_parser_expect(parser, ".");
        }
    }
    return shunt_parser_accept(parser, "*");
}

static void parse_items(statement_parser *p, shunt_sql_block *block)
{
    shunt_sql_parser *parser = &p->base;
    if (!shunt_parser_accept(parser, "DISTINCT")) {
        shunt_parser_accept(parser, "ALL");
    }
    for (shunt_sql_item **end = &block->items; (*end = make(p, sizeof **end)) != NULL; end = &(*end)->next) {
        shunt_sql_item *item = *end;
        if (!accept_star(parser, &item->name)) {
            item->expr = shunt_parse_expr(parser);
            const shunt_expr *alias = shunt_parse_alias(parser);
            item->name = alias != NULL ? alias->text : item->name;
            block->sealed |= item->expr != NULL && shunt_expr_is_call(item->expr, "gapfill");
        }
        if (!shunt_parser_accept(parser, ",")) {
            return;
        }
    }
}

static void parse_grouping(statement_parser *p, shunt_sql_block *block)
{
    shunt_sql_parser *parser = &p->base;
    do {
        bool of_sets = shunt_parser_at(parser, "GROUPING") && shunt_parser_next_is(parser, "SETS");
        if (of_sets) {
            shunt_lexer_next(&parser->lexer);
        }
        if (of_sets || shunt_parser_at(parser, "ROLLUP") ||
            (shunt_parser_at(parser, "CUBE") && shunt_parser_next_is(parser, "("))) {
            shunt_lexer_next(&parser->lexer);
            skip_enclosed(p);
            block->sealed = true;
        } else {
            shunt_parse_expr(parser);
        }
    } while (shunt_parser_accept(parser, ","));
}

static void parse_select(statement_parser *p, shunt_sql_block *block)
{
    shunt_sql_parser *parser = &p->base;
    parse_items(p, block);
    if (shunt_parser_accept(parser, "FROM")) {
        parse_joins(p, &block->relations);
    }
    block->where = shunt_parser_accept(parser, "WHERE") ? shunt_parse_expr(parser) : NULL;
    if (shunt_parser_accept(parser, "GROUP") && shunt_parser_expect(parser, "BY")) {
        parse_grouping(p, block);
    }
    if (shunt_parser_accept(parser, "HAVING")) {
        shunt_parse_expr(parser);
    }
    for (bool more = shunt_parser_accept(parser, "WINDOW"); more; more = shunt_parser_accept(parser, ",")) {
        shunt_parse_name(parser, "the name of a window");
        shunt_parser_expect(parser, "AS");
        skip_enclosed(p);
    }
    if (shunt_parser_accept(parser, "QUALIFY")) {
        shunt_parse_expr(parser);
    }
}

/* Queries */

static shunt_sql_block *parse_branch(statement_parser *p)
{
    shunt_sql_parser *parser = &p->base;
    if (shunt_parser_accept(parser, "(")) {
        shunt_sql_block *inner = parse_query(p);
        shunt_parser_expect(parser, ")");
        return inner;
    }
    bool is_values = shunt_parser_accept(parser, "VALUES");
    shunt_sql_block *block = p->current = new_block(p, is_values);
    if (is_values) {
        shunt_parse_list(parser, &(shunt_exprs){0});
    } else if (shunt_parser_expect(parser, "SELECT")) {
        parse_select(p, block);
    }
    return block;
}

/* A recursive block sees itself as one that reads nothing, and has any column. */
static void parse_with(statement_parser *p)
{
    shunt_sql_parser *parser = &p->base;
    bool recursive = shunt_parser_accept(parser, "RECURSIVE");
    for (named_block *named; (named = make(p, sizeof *named)) != NULL;) {
        count_part(p);
        *named = (named_block){.outer = p->names, .name = shunt_parse_name(parser, "a name for the subquery")};
        named->renamed = accept_enclosed(p);
        shunt_parser_expect(parser, "AS");
        shunt_parser_expect(parser, "(");
        p->names = recursive ? named : p->names;
        named->block = parse_query(p);
        p->names = named;
        if (!shunt_parser_expect(parser, ")") || !shunt_parser_accept(parser, ",")) {
            return;
        }
    }
}

static shunt_sql_block *parse_query(statement_parser *p)
{
    shunt_sql_parser *parser = &p->base;
    shunt_sql_block *outer = p->current;
    const named_block *names = p->names;
    if (!enter(parser)) {
        return &p->spare;
    }
    if (shunt_parser_accept(parser, "WITH")) {
        parse_with(p);
    }
    shunt_sql_block *block = parse_branch(p);
    if (is_set_operator(&parser->lexer)) {
        shunt_sql_block *first = block;
        block = new_block(p, true);
        block->named_by = first;
        nest(block, first);
    }
    while (is_set_operator(&parser->lexer)) {
        shunt_lexer_next(&parser->lexer);
        if (!shunt_parser_accept(parser, "ALL")) {
            shunt_parser_accept(parser, "DISTINCT");
        }
        nest(block, parse_branch(p));
    }
    p->current = block;
    bool limited = shunt_parse_order_and_limit(parser, &(shunt_select){0});
    block->sealed |= limited;
    p->current = outer;
    p->names = names;
    leave(parser);
    return block;
}

static void parse_root(shunt_sql_parser *parser, shunt_select *out)
{
    statement_parser *p = (statement_parser *)parser;
    (void)out;
    p->root = parse_query(p);
}

shunt_status shunt_sql_statement_parse(shunt_str text, shunt_arena *arena, shunt_sql_statement *out, shunt_error *err)
{
    static const shunt_sql_multi_stage hooks = {on_subquery, on_window};
    statement_parser p = {.current = &p.spare};
    shunt_parser_init(&p.base, text, arena, err);
    p.base.multi_stage = &hooks;
    shunt_parse_text(&p.base, parse_root, &out->select);
    out->root = p.base.status == SHUNT_OK ? p.root : NULL;
    return p.base.status;
}
