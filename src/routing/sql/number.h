/* Numbers as Java reads, writes and narrows them, whatever the locale. Nothing here allocates. */
#ifndef SHUNT_ROUTING_SQL_NUMBER_H
#define SHUNT_ROUTING_SQL_NUMBER_H

#include "common/base/str.h"

typedef struct shunt_number_text {
    char bytes[32];
} shunt_number_text;

/* These two return text that lies in `room`. */
shunt_str shunt_number_print_integer(int64_t value, shunt_number_text *room);

/* "5.0" or "1.0E7", with the fewest digits that read back as the same double or, if `single`, float. */
shunt_str shunt_number_print_real(double value, bool single, shunt_number_text *room);

/* Whether every version of Java prints the value that way. Before 19, some numbers got a digit too many. */
bool shunt_number_prints_alike(double value, bool single);

/* Reads decimal notation, "NaN" or "Infinity", rounding to a float if `single`. */
bool shunt_number_parse_real(shunt_str text, bool single, double *out);

/* Reads decimal notation whose value is a 64-bit integer, such as "007", "7.0" or "7e2". */
bool shunt_number_parse_whole(shunt_str text, int64_t *out);

/* Java's casts: toward zero, saturating, with 0 for NaN. */
int64_t shunt_number_to_long(double value);
int32_t shunt_number_to_int(double value);

#endif
