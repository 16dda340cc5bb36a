#include "pipe/wire/loose_json.h"

#include <stdlib.h>

#include "pipe/limits.h"

bool shunt_loose_fail(shunt_loose_json *json, const char *expected)
{
    json->expected = json->expected != NULL ? json->expected : expected;
    json->end = json->at;
    return false;
}

static bool accept(shunt_loose_json *json, char wanted)
{
    bool found = shunt_loose_peek(json) == wanted;
    json->at += found;
    return found;
}

bool shunt_loose_more(shunt_loose_json *json, char bracket, bool first)
{
    bool is_list = bracket == '[';
    if (first && !accept(json, bracket)) {
        return shunt_loose_fail(json, is_list ? "a list" : "an object");
    }
    if (accept(json, is_list ? ']' : '}')) {
        return false;
    }
    return first || accept(json, ',') || shunt_loose_fail(json, is_list ? ", or ]" : ", or }");
}

/* Takes a string, and returns what is between its quotes. */
static shunt_str take_string(shunt_loose_json *json, bool *has_escapes)
{
    const char *start = json->at + 1, *at = start;
    for (char quote = *json->at; at < json->end && *at != quote; at++) {
        if (*at == '\\') {
            *has_escapes = true;
            at += at + 1 < json->end;
        }
    }
    if (at == json->end) {
        shunt_loose_fail(json, "a string that ends");
        return SHUNT_STR("");
    }
    json->at = at + 1;
    return (shunt_str){start, (size_t)(at - start)};
}

static shunt_str take_word(shunt_loose_json *json)
{
    static const bool ends[256] = {[','] = true, [':'] = true,  ['['] = true, [']'] = true, ['{'] = true, ['}'] = true,
                                   ['/'] = true, ['\\'] = true, [';'] = true, ['#'] = true, ['='] = true};
    const char *start = json->at, *at = start;
    while (at < json->end && (unsigned char)*at > ' ' && !ends[(unsigned char)*at]) {
        at++;
    }
    json->at = at;
    if (at == start) {
        shunt_loose_fail(json, "a string, a number, true, false or null");
    }
    return (shunt_str){start, (size_t)(at - start)};
}

/* Takes \uXXXX off the front of the text; -1 if that is not there. */
static int32_t take_code_unit(shunt_str *text)
{
    char digits[5] = "";
    shunt_str rest = *text;
    if (!shunt_str_strip_prefix(&rest, "\\u") || rest.len < 4 ||
        strspn(memcpy(digits, rest.ptr, 4), "0123456789abcdefABCDEF") != 4) {
        return -1;
    }
    *text = (shunt_str){rest.ptr + 4, rest.len - 4};
    return (int32_t)strtol(digits, NULL, 16);
}

/* Half a surrogate pair becomes ?, as it does in Java. */
static bool put_character(shunt_str *text, shunt_buf *out)
{
    int32_t c = take_code_unit(text);
    shunt_str rest = *text;
    int32_t low = c >> 10 == 0x36 ? take_code_unit(&rest) : 0;
    if (low >> 10 == 0x37) {
        c = 0x10000 + ((c & 0x3ff) << 10 | (low & 0x3ff));
        *text = rest;
    }
    char bytes[4];
    shunt_buf_append(out, bytes, shunt_utf8_encode(c < 0 || c >> 11 == 0x1b ? '?' : (uint32_t)c, bytes));
    return c >= 0;
}

static bool unescape(shunt_str text, shunt_buf *out)
{
    static const char written[] = "\"'\\/bfnrt\n", meant[] = "\"'\\/\b\f\n\r\t\n";
    out->len = 0;
    for (const char *slash; (slash = memchr(text.ptr, '\\', text.len)) != NULL;) {
        shunt_buf_append(out, text.ptr, (size_t)(slash - text.ptr));
        text = (shunt_str){slash, text.len - (size_t)(slash - text.ptr)};
        const char *known = memchr(written, slash[1], sizeof written - 1);
        if (known != NULL) {
            shunt_buf_putc(out, meant[known - written]);
            text = (shunt_str){slash + 2, text.len - 2};
        } else if (!put_character(&text, out)) {
            return false;
        }
    }
    shunt_buf_append(out, text.ptr, text.len);
    return true;
}

shunt_str shunt_loose_text(shunt_loose_json *json, shunt_buf *scratch)
{
    int first = shunt_loose_peek(json);
    if (first != '"' && first != '\'') {
        shunt_str word = take_word(json);
        if (first <= '9') {
            return word;
        }
        if (shunt_str_is_nocase(word, "true") || shunt_str_is_nocase(word, "false")) {
            return word.len == 4 ? SHUNT_STR("true") : SHUNT_STR("false");
        }
        return shunt_str_is_nocase(word, "null") ? (shunt_str){0} : word;
    }
    const char *start = json->at;
    bool has_escapes = false;
    shunt_str text = take_string(json, &has_escapes);
    if (!has_escapes || scratch == NULL) {
        return text;
    }
    if (!unescape(text, scratch)) {
        json->at = start;
        shunt_loose_fail(json, "a string whose escapes are JSON's");
    }
    return scratch->failed ? SHUNT_STR("") : shunt_buf_str(scratch);
}

shunt_str shunt_loose_key(shunt_loose_json *json, shunt_buf *scratch)
{
    shunt_str key = shunt_loose_text(json, scratch);
    if (!accept(json, ':')) {
        shunt_loose_fail(json, ":");
    }
    return key;
}

static void skip(shunt_loose_json *json, int depth)
{
    int bracket = shunt_loose_peek(json);
    if (bracket != '[' && bracket != '{') {
        shunt_loose_text(json, NULL);
        return;
    }
    if (depth == SHUNT_MAX_PAYLOAD_DEPTH) {
        shunt_loose_fail(json, "fewer levels of nesting");
    }
    for (bool first = true; shunt_loose_more(json, (char)bracket, first); first = false) {
        if (bracket == '{') {
            shunt_loose_key(json, NULL);
        }
        skip(json, depth + 1);
    }
}

shunt_loose_json shunt_loose_skip(shunt_loose_json *json)
{
    shunt_loose_peek(json);
    const char *start = json->at;
    skip(json, 0);
    return (shunt_loose_json){start, json->at, NULL};
}
