/* Shortest decimal forms. Readings mostly have few digits, and one exact division proves those; the rest go through the
 * C library, at increasing precision. */
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "pipe/sinks/row_json.h"

/* Appends digits / 10^places. */
static void print_scaled(shunt_buf *out, bool negative, uint64_t digits, int places)
{
    char text[32], *at = text + sizeof text;
    for (int place = 0; digits > 0 || place <= places; place++, digits /= 10) {
        if (place == places && places > 0) {
            *--at = '.';
        }
        *--at = (char)('0' + digits % 10);
    }
    if (negative) {
        *--at = '-';
    }
    shunt_buf_put(out, at, (size_t)(text + sizeof text - at));
}

void shunt_print_integer(shunt_buf *out, int64_t number)
{
    print_scaled(out, number < 0, number < 0 ? -(uint64_t)number : (uint64_t)number, 0);
}

/* Both operands of the division are exact in the number's type, so it rounds just as a parser does. */
static bool print_short(shunt_buf *out, double number, bool single)
{
    double size = fabs(number), limit = single ? 0x1p24 : 1e15, scale = 1;
    for (int places = 0; places <= (single ? 10 : 18) && size * scale < limit; places++) {
        uint64_t digits = (uint64_t)llrint(size * scale);
        if (single ? (float)digits / (float)scale == (float)size : (double)digits / scale == size) {
            print_scaled(out, signbit(number), places > 0 ? digits : digits * 10, SHUNT_MAX(places, 1));
            return true;
        }
        scale *= 10;
    }
    return false;
}

static bool reads_back(const char *text, double number, bool single)
{
    return single ? strtof(text, NULL) == (float)number : strtod(text, NULL) == number;
}

/* Above a power of two the gaps are twice as wide, so the digits just above may read back where the nearest do not. */
static bool next_reads_back(char *text, double number, bool single)
{
    int exponent;
    char *last = text + strcspn(text, "e") - 1;
    if (fabs(frexp(number, &exponent)) != 0.5 || *last == '9') {
        return false;
    }
    ++*last;
    return reads_back(text, number, single);
}

static void print_long(shunt_buf *out, double number, bool single)
{
    char text[40];
    /* So few digits always survive, so with their zeros dropped they are the shortest form if they read back at all. */
    int digits = fabs(number) < (single ? FLT_MIN : DBL_MIN) ? 1 : single ? FLT_DIG : DBL_DIG;
    do {
        snprintf(text, sizeof text, "%#.*g", digits++, number);
    } while (!reads_back(text, number, single) && !next_reads_back(text, number, single));
    const char *exponent = text + strcspn(text, "e"), *end = exponent;
    while (end[-1] == '0') {
        end--;
    }
    shunt_buf_append(out, text, (size_t)(end - text));
    shunt_buf_puts(out, end[-1] == '.' ? "0" : "");
    shunt_buf_puts(out, exponent);
}

void shunt_print_double(shunt_buf *out, double number)
{
    if (!print_short(out, number, false)) {
        print_long(out, number, false);
    }
}

void shunt_print_float(shunt_buf *out, float number)
{
    if (!print_short(out, number, true)) {
        print_long(out, number, true);
    }
}
