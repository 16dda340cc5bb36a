/* The limits on the text of a CSV file. */
#ifndef SHUNT_PIPE_CSV_LIMITS_H
#define SHUNT_PIPE_CSV_LIMITS_H

#include "common/base/limit.h"

/* Section: CSV import */
enum {
    SHUNT_LIMIT(SHUNT_CSV_MAX_RECORD_BYTES, 4 << 20, "A row of CSV", "{size}", "The file is refused"),
    SHUNT_LIMIT(SHUNT_CSV_MAX_CELLS, 1 << 18, "Cells in it", "{count}", "The file is refused"),
    SHUNT_LIMIT(SHUNT_CSV_MAX_NUMBER_BYTES, 399, "A number in CSV", "{count}", "It is not a number"),
};

#endif
