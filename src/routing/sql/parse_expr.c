/* Expressions, by precedence climbing. Every rule that recurses is here. In a call that SQL gives a syntax of its
 * own, such as CAST or EXTRACT, a type's name or a unit of time becomes a string. */
#include "routing/sql/parser.h"

static shunt_expr *unary(shunt_sql_parser *parser, shunt_expr_kind kind, shunt_expr *operand)
{
    return shunt_parser_node(parser, kind, &operand, 1);
}

static shunt_expr *binary(shunt_sql_parser *parser, shunt_expr_kind kind, shunt_expr *left, shunt_expr *right)
{
    return shunt_parser_node(parser, kind, (shunt_expr *[]){left, right}, 2);
}

static shunt_expr *binary_call(shunt_sql_parser *parser, const char *name, shunt_expr *left, shunt_expr *right)
{
    return shunt_parser_call(parser, name, (shunt_expr *[]){left, right}, 2);
}

void shunt_parse_list(shunt_sql_parser *parser, shunt_exprs *list)
{
    do {
        shunt_parser_push(parser, list, shunt_parse_expr(parser));
    } while (shunt_parser_accept(parser, ","));
}

void shunt_parse_order(shunt_sql_parser *parser, shunt_exprs *list)
{
    do {
        shunt_parser_push(parser, list, shunt_parse_expr(parser));
        if (!shunt_parser_accept(parser, "ASC")) {
            shunt_parser_accept(parser, "DESC");
        }
        if (shunt_parser_accept(parser, "NULLS") && !shunt_parser_accept(parser, "FIRST")) {
            shunt_parser_expect(parser, "LAST");
        }
    } while (shunt_parser_accept(parser, ","));
}

static void parse_enclosed(shunt_sql_parser *parser, const char *open, const char *close, shunt_exprs *list)
{
    shunt_parser_expect(parser, open);
    shunt_parse_list(parser, list);
    shunt_parser_expect(parser, close);
}

/* Becomes case(condition, result, ..., otherwise). */
static shunt_expr *parse_case(shunt_sql_parser *parser)
{
    size_t terms_before = parser->terms;
    shunt_expr *subject = shunt_parser_at(parser, "WHEN") ? NULL : shunt_parse_expr(parser);
    size_t subject_terms = parser->terms - terms_before;
    shunt_exprs args = {0};
    shunt_parser_expect(parser, "WHEN");
    do {
        if (subject == NULL) {
            shunt_parser_push(parser, &args, shunt_parse_expr(parser));
        } else {
            /* Each condition shares the subject, and a walk visits it each time. */
            parser->terms += subject_terms;
            shunt_exprs test = {0};
            shunt_parser_push(parser, &test, subject);
            shunt_parse_list(parser, &test);
            shunt_expr_kind kind = test.count > 2 ? SHUNT_EXPR_IN : SHUNT_EXPR_EQUALS;
            shunt_parser_push(parser, &args, shunt_parser_node(parser, kind, test.items, test.count));
        }
        shunt_parser_expect(parser, "THEN");
        shunt_parser_push(parser, &args, shunt_parse_expr(parser));
    } while (shunt_parser_accept(parser, "WHEN"));
    bool otherwise = shunt_parser_accept(parser, "ELSE");
    shunt_parser_push(parser, &args,
                      otherwise ? shunt_parse_expr(parser) : shunt_parser_node(parser, SHUNT_EXPR_NULL, NULL, 0));
    shunt_parser_expect(parser, "END");
    return shunt_parser_call(parser, "case", args.items, args.count);
}

static shunt_expr *parse_collection(shunt_sql_parser *parser, const char *constructor)
{
    shunt_exprs items = {0};
    shunt_parser_expect(parser, "[");
    if (!shunt_parser_at(parser, "]")) {
        shunt_parse_list(parser, &items);
    }
    shunt_parser_expect(parser, "]");
    return shunt_parser_call(parser, constructor, items.items, items.count);
}

