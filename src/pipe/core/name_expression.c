#include "pipe/core/name_expression.h"

#include <regex.h>
#include <stdlib.h>

#include "common/base/scan.h"
#include "pipe/limits.h"
#include "pipe/model/table.h"

/* The C library matches bytes. A character is a byte other than these, and any number of these. */
#define TRAILING "\x80-\xbf"

struct shunt_name_expression {
    regex_t wanted, unwanted;
    bool has_unwanted;
};

/* What reads a part of the expression returns what is wrong with it, or NULL. */
typedef struct translation {
    shunt_str rest;
    shunt_buf out;
} translation;

/* The members of \d, \w or \s, in either case; or NULL. */
static const char *members_of(char letter)
{
    letter = shunt_ascii_lower(letter);
    return letter == 'd' ? "0-9" : letter == 'w' ? "a-z0-9_" : letter == 's' ? " \t-\r" : NULL;
}

static bool is_alphanumeric(char c)
{
    return (unsigned)(shunt_ascii_lower(c) - 'a') < 26 || (unsigned)(c - '0') < 10;
}

static char take(translation *t)
{
    char c = t->rest.len > 0 ? t->rest.ptr[0] : '\0';
    shunt_scan_skip(&t->rest, t->rest.len > 0);
    return c;
}

/* Takes one character, of however many bytes. */
static void put_literal(translation *t)
{
    size_t len = 0;
    shunt_utf8_next(t->rest, &len);
    if (len > 1) {
        shunt_buf_putc(&t->out, '(');
        shunt_node_write_name(&t->out, (shunt_str){t->rest.ptr, len});
        shunt_buf_putc(&t->out, ')');
    } else {
        shunt_buf_printf(&t->out, "%s%c", strchr("\\.[(){*+?|^$", t->rest.ptr[0]) != NULL ? "\\" : "", t->rest.ptr[0]);
    }
    shunt_scan_skip(&t->rest, len);
}

static const char *put_class(translation *t)
{
    bool negated = shunt_scan_char(&t->rest, '^');
    shunt_buf_puts(&t->out, negated ? "([^" TRAILING : "([");
    for (bool first = true, after_one = false; first || !shunt_scan_char(&t->rest, ']'); first = false) {
        bool escaped = shunt_scan_char(&t->rest, '\\');
        char c = take(t);
        bool is_range = !escaped && c == '-' && after_one && t->rest.len > 0 && t->rest.ptr[0] != ']';
        if (c == '\0') {
            return "a [ is not closed";
        }
        if ((uint8_t)c >= 0x80 || (escaped ? is_alphanumeric(c) && (members_of(c) == NULL || c < 'a')
                                           : c == '[' || (c == '&' && shunt_scan_char(&t->rest, '&')))) {
            return "in brackets, shunt takes only ASCII characters and ranges, \\d, \\w and \\s";
        }
        after_one = !(escaped && is_alphanumeric(c)) && !is_range;
        if (is_range) {
            shunt_buf_putc(&t->out, '-');
        } else if (after_one) {
            shunt_buf_printf(&t->out, "[.%c.]", c);
        } else {
            shunt_buf_puts(&t->out, members_of(c));
        }
    }
    shunt_buf_puts(&t->out, negated ? "][" TRAILING "]*)" : "])");
    return NULL;
}

static const char *put_escape(translation *t)
{
    if (t->rest.len > 0 && !is_alphanumeric(t->rest.ptr[0])) {
        put_literal(t);
        return NULL;
    }
    char c = take(t);
    if (c == 'Q') {
        while (t->rest.len > 0 && !shunt_str_strip_prefix(&t->rest, "\\E")) {
            put_literal(t);
        }
    } else if (members_of(c) == NULL) {
        return "of escapes, shunt takes only \\d, \\w, \\s, their opposites, \\Q and those of punctuation";
    } else {
        shunt_buf_printf(&t->out, c >= 'a' ? "[%s]" : "([^" TRAILING "%s][" TRAILING "]*)", members_of(c));
    }
    return NULL;
}

/* Takes a repeat such as * or {2,5}, and multiplies *size by how often the C library will copy what it repeats. */
static const char *put_repeat(translation *t, size_t *size)
{
    const char *start = t->rest.ptr;
    int least = 0, most = 0;
    if (take(t) == '{') {
        bool has_least = shunt_scan_digits(&t->rest, 1, 4, &least);
        if (shunt_scan_char(&t->rest, ',')) {
            shunt_scan_digits(&t->rest, 1, 4, &most);
        }
        if (!has_least || !shunt_scan_char(&t->rest, '}')) {
            return "a { does not start a count";
        }
    }
    *size *= (size_t)SHUNT_MAX(SHUNT_MAX(least, most), 1) +
             (*start == '+' || (least > 0 && most == 0 && t->rest.ptr[-2] == ','));
    shunt_buf_append(&t->out, start, (size_t)(t->rest.ptr - start));
    shunt_scan_char(&t->rest, '?'); /* a lazy repeat matches the same whole names */
    return NULL;
}

