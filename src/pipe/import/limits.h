/* The limits of an import. */
#ifndef SHUNT_PIPE_IMPORT_LIMITS_H
#define SHUNT_PIPE_IMPORT_LIMITS_H

#include "common/base/limit.h"

/* Section: CSV import */
enum {
    SHUNT_LIMIT(SHUNT_MAX_TITLE_ROWS, 100, "Rows above its header, not counting blank ones", "{count}",
                "The file is refused"),
    SHUNT_LIMIT(SHUNT_MAX_IMPORT_TRIES, 21, "Tries while the gateway's disk is full", "{count} for each batch",
                "Exit 3"),
};

#endif
