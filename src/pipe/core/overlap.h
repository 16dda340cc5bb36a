/* The series that a pattern has in common with a pipe's patterns, as patterns that IoTDB can be given.
 *
 * Invariant: what is returned matches nothing that either side does not. Where the common part has no such spelling,
 * as "root.a.** but not root.a.b.**" has none, it is left out, and the caller is told. Threads: any. */
#ifndef SHUNT_PIPE_CORE_OVERLAP_H
#define SHUNT_PIPE_CORE_OVERLAP_H

#include "pipe/core/pattern.h"
#include "pipe/model/change.h"

/* Zero it and set `arena`. Results add up. */
typedef struct shunt_overlap {
    shunt_arena *arena;
    shunt_paths paths;
    bool partial; /* something in common is left out */
    bool failed;  /* memory ran out */
} shunt_overlap;

/* Adds what two canonical patterns have in common. */
void shunt_overlap_patterns(shunt_overlap *overlap, shunt_str a, shunt_str b);

/* Adds what a canonical pattern has in common with the rules. If that is all of it, just the pattern is added. */
void shunt_overlap_rules(shunt_overlap *overlap, shunt_str path, const shunt_pattern *rules);

#endif
