#include "routing/sql/number.h"

#include <math.h>
#include <stdlib.h>

#include "common/base/macros.h"
#include "common/base/scan.h"

/* No double needs more digits than this to be rounded correctly, given one more that says whether any follow. */
enum { KEPT_DIGITS = 768, LARGEST_EXPONENT = 100000000 };

/* The value is digits * 10^exponent. */
typedef struct decimal {
    bool negative;
    size_t count;
    int64_t exponent;
    char digits[KEPT_DIGITS + 32]; /* without leading or trailing zeros; with room for an exponent */
} decimal;

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool read_exponent(shunt_str text, int64_t *exponent)
{
    if (text.len == 0) {
        return true;
    }
    if (!shunt_scan_nocase(&text, SHUNT_STR("e"))) {
        return false;
    }
    bool negative = shunt_scan_sign(&text) < 0;
    int64_t value = 0;
    for (size_t i = 0; i < text.len; i++) {
        if (!is_digit(text.ptr[i])) {
            return false;
        }
        value = SHUNT_MIN(value * 10 + (text.ptr[i] - '0'), LARGEST_EXPONENT);
    }
    *exponent += negative ? -value : value;
    return text.len > 0;
}

static bool read_decimal(shunt_str text, decimal *out)
{
    out->negative = shunt_scan_sign(&text) < 0;
    out->count = 0;
    out->exponent = 0;
    bool point = false;
    size_t at = 0;
    for (; at < text.len && (is_digit(text.ptr[at]) || (text.ptr[at] == '.' && !point)); at++) {
        char c = text.ptr[at];
        if (c == '.') {
            point = true;
            continue;
        }
        out->exponent -= point;
        if (out->count > KEPT_DIGITS) {
            out->exponent++;
            out->digits[KEPT_DIGITS] = SHUNT_MAX(out->digits[KEPT_DIGITS], c);
        } else if (out->count > 0 || c != '0') {
            out->digits[out->count++] = c;
        }
    }
    for (; out->count > 0 && out->digits[out->count - 1] == '0'; out->count--) {
        out->exponent++;
    }
    return at > point && read_exponent((shunt_str){text.ptr + at, text.len - at}, &out->exponent);
}

/* strtod() is given no decimal point, which is all that it takes from the locale. */
static double round_decimal(decimal *number, bool single)
{
    if (number->count == 0) {
        return 0;
    }
    shunt_number_text room;
    shunt_str exponent = shunt_number_print_integer(number->exponent, &room);
    char *end = number->digits + number->count;
    *end++ = 'e';
    memcpy(end, exponent.ptr, exponent.len);
    end[exponent.len] = '\0';
    return single ? strtof(number->digits, NULL) : strtod(number->digits, NULL);
}

bool shunt_number_parse_real(shunt_str text, bool single, double *out)
{
    decimal number;
    text = shunt_str_trim(text);
    if (read_decimal(text, &number)) {
        *out = round_decimal(&number, single);
    } else {
        number.negative = shunt_scan_sign(&text) < 0;
        if (!shunt_str_is(text, "NaN") && !shunt_str_is(text, "Infinity")) {
            return false;
        }
        *out = text.ptr[0] == 'N' ? NAN : INFINITY;
    }
    *out = number.negative ? -*out : *out;
    return true;
}

bool shunt_number_parse_whole(shunt_str text, int64_t *out)
{
    if (shunt_str_to_i64(text, out)) {
        return true;
    }
    decimal number;
    if (!read_decimal(text, &number) || (number.count > 0 && number.exponent < 0)) {
        return false;
    }
    *out = 0;
    for (size_t i = 0; number.count > 0 && i < number.count + (size_t)number.exponent; i++) {
        int digit = i < number.count ? number.digits[i] - '0' : 0;
        if (__builtin_mul_overflow(*out, 10, out) ||
            __builtin_add_overflow(*out, number.negative ? -digit : digit, out)) {
            return false;
        }
    }
    return true;
}

bool shunt_number_prints_alike(double value, bool single)
{
    double size = fabs(value);
    if (size == 0 || !isfinite(size)) {
        return true;
    }
    int exponent;
    bool small_power_of_two = frexp(size, &exponent) == 0.5 && size < (single ? 0x1p-10 : 0x1p-20);
    return size >= (single ? 0x1p-126 : 0x1p-1022) && size < (single ? 0x1p24 : 0x1p53) && !small_power_of_two;
}

int64_t shunt_number_to_long(double value)
{
    if (isnan(value)) {
        return 0;
    }
    return value >= 0x1p63 ? INT64_MAX : value <= -0x1p63 ? INT64_MIN : (int64_t)value;
}

int32_t shunt_number_to_int(double value)
{
    int64_t wide = shunt_number_to_long(value);
    return (int32_t)SHUNT_MAX(SHUNT_MIN(wide, INT32_MAX), INT32_MIN);
}
