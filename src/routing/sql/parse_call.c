/* Function calls, with the forms that SQL gives a syntax of their own. Type names and units of time become strings. */
#include "routing/sql/parser.h"

static bool is_among(shunt_str word, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (shunt_str_is(word, words[i])) {
            return true;
        }
    }
    return false;
}

/* Pinot ignores case and underscores in the name of a function. */
static shunt_str parse_function_name(shunt_sql_parser *parser)
{
    static const char *const reserved_functions[] = {"any",      "date", "grouping", "left",      "right",   "row",
                                                     "safecast", "some", "time",     "timestamp", "trycast", "exists"};
    shunt_str written = parser->lexer.token;
    char *bytes = shunt_arena_alloc(parser->arena, written.len, 1);
    if (bytes == NULL) {
        shunt_parser_fail_memory(parser);
        return (shunt_str){0};
    }
    shunt_str name = {bytes, 0};
    for (size_t i = 0; i < written.len; i++) {
        if (written.ptr[i] != '_' && written.ptr[i] != '"') {
            bytes[name.len++] = shunt_ascii_lower(written.ptr[i]);
        }
    }
    if (!shunt_parser_at_name(parser) && !is_among(name, reserved_functions, SHUNT_COUNT(reserved_functions))) {
        shunt_parser_fail_expected(parser, "an expression");
    }
    shunt_lexer_next(&parser->lexer);
    return name;
}

/* Takes a keyword as a string in upper case. */
static shunt_expr *parse_keyword(shunt_sql_parser *parser, const char *what)
{
    if (parser->lexer.kind != SHUNT_TOKEN_WORD) {
        return shunt_parser_fail_expected(parser, what);
    }
    shunt_str word = parser->lexer.token;
    char *upper = shunt_arena_alloc(parser->arena, word.len, 1);
    if (upper == NULL) {
        return shunt_parser_fail_memory(parser);
    }
    for (size_t i = 0; i < word.len; i++) {
        char c = word.ptr[i];
        upper[i] = c >= 'a' && c <= 'z' ? (char)(c - ('a' - 'A')) : c;
    }
    shunt_lexer_next(&parser->lexer);
    return shunt_parser_text(parser, SHUNT_EXPR_STRING, (shunt_str){upper, word.len});
}

static void parse_cast(shunt_sql_parser *parser, shunt_exprs *args)
{
    shunt_parser_push(parser, args, shunt_parse_expr(parser));
    shunt_parser_expect(parser, "AS");
    shunt_expr *type = parse_keyword(parser, "a type");
    shunt_parser_accept(parser, "PRECISION");
    if (shunt_parser_accept(parser, "(")) {
        do {
            shunt_parse_number(parser);
        } while (shunt_parser_accept(parser, ","));
        shunt_parser_expect(parser, ")");
    }
    shunt_parser_push(parser, args, shunt_parser_at(parser, "ARRAY") ? parse_keyword(parser, "a type") : type);
}

/* Becomes trim(end, characters, text). */
static void parse_trim(shunt_sql_parser *parser, shunt_exprs *args)
{
    bool has_end =
        shunt_parser_at(parser, "BOTH") || shunt_parser_at(parser, "LEADING") || shunt_parser_at(parser, "TRAILING");
    shunt_parser_push(parser, args,
                      has_end ? parse_keyword(parser, "BOTH")
                              : shunt_parser_text(parser, SHUNT_EXPR_STRING, SHUNT_STR("BOTH")));
    shunt_expr *blank = shunt_parser_text(parser, SHUNT_EXPR_STRING, SHUNT_STR(" "));
    shunt_expr *first = shunt_parser_at(parser, "FROM") ? blank : shunt_parse_expr(parser);
    bool from = shunt_parser_accept(parser, "FROM");
    shunt_parser_push(parser, args, from ? first : blank);
    shunt_parser_push(parser, args, from ? shunt_parse_expr(parser) : first);
}

static bool at_star_or_end(shunt_sql_parser *parser, shunt_exprs *args)
{
    if (shunt_parser_accept(parser, "*")) {
        shunt_parser_push(parser, args, shunt_parser_text(parser, SHUNT_EXPR_COLUMN, SHUNT_STR("*")));
        return true;
    }
    return shunt_parser_at(parser, ")");
}

static void parse_arguments(shunt_sql_parser *parser, shunt_str name, shunt_exprs *args)
{
    if (shunt_str_is(name, "cast") || shunt_str_is(name, "trycast") || shunt_str_is(name, "safecast")) {
        parse_cast(parser, args);
        return;
    }
    if (shunt_str_is(name, "trim")) {
        parse_trim(parser, args);
        return;
    }
    if (at_star_or_end(parser, args)) {
        return;
    }
    bool is_position = shunt_str_is(name, "position");
    shunt_parser_push(parser, args, shunt_parse_binding(parser, is_position ? SHUNT_BINDS_SUM : SHUNT_BINDS_OR));
    if ((shunt_str_is(name, "floor") || shunt_str_is(name, "ceil")) && shunt_parser_accept(parser, "TO")) {
        shunt_parser_push(parser, args, parse_keyword(parser, "a unit of time"));
    }
    bool worded = is_position || shunt_str_is(name, "substring") || shunt_str_is(name, "overlay");
    while (shunt_parser_accept(parser, ",") ||
           (worded && (shunt_parser_accept(parser, "IN") || shunt_parser_accept(parser, "PLACING") ||
                       shunt_parser_accept(parser, "FROM") || shunt_parser_accept(parser, "FOR")))) {
        shunt_parser_push(parser, args, shunt_parse_expr(parser));
    }
}

