/* Functions of strings and bytes. Java counts UTF-16 units and knows every alphabet's case, so a function that counts
 * or changes case is evaluated only on ASCII. */
#include "routing/core/filter/functions.h"

/* Also charges for the text, which bounds the time that nested calls spend reading it. */
static bool is_ascii(shunt_function_call *call, shunt_str text)
{
    if (shunt_call_charge(call, text.len) != SHUNT_OK) {
        return false;
    }
    for (size_t i = 0; i < text.len; i++) {
        if ((unsigned char)text.ptr[i] >= 0x80) {
            return false;
        }
    }
    return true;
}

static char *append(char *at, shunt_str text)
{
    if (text.len > 0) {
        memcpy(at, text.ptr, text.len);
    }
    return at + text.len;
}

enum { LOWER, UPPER, REVERSE };

static shunt_status map_letters(shunt_function_call *call)
{
    shunt_str text = call->args[0].text;
    char *out;
    shunt_status status = is_ascii(call, text) ? shunt_call_reserve(call, text.len, &out) : SHUNT_ERR_UNSUPPORTED;
    for (size_t i = 0; status == SHUNT_OK && i < text.len; i++) {
        char lower = shunt_ascii_lower(text.ptr[i]);
        char upper = lower >= 'a' && lower <= 'z' ? (char)(lower - ('a' - 'A')) : lower;
        out[i] = call->variant == LOWER ? lower : call->variant == UPPER ? upper : text.ptr[text.len - 1 - i];
    }
    return status;
}

/* The third argument goes between the other two. */
static shunt_status concat(shunt_function_call *call)
{
    shunt_str first = call->args[0].text, second = call->args[1].text, between = call->args[2].text;
    char *out;
    shunt_status status = shunt_call_reserve(call, first.len + between.len + second.len, &out);
    if (status == SHUNT_OK) {
        append(append(append(out, first), between), second);
    }
    return status;
}

static shunt_status length(shunt_function_call *call)
{
    shunt_str text = call->args[0].text;
    return is_ascii(call, text) ? shunt_call_return(call, shunt_literal_int((int32_t)text.len)) : SHUNT_ERR_UNSUPPORTED;
}

/* A negative position counts from the end. */
static shunt_status slice(shunt_function_call *call, int64_t from, int64_t to)
{
    shunt_str text = call->args[0].text;
    int64_t len = (int64_t)text.len;
    from = from < 0 ? SHUNT_MAX(len + from, 0) : SHUNT_MIN(from, len);
    to = to < 0 ? SHUNT_MAX(len + to, 0) : SHUNT_MIN(to, len);
    shunt_str part = {text.ptr + from, (size_t)SHUNT_MAX(to - from, 0)};
    return is_ascii(call, text) ? shunt_call_return(call, shunt_literal_string(part)) : SHUNT_ERR_UNSUPPORTED;
}

static shunt_status substr(shunt_function_call *call)
{
    bool to_end = call->count == 2 || call->args[2].integer == -1;
    return slice(call, call->args[1].integer, to_end ? INT32_MAX : call->args[2].integer);
}

static shunt_status substring(shunt_function_call *call)
{
    int32_t from = (int32_t)(call->args[1].integer - 1);
    return slice(call, from, call->count == 2 ? INT32_MAX : (int32_t)(from + call->args[2].integer));
}

enum { LEFT = 1, RIGHT = 2 };

static shunt_status one_end(shunt_function_call *call)
{
    int64_t count = SHUNT_MAX(call->args[1].integer, 0);
    return call->variant == LEFT || count == 0 ? slice(call, 0, count) : slice(call, -count, INT32_MAX);
}

static shunt_status trim(shunt_function_call *call)
{
    shunt_str end = call->args[0].text, characters = call->args[1].text, text = call->args[2].text;
    if (!is_ascii(call, characters)) {
        return SHUNT_ERR_UNSUPPORTED;
    }
    bool cut[256] = {0};
    for (size_t i = 0; i < characters.len; i++) {
        cut[(unsigned char)characters.ptr[i]] = true;
    }
    while (!shunt_str_is(end, "TRAILING") && text.len > 0 && cut[(unsigned char)text.ptr[0]]) {
        text = (shunt_str){text.ptr + 1, text.len - 1};
    }
    while (!shunt_str_is(end, "LEADING") && text.len > 0 && cut[(unsigned char)text.ptr[text.len - 1]]) {
        text.len--;
    }
    return shunt_call_return(call, shunt_literal_string(text));
}

