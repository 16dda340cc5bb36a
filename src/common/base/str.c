#include "common/base/str.h"

#include <stdlib.h>

#include "common/base/macros.h"

enum { MAX_SHOWN = 200, REPLACEMENT = 0xfffd };

static bool is_continuation(char byte)
{
    return ((unsigned char)byte & 0xc0) == 0x80;
}

int shunt_str_shown(shunt_str text)
{
    size_t len = SHUNT_MIN(text.len, MAX_SHOWN);
    while (len > 0 && len < text.len && is_continuation(text.ptr[len])) {
        len--;
    }
    return (int)len;
}

int shunt_str_compare_nocase(shunt_str a, shunt_str b)
{
    size_t common = SHUNT_MIN(a.len, b.len);
    for (size_t i = 0; i < common; i++) {
        unsigned char x = (unsigned char)shunt_ascii_lower(a.ptr[i]);
        unsigned char y = (unsigned char)shunt_ascii_lower(b.ptr[i]);
        if (x != y) {
            return SHUNT_ORDER(x, y);
        }
    }
    return SHUNT_ORDER(a.len, b.len);
}

bool shunt_str_equal_nocase(shunt_str a, shunt_str b)
{
    return a.len == b.len && shunt_str_compare_nocase(a, b) == 0;
}

bool shunt_str_is_nocase(shunt_str a, const char *b)
{
    return shunt_str_equal_nocase(a, shunt_str_of(b));
}

/* UTF-8 sorts by code point. UTF-16 differs in one way: U+E000 to U+FFFF, led by 0xee or 0xef, follow the surrogates.
 */
static unsigned utf16_rank(char byte)
{
    unsigned value = (unsigned char)byte;
    return value == 0xee || value == 0xef ? value + 0x100 : value;
}

int shunt_str_compare_java(shunt_str a, shunt_str b)
{
    size_t common = SHUNT_MIN(a.len, b.len);
    size_t i = 0;
    while (i + 8 <= common && memcmp(a.ptr + i, b.ptr + i, 8) == 0) {
        i += 8;
    }
    while (i < common && a.ptr[i] == b.ptr[i]) {
        i++;
    }
    return i < common ? SHUNT_ORDER(utf16_rank(a.ptr[i]), utf16_rank(b.ptr[i])) : SHUNT_ORDER(a.len, b.len);
}

int32_t shunt_str_hash_java(shunt_str text)
{
    uint32_t hash = 0;
    for (size_t at = 0; at < text.len;) {
        uint32_t unit = shunt_utf8_next(text, &at);
        if (unit > 0xffff) {
            hash = 31 * hash + 0xd800 + ((unit - 0x10000) >> 10);
            unit = 0xdc00 + (unit & 0x3ff);
        }
        hash = 31 * hash + unit;
    }
    return (int32_t)hash;
}

bool shunt_str_strip_prefix(shunt_str *text, const char *prefix)
{
    size_t len = strlen(prefix);
    if (text->ptr == NULL || text->len < len || memcmp(text->ptr, prefix, len) != 0) {
        return false;
    }
    *text = (shunt_str){text->ptr + len, text->len - len};
    return true;
}

bool shunt_str_strip_suffix(shunt_str *text, const char *suffix)
{
    size_t len = strlen(suffix);
    if (text->ptr == NULL || text->len < len || memcmp(text->ptr + text->len - len, suffix, len) != 0) {
        return false;
    }
    text->len -= len;
    return true;
}

shunt_str shunt_str_trim(shunt_str text)
{
    while (text.len > 0 && (unsigned char)text.ptr[0] <= ' ') {
        text.ptr++;
        text.len--;
    }
    while (text.len > 0 && (unsigned char)text.ptr[text.len - 1] <= ' ') {
        text.len--;
    }
    return text;
}

bool shunt_str_split(shunt_str *rest, char separator, shunt_str *part)
{
    if (rest->ptr == NULL) {
        return false;
    }
    const char *found = memchr(rest->ptr, separator, rest->len);
    *part = (shunt_str){rest->ptr, found != NULL ? (size_t)(found - rest->ptr) : rest->len};
    *rest = found != NULL ? (shunt_str){found + 1, rest->len - part->len - 1} : (shunt_str){0};
    return true;
}

bool shunt_str_to_i64(shunt_str text, int64_t *out)
{
    bool negative = text.len > 0 && text.ptr[0] == '-';
    if (negative || (text.len > 0 && text.ptr[0] == '+')) {
        text = (shunt_str){text.ptr + 1, text.len - 1};
    }
    int64_t below_zero = 0; /* the negative range is the larger */
    for (size_t i = 0; i < text.len; i++) {
        if (text.ptr[i] < '0' || text.ptr[i] > '9' || __builtin_mul_overflow(below_zero, 10, &below_zero) ||
            __builtin_sub_overflow(below_zero, text.ptr[i] - '0', &below_zero)) {
            return false;
        }
    }
    if (text.len == 0 || (!negative && below_zero == INT64_MIN)) {
        return false;
    }
    *out = negative ? below_zero : -below_zero;
    return true;
}

uint32_t shunt_utf8_next(shunt_str text, size_t *at)
{
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    uint32_t lead = (unsigned char)text.ptr[(*at)++];
    if (lead < 0x80) {
        return lead;
    }
    size_t more = (size_t)(lead >= 0xc0) + (lead >= 0xe0) + (lead >= 0xf0);
    if (more == 0 || lead > 0xf4 || more > text.len - *at) {
        return REPLACEMENT;
    }
    uint32_t character = lead & (0x3fU >> more);
    for (size_t i = 0; i < more; i++) {
        if (!is_continuation(text.ptr[*at + i])) {
            return REPLACEMENT;
        }
        character = character << 6 | ((unsigned char)text.ptr[*at + i] & 0x3fU);
    }
    if (character < least[more] || character > 0x10ffff || (character >= 0xd800 && character <= 0xdfff)) {
        return REPLACEMENT;
    }
    *at += more;
    return character;
}

size_t shunt_utf8_encode(uint32_t character, char out[4])
{
    static const unsigned char lead[] = {0x00, 0xc0, 0xe0, 0xf0};
    size_t more = (size_t)(character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    for (size_t i = more; i > 0; i--) {
        out[i] = (char)(0x80 | (character & 0x3f));
        character >>= 6;
    }
    out[0] = (char)(lead[more] | character);
    return more + 1;
}