static void parse_cast(shunt_sql_parser *parser, shunt_exprs *args)
{
    shunt_parser_push(parser, args, shunt_parse_expr(parser));
    shunt_parser_expect(parser, "AS");
    shunt_expr *type = shunt_parse_keyword(parser, "a type");
    shunt_parser_accept(parser, "PRECISION");
    shunt_skip_precision(parser);
    shunt_parser_push(parser, args, shunt_parser_at(parser, "ARRAY") ? shunt_parse_keyword(parser, "a type") : type);
}

/* Becomes trim(end, characters, text). */
static void parse_trim(shunt_sql_parser *parser, shunt_exprs *args)
{
    bool has_end =
        shunt_parser_at(parser, "BOTH") || shunt_parser_at(parser, "LEADING") || shunt_parser_at(parser, "TRAILING");
    shunt_parser_push(parser, args,
                      has_end ? shunt_parse_keyword(parser, "BOTH")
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
        shunt_parser_push(parser, args, shunt_parse_keyword(parser, "a unit of time"));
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
        shunt_parser_push(parser, args, shunt_parse_keyword(parser, "a unit of time"));
        shunt_parser_expect(parser, is_extract ? "FROM" : ",");
    }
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
    if (!shunt_parser_at(parser, "OVER")) {
        return call;
    }
    if (parser->multi_stage == NULL) {
        return shunt_parser_fail_unsupported(parser, "window functions");
    }
    parser->multi_stage->window(parser);
    return shunt_parser_opaque(parser);
}

static shunt_expr *parse_call(shunt_sql_parser *parser)
{
    shunt_str written = parser->lexer.token;
    shunt_str name = shunt_parse_function_name(parser);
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
    return parse_clauses(parser, shunt_parser_written_call(parser, name, &args));
}

/* DATE '...' and its kin. Only the multi-stage engine heeds the type. */
static shunt_expr *parse_typed_string(shunt_sql_parser *parser)
{
    bool is_timestamp = shunt_parser_at(parser, "TIMESTAMP");
    shunt_lexer_next(&parser->lexer);
    shunt_expr *text = shunt_parse_string_literal(parser);
    if (parser->multi_stage == NULL) {
        return text;
    }
    return is_timestamp
               ? binary_call(parser, "cast", text, shunt_parser_text(parser, SHUNT_EXPR_STRING, SHUNT_STR("TIMESTAMP")))
               : shunt_parser_opaque(parser);
}

static shunt_expr *parse_named(shunt_sql_parser *parser)
{
    shunt_lexer ahead = shunt_parser_peek(parser);
    if (shunt_lexer_is(&ahead, "(")) {
        return parse_call(parser);
    }
    if (ahead.kind == SHUNT_TOKEN_STRING &&
        (shunt_parser_at(parser, "DATE") || shunt_parser_at(parser, "TIME") || shunt_parser_at(parser, "TIMESTAMP"))) {
        return parse_typed_string(parser);
    }
    if (ahead.kind >= SHUNT_TOKEN_STRING && ahead.kind <= SHUNT_TOKEN_REAL && shunt_parser_accept(parser, "INTERVAL")) {
        return shunt_parse_interval(parser);
    }
    if (shunt_lexer_is(&ahead, "[") && shunt_parser_accept(parser, "ARRAY")) {
        return parse_collection(parser, "arrayvalueconstructor");
    }
    if (shunt_lexer_is(&ahead, "[") && shunt_parser_accept(parser, "MAP")) {
        return parse_collection(parser, "mapvalueconstructor");
    }
    return shunt_parser_text(parser, SHUNT_EXPR_COLUMN, shunt_parse_dotted_name(parser, "an expression"));
}

