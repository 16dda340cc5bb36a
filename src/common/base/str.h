/* Borrowed text: a pointer and a length, not always followed by a NUL. */
#ifndef SHUNT_COMMON_BASE_STR_H
#define SHUNT_COMMON_BASE_STR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct shunt_str {
    const char *ptr; /* NULL means "absent" where a function says so */
    size_t len;
} shunt_str;

#define SHUNT_STR(literal) ((shunt_str){"" literal, sizeof(literal) - 1})

/* The arguments for "%.*s" in a message: at most the first 200 bytes. */
#define SHUNT_STR_ARG(text) shunt_str_shown(text), ((text).ptr != NULL ? (text).ptr : "")
int shunt_str_shown(shunt_str text);

static inline shunt_str shunt_str_of(const char *text)
{
    return (shunt_str){text, text != NULL ? strlen(text) : 0};
}

static inline bool shunt_str_equal(shunt_str a, shunt_str b)
{
    if (a.len != b.len) {
        return false;
    }
    /* Most names and paths are so short that a call would cost more than the comparison. They differ at their ends. */
    if (a.len >= 16 && a.len <= 32) {
        return memcmp(a.ptr + a.len - 16, b.ptr + a.len - 16, 16) == 0 && memcmp(a.ptr, b.ptr, 16) == 0;
    }
    return a.len == 0 || memcmp(a.ptr, b.ptr, a.len) == 0;
}

static inline bool shunt_str_is(shunt_str a, const char *b)
{
    return shunt_str_equal(a, shunt_str_of(b));
}

static inline char shunt_ascii_lower(char c)
{
    return c >= 'A' && c <= 'Z' ? (char)(c + ('a' - 'A')) : c;
}

/* These three ignore the case of ASCII letters, whatever the locale. */
int shunt_str_compare_nocase(shunt_str a, shunt_str b);
bool shunt_str_equal_nocase(shunt_str a, shunt_str b);
bool shunt_str_is_nocase(shunt_str a, const char *b);

/* Orders UTF-8 text as Java orders strings: by UTF-16 code unit. */
int shunt_str_compare_java(shunt_str a, shunt_str b);

/* Java's String.hashCode(). */
int32_t shunt_str_hash_java(shunt_str text);

/* Removes a prefix or suffix, if it is there. */
bool shunt_str_strip_prefix(shunt_str *text, const char *prefix);
bool shunt_str_strip_suffix(shunt_str *text, const char *suffix);

/* Without leading and trailing bytes up to and including the space, like Java's trim(). */
shunt_str shunt_str_trim(shunt_str text);

/* Takes the text before the next separator off the front of *rest. False once *rest is used up; "a," has two parts. */
bool shunt_str_split(shunt_str *rest, char separator, shunt_str *part);

/* A whole decimal integer with an optional sign and no blanks, like Java's Long.parseLong(). */
bool shunt_str_to_i64(shunt_str text, int64_t *out);

/* Decodes the character at text[*at] and steps past it. A byte that is not UTF-8 gives U+FFFD and a step of one. */
uint32_t shunt_utf8_next(shunt_str text, size_t *at);

/* Encodes a character, and returns its length. */
size_t shunt_utf8_encode(uint32_t character, char out[4]);

#endif
