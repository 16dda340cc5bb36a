#include "pipe/model/path.h"

#include <assert.h>

typedef enum place { IN_DEVICE, IN_PATTERN, ALONE } place;

static bool is_digit(uint32_t c)
{
    return c - '0' < 10;
}

static bool is_letter(uint32_t c)
{
    return (c | 0x20) - 'a' < 26;
}

static bool is_word_byte(uint32_t c)
{
    return is_letter(c) || is_digit(c) || c == '_';
}

/* Whether the text is not empty, and holds only word characters and those in `extra`. */
static bool is_word(shunt_str text, const char *extra)
{
    for (size_t at = 0; at < text.len;) {
        uint32_t c = (uint8_t)text.ptr[at];
        if (is_word_byte(c)) {
            at++;
            continue;
        }
        c = shunt_utf8_next(text, &at);
        if (c < 0x80 ? c == 0 || strchr(extra, (int)c) == NULL : c < 0x2e80 || c > 0x9fff) {
            return false;
        }
    }
    return text.len > 0;
}

static size_t skip_digits(shunt_str text, size_t at)
{
    while (at < text.len && is_digit((uint8_t)text.ptr[at])) {
        at++;
    }
    return at;
}

/* Digits with an optional exponent. Java's type suffixes count too, except in a bare node of a path. */
static bool is_number(shunt_str text, bool suffixes)
{
    size_t at = skip_digits(text, 0);
    if (at == 0) {
        return false;
    }
    bool exponent = at < text.len && shunt_ascii_lower(text.ptr[at]) == 'e' && skip_digits(text, at + 1) > at + 1;
    if (exponent) {
        at = skip_digits(text, at + 1);
    }
    if (suffixes && at + 1 == text.len) {
        char suffix = shunt_ascii_lower(text.ptr[at]);
        return suffix == 'd' || suffix == 'f' || (suffix == 'l' && !exponent);
    }
    return at == text.len;
}

/* The text is not empty. */
static bool is_reserved(shunt_str text)
{
    if ((text.ptr[0] | 0x20) != 'r' && (text.ptr[0] | 0x20) != 't') {
        return false;
    }
    return (text.len == 4 && (shunt_str_is_nocase(text, "root") || shunt_str_is_nocase(text, "time"))) ||
           (text.len == 9 && shunt_str_is_nocase(text, "timestamp"));
}

static const char *check_quoted(shunt_str *node)
{
    if (node->len < 2 || node->ptr[node->len - 1] != '`') {
        return "has a backquote that is not closed";
    }
    shunt_str inner = {node->ptr + 1, node->len - 2};
    for (size_t at = 0; at < inner.len; at++) {
        if (inner.ptr[at] == '`' && (++at == inner.len || inner.ptr[at] != '`')) {
            return "has a backquote that is not doubled";
        }
    }
    if (inner.len == 0) {
        return "is empty";
    }
    if (is_reserved(inner)) {
        return "is a reserved word";
    }
    if (is_word(inner, "") && !is_number(inner, true)) {
        *node = inner;
    }
    return NULL;
}

/* Returns what is wrong with the node, or NULL, and makes it canonical. */
static const char *check_node(shunt_str *node, place where)
{
    if (node->len == 0) {
        return "is empty";
    }
    if (node->ptr[0] == '`') {
        return check_quoted(node);
    }
    shunt_str core = *node;
    if (where == IN_PATTERN) {
        shunt_str_strip_prefix(&core, "*");
        shunt_str_strip_suffix(&core, "*");
        if (core.len == 0) {
            return NULL;
        }
    }
    if (!is_word(core, where == ALONE ? "" : ":@#${}")) {
        return memchr(core.ptr, '*', core.len) != NULL ? "has a wildcard where none may stand"
                                                       : "has a character that needs backquotes";
    }
    if (core.len < node->len) {
        return NULL;
    }
    if (is_number(core, where == ALONE)) {
        return "is a number, which needs backquotes";
    }
    return is_reserved(core) ? "is a reserved word" : NULL;
}

bool shunt_path_split(shunt_str *rest, char separator, shunt_str *part)
{
    if (rest->ptr == NULL) {
        return false;
    }
    size_t at = 0;
    for (bool quoted = false; at < rest->len && (quoted || rest->ptr[at] != separator); at++) {
        quoted ^= rest->ptr[at] == '`';
    }
    *part = (shunt_str){rest->ptr, at};
    *rest = at < rest->len ? (shunt_str){rest->ptr + at + 1, rest->len - at - 1} : (shunt_str){0};
    return true;
}

void shunt_path_last(shunt_str path, shunt_str *parent, shunt_str *last)
{
    for (shunt_str rest = path; shunt_path_split(&rest, '.', last);) {
        *parent = (shunt_str){path.ptr, last->ptr > path.ptr ? (size_t)(last->ptr - path.ptr) - 1 : 0};
    }
}

