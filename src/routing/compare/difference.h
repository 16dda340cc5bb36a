/* How a broker's routing of one table differs from what a snapshot implies. */
#ifndef SHUNT_ROUTING_COMPARE_DIFFERENCE_H
#define SHUNT_ROUTING_COMPARE_DIFFERENCE_H

#include "routing/compare/picks.h"

typedef enum shunt_difference {
    SHUNT_DIFFERENCE_NOT_ROUTED,
    SHUNT_DIFFERENCE_MISSING_SEGMENTS,
    SHUNT_DIFFERENCE_EXTRA_SEGMENTS,
    SHUNT_DIFFERENCE_ROUTED_TWICE,
    SHUNT_DIFFERENCE_WRONG_SERVER,
    SHUNT_DIFFERENCE_UNUSED_SERVER,
    SHUNT_DIFFERENCE_BOUNDARY,
    SHUNT_DIFFERENCE_ERROR,
    SHUNT_DIFFERENCE_STALE,
    SHUNT_DIFFERENCE_DISABLED_SERVER,
    SHUNT_DIFFERENCE_STILL_NEW,
    SHUNT_DIFFERENCE_BOUNDARY_AHEAD,
    SHUNT_DIFFERENCE_OVER_PRUNED,
    SHUNT_DIFFERENCE_LOSES_ROWS,
    SHUNT_DIFFERENCE_COUNT
} shunt_difference;

typedef struct shunt_difference_kind {
    const char *name, *meaning;
    const char *quirk; /* the known behaviour of Pinot that leads to it; NULL if only lag does */
} shunt_difference_kind;

extern const shunt_difference_kind shunt_difference_kinds[SHUNT_DIFFERENCE_COUNT];

/* For each kind, the set of what shows it: segments, servers or messages. Zero-initialised, it is empty. */
typedef struct shunt_differences {
    shunt_map of[SHUNT_DIFFERENCE_COUNT];
    shunt_arena arena;
    const struct shunt_differences *earlier; /* if set, only what this has too is added */
    bool failed;                             /* memory ran out */
} shunt_differences;

typedef struct shunt_comparand {
    shunt_http_client *broker;
    const shunt_snapshot *snapshot;
    const shunt_table *table;
    const char *sql; /* a query on the table, to compare only its pruning; or NULL */
    int64_t now_ms;
} shunt_comparand;

/* Asks the broker, and adds what differs. Errors: the broker cannot be asked. */
SHUNT_MUST_CHECK shunt_status shunt_differences_find(shunt_differences *found, const shunt_comparand *what,
                                                     shunt_error *err);

void shunt_differences_add(shunt_differences *found, shunt_difference kind, const char *what);
bool shunt_differences_any(const shunt_differences *found);
void shunt_differences_fini(shunt_differences *found);

#endif