/* Goes on to the end of the text or to a ), which it leaves. Adds to *size about how large the result is. */
static const char *put_sequence(translation *t, int depth, size_t *size) /* NOLINT(misc-no-recursion) */
{
    const char *fault = depth > SHUNT_MAX_BRACKET_DEPTH ? "its groups are nested too deeply" : NULL;
    for (size_t last = 0; fault == NULL && t->rest.len > 0 && t->rest.ptr[0] != ')';) {
        size_t before = t->rest.len, own = 1;
        char c = t->rest.ptr[0];
        if (strchr("*+?{", c) != NULL) {
            *size -= last;
            fault = last > 0 ? put_repeat(t, &last) : "a repeat follows nothing that can be repeated";
            *size += last;
            own = 0;
        } else if (strchr("|^$", c) != NULL) {
            shunt_buf_putc(&t->out, take(t));
            own = 0;
        } else if (shunt_str_strip_prefix(&t->rest, "(?:") || shunt_scan_char(&t->rest, '(')) {
            shunt_buf_putc(&t->out, '(');
            fault = shunt_scan_char(&t->rest, '?')
                        ? "of groups that start with (?, shunt takes only (?:, and (?! at the very start"
                        : put_sequence(t, depth + 1, &own);
            fault = fault == NULL && !shunt_scan_char(&t->rest, ')') ? "a ( is not closed" : fault;
            shunt_buf_putc(&t->out, ')');
        } else if (shunt_scan_char(&t->rest, '.')) {
            shunt_buf_puts(&t->out, "([^" TRAILING "][" TRAILING "]*)");
        } else if (shunt_scan_char(&t->rest, '[')) {
            fault = put_class(t);
        } else if (shunt_scan_char(&t->rest, '\\')) {
            fault = put_escape(t);
            own = before - t->rest.len;
        } else {
            put_literal(t);
        }
        *size += last = own;
        fault = fault == NULL && *size > SHUNT_MAX_EXPRESSION_BYTES ? "it is too long" : fault;
        /* The look-ahead would hold only for the first alternative. */
        fault = fault == NULL && depth < 0 && c == '|' ? "after (?!...), put the alternatives in parentheses" : fault;
    }
    return fault;
}

/* Compiles the text up to its end or, for a look-ahead, up to its closing parenthesis. */
static const char *compile(translation *t, bool is_whole, int depth, regex_t *out)
{
    shunt_buf_clear(&t->out);
    shunt_buf_puts(&t->out, "^(");
    const char *fault = put_sequence(t, depth, &(size_t){0});
    if (fault == NULL && shunt_scan_char(&t->rest, ')') == is_whole) {
        return "its parentheses do not pair up";
    }
    shunt_buf_puts(&t->out, is_whole ? ")$" : ")");
    if (fault == NULL &&
        (t->out.failed || regcomp(out, shunt_buf_str(&t->out).ptr, REG_EXTENDED | REG_ICASE | REG_NOSUB) != 0)) {
        return "it has a range or a count that is not valid";
    }
    return fault;
}

shunt_status shunt_name_expression_new(shunt_str text, shunt_name_expression **out, shunt_error *err)
{
    *out = NULL;
    if (text.ptr == NULL || shunt_str_is(text, ".*")) {
        return SHUNT_OK;
    }
    shunt_name_expression *made = calloc(1, sizeof *made);
    if (made == NULL) {
        return shunt_fail_memory(err);
    }
    translation t = {.rest = text};
    shunt_str_strip_prefix(&t.rest, "(?i)");
    shunt_scan_char(&t.rest, '^');
    const char *fault = text.len > SHUNT_MAX_EXPRESSION_BYTES      ? "it is too long"
                        : memchr(text.ptr, '\0', text.len) != NULL ? "it holds a NUL"
                                                                   : NULL;
    if (fault == NULL && shunt_str_strip_prefix(&t.rest, "(?!")) {
        fault = compile(&t, false, 0, &made->unwanted);
        made->has_unwanted = fault == NULL;
    }
    fault = fault != NULL ? fault : compile(&t, true, made->has_unwanted ? -1 : 0, &made->wanted);
    shunt_buf_fini(&t.out);
    if (fault == NULL) {
        *out = made;
        return SHUNT_OK;
    }
    if (made->has_unwanted) {
        regfree(&made->unwanted);
    }
    free(made);
    return shunt_fail(err, SHUNT_ERR_INVALID, "the regular expression '%.*s' cannot be used: %s", SHUNT_STR_ARG(text),
                      fault);
}

void shunt_name_expression_free(shunt_name_expression *expression)
{
    if (expression == NULL) {
        return;
    }
    if (expression->has_unwanted) {
        regfree(&expression->unwanted);
    }
    regfree(&expression->wanted);
    free(expression);
}

bool shunt_name_expression_matches(const shunt_name_expression *expression, shunt_str node)
{
    if (expression == NULL) {
        return true;
    }
    char name[SHUNT_MAX_TABLE_NAME_BYTES + 1];
    size_t len = 0, quoted = node.len >= 2 && node.ptr[0] == '`';
    for (size_t at = quoted; at < node.len - quoted && len + 1 < sizeof name; at += node.ptr[at] == '`' ? 2 : 1) {
        name[len++] = node.ptr[at];
    }
    name[len] = '\0';
    return regexec(&expression->wanted, name, 0, NULL, 0) == 0 &&
           !(expression->has_unwanted && regexec(&expression->unwanted, name, 0, NULL, 0) == 0);
}
