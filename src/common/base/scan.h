/* Taking small pieces off the front of a text. A function that finds no match leaves the text as it was. */
#ifndef SHUNT_COMMON_BASE_SCAN_H
#define SHUNT_COMMON_BASE_SCAN_H

#include "common/base/str.h"

static inline void shunt_scan_skip(shunt_str *rest, size_t len)
{
    rest->ptr += len;
    rest->len -= len;
}

static inline bool shunt_scan_char(shunt_str *rest, char c)
{
    if (rest->len == 0 || rest->ptr[0] != c) {
        return false;
    }
    shunt_scan_skip(rest, 1);
    return true;
}

static inline bool shunt_scan_nocase(shunt_str *rest, shunt_str word)
{
    if (rest->len < word.len || !shunt_str_equal_nocase((shunt_str){rest->ptr, word.len}, word)) {
        return false;
    }
    shunt_scan_skip(rest, word.len);
    return true;
}

/* -1 or 1 for a sign, 0 for none. */
static inline int shunt_scan_sign(shunt_str *rest)
{
    return shunt_scan_char(rest, '-') ? -1 : shunt_scan_char(rest, '+');
}

/* How many decimal digits the text starts with. */
static inline size_t shunt_scan_count_digits(shunt_str text)
{
    size_t count = 0;
    while (count < text.len && text.ptr[count] >= '0' && text.ptr[count] <= '9') {
        count++;
    }
    return count;
}

/* Takes as many digits as there are, from `least` up to `most`, which is at most 9. */
static inline bool shunt_scan_digits(shunt_str *rest, size_t least, size_t most, int *value)
{
    size_t count = shunt_scan_count_digits((shunt_str){rest->ptr, rest->len < most ? rest->len : most});
    if (count < least) {
        return false;
    }
    *value = 0;
    for (size_t i = 0; i < count; i++) {
        *value = *value * 10 + (rest->ptr[i] - '0');
    }
    shunt_scan_skip(rest, count);
    return true;
}

/* Takes 1 to `most` digits that follow a decimal point, and gives their worth in billionths. */
static inline bool shunt_scan_fraction(shunt_str *rest, size_t most, int *billionths)
{
    size_t count = shunt_scan_count_digits((shunt_str){rest->ptr, rest->len < most ? rest->len : most});
    *billionths = 0;
    for (size_t i = 0; i < 9; i++) {
        *billionths = *billionths * 10 + (i < count ? rest->ptr[i] - '0' : 0);
    }
    if (count > 0) {
        shunt_scan_skip(rest, count);
    }
    return count > 0;
}

#endif
