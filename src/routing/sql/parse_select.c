/* Statements and their clauses. */
#include "routing/sql/parser.h"

typedef struct option_list {
    shunt_select_option *items;
    size_t count, capacity;
} option_list;

static void add_option(shunt_sql_parser *parser, option_list *list, shunt_select_option option)
{
    shunt_select_option *items =
        shunt_arena_extend(parser->arena, list->items, list->count, &list->capacity, sizeof *items);
    if (items == NULL) {
        shunt_parser_fail_memory(parser);
        return;
    }
    items[list->count++] = option;
    list->items = items;
}

static shunt_str parse_option_value(shunt_sql_parser *parser)
{
    const shunt_lexer first = parser->lexer;
    if (first.kind == SHUNT_TOKEN_STRING) {
        return shunt_parse_string(parser);
    }
    if (shunt_parser_accept(parser, "TRUE") || shunt_parser_accept(parser, "FALSE") ||
        shunt_parser_accept(parser, "NULL")) {
        return first.token;
    }
    bool minus = shunt_parser_accept(parser, "-");
    if (!minus) {
        shunt_parser_accept(parser, "+");
    }
    shunt_str digits = parser->lexer.token;
    if (parser->lexer.kind != SHUNT_TOKEN_INTEGER && parser->lexer.kind != SHUNT_TOKEN_REAL) {
        shunt_parser_fail_expected(parser, "a number, TRUE, FALSE or a string in single quotes");
    }
    shunt_lexer_next(&parser->lexer);
    const char *start = minus ? first.token.ptr : digits.ptr;
    return (shunt_str){start, (size_t)(digits.ptr + digits.len - start)};
}

static void parse_set(shunt_sql_parser *parser, option_list *options)
{
    shunt_str key = shunt_parse_dotted_name(parser, "the name of an option");
    shunt_parser_expect(parser, "=");
    add_option(parser, options, (shunt_select_option){key, parse_option_value(parser)});
}

static bool at_option_clause(const shunt_sql_parser *parser)
{
    return shunt_parser_at(parser, "OPTION") && shunt_parser_next_is(parser, "(");
}

/* OPTION(key=value, ...) is not SQL: Pinot splits its text as it stands, quotes and all. */
static void parse_option_clause(shunt_sql_parser *parser, option_list *options)
{
    shunt_lexer *lexer = &parser->lexer;
    shunt_lexer_next(lexer);
    const char *start = lexer->token.ptr + 1;
    const char *close = memchr(start, ')', (size_t)(lexer->end - start));
    if (close == NULL) {
        shunt_parser_fail(parser, SHUNT_ERR_INVALID, "OPTION( is never closed");
        return;
    }
    shunt_str rest = {start, (size_t)(close - start)}, pair;
    shunt_str_strip_suffix(&rest, ",");
    while (parser->status == SHUNT_OK && shunt_str_split(&rest, ',', &pair)) {
        shunt_str parts = pair, key, value, extra;
        if (shunt_str_split(&parts, '=', &key) && shunt_str_split(&parts, '=', &value) && value.len > 0 &&
            !shunt_str_split(&parts, '=', &extra)) {
            add_option(parser, options, (shunt_select_option){shunt_str_trim(key), shunt_str_trim(value)});
        } else {
            shunt_parser_fail(parser, SHUNT_ERR_INVALID, "expected key=value in OPTION, found '%.*s'",
                              SHUNT_STR_ARG(pair));
        }
    }
    if (parser->status == SHUNT_OK) {
        lexer->token = (shunt_str){close, 1};
        shunt_lexer_next(lexer);
    }
}

shunt_expr *shunt_parse_alias(shunt_sql_parser *parser)
{
    bool stated = shunt_parser_accept(parser, "AS");
    if (parser->lexer.kind == SHUNT_TOKEN_STRING) {
        return shunt_parser_text(parser, SHUNT_EXPR_COLUMN, shunt_parse_string(parser));
    }
    if (stated || (shunt_parser_at_name(parser) && !at_option_clause(parser))) {
        return shunt_parser_text(parser, SHUNT_EXPR_COLUMN, shunt_parse_name(parser, "an alias"));
    }
    return NULL;
}