/* The unit in EXTRACT(DAY FROM t), TIMESTAMPADD(DAY, 1, t) and the like. */
static void parse_leading_unit(shunt_sql_parser *parser, shunt_str written, shunt_exprs *args)
{
    if (parser->lexer.kind != SHUNT_TOKEN_WORD) {
        return;
    }
    bool is_extract = shunt_str_is_nocase(written, "extract");
    if (is_extract || shunt_str_is_nocase(written, "timestampadd") || shunt_str_is_nocase(written, "timestampdiff") ||
        shunt_str_is_nocase(written, "date_trunc")) {
        shunt_parser_push(parser, args, parse_keyword(parser, "a unit of time"));
        shunt_parser_expect(parser, is_extract ? "FROM" : ",");
    }
}

/* Pinot takes equals(a, 1) for a = 1, and so on. */
static shunt_expr_kind kind_of(shunt_str name, size_t count)
{
    static const struct {
        shunt_str name;
        size_t count;
        shunt_expr_kind kind;
    } predicates[] = {
#define NAME(text) {text, sizeof(text) - 1}
        {NAME("equals"), 2, SHUNT_EXPR_EQUALS},         {NAME("notequals"), 2, SHUNT_EXPR_NOT_EQUALS},
        {NAME("greaterthan"), 2, SHUNT_EXPR_GREATER},   {NAME("greaterthanorequal"), 2, SHUNT_EXPR_AT_LEAST},
        {NAME("lessthan"), 2, SHUNT_EXPR_LESS},         {NAME("lessthanorequal"), 2, SHUNT_EXPR_AT_MOST},
        {NAME("between"), 3, SHUNT_EXPR_BETWEEN},       {NAME("isnull"), 1, SHUNT_EXPR_IS_NULL},
        {NAME("isnotnull"), 1, SHUNT_EXPR_IS_NOT_NULL},
#undef NAME
    };
    for (size_t i = 0; i < SHUNT_COUNT(predicates); i++) {
        if (predicates[i].count == count && shunt_str_equal(predicates[i].name, name)) {
            return predicates[i].kind;
        }
    }
    return SHUNT_EXPR_CALL;
}

/* What may follow an aggregate. Each clause becomes a call around it. */
static shunt_expr *parse_clauses(shunt_sql_parser *parser, shunt_expr *call)
{
    if ((shunt_parser_at(parser, "IGNORE") || shunt_parser_at(parser, "RESPECT")) &&
        shunt_parser_next_is(parser, "NULLS")) {
        call = shunt_parser_call(parser, shunt_parser_at(parser, "IGNORE") ? "ignorenulls" : "respectnulls", &call, 1);
        shunt_lexer_next(&parser->lexer);
        shunt_lexer_next(&parser->lexer);
    }
    if (shunt_parser_accept(parser, "WITHIN")) {
        shunt_exprs args = {0};
        shunt_parser_push(parser, &args, call);
        shunt_parser_expect(parser, "GROUP");
        shunt_parser_expect(parser, "(");
        shunt_parser_expect(parser, "ORDER");
        shunt_parser_expect(parser, "BY");
        shunt_parse_order(parser, &args);
        shunt_parser_expect(parser, ")");
        call = shunt_parser_call(parser, "withingroup", args.items, args.count);
    }
    if (shunt_parser_at(parser, "FILTER") && shunt_parser_next_is(parser, "(")) {
        shunt_parser_expect(parser, "FILTER");
        shunt_parser_expect(parser, "(");
        shunt_parser_expect(parser, "WHERE");
        call = shunt_parser_call(parser, "filter", (shunt_expr *[]){call, shunt_parse_expr(parser)}, 2);
        shunt_parser_expect(parser, ")");
    }
    return shunt_parser_at(parser, "OVER") ? shunt_parser_fail_unsupported(parser, "window functions") : call;
}

shunt_expr *shunt_parse_call(shunt_sql_parser *parser)
{
    shunt_str written = parser->lexer.token;
    shunt_str name = parse_function_name(parser);
    shunt_parser_expect(parser, "(");
    if (shunt_parser_accept(parser, "DISTINCT")) {
        name = shunt_str_is(name, "count") ? SHUNT_STR("distinctcount")
               : shunt_str_is(name, "sum") ? SHUNT_STR("distinctsum")
               : shunt_str_is(name, "avg") ? SHUNT_STR("distinctavg")
                                           : name;
    } else if (shunt_parser_at(parser, "ALL") && !shunt_parser_next_is(parser, ")") &&
               !shunt_parser_next_is(parser, ",")) {
        shunt_lexer_next(&parser->lexer);
    }
    shunt_exprs args = {0};
    parse_leading_unit(parser, written, &args);
    parser->nesting++;
    parse_arguments(parser, name, &args);
    parser->nesting--;
    shunt_parser_expect(parser, ")");
    shunt_expr *call = shunt_parser_node(parser, kind_of(name, args.count), args.items, args.count);
    if (call != NULL && call->kind == SHUNT_EXPR_CALL) {
        call->text = name;
    }
    return parse_clauses(parser, call);
}