/* Most paths are ASCII words that start with a letter. One pass shows them to be legal and canonical. */
static bool is_plain(shunt_str path)
{
    if (path.len < sizeof "root." || memcmp(path.ptr, "root.", sizeof "root." - 1) != 0) {
        return false;
    }
    for (size_t at = sizeof "root." - 1; at < path.len && is_letter((uint8_t)path.ptr[at]); at++) {
        size_t start = at;
        while (at < path.len && is_word_byte((uint8_t)path.ptr[at])) {
            at++;
        }
        bool reserved = is_reserved((shunt_str){path.ptr + start, at - start});
        if (reserved || at == path.len || path.ptr[at] != '.') {
            return !reserved && at == path.len;
        }
    }
    return false;
}

static shunt_code check_path(shunt_str *path, place where, shunt_arena *arena, shunt_error *err)
{
    if (path->len > SHUNT_MAX_PATH_BYTES) {
        return shunt_refuse(err, SHUNT_CODE_ILLEGAL_PATH, "the path %.*s... is longer than %d bytes",
                            SHUNT_STR_ARG(*path), SHUNT_MAX_PATH_BYTES);
    }
    if (is_plain(*path)) {
        return SHUNT_CODE_OK;
    }
    shunt_str rest = *path, node;
    if (!shunt_path_split(&rest, '.', &node) || !shunt_str_is(shunt_str_trim(node), "root") || rest.ptr == NULL) {
        return shunt_refuse(err, SHUNT_CODE_ILLEGAL_PATH, "%.*s is not a legal path: it must start with \"root.\"",
                            SHUNT_STR_ARG(*path));
    }
    char canonical[SHUNT_MAX_PATH_BYTES];
    size_t len = sizeof "root" - 1;
    memcpy(canonical, "root", sizeof "root");
    while (shunt_path_split(&rest, '.', &node)) {
        node = shunt_str_trim(node);
        const char *fault = check_node(&node, where);
        if (fault != NULL) {
            return shunt_refuse(err, SHUNT_CODE_ILLEGAL_PATH, "%.*s is not a legal path: the node \"%.*s\" %s",
                                SHUNT_STR_ARG(*path), SHUNT_STR_ARG(node), fault);
        }
        canonical[len++] = '.';
        memcpy(canonical + len, node.ptr, node.len);
        len += node.len;
    }
    assert(len <= path->len); /* so equal lengths mean equal bytes */
    if (len != path->len) {
        *path = shunt_arena_copy(arena, (shunt_str){canonical, len});
    }
    return path->ptr != NULL ? SHUNT_CODE_OK : shunt_refuse_memory(err);
}

shunt_code shunt_path_device(shunt_str *path, shunt_arena *arena, shunt_error *err)
{
    return check_path(path, IN_DEVICE, arena, err);
}

shunt_code shunt_path_pattern(shunt_str *path, shunt_arena *arena, shunt_error *err)
{
    return check_path(path, IN_PATTERN, arena, err);
}

shunt_code shunt_path_measurement(shunt_str *name, shunt_error *err)
{
    if (name->len > SHUNT_MAX_MEASUREMENT_BYTES) {
        return shunt_refuse(err, SHUNT_CODE_ILLEGAL_PATH,
                            "\"%.*s\" is not a legal measurement: it is longer than %d bytes", SHUNT_STR_ARG(*name),
                            SHUNT_MAX_MEASUREMENT_BYTES);
    }
    const char *fault = check_node(name, ALONE);
    if (fault != NULL) {
        return shunt_refuse(err, SHUNT_CODE_ILLEGAL_PATH, "\"%.*s\" is not a legal measurement: it %s",
                            SHUNT_STR_ARG(*name), fault);
    }
    return SHUNT_CODE_OK;
}

shunt_code shunt_path_series(shunt_str series, shunt_arena *arena, shunt_str *device, shunt_str *name, shunt_error *err)
{
    shunt_code code = shunt_path_device(&series, arena, err);
    if (code != SHUNT_CODE_OK) {
        return code;
    }
    for (shunt_str rest = series; shunt_path_split(&rest, '.', name);) {
        *device = (shunt_str){series.ptr, name->ptr > series.ptr ? (size_t)(name->ptr - series.ptr) - 1 : 0};
    }
    return shunt_path_device(device, arena, err);
}

void shunt_path_to_sql(shunt_buf *out, shunt_str path)
{
    for (shunt_str node; shunt_path_split(&path, '.', &node);) {
        bool quote = is_word(node, "") && !is_number(node, true) && !shunt_str_is(node, "root");
        shunt_buf_puts(out, quote ? "`" : "");
        shunt_buf_append(out, node.ptr, node.len);
        shunt_buf_puts(out, quote ? "`" : "");
        shunt_buf_puts(out, path.ptr != NULL ? "." : "");
    }
}
