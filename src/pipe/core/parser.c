#include "pipe/core/parser.h"

#include "common/base/bytes.h"
#include "pipe/model/path.h"

#include <stdio.h>

void shunt_parser_check(shunt_parser *parser, shunt_code code)
{
    if (code != SHUNT_CODE_OK && shunt_parser_ok(parser)) {
        parser->code = code;
        parser->kind = SHUNT_LEXEME_END;
    }
}

void shunt_parser_refuse(shunt_parser *parser, shunt_code code, const char *format, ...)
{
    if (shunt_parser_ok(parser)) {
        char message[sizeof parser->err->message];
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(message, sizeof message, format, arguments);
        va_end(arguments);
        shunt_parser_check(parser, shunt_refuse(parser->err, code, "%s", message));
    }
}

void shunt_parser_expected(shunt_parser *parser, const char *what)
{
    if (shunt_parser_ok(parser)) {
        /* A string may be a password. */
        shunt_str found = parser->kind == SHUNT_LEXEME_END      ? SHUNT_STR("the end")
                          : parser->kind == SHUNT_LEXEME_STRING ? SHUNT_STR("a string")
                                                                : parser->token;
        shunt_parser_check(parser, shunt_refuse(parser->err, SHUNT_CODE_SYNTAX, "at byte %td: expected %s, found %.*s",
                                                parser->token.ptr - parser->text.ptr + 1, what, SHUNT_STR_ARG(found)));
    }
}

static bool is_in(char c, const char *set)
{
    return c != '\0' && strchr(set, c) != NULL;
}

static const char *skip_blanks(const char *at, const char *end)
{
    while (at < end) {
        shunt_str rest = {at, (size_t)(end - at)};
        bool block = shunt_str_strip_prefix(&rest, "/*");
        if (block || shunt_str_strip_prefix(&rest, "--")) {
            const char *close = memmem(rest.ptr, rest.len, block ? "*/" : "\n", block ? 2 : 1);
            at = close != NULL ? close + 1 + block : end;
        } else if (shunt_str_strip_prefix(&rest, "\xef\xbb\xbf") || shunt_str_strip_prefix(&rest, "\xc2\xa0")) {
            at = rest.ptr;
        } else if ((uint8_t)*at <= ' ') {
            at++;
        } else {
            break;
        }
    }
    return at;
}

static bool is_no_break_space(const char *at, const char *end)
{
    return end - at >= 2 && memcmp(at, "\xc2\xa0", 2) == 0;
}

/* Returns the end of the word or string that starts here, or NULL if a quote is not closed. */
static const char *skip_token(const char *at, const char *end)
{
    char quote = is_in(*at, "'\"") ? *at : '`';
    while (at < end && (*at == quote || (quote == '`' && (uint8_t)*at > ' ' && !is_in(*at, "(),;='\"") &&
                                         !is_no_break_space(at, end)))) {
        if (*at == quote && (at = memchr(at + 1, quote, (size_t)(end - at - 1))) == NULL) {
            return NULL;
        }
        at++;
    }
    return at;
}

shunt_str shunt_parser_take(shunt_parser *parser)
{
    shunt_str taken = parser->token;
    if (!shunt_parser_ok(parser)) {
        return taken;
    }
    parser->taken_end = taken.ptr + taken.len;
    const char *end = parser->text.ptr + parser->text.len, *start = skip_blanks(parser->taken_end, end), *stop = end;
    if (start == end) {
        parser->kind = SHUNT_LEXEME_END;
    } else if (is_in(*start, "(),;=")) {
        parser->kind = SHUNT_LEXEME_SYMBOL;
        stop = start + 1;
    } else {
        parser->kind = is_in(*start, "'\"") ? SHUNT_LEXEME_STRING : SHUNT_LEXEME_WORD;
        stop = skip_token(start, end);
    }
    parser->token = (shunt_str){start, stop != NULL ? (size_t)(stop - start) : 0};
    if (stop == NULL) {
        parser->kind = SHUNT_LEXEME_END;
        shunt_parser_expected(parser, "a closing quote for this");
    }
    return taken;
}

bool shunt_parser_accept(shunt_parser *parser, const char *choices)
{
    bool found = parser->kind != SHUNT_LEXEME_END && shunt_is_one_of(parser->token, choices);
    if (found) {
        shunt_parser_take(parser);
    }
    return found;
}

void shunt_parser_expect(shunt_parser *parser, const char *choices)
{
    if (!shunt_parser_accept(parser, choices)) {
        shunt_parser_expected(parser, choices);
    }
}

shunt_str shunt_parser_word(shunt_parser *parser, const char *what)
{
    if (parser->kind != SHUNT_LEXEME_WORD) {
        shunt_parser_expected(parser, what);
    }
    return shunt_parser_take(parser);
}

void shunt_parser_string(shunt_parser *parser, const char *what, shunt_buf *out)
{
    if (parser->kind != SHUNT_LEXEME_STRING) {
        shunt_parser_expected(parser, what);
        return;
    }
    shunt_str quoted = shunt_parser_take(parser);
    for (size_t at = 1; at + 1 < quoted.len; at += quoted.ptr[at] == quoted.ptr[0] ? 2 : 1) {
        shunt_buf_u8(out, (uint8_t)quoted.ptr[at]);
    }
    if (out->failed) {
        shunt_parser_check(parser, shunt_refuse_memory(parser->err));
    }
}

shunt_parser shunt_parser_over(shunt_str text, shunt_arena *arena, const shunt_time_context *clock, shunt_error *err)
{
    text = text.ptr != NULL ? text : SHUNT_STR("");
    shunt_parser parser = {text, .token = {text.ptr, 0}, .code = SHUNT_CODE_OK, err, arena, clock};
    shunt_parser_take(&parser);
    return parser;
}

shunt_str shunt_parser_rest(const shunt_parser *parser)
{
    return (shunt_str){parser->token.ptr,
                       shunt_parser_ok(parser) ? (size_t)(parser->text.ptr + parser->text.len - parser->token.ptr) : 0};
}

void shunt_parser_resume(shunt_parser *parser, shunt_str rest)
{
    parser->token = (shunt_str){rest.ptr, 0};
    shunt_parser_take(parser);
}

void shunt_parser_check_memory(shunt_parser *parser, bool enough)
{
    if (!enough && shunt_parser_ok(parser)) {
        shunt_parser_check(parser, shunt_refuse_memory(parser->err));
    }
}

/* Blanks may stand round the dots of a path. */
static shunt_str take_dotted(shunt_parser *parser)
{
    shunt_str path = shunt_parser_word(parser, "a path");
    while (parser->kind == SHUNT_LEXEME_WORD && (parser->taken_end[-1] == '.' || parser->token.ptr[0] == '.')) {
        shunt_parser_take(parser);
        path.len = (size_t)(parser->taken_end - path.ptr);
    }
    return path;
}

shunt_str shunt_parser_path(shunt_parser *parser)
{
    shunt_str path = take_dotted(parser);
    if (shunt_parser_ok(parser)) {
        shunt_parser_check(parser, shunt_path_device(&path, parser->arena, parser->err));
    }
    return path;
}

shunt_str shunt_parser_pattern(shunt_parser *parser)
{
    shunt_str path = take_dotted(parser);
    if (shunt_parser_ok(parser)) {
        shunt_parser_check(parser, shunt_path_pattern(&path, parser->arena, parser->err));
    }
    return path;
}