static void parse_items(shunt_sql_parser *parser, shunt_select *out)
{
    out->distinct = shunt_parser_accept(parser, "DISTINCT");
    if (!out->distinct) {
        shunt_parser_accept(parser, "ALL");
    }
    do {
        bool star = shunt_parser_accept(parser, "*");
        shunt_parser_push(parser, &out->items,
                          star ? shunt_parser_text(parser, SHUNT_EXPR_COLUMN, SHUNT_STR("*"))
                               : shunt_parse_expr(parser));
        if (!shunt_exprs_push(&out->aliases, parser->arena, shunt_parse_alias(parser))) {
            shunt_parser_fail_memory(parser);
        }
    } while (shunt_parser_accept(parser, ","));
}

static bool at_join(const shunt_sql_parser *parser)
{
    return shunt_parser_at(parser, ",") || shunt_parser_at(parser, "JOIN") || shunt_parser_at(parser, "INNER") ||
           shunt_parser_at(parser, "LEFT") || shunt_parser_at(parser, "RIGHT") || shunt_parser_at(parser, "FULL") ||
           shunt_parser_at(parser, "CROSS") || shunt_parser_at(parser, "NATURAL") || shunt_parser_at(parser, "ASOF");
}

static void parse_from(shunt_sql_parser *parser, shunt_select *out)
{
    if (shunt_parser_at(parser, "(")) {
        shunt_parser_fail_unsupported(parser, "subqueries");
    }
    out->table = shunt_parse_dotted_name(parser, "the name of a table");
    shunt_lexer after_table = parser->lexer;
    const shunt_expr *alias = shunt_parse_alias(parser);
    if (at_join(parser)) {
        shunt_parser_fail_unsupported(parser, "joins");
    } else if (shunt_parser_at(parser, "-")) {
        shunt_parser_fail(parser, SHUNT_ERR_INVALID, "write a table name that has a - in double quotes");
    } else if (alias != NULL) {
        parser->lexer = after_table;
        shunt_parser_fail(parser, SHUNT_ERR_UNSUPPORTED,
                          "expected a clause such as WHERE, found %.*s; a single-stage query gives its table no alias",
                          SHUNT_STR_ARG(alias->text));
    }
}

static void parse_row_count(shunt_sql_parser *parser, shunt_select *out)
{
    const shunt_expr *count = shunt_parse_number(parser);
    out->limit_zero = count != NULL && shunt_expr_is_integer(count) && count->integer == 0;
}

static bool accept_rows(shunt_sql_parser *parser)
{
    return shunt_parser_accept(parser, "ROWS") || shunt_parser_accept(parser, "ROW");
}

static bool accept_limit(shunt_sql_parser *parser, shunt_select *out)
{
    if (shunt_parser_accept(parser, "LIMIT")) {
        if (!shunt_parser_accept(parser, "ALL")) {
            parse_row_count(parser, out);
        }
        if (shunt_parser_accept(parser, ",")) {
            parse_row_count(parser, out);
        }
        return true;
    }
    if (shunt_parser_accept(parser, "FETCH")) {
        if (!shunt_parser_accept(parser, "NEXT")) {
            shunt_parser_expect(parser, "FIRST");
        }
        parse_row_count(parser, out);
        accept_rows(parser);
        shunt_parser_expect(parser, "ONLY");
        return true;
    }
    return false;
}

bool shunt_parse_order_and_limit(shunt_sql_parser *parser, shunt_select *out)
{
    if (shunt_parser_accept(parser, "ORDER") && shunt_parser_expect(parser, "BY")) {
        shunt_parse_order(parser, &out->order_by);
    }
    bool limited = accept_limit(parser, out);
    if (!shunt_parser_accept(parser, "OFFSET")) {
        return limited;
    }
    shunt_parse_number(parser);
    accept_rows(parser);
    if (!limited) {
        accept_limit(parser, out);
    }
    return true;
}

