/* Numbers as spreadsheets spell them: 1,234.5 or 1.234,5 or 1 234,5 or 1'234.5, and with an exponent. */
#ifndef SHUNT_PIPE_CSV_NUMBER_H
#define SHUNT_PIPE_CSV_NUMBER_H

#include "common/base/str.h"
#include "pipe/limits.h"

typedef struct shunt_csv_number {
    char text[SHUNT_CSV_MAX_NUMBER_BYTES + 1]; /* as C and Java read it, with a NUL; or NaN, Infinity or -Infinity */
    size_t len;
    bool whole;  /* it has only digits and perhaps a sign */
    bool finite; /* it is none of the three words */
} shunt_csv_number;

/* `decimal` is '.' or ','. The other may stand between groups of three digits. */
bool shunt_csv_number_read(shunt_str text, char decimal, shunt_csv_number *out);

/* Whether it is a number in a spelling that cannot be read: (12), 12-, or in full-width digits. */
bool shunt_csv_number_is_odd(shunt_str text);

#endif
