/* Numbers as Java reads and narrows them, whatever the locale. Nothing here allocates. */
#ifndef SHUNT_ROUTING_SQL_NUMBER_H
#define SHUNT_ROUTING_SQL_NUMBER_H

#include "common/base/number.h"

/* Whether every version of Java prints the value as SHUNT_NOTATION_JAVA does. Before 19, some numbers got a digit too
 * many. */
bool shunt_number_prints_alike(double value, bool single);

/* Reads decimal notation, "NaN" or "Infinity", rounding to a float if `single`. */
bool shunt_number_parse_real(shunt_str text, bool single, double *out);

/* Reads decimal notation whose value is a 64-bit integer, such as "007", "7.0" or "7e2". */
bool shunt_number_parse_whole(shunt_str text, int64_t *out);

/* Java's casts: toward zero, saturating, with 0 for NaN. */
int64_t shunt_number_to_long(double value);
int32_t shunt_number_to_int(double value);

#endif