static void parse_order_and_limit(shunt_sql_parser *parser, shunt_select *out)
{
    if (shunt_parser_at(parser, "UNION") || shunt_parser_at(parser, "INTERSECT") || shunt_parser_at(parser, "EXCEPT") ||
        shunt_parser_at(parser, "MINUS")) {
        shunt_parser_fail_unsupported(parser, "UNION, INTERSECT and EXCEPT");
    }
    shunt_parse_order_and_limit(parser, out);
}

static void parse_select(shunt_sql_parser *parser, shunt_select *out)
{
    if (shunt_parser_at(parser, "WITH")) {
        shunt_parser_fail_unsupported(parser, "subqueries");
    }
    shunt_parser_expect(parser, "SELECT");
    parse_items(parser, out);
    if (!shunt_parser_accept(parser, "FROM")) {
        return;
    }
    parse_from(parser, out);
    if (shunt_parser_accept(parser, "WHERE")) {
        out->where = shunt_parse_expr(parser);
    }
    if (shunt_parser_accept(parser, "GROUP") && shunt_parser_expect(parser, "BY")) {
        shunt_parse_list(parser, &out->group_by);
    }
    if (shunt_parser_accept(parser, "HAVING")) {
        out->having = shunt_parse_expr(parser);
    }
}

/* An explained query is routed like any other. */
static void skip_explain(shunt_sql_parser *parser)
{
    if (shunt_parser_accept(parser, "EXPLAIN")) {
        shunt_parser_accept(parser, "IMPLEMENTATION");
        shunt_parser_expect(parser, "PLAN");
        while (parser->lexer.kind == SHUNT_TOKEN_WORD && !shunt_parser_at(parser, "FOR") &&
               !shunt_parser_at(parser, "SELECT")) {
            shunt_lexer_next(&parser->lexer);
        }
        shunt_parser_expect(parser, "FOR");
    }
}

static void parse_single_stage(shunt_sql_parser *parser, shunt_select *out)
{
    size_t open = 0;
    while (shunt_parser_accept(parser, "(")) {
        open++;
    }
    parse_select(parser, out);
    parse_order_and_limit(parser, out);
    for (; open > 0 && shunt_parser_expect(parser, ")"); open--) {
        parse_order_and_limit(parser, out);
    }
}

static bool skip_semicolons(shunt_sql_parser *parser)
{
    bool any = false;
    while (shunt_parser_accept(parser, ";")) {
        any = true;
    }
    return any;
}

void shunt_parse_text(shunt_sql_parser *parser, void (*parse_query)(shunt_sql_parser *, shunt_select *),
                      shunt_select *out)
{
    option_list set = {0}, options = {0};
    *out = (shunt_select){0};
    while (shunt_parser_accept(parser, "SET")) {
        parse_set(parser, &set);
        shunt_parser_expect(parser, ";");
        skip_semicolons(parser);
    }
    skip_explain(parser);
    parse_query(parser, out);
    while (skip_semicolons(parser) && shunt_parser_accept(parser, "SET")) {
        parse_set(parser, &set);
    }
    if (at_option_clause(parser)) {
        parse_option_clause(parser, &options);
        skip_semicolons(parser);
    }
    if (parser->lexer.kind != SHUNT_TOKEN_END) {
        shunt_parser_fail_expected(parser, "the end of the query");
    }
    /* SET outranks OPTION, wherever it stands. */
    for (size_t i = 0; i < set.count; i++) {
        add_option(parser, &options, set.items[i]);
    }
    out->options = options.items;
    out->option_count = options.count;
}

shunt_status shunt_select_parse(shunt_str text, shunt_arena *arena, shunt_select *out, shunt_error *err)
{
    shunt_sql_parser parser;
    shunt_parser_init(&parser, text, arena, err);
    shunt_parse_text(&parser, parse_single_stage, out);
    return parser.status;
}
