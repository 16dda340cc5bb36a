/* Physical table names: a raw name, which may start with "database.", and a type suffix. */
#ifndef SHUNT_ROUTING_CORE_TABLE_NAME_H
#define SHUNT_ROUTING_CORE_TABLE_NAME_H

#include "routing/core/config/table_config.h"

static inline const char *shunt_side_suffix(shunt_side side)
{
    return side == SHUNT_OFFLINE ? "_OFFLINE" : "_REALTIME";
}

/* Takes the type suffix off a name. False if it has none, or nothing else. */
static inline bool shunt_table_name_split(shunt_str *name, bool any_case, shunt_side *side)
{
    for (shunt_side each = SHUNT_OFFLINE; each < SHUNT_SIDES; each++) {
        shunt_str suffix = shunt_str_of(shunt_side_suffix(each));
        if (name->len > suffix.len) {
            shunt_str end = {name->ptr + name->len - suffix.len, suffix.len};
            if (any_case ? shunt_str_equal_nocase(end, suffix) : shunt_str_equal(end, suffix)) {
                name->len -= suffix.len;
                *side = each;
                return true;
            }
        }
    }
    return false;
}

#endif
