/* The limits that sources enforce. */
#ifndef SHUNT_ROUTING_SOURCE_LIMITS_H
#define SHUNT_ROUTING_SOURCE_LIMITS_H

#include "common/base/limit.h"

enum {
    /* Section: Routing commands */
    SHUNT_LIMIT(SHUNT_MAX_HISTORY_LINE_BYTES, 1 << 30, "A line of a history, or a file that it names", "{size}",
                "Refused; the file is unreadable"),
    SHUNT_LIMIT(SHUNT_ZK_MAX_HOSTS, 32, "Hosts in a `zk://` address", "{count}", "Refused"),
    SHUNT_LIMIT(SHUNT_MAX_WARNINGS_PER_UPDATE, 20, "Warnings about unreadable znodes in one update", "{count}",
                "The rest are counted"),
};

#endif
