/* Section: A query */
#ifndef SHUNT_ROUTING_SQL_LIMITS_H
#define SHUNT_ROUTING_SQL_LIMITS_H

#include "common/base/limit.h"

enum {
    SHUNT_LIMIT(SHUNT_SQL_MAX_BYTES, 32 << 20, "The text of a query", "{size}", "Refused"),
    SHUNT_LIMIT(SHUNT_SQL_MAX_TERMS, 2000000, "Its names, values and operators, those of `IN` lists included",
                "{count}", "Refused"),
    SHUNT_LIMIT(SHUNT_SQL_MAX_DEPTH, 500, "Its nesting; a chain of `AND` or `OR` is one level", "{count} levels",
                "Refused"),
};

#endif