static shunt_expr *parse_word(shunt_sql_parser *parser)
{
    if (shunt_parser_accept(parser, "NOT")) {
        return unary(parser, SHUNT_EXPR_NOT, shunt_parse_binding(parser, SHUNT_BINDS_NOT));
    }
    if (shunt_parser_accept(parser, "CASE")) {
        return parse_case(parser);
    }
    bool truth = shunt_parser_accept(parser, "TRUE");
    if (truth || shunt_parser_accept(parser, "FALSE")) {
        return shunt_parser_boolean(parser, truth);
    }
    if (shunt_parser_accept(parser, "NULL") || shunt_parser_accept(parser, "UNKNOWN")) {
        return shunt_parser_node(parser, SHUNT_EXPR_NULL, NULL, 0);
    }
    if (!shunt_parser_at(parser, "SELECT") && !shunt_parser_at(parser, "WITH")) {
        return parse_named(parser);
    }
    if (parser->multi_stage == NULL) {
        return shunt_parser_fail_unsupported(parser, "subqueries");
    }
    parser->multi_stage->subquery(parser);
    return shunt_parser_opaque(parser);
}

/* Only a sign before a number makes a literal: Pinot does not evaluate -(2 + 3). */
static shunt_expr *parse_signed(shunt_sql_parser *parser, bool minus)
{
    shunt_expr *operand = shunt_parse_binding(parser, SHUNT_BINDS_SIGN);
    if (operand != NULL && shunt_expr_is_integer(operand)) {
        parser->terms--;
        return shunt_parser_integer(parser, minus ? (int64_t)(0 - (uint64_t)operand->integer) : operand->integer);
    }
    if (operand != NULL && shunt_expr_is_real(operand)) {
        operand->real = minus ? 0 - operand->real : operand->real;
        return operand;
    }
    return shunt_parser_call(parser, minus ? "minusprefix" : "plusprefix", &operand, 1);
}

static shunt_expr *parse_symbol(shunt_sql_parser *parser)
{
    if (shunt_parser_at(parser, "(")) {
        shunt_exprs row = {0};
        parse_enclosed(parser, "(", ")", &row);
        bool single = row.count == 1 && parser->status == SHUNT_OK;
        return single ? row.items[0] : shunt_parser_call(parser, "row", row.items, row.count);
    }
    bool minus = shunt_parser_accept(parser, "-");
    if (minus || shunt_parser_accept(parser, "+")) {
        return parse_signed(parser, minus);
    }
    return shunt_parser_fail_expected(parser, "an expression");
}

static shunt_expr *parse_operand(shunt_sql_parser *parser)
{
    switch (parser->lexer.kind) {
    case SHUNT_TOKEN_INTEGER:
    case SHUNT_TOKEN_REAL:
        return shunt_parse_number(parser);
    case SHUNT_TOKEN_STRING:
        return shunt_parse_strings(parser);
    case SHUNT_TOKEN_WORD:
        return parse_word(parser);
    case SHUNT_TOKEN_QUOTED:
        return parse_named(parser);
    default:
        return parse_symbol(parser);
    }
}

/* However long, a chain is one node. The first operator has been read. */
static shunt_expr *parse_chain(shunt_sql_parser *parser, shunt_expr_kind kind, shunt_expr *first)
{
    bool is_and = kind == SHUNT_EXPR_AND;
    shunt_exprs terms = {0};
    shunt_parser_push(parser, &terms, first);
    do {
        shunt_parser_push(parser, &terms, shunt_parse_binding(parser, is_and ? SHUNT_BINDS_NOT : SHUNT_BINDS_AND));
    } while (is_and ? shunt_parser_accept(parser, "AND") : shunt_parser_accept(parser, "OR"));
    return shunt_parser_node(parser, kind, terms.items, terms.count);
}

static shunt_expr *parse_is(shunt_sql_parser *parser, shunt_expr *left)
{
    bool negated = shunt_parser_accept(parser, "NOT");
    if (shunt_parser_accept(parser, "NULL") || shunt_parser_accept(parser, "UNKNOWN")) {
        return unary(parser, negated ? SHUNT_EXPR_IS_NOT_NULL : SHUNT_EXPR_IS_NULL, left);
    }
    if (shunt_parser_accept(parser, "TRUE")) {
        return shunt_parser_call(parser, negated ? "isnottrue" : "istrue", &left, 1);
    }
    if (shunt_parser_accept(parser, "FALSE")) {
        return shunt_parser_call(parser, negated ? "isnotfalse" : "isfalse", &left, 1);
    }
    if (shunt_parser_accept(parser, "DISTINCT") && shunt_parser_expect(parser, "FROM")) {
        return binary_call(parser, negated ? "isnotdistinctfrom" : "isdistinctfrom", left,
                           shunt_parse_binding(parser, SHUNT_BINDS_IN));
    }
    return shunt_parser_fail_expected(parser, "NULL, TRUE, FALSE or DISTINCT FROM");
}

