#include "routing/audit/shape.h"

#include "routing/sql/lexer.h"

typedef enum enclosure { PLAIN, LIST, TIME_FUNCTION } enclosure;

enum { TRACKED_DEPTH = 32 };

static bool is_symbol(const shunt_lexer *lexer, char symbol)
{
    return lexer->kind == SHUNT_TOKEN_SYMBOL && lexer->token.ptr[0] == symbol;
}

static bool is_number(const shunt_lexer *lexer)
{
    return lexer->kind == SHUNT_TOKEN_INTEGER || lexer->kind == SHUNT_TOKEN_REAL;
}

/* Whether it is a word that a value or a parenthesis follows at a distance. */
static bool is_operator_word(const shunt_lexer *lexer)
{
    return lexer->kind == SHUNT_TOKEN_WORD &&
           (shunt_sql_is_reserved(lexer->token) || shunt_lexer_is(lexer, "AND") || shunt_lexer_is(lexer, "OR") ||
            shunt_lexer_is(lexer, "AS") || shunt_lexer_is(lexer, "BY") || shunt_lexer_is(lexer, "BETWEEN") ||
            shunt_lexer_is(lexer, "LIKE") || shunt_lexer_is(lexer, "IS"));
}

static bool ends_value(const shunt_lexer *lexer)
{
    return lexer->kind == SHUNT_TOKEN_SYMBOL ? is_symbol(lexer, ')') || is_symbol(lexer, ']')
                                             : lexer->kind != SHUNT_TOKEN_END && !is_operator_word(lexer);
}

static enclosure enclosure_after(const shunt_lexer *word)
{
    static const char *const functions[] = {"DATETRUNC", "DATE_TRUNC", "DATETIMECONVERT", "TIMECONVERT", "TODATETIME"};
    for (size_t i = 0; i < SHUNT_COUNT(functions); i++) {
        if (shunt_lexer_is(word, functions[i])) {
            return TIME_FUNCTION;
        }
    }
    return shunt_lexer_is(word, "IN") || shunt_lexer_is(word, "ARRAY") ? LIST : PLAIN;
}

static bool needs_space(const shunt_lexer *before, const shunt_lexer *token)
{
    if (before->kind == SHUNT_TOKEN_END || is_symbol(before, '(') || is_symbol(before, '[') || is_symbol(before, '.')) {
        return false;
    }
    if (is_symbol(token, '(') || is_symbol(token, '[')) {
        return before->kind != SHUNT_TOKEN_WORD || is_operator_word(before);
    }
    return token->kind != SHUNT_TOKEN_SYMBOL || strchr(",.;)]", token->token.ptr[0]) == NULL;
}

/* Takes back the comma, if the list so far ends with the same placeholder. */
static bool repeats(shunt_buf *out, const char *placeholder)
{
    shunt_str text = {out->data, out->len};
    bool same = shunt_str_strip_suffix(&text, ",") && shunt_str_strip_suffix(&text, placeholder);
    out->len -= same;
    return same;
}

static void put_token(const shunt_lexer *before, const shunt_lexer *token, enclosure within, bool as_key,
                      shunt_buf *out)
{
    const char *placeholder = is_number(token)                                               ? "?"
                              : token->kind == SHUNT_TOKEN_STRING && within != TIME_FUNCTION ? "'?'"
                                                                                             : NULL;
    if (placeholder != NULL && within == LIST && repeats(out, placeholder)) {
        return;
    }
    shunt_str text = placeholder != NULL ? shunt_str_of(placeholder) : token->token;
    char *to = shunt_buf_reserve(out, text.len + 1);
    if (to == NULL) {
        return;
    }
    if (needs_space(before, token)) {
        *to++ = ' ';
    }
    for (size_t i = 0; i < text.len; i++) {
        *to++ = as_key && token->kind == SHUNT_TOKEN_WORD ? shunt_ascii_lower(text.ptr[i]) : text.ptr[i];
    }
    out->len = (size_t)(to - out->data);
}

void shunt_shape_write(shunt_str sql, bool as_key, shunt_buf *out)
{
    enclosure open[TRACKED_DEPTH] = {PLAIN};
    size_t depth = 0;
    shunt_lexer token, before = {.kind = SHUNT_TOKEN_END};
    for (shunt_lexer_init(&token, sql); token.kind > SHUNT_TOKEN_FAULT; shunt_lexer_next(&token)) {
        if (is_symbol(&token, ';') || (is_symbol(&token, '-') && !ends_value(&before))) {
            shunt_lexer next = token;
            shunt_lexer_next(&next);
            if (is_symbol(&token, ';') ? next.kind == SHUNT_TOKEN_END : is_number(&next)) {
                continue;
            }
        }
        put_token(&before, &token, depth < TRACKED_DEPTH ? open[depth] : PLAIN, as_key, out);
        if ((is_symbol(&token, '(') || is_symbol(&token, '[')) && ++depth < TRACKED_DEPTH) {
            open[depth] = enclosure_after(&before);
        }
        depth -= depth > 0 && (is_symbol(&token, ')') || is_symbol(&token, ']'));
        before = token;
    }
}

bool shunt_sql_is_redacted(shunt_str sql)
{
    bool quoted = false;
    for (size_t i = 0; i < sql.len; i++) {
        quoted ^= sql.ptr[i] == '\'';
        if (sql.ptr[i] == '?' && !quoted) {
            return true;
        }
    }
    return shunt_str_is(sql, "REDACTED") || shunt_str_is(sql, "FINGERPRINT_FAILED_QUERY_REDACTED");
}

bool shunt_sql_ends_early(shunt_str sql)
{
    shunt_lexer token, last = {.kind = SHUNT_TOKEN_END};
    int64_t depth = 0;
    bool has_from = false, in_between = false;
    for (shunt_lexer_init(&token, sql); token.kind > SHUNT_TOKEN_FAULT; shunt_lexer_next(&token)) {
        depth += is_symbol(&token, '(') - is_symbol(&token, ')');
        has_from |= shunt_lexer_is(&token, "FROM");
        in_between = shunt_lexer_is(&token, "BETWEEN") || (in_between && !shunt_lexer_is(&token, "AND"));
        last = token;
    }
    if (token.kind == SHUNT_TOKEN_FAULT) {
        return strstr(token.fault, "never closed") != NULL;
    }
    return depth > 0 || !has_from || in_between || (!ends_value(&last) && !is_symbol(&last, ';'));
}
