/* Numbers as text, whatever the locale. A real has the fewest digits that read back as the same value of its type.
 *
 * Threads: any. Nothing here allocates: the text that is returned lies in `room`, or is a constant. */
#ifndef SHUNT_COMMON_BASE_NUMBER_H
#define SHUNT_COMMON_BASE_NUMBER_H

#include "common/base/buf.h"

typedef struct shunt_number_text {
    char bytes[32];
} shunt_number_text;

/* Both give "5.0", "NaN" and "-Infinity". They differ in when and how they write an exponent. */
typedef enum shunt_notation {
    SHUNT_NOTATION_C,   /* "10000000.0" and "1.0e+20" */
    SHUNT_NOTATION_JAVA /* "1.0E7" and "1.0E20" */
} shunt_notation;

shunt_str shunt_number_print_integer(int64_t value, shunt_number_text *room);

/* "380,000", in at most 27 bytes. Returns `out`. */
char *shunt_number_print_count(uint64_t count, char *out, size_t size);

/* With `single`, the value must be that of a float. */
shunt_str shunt_number_print_real(double value, bool single, shunt_notation notation, shunt_number_text *room);

/* These append, in C's notation. */
void shunt_print_integer(shunt_buf *out, int64_t value);
void shunt_print_real(shunt_buf *out, double value, bool single);

#endif