static shunt_expr *parse_between(shunt_sql_parser *parser, shunt_expr *left)
{
    /* The single-stage engine reads SYMMETRIC, and ignores it. */
    if (!shunt_parser_accept(parser, "SYMMETRIC")) {
        shunt_parser_accept(parser, "ASYMMETRIC");
    } else if (parser->multi_stage != NULL) {
        left = shunt_parser_opaque(parser);
    }
    shunt_expr *lower = shunt_parse_binding(parser, SHUNT_BINDS_SUM);
    shunt_parser_expect(parser, "AND");
    shunt_expr *upper = shunt_parse_binding(parser, SHUNT_BINDS_SUM);
    return shunt_parser_node(parser, SHUNT_EXPR_BETWEEN, (shunt_expr *[]){left, lower, upper}, 3);
}

static shunt_expr *parse_pattern(shunt_sql_parser *parser, const char *name, shunt_expr *left)
{
    shunt_expr *args[3] = {left, shunt_parse_binding(parser, SHUNT_BINDS_SUM)};
    if (shunt_parser_accept(parser, "ESCAPE")) {
        args[2] = shunt_parse_binding(parser, SHUNT_BINDS_SUM);
    }
    return shunt_parser_call(parser, name, args, args[2] != NULL ? 3 : 2);
}

/* IN, BETWEEN, LIKE and their kin, each perhaps after NOT. Returns `left` if none follows. */
static shunt_expr *parse_membership(shunt_sql_parser *parser, shunt_expr *left)
{
    bool negated = shunt_parser_accept(parser, "NOT");
    if (shunt_parser_accept(parser, "IN")) {
        shunt_exprs args = {0};
        shunt_parser_push(parser, &args, left);
        parse_enclosed(parser, "(", ")", &args);
        return shunt_parser_node(parser, negated ? SHUNT_EXPR_NOT_IN : SHUNT_EXPR_IN, args.items, args.count);
    }
    shunt_expr *test;
    if (shunt_parser_accept(parser, "BETWEEN")) {
        test = parse_between(parser, left);
    } else if (shunt_parser_accept(parser, "LIKE") || shunt_parser_accept(parser, "ILIKE")) {
        test = parse_pattern(parser, "like", left);
    } else if (shunt_parser_accept(parser, "RLIKE")) {
        test = parse_pattern(parser, "rlike", left);
    } else if (shunt_parser_accept(parser, "SIMILAR") && shunt_parser_expect(parser, "TO")) {
        test = parse_pattern(parser, "similar", left);
    } else {
        return negated ? shunt_parser_fail_expected(parser, "IN, BETWEEN or LIKE") : left;
    }
    return negated ? unary(parser, SHUNT_EXPR_NOT, test) : test;
}

/* These two extend `left` by one operator that binds tightly enough, or return it as it is. */
static shunt_expr *extend_by_word(shunt_sql_parser *parser, shunt_expr *left, shunt_precedence least)
{
    if (least <= SHUNT_BINDS_OR && shunt_parser_accept(parser, "OR")) {
        return parse_chain(parser, SHUNT_EXPR_OR, left);
    }
    if (least <= SHUNT_BINDS_AND && shunt_parser_accept(parser, "AND")) {
        return parse_chain(parser, SHUNT_EXPR_AND, left);
    }
    if (least <= SHUNT_BINDS_IS && shunt_parser_accept(parser, "IS")) {
        return parse_is(parser, left);
    }
    if (shunt_parser_at(parser, "AT") && shunt_parser_next_is(parser, "TIME")) {
        shunt_parser_expect(parser, "AT");
        shunt_parser_expect(parser, "TIME");
        shunt_parser_expect(parser, "ZONE");
        return binary_call(parser, "attimezone", left, shunt_parse_string_literal(parser));
    }
    return least <= SHUNT_BINDS_IN ? parse_membership(parser, left) : left;
}