static bool is_blank(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static shunt_status trim_blanks(shunt_function_call *call)
{
    shunt_str text = call->args[0].text;
    while (call->variant == LEFT && text.len > 0 && is_blank(text.ptr[0])) {
        text = (shunt_str){text.ptr + 1, text.len - 1};
    }
    while (call->variant == RIGHT && text.len > 0 && is_blank(text.ptr[text.len - 1])) {
        text.len--;
    }
    return shunt_call_return(call, shunt_literal_string(text));
}

static shunt_status pad(shunt_function_call *call)
{
    shunt_str text = call->args[0].text, filler = call->args[2].text.len > 0 ? call->args[2].text : SHUNT_STR(" ");
    size_t missing = (size_t)SHUNT_MAX(call->args[1].integer - (int64_t)text.len, 0);
    char *out;
    shunt_status status = is_ascii(call, text) && is_ascii(call, filler)
                              ? shunt_call_reserve(call, text.len + missing, &out)
                              : SHUNT_ERR_UNSUPPORTED;
    if (status == SHUNT_OK) {
        append(call->variant == LEFT ? out + missing : out, text);
        for (size_t i = 0; i < missing; i++) {
            out[call->variant == LEFT ? i : text.len + i] = filler.ptr[i % filler.len];
        }
    }
    return status;
}

static const char *find(shunt_str text, const char *from, shunt_str wanted)
{
    return memmem(from, (size_t)(text.ptr + text.len - from), wanted.ptr, wanted.len);
}

static shunt_status replace(shunt_function_call *call)
{
    shunt_str text = call->args[0].text, old = call->args[1].text, fresh = call->args[2].text;
    if (old.len == 0 || shunt_call_charge(call, text.len) != SHUNT_OK) {
        return SHUNT_ERR_UNSUPPORTED;
    }
    size_t count = 0;
    for (const char *at = text.ptr; (at = find(text, at, old)) != NULL; at += old.len) {
        count++;
    }
    char *out;
    shunt_status status = shunt_call_reserve(call, text.len - count * old.len + count * fresh.len, &out);
    for (const char *at = text.ptr; status == SHUNT_OK;) {
        const char *found = find(text, at, old);
        out = append(out, (shunt_str){at, (size_t)((found != NULL ? found : text.ptr + text.len) - at)});
        if (found == NULL) {
            break;
        }
        out = append(out, fresh);
        at = found + old.len;
    }
    return status;
}

static shunt_status has_at_end(shunt_function_call *call)
{
    shunt_str text = call->args[0].text, part = call->args[1].text;
    size_t from = call->variant == LEFT ? 0 : text.len - part.len;
    bool has = part.len <= text.len && shunt_str_equal((shunt_str){text.ptr + from, part.len}, part);
    return shunt_call_return(call, shunt_literal_boolean(has));
}

/* Whatever the case, as in Pinot. After a mismatch only the latest % needs to take more. */
static shunt_status like(shunt_function_call *call)
{
    shunt_str text = call->args[0].text, pattern = call->args[1].text;
    if (!is_ascii(call, text) || !is_ascii(call, pattern) || memchr(pattern.ptr, '\\', pattern.len) != NULL ||
        memchr(text.ptr, '\n', text.len) != NULL || shunt_call_charge(call, text.len * pattern.len) != SHUNT_OK) {
        return SHUNT_ERR_UNSUPPORTED;
    }
    size_t at = 0, next = 0, retry_at = 0, retry_next = 0;
    while (at < text.len || next < pattern.len) {
        char wanted = next < pattern.len ? shunt_ascii_lower(pattern.ptr[next]) : '\0';
        if (wanted == '%') {
            retry_next = ++next;
            retry_at = at;
        } else if (next < pattern.len && at < text.len &&
                   (wanted == '_' || wanted == shunt_ascii_lower(text.ptr[at]))) {
            at++;
            next++;
        } else if (retry_next > 0 && retry_at < text.len) {
            next = retry_next;
            at = ++retry_at;
        } else {
            return shunt_call_return(call, shunt_literal_boolean(false));
        }
    }
    return shunt_call_return(call, shunt_literal_boolean(true));
}

/* The conversion to the parameter's type has done the work. */
static shunt_status retype(shunt_function_call *call)
{
    call->result = call->args[0];
    call->result.kind = (shunt_expr_kind)call->variant;
    return SHUNT_OK;
}

static shunt_status to_utf8(shunt_function_call *call)
{
    static const char digits[] = "0123456789abcdef";
    shunt_str text = call->args[0].text;
    char *out;
    shunt_status status = shunt_call_reserve(call, 2 * text.len, &out);
    for (size_t i = 0; status == SHUNT_OK && i < text.len; i++) {
        out[2 * i] = digits[(unsigned char)text.ptr[i] >> 4];
        out[2 * i + 1] = digits[text.ptr[i] & 0xf];
    }
    call->result.kind = SHUNT_EXPR_BYTES;
    return status;
}

const shunt_function shunt_text_functions[] = {
    {"lower", "s", map_letters, LOWER},
    {"upper", "s", map_letters, UPPER},
    {"reverse", "s", map_letters, REVERSE},
    {"concat", "ss|s", concat, 0},
    {"length", "s", length, 0},
    {"substr", "si|i", substr, 0},
    {"substring", "si|i", substring, 0},
    {"left", "si", one_end, LEFT},
    {"leftsubstr", "si", one_end, LEFT},
    {"right", "si", one_end, RIGHT},
    {"rightsubstr", "si", one_end, RIGHT},
    {"trim", "sss", trim, 0},
    {"ltrim", "s", trim_blanks, LEFT},
    {"rtrim", "s", trim_blanks, RIGHT},
    {"lpad", "sis", pad, LEFT},
    {"rpad", "sis", pad, RIGHT},
    {"replace", "sss", replace, 0},
    {"startswith", "ss", has_at_end, LEFT},
    {"endswith", "ss", has_at_end, RIGHT},
    {"like", "ss", like, 0},
    {"hextobytes", "b", retype, SHUNT_EXPR_BYTES},
    {"bytestohex", "b", retype, SHUNT_EXPR_STRING},
    {"toutf8", "s", to_utf8, 0},
    {0},
};
