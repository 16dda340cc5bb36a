#include "pipe/csv/number.h"

#include <stdio.h>

#include "common/base/macros.h"
#include "common/base/scan.h"

static bool starts_with_digit(shunt_str text)
{
    return text.len > 0 && text.ptr[0] >= '0' && text.ptr[0] <= '9';
}

static size_t copy_digits(shunt_str *text, shunt_csv_number *out)
{
    size_t count = shunt_scan_count_digits(*text);
    memcpy(out->text + out->len, text->ptr, count);
    out->len += count;
    shunt_scan_skip(text, count);
    return count;
}

static void copy_sign(shunt_str *text, shunt_csv_number *out)
{
    if (shunt_scan_char(text, '-') || (!starts_with_digit(*text) && shunt_str_strip_prefix(text, "\xe2\x88\x92"))) {
        out->text[out->len++] = '-';
    } else {
        shunt_scan_char(text, '+');
    }
}

/* After the first group, whose length is given. */
static bool copy_groups(shunt_str *text, size_t first, char decimal, shunt_csv_number *out)
{
    const char *const marks[] = {decimal == '.' ? "," : ".", " ", "'", "\xc2\xa0", "\xe2\x80\xaf", "\xe2\x80\x99"};
    if (first == 0 || first > 3 || out->text[out->len - first] == '0' || text->len < 4 || text->ptr[0] == decimal) {
        return true;
    }
    size_t before = out->len;
    for (size_t i = 0; i < SHUNT_COUNT(marks) && out->len == before; i++) {
        while (shunt_str_strip_prefix(text, marks[i])) {
            if (copy_digits(text, out) != 3) {
                return false;
            }
        }
    }
    return true;
}

static bool read_word(shunt_str text, shunt_csv_number *out)
{
    bool infinite = shunt_str_is_nocase(text, "infinity") || shunt_str_is_nocase(text, "inf");
    if (!infinite && (out->len > 0 || !shunt_str_is_nocase(text, "nan"))) {
        return false;
    }
    out->len += (size_t)snprintf(out->text + out->len, sizeof "Infinity", "%s", infinite ? "Infinity" : "NaN");
    return true;
}

bool shunt_csv_number_read(shunt_str text, char decimal, shunt_csv_number *out)
{
    out->len = 0;
    out->whole = out->finite = false;
    if (text.len >= sizeof out->text) {
        return false;
    }
    copy_sign(&text, out);
    if (!starts_with_digit(text) && (text.len == 0 || text.ptr[0] != decimal)) {
        return read_word(text, out);
    }
    size_t digits = copy_digits(&text, out);
    if (!copy_groups(&text, digits, decimal, out)) {
        return false;
    }
    out->whole = text.len == 0;
    out->finite = true;
    if (shunt_scan_char(&text, decimal)) {
        out->text[out->len++] = '.';
        digits += copy_digits(&text, out);
    }
    if (shunt_scan_char(&text, 'e') || shunt_scan_char(&text, 'E')) {
        out->text[out->len++] = 'e';
        copy_sign(&text, out);
        digits = copy_digits(&text, out) > 0 ? digits : 0;
    }
    out->text[out->len] = '\0';
    return digits > 0 && text.len == 0;
}

bool shunt_csv_number_is_odd(shunt_str text)
{
    if (text.len >= 3 && memcmp(text.ptr, "\xef\xbc", 2) == 0 && text.ptr[2] >= '\x90' && text.ptr[2] <= '\x99') {
        return true;
    }
    shunt_csv_number number;
    return (shunt_scan_char(&text, '(') ? shunt_str_strip_suffix(&text, ")") : shunt_str_strip_suffix(&text, "-")) &&
           (shunt_csv_number_read(text, '.', &number) || shunt_csv_number_read(text, ',', &number));
}