static shunt_expr *extend_by_symbol(shunt_sql_parser *parser, shunt_expr *left, shunt_precedence least)
{
    static const struct {
        char spelling[3];
        shunt_precedence binding;
        shunt_expr_kind kind;
        const char *function;
    } operators[] = {
        {"=", SHUNT_BINDS_COMPARISON, SHUNT_EXPR_EQUALS, NULL},
        {">", SHUNT_BINDS_COMPARISON, SHUNT_EXPR_GREATER, NULL},
        {">=", SHUNT_BINDS_COMPARISON, SHUNT_EXPR_AT_LEAST, NULL},
        {"<", SHUNT_BINDS_COMPARISON, SHUNT_EXPR_LESS, NULL},
        {"<=", SHUNT_BINDS_COMPARISON, SHUNT_EXPR_AT_MOST, NULL},
        {"<>", SHUNT_BINDS_COMPARISON, SHUNT_EXPR_NOT_EQUALS, NULL},
        {"!=", SHUNT_BINDS_COMPARISON, SHUNT_EXPR_NOT_EQUALS, NULL},
        {"+", SHUNT_BINDS_SUM, SHUNT_EXPR_CALL, "plus"},
        {"-", SHUNT_BINDS_SUM, SHUNT_EXPR_CALL, "minus"},
        {"*", SHUNT_BINDS_PRODUCT, SHUNT_EXPR_CALL, "times"},
        {"/", SHUNT_BINDS_PRODUCT, SHUNT_EXPR_CALL, "divide"},
        {"%", SHUNT_BINDS_PRODUCT, SHUNT_EXPR_CALL, "mod"},
        {"||", SHUNT_BINDS_PRODUCT, SHUNT_EXPR_CALL, "||"},
    };
    if (shunt_parser_accept(parser, "[")) {
        shunt_expr *index = shunt_parse_expr(parser);
        shunt_parser_expect(parser, "]");
        return binary_call(parser, "item", left, index);
    }
    shunt_str token = parser->lexer.token;
    char second = token.len > 1 ? token.ptr[1] : '\0';
    for (size_t i = 0; i < SHUNT_COUNT(operators); i++) {
        if (operators[i].spelling[0] == token.ptr[0] && operators[i].spelling[1] == second &&
            operators[i].binding >= least) {
            shunt_lexer_next(&parser->lexer);
            shunt_expr *right = shunt_parse_binding(parser, operators[i].binding + 1);
            return operators[i].function != NULL ? binary_call(parser, operators[i].function, left, right)
                                                 : binary(parser, operators[i].kind, left, right);
        }
    }
    return left;
}

shunt_expr *shunt_parse_binding(shunt_sql_parser *parser, shunt_precedence least)
{
    if (parser->nesting > 2 * SHUNT_SQL_MAX_DEPTH) {
        return shunt_parser_fail_depth(parser);
    }
    parser->nesting++;
    shunt_expr *expr = parse_operand(parser);
    for (const shunt_expr *before = NULL; expr != NULL && expr != before;) {
        before = expr;
        if (parser->lexer.kind == SHUNT_TOKEN_WORD) {
            expr = extend_by_word(parser, expr, least);
        } else if (parser->lexer.kind == SHUNT_TOKEN_SYMBOL) {
            expr = extend_by_symbol(parser, expr, least);
        }
    }
    parser->nesting--;
    return parser->status == SHUNT_OK ? expr : NULL;
}

shunt_status shunt_expr_parse(shunt_str text, shunt_arena *arena, shunt_expr **out, shunt_error *err)
{
    shunt_sql_parser parser;
    shunt_parser_init(&parser, text, arena, err);
    *out = shunt_parse_expr(&parser);
    if (parser.lexer.kind != SHUNT_TOKEN_END) {
        shunt_parser_fail_expected(&parser, "the end of the expression");
    }
    return parser.status;
}
