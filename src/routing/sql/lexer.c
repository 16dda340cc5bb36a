#include "routing/sql/lexer.h"

#include "common/base/macros.h"

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool starts_with(const char *at, const char *end, const char *prefix)
{
    size_t len = strlen(prefix);
    return (size_t)(end - at) >= len && memcmp(at, prefix, len) == 0;
}

/* The length of a blank that comes with pasted text: a no-break or zero-width space, or a byte-order mark. */
static size_t wide_blank(const char *at, const char *end)
{
    if (starts_with(at, end, "\xc2\xa0")) {
        return 2;
    }
    return starts_with(at, end, "\xef\xbb\xbf") || starts_with(at, end, "\xe2\x80\x8b") ? 3 : 0;
}

static bool is_curly_quote(const char *at, const char *end)
{
    return end - at >= 3 && starts_with(at, end, "\xe2\x80") && (at[2] & 0xfa) == 0x98;
}

static inline bool is_word_byte(const char *at, const char *end)
{
    unsigned char c = (unsigned char)*at;
    if (SHUNT_UNLIKELY(c >= 0x80)) {
        return wide_blank(at, end) == 0 && !is_curly_quote(at, end);
    }
    return (unsigned)((c | 0x20) - 'a') < 26 || is_digit(*at) || c == '_' || c == '$';
}

/* Stops at the next token, or at a comment that is never closed. */
static const char *skip_blanks(const char *at, const char *end)
{
    while (at < end) {
        char c = *at;
        if (c == ' ' || (c >= '\t' && c <= '\r')) {
            at++;
        } else if ((c == '-' || c == '/') && end - at >= 2 && at[1] == c) {
            while (at < end && *at != '\n' && *at != '\r') {
                at++;
            }
        } else if (c == '/' && starts_with(at, end, "/*")) {
            const char *close = memmem(at + 2, (size_t)(end - at) - 2, "*/", 2);
            if (close == NULL) {
                break;
            }
            at = close + 2;
        } else if ((unsigned char)c >= 0x80 && wide_blank(at, end) > 0) {
            at += wide_blank(at, end);
        } else {
            break;
        }
    }
    return at;
}

static void emit(shunt_lexer *lexer, shunt_token_kind kind, const char *after)
{
    lexer->kind = kind;
    lexer->token.len = (size_t)(after - lexer->token.ptr);
}

static void emit_fault(shunt_lexer *lexer, const char *fault)
{
    lexer->fault = fault;
    emit(lexer, SHUNT_TOKEN_FAULT, lexer->token.ptr);
}

/* `at` is the opening quote. A doubled quote stands for one. */
static void scan_quoted(shunt_lexer *lexer, const char *at, bool backslashes)
{
    char quote = *at++;
    for (; at < lexer->end; at++) {
        bool more = lexer->end - at >= 2;
        if (more && ((*at == quote && at[1] == quote) || (*at == '\\' && backslashes))) {
            at++;
        } else if (*at == quote) {
            emit(lexer, quote == '"' ? SHUNT_TOKEN_QUOTED : SHUNT_TOKEN_STRING, at + 1);
            return;
        }
    }
    emit_fault(lexer, quote == '"' ? "this quoted name is never closed" : "this string is never closed");
}

static void scan_word(shunt_lexer *lexer)
{
    const char *start = lexer->token.ptr, *at = start, *end = lexer->end;
    while (at < end && is_word_byte(at, end)) {
        at++;
    }
    char first = shunt_ascii_lower(*start);
    bool letter = at == start + 1;
    if (starts_with(at, end, "'") && (first == '_' || (letter && strchr("enx", first) != NULL))) {
        scan_quoted(lexer, at, first == 'e');
    } else if (letter && first == 'u' && starts_with(at, end, "&'")) {
        scan_quoted(lexer, at + 1, false);
    } else {
        emit(lexer, SHUNT_TOKEN_WORD, at);
    }
}

static const char *skip_digits(const char *at, const char *end)
{
    while (at < end && is_digit(*at)) {
        at++;
    }
    return at;
}

