/* The parts of an expression that hold no other: names, keywords and literals. */
#include "routing/sql/number.h"
#include "routing/sql/parser.h"

static char *make_room(shunt_sql_parser *parser, size_t len)
{
    char *room = shunt_arena_alloc(parser->arena, len, 1);
    if (room == NULL) {
        shunt_parser_fail_memory(parser);
    }
    return room;
}

/* Turns each doubled quote into one. */
static shunt_str collapse_quotes(shunt_sql_parser *parser, shunt_str text, char quote)
{
    if (text.ptr == NULL || memchr(text.ptr, quote, text.len) == NULL) {
        return text;
    }
    char *out = make_room(parser, text.len);
    size_t len = 0;
    for (size_t i = 0; out != NULL && i < text.len; i++) {
        out[len++] = text.ptr[i];
        i += text.ptr[i] == quote && i + 1 < text.len && text.ptr[i + 1] == quote;
    }
    return (shunt_str){out, len};
}

bool shunt_parser_at_name(const shunt_sql_parser *parser)
{
    const shunt_lexer *lexer = &parser->lexer;
    return lexer->kind == SHUNT_TOKEN_QUOTED ||
           (lexer->kind == SHUNT_TOKEN_WORD && !shunt_sql_is_reserved(lexer->token));
}

shunt_str shunt_parse_name(shunt_sql_parser *parser, const char *what)
{
    shunt_str name = parser->lexer.token;
    if (!shunt_parser_at_name(parser)) {
        if (parser->lexer.kind == SHUNT_TOKEN_WORD) {
            shunt_parser_fail(parser, SHUNT_ERR_INVALID,
                              "expected %s, found the reserved word %.*s; if it is a name, write \"%.*s\"", what,
                              SHUNT_STR_ARG(name), SHUNT_STR_ARG(name));
        }
        shunt_parser_fail_expected(parser, what);
        return (shunt_str){0};
    }
    if (parser->lexer.kind == SHUNT_TOKEN_QUOTED) {
        name = collapse_quotes(parser, (shunt_str){name.ptr + 1, name.len - 2}, '"');
    }
    shunt_lexer_next(&parser->lexer);
    return name;
}

shunt_str shunt_parse_dotted_name(shunt_sql_parser *parser, const char *what)
{
    shunt_str name = shunt_parse_name(parser, what);
    char *joined = NULL;
    size_t capacity = 0;
    while (shunt_parser_accept(parser, ".")) {
        if (shunt_parser_accept(parser, "*")) {
            return SHUNT_STR("*");
        }
        shunt_str part = shunt_parse_name(parser, "a name");
        size_t len = name.len + 1 + part.len;
        if (len > capacity || joined == NULL) {
            capacity = 2 * len;
            joined = make_room(parser, capacity);
        }
        if (joined == NULL || name.ptr == NULL || part.ptr == NULL) {
            return (shunt_str){0};
        }
        if (joined != name.ptr) {
            memcpy(joined, name.ptr, name.len);
        }
        joined[name.len] = '.';
        memcpy(joined + name.len + 1, part.ptr, part.len);
        name = (shunt_str){joined, len};
    }
    return name;
}

/* Reads up to `most` digits at text[*at], and returns how many. */
static size_t read_digits(shunt_str text, size_t *at, uint32_t base, size_t most, uint32_t *value)
{
    static const char digits[] = "0123456789abcdef";
    size_t count = 0;
    for (*value = 0; count < most && *at < text.len; count++, (*at)++) {
        const char *digit = memchr(digits, shunt_ascii_lower(text.ptr[*at]), base);
        if (digit == NULL) {
            break;
        }
        *value = *value * base + (uint32_t)(digit - digits);
    }
    return count;
}

/* Pinot makes of X'0a' the string of its bits, without leading zeros. */
static shunt_str spell_bits(shunt_sql_parser *parser, shunt_str hex)
{
    char *out = make_room(parser, 4 * hex.len + 1);
    size_t len = 0;
    for (size_t at = 0; out != NULL && at < hex.len;) {
        uint32_t digit;
        if (read_digits(hex, &at, 16, 1, &digit) == 0) {
            shunt_parser_fail_expected(parser, "only hexadecimal digits");
            return (shunt_str){0};
        }
        for (uint32_t bit = 8; bit > 0; bit /= 2) {
            out[len] = (digit & bit) != 0 ? '1' : '0';
            len += len > 0 || out[len] == '1';
        }
    }
    return (shunt_str){out, SHUNT_MAX(len, hex.len > 0)};
}

