/* Readings mostly have few digits, and one exact division proves those. The rest go through the C library, at
 * increasing precision. */
#include "common/base/number.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* The value is digits * 10^exponent. */
typedef struct decimal {
    uint64_t digits;
    int exponent;
} decimal;

/* Writes backwards from `end`, with a point before the last `places` digits, and returns the start. */
static char *print_scaled(char *end, bool negative, uint64_t digits, int places)
{
    for (int place = 0; digits > 0 || place <= places; place++, digits /= 10) {
        if (place == places && places > 0) {
            *--end = '.';
        }
        *--end = (char)('0' + digits % 10);
    }
    if (negative) {
        *--end = '-';
    }
    return end;
}

shunt_str shunt_number_print_integer(int64_t value, shunt_number_text *room)
{
    char *end = room->bytes + sizeof room->bytes;
    const char *start = print_scaled(end, value < 0, value < 0 ? -(uint64_t)value : (uint64_t)value, 0);
    return (shunt_str){start, (size_t)(end - start)};
}

/* Both operands of the division are exact in the number's type, so it rounds just as a parser does. */
static bool find_short(double size, bool single, decimal *out)
{
    double limit = single ? 0x1p24 : 1e15, scale = 1;
    for (int places = 0; places <= (single ? 10 : 18) && size * scale < limit; places++) {
        *out = (decimal){(uint64_t)llrint(size * scale), -places};
        if (single ? (float)out->digits / (float)scale == (float)size : (double)out->digits / scale == size) {
            return true;
        }
        scale *= 10;
    }
    return false;
}

/* strtod() is given no decimal point, which is all that it takes from the locale. */
static bool reads_back(decimal number, double size, bool single)
{
    char text[32];
    snprintf(text, sizeof text, "%" PRIu64 "e%d", number.digits, number.exponent);
    return (single ? strtof(text, NULL) : strtod(text, NULL)) == size;
}

static decimal find_long(double size, bool single)
{
    int ignored;
    bool is_power_of_two = frexp(size, &ignored) == 0.5;
    /* So few digits always survive, so with their zeros dropped they are the shortest form if they read back at all. */
    for (int count = size < (single ? FLT_MIN : DBL_MIN) ? 1 : (single ? FLT_DIG : DBL_DIG);; count++) {
        char text[48], *at = text;
        snprintf(text, sizeof text, "%.*e", count - 1, size);
        decimal nearest = {0};
        for (; *at != 'e'; at++) {
            nearest.digits = *at >= '0' && *at <= '9' ? nearest.digits * 10 + (uint64_t)(*at - '0') : nearest.digits;
        }
        nearest.exponent = (int)strtol(at + 1, NULL, 10) - (count - 1);
        if (reads_back(nearest, size, single)) {
            return nearest;
        }
        /* Above a power of two the gaps are twice as wide, so the next digits up may read back instead. */
        nearest.digits++;
        if (is_power_of_two && reads_back(nearest, size, single)) {
            return nearest;
        }
    }
}

/* Drops the zeros at the end of the digits, and says how many digits are left. */
static int trim(decimal *number)
{
    for (; number->digits > 0 && number->digits % 10 == 0; number->digits /= 10) {
        number->exponent++;
    }
    int count = 1;
    for (uint64_t rest = number->digits; rest >= 10; rest /= 10) {
        count++;
    }
    return count;
}

shunt_str shunt_number_print_real(double value, bool single, shunt_notation notation, shunt_number_text *room)
{
    if (!isfinite(value)) {
        return shunt_str_of(isnan(value) ? "NaN" : (value < 0 ? "-Infinity" : "Infinity"));
    }
    char *end = room->bytes + sizeof room->bytes, *digits_end = end;
    bool is_java = notation == SHUNT_NOTATION_JAVA;
    decimal number;
    bool is_short = find_short(fabs(value), single, &number);
    if (!is_short || is_java) {
        number = is_short ? number : find_long(fabs(value), single);
        int count = trim(&number), power = number.exponent + count - 1; /* of the first digit */
        if (power < (is_java ? -3 : -4) || power >= (is_java ? 7 : SHUNT_MAX(count, single ? FLT_DIG : DBL_DIG))) {
            char exponent[16];
            size_t len = (size_t)snprintf(exponent, sizeof exponent, is_java ? "E%d" : "e%+03d", power);
            digits_end = memcpy(end - len, exponent, len);
            number.exponent -= power;
        }
    }
    for (; number.exponent >= 0; number.exponent--) {
        number.digits *= 10;
    }
    const char *start = print_scaled(digits_end, signbit(value), number.digits, -number.exponent);
    return (shunt_str){start, (size_t)(end - start)};
}

void shunt_print_integer(shunt_buf *out, int64_t value)
{
    shunt_number_text room;
    shunt_str text = shunt_number_print_integer(value, &room);
    shunt_buf_append(out, text.ptr, text.len);
}

void shunt_print_real(shunt_buf *out, double value, bool single)
{
    shunt_number_text room;
    shunt_str text = shunt_number_print_real(value, single, SHUNT_NOTATION_C, &room);
    shunt_buf_append(out, text.ptr, text.len);
}

char *shunt_number_print_count(uint64_t count, char *out, size_t size)
{
    size_t len = count >= 1000 ? strlen(shunt_number_print_count(count / 1000, out, size)) : 0;
    snprintf(out + len, size - len, len > 0 ? ",%03d" : "%d", (int)(count % 1000));
    return out;
}