static void scan_number(shunt_lexer *lexer)
{
    const char *end = lexer->end;
    const char *whole_end = skip_digits(lexer->token.ptr, end);
    const char *at = starts_with(whole_end, end, ".") ? skip_digits(whole_end + 1, end) : whole_end;
    bool could_be_word = at == whole_end;
    if (end - at >= 2 && shunt_ascii_lower(*at) == 'e') {
        bool sign = at[1] == '+' || at[1] == '-';
        const char *digits = at + 1 + sign;
        if (digits < end && is_digit(*digits)) {
            at = skip_digits(digits, end);
            could_be_word = could_be_word && !sign;
        }
    }
    if (could_be_word && at < end && is_word_byte(at, end)) {
        scan_word(lexer); /* a name may start with a digit */
    } else {
        emit(lexer, at - whole_end > 1 ? SHUNT_TOKEN_REAL : SHUNT_TOKEN_INTEGER, at);
    }
}

static void scan_symbol(shunt_lexer *lexer)
{
    const char *at = lexer->token.ptr, *end = lexer->end;
    if (starts_with(at, end, "<=") || starts_with(at, end, ">=") || starts_with(at, end, "<>") ||
        starts_with(at, end, "!=") || starts_with(at, end, "||")) {
        emit(lexer, SHUNT_TOKEN_SYMBOL, at + 2);
    } else if (starts_with(at, end, "/*")) {
        emit_fault(lexer, "this comment is never closed");
    } else if (*at == '`') {
        emit_fault(lexer, "Pinot quotes a name with \", not with `");
    } else if (*at == '?') {
        emit_fault(lexer, "put the parameter's value in place of the ?");
    } else if (is_curly_quote(at, end)) {
        emit_fault(lexer, "found a curly quote; write ' around a string and \" around a name");
    } else if ((unsigned char)*at < ' ' || *at == 0x7f) {
        emit_fault(lexer,
                   *at == '\0' ? "found a NUL byte; the text must be UTF-8, not UTF-16" : "found a control character");
    } else {
        emit(lexer, SHUNT_TOKEN_SYMBOL, at + 1);
    }
}

void shunt_lexer_next(shunt_lexer *lexer)
{
    if (lexer->kind == SHUNT_TOKEN_FAULT) {
        return;
    }
    const char *end = lexer->end;
    const char *at = skip_blanks(lexer->token.ptr + lexer->token.len, end);
    lexer->token.ptr = at;
    if (at == end) {
        emit(lexer, SHUNT_TOKEN_END, at);
    } else if (is_digit(*at) || (*at == '.' && end - at >= 2 && is_digit(at[1]))) {
        scan_number(lexer);
    } else if (is_word_byte(at, end)) {
        scan_word(lexer);
    } else if (*at == '\'' || *at == '"') {
        scan_quoted(lexer, at, false);
    } else {
        scan_symbol(lexer);
    }
}

void shunt_lexer_init(shunt_lexer *lexer, shunt_str text)
{
    const char *start = text.ptr != NULL ? text.ptr : "";
    *lexer = (shunt_lexer){.end = start + text.len, .token = {start, 0}};
    if (starts_with(start, lexer->end, "\xff\xfe") || starts_with(start, lexer->end, "\xfe\xff")) {
        emit_fault(lexer, "the text must be UTF-8, not UTF-16");
    }
    shunt_lexer_next(lexer);
}

bool shunt_sql_is_reserved(shunt_str word)
{
    /* By length, then in order, with a space after each. */
    static const char *const reserved[] = {
        [2] = "in on ",
        [3] = "any new not row set ",
        [4] =
            "asof call case date drop from full into join left next null over rows skip some then time true when with ",
        [5] = "cross false fetch grant group inner limit merge minus order outer range right table union using where ",
        [6] = ("create cursor define delete except exists friday having insert monday offset rollup select stream "
               "sunday unique unnest update values window "),
        [7] = "current explain lateral measure natural ordinal pattern qualify tuesday ",
        [8] = "describe distinct grouping interval saturday thursday try_cast ",
        [9] = "intersect partition safe_cast timestamp wednesday ",
        [11] = "tablesample ",
    };
    if (word.len >= SHUNT_COUNT(reserved) || reserved[word.len] == NULL) {
        return false;
    }
    char first = shunt_ascii_lower(word.ptr[0]);
    for (const char *at = reserved[word.len]; *at != '\0' && *at <= first; at += word.len + 1) {
        if (*at == first && shunt_str_equal_nocase(word, (shunt_str){at, word.len})) {
            return true;
        }
    }
    return false;
}