/* Reads what follows a backslash in U&'...' or, if `c_style`, in E'...'. False if it is malformed. */
static bool read_escape(shunt_str text, size_t *at, bool c_style, uint32_t *character)
{
    static const char letters[] = "btnfr", controls[] = "\b\t\n\f\r";
    char c = *at < text.len ? text.ptr[*at] : '\0';
    if (!c_style && c != '\\') {
        return read_digits(text, at, 16, 4, character) == 4;
    }
    if (c == 'u' || c == 'U' || c == 'x') {
        size_t most = c == 'x' ? 2 : c == 'u' ? 4 : 8;
        ++*at;
        return read_digits(text, at, 16, most, character) >= (c == 'x' ? 1 : most) && *character <= 0x10ffff;
    }
    if (c != '\0' && read_digits(text, at, 8, 3, character) == 0) {
        const char *letter = strchr(letters, c);
        *character = shunt_utf8_next(text, at);
        *character = letter != NULL ? (uint32_t)controls[letter - letters] : *character;
    }
    return c != '\0';
}

static shunt_str unescape(shunt_sql_parser *parser, shunt_str text, bool c_style)
{
    char *out = make_room(parser, 2 * text.len + 4);
    size_t len = 0;
    uint32_t previous = 0;
    for (size_t at = 0; out != NULL && at < text.len;) {
        uint32_t character = 0;
        char c = text.ptr[at++];
        if (c != '\\') {
            out[len++] = c;
        } else if (!read_escape(text, &at, c_style, &character)) {
            shunt_parser_fail(parser, SHUNT_ERR_INVALID, "this string has a malformed escape");
            return (shunt_str){0};
        } else if (previous >> 10 == 0x36 && character >> 10 == 0x37) {
            /* The second half of a surrogate pair: the first was written as three bytes. */
            len -= 3;
            len += shunt_utf8_encode(0x10000 + ((previous & 0x3ff) << 10) + (character & 0x3ff), out + len);
        } else {
            len += shunt_utf8_encode(character, out + len);
        }
        previous = character;
    }
    return (shunt_str){out, len};
}

shunt_str shunt_parse_string(shunt_sql_parser *parser)
{
    shunt_str token = parser->lexer.token;
    if (parser->lexer.kind != SHUNT_TOKEN_STRING) {
        shunt_parser_fail_expected(parser, "a string");
        return (shunt_str){0};
    }
    const char *body = (const char *)memchr(token.ptr, '\'', token.len) + 1;
    shunt_str text = collapse_quotes(parser, (shunt_str){body, (size_t)(token.ptr + token.len - 1 - body)}, '\'');
    char prefix = shunt_ascii_lower(token.ptr[0]);
    if (prefix == 'x') {
        text = spell_bits(parser, text);
    } else if (prefix == 'e' || prefix == 'u') {
        text = unescape(parser, text, prefix == 'e');
    }
    shunt_lexer_next(&parser->lexer);
    /* Pinot collapses quotes a second time. */
    return collapse_quotes(parser, text, '\'');
}

shunt_expr *shunt_parse_number(shunt_sql_parser *parser)
{
    shunt_str token = parser->lexer.token;
    shunt_expr *expr;
    if (parser->lexer.kind == SHUNT_TOKEN_INTEGER) {
        uint64_t value = 0; /* wraps, as in Pinot */
        for (size_t i = 0; i < token.len && token.ptr[i] != '.'; i++) {
            value = value * 10 + (uint64_t)(token.ptr[i] - '0');
        }
        expr = shunt_parser_integer(parser, (int64_t)value);
    } else if (parser->lexer.kind == SHUNT_TOKEN_REAL) {
        expr = shunt_parser_node(parser, SHUNT_EXPR_DOUBLE, NULL, 0);
        if (expr != NULL) {
            shunt_number_parse_real(token, false, &expr->real);
        }
    } else {
        return shunt_parser_fail_expected(parser, "a number");
    }
    shunt_lexer_next(&parser->lexer);
    return expr;
}

shunt_expr *shunt_parse_string_literal(shunt_sql_parser *parser)
{
    /* The single-stage engine has its own ideas of a prefix, and of two quotes in a row. */
    shunt_str token = parser->lexer.token, text = shunt_parse_string(parser);
    if (parser->multi_stage != NULL && text.ptr != NULL &&
        (token.ptr[0] != '\'' || memmem(token.ptr, token.len, "''''", 4) != NULL)) {
        return shunt_parser_opaque(parser);
    }
    return shunt_parser_text(parser, SHUNT_EXPR_STRING, text);
}

shunt_expr *shunt_parse_strings(shunt_sql_parser *parser)
{
    shunt_expr *first = shunt_parse_string_literal(parser);
    if (parser->lexer.kind != SHUNT_TOKEN_STRING) {
        return first;
    }
    shunt_exprs chain = {0};
    shunt_parser_push(parser, &chain, first);
    while (parser->lexer.kind == SHUNT_TOKEN_STRING) {
        shunt_parser_push(parser, &chain, shunt_parse_string_literal(parser));
    }
    return shunt_parser_call(parser, "literalchain", chain.items, chain.count);
}

void shunt_skip_precision(shunt_sql_parser *parser)
{
    if (shunt_parser_accept(parser, "(")) {
        do {
            shunt_parse_number(parser);
        } while (shunt_parser_accept(parser, ","));
        shunt_parser_expect(parser, ")");
    }
}

static void skip_interval_unit(shunt_sql_parser *parser)
{
    if (parser->lexer.kind != SHUNT_TOKEN_WORD) {
        shunt_parser_fail_expected(parser, "a unit of time");
    }
    shunt_lexer_next(&parser->lexer);
    shunt_skip_precision(parser);
}

/* In milliseconds, if it is a whole number of a unit that always has the same length. */
static shunt_expr *interval_length(shunt_sql_parser *parser, const shunt_expr *amount, const shunt_lexer *unit)
{
    static const struct {
        const char *name;
        int64_t ms;
    } units[] = {{"SECOND", 1000}, {"MINUTE", 60000}, {"HOUR", 3600000}, {"DAY", 86400000}};
    int64_t count, ms;
    for (size_t i = 0; amount != NULL && amount->kind == SHUNT_EXPR_STRING && i < SHUNT_COUNT(units); i++) {
        if (shunt_lexer_is(unit, units[i].name) && shunt_str_to_i64(amount->text, &count) &&
            !__builtin_mul_overflow(count, units[i].ms, &ms)) {
            return shunt_parser_integer(parser, ms);
        }
    }
    return shunt_parser_opaque(parser);
}

/* Pinot's single-stage engine takes INTERVAL '1' DAY for the string '1', whatever the unit. */
shunt_expr *shunt_parse_interval(shunt_sql_parser *parser)
{
    shunt_expr *amount =
        parser->lexer.kind == SHUNT_TOKEN_STRING ? shunt_parse_string_literal(parser) : shunt_parse_number(parser);
    const shunt_lexer unit = parser->lexer;
    skip_interval_unit(parser);
    bool has_two_units = shunt_parser_accept(parser, "TO");
    if (has_two_units) {
        skip_interval_unit(parser);
    }
    if (parser->multi_stage != NULL) {
        return interval_length(parser, has_two_units ? NULL : amount, &unit);
    }
    bool plain = amount != NULL && amount->kind == SHUNT_EXPR_STRING;
    return plain ? amount : shunt_parser_call(parser, "interval", &amount, 1);
}

shunt_expr *shunt_parse_keyword(shunt_sql_parser *parser, const char *what)
{
    if (parser->lexer.kind != SHUNT_TOKEN_WORD) {
        return shunt_parser_fail_expected(parser, what);
    }
    shunt_str word = parser->lexer.token;
    char *upper = make_room(parser, word.len);
    for (size_t i = 0; upper != NULL && i < word.len; i++) {
        char c = word.ptr[i];
        upper[i] = c >= 'a' && c <= 'z' ? (char)(c - ('a' - 'A')) : c;
    }
    shunt_lexer_next(&parser->lexer);
    return shunt_parser_text(parser, SHUNT_EXPR_STRING, (shunt_str){upper, word.len});
}

static bool is_reserved_function(shunt_str name)
{
    static const char *const names[] = {"any",      "date", "grouping", "left",      "right",   "row",
                                        "safecast", "some", "time",     "timestamp", "trycast", "exists"};
    for (size_t i = 0; i < SHUNT_COUNT(names); i++) {
        if (shunt_str_is(name, names[i])) {
            return true;
        }
    }
    return false;
}

/* Pinot ignores case and underscores in the name of a function. */
shunt_str shunt_parse_function_name(shunt_sql_parser *parser)
{
    shunt_str written = parser->lexer.token;
    char *bytes = make_room(parser, written.len);
    shunt_str name = {bytes, 0};
    for (size_t i = 0; bytes != NULL && i < written.len; i++) {
        if (written.ptr[i] != '_' && written.ptr[i] != '"') {
            bytes[name.len++] = shunt_ascii_lower(written.ptr[i]);
        }
    }
    if (!shunt_parser_at_name(parser) && !is_reserved_function(name)) {
        shunt_parser_fail_expected(parser, "an expression");
    }
    shunt_lexer_next(&parser->lexer);
    return name;
}
