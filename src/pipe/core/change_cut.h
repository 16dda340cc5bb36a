/* What is left of a change for one pipe: cut to its patterns and times, and renamed by its path rewrite.
 *
 * Invariant: the result reaches no series that the pipe would not send and, where paths are rewritten, nothing outside
 * the new prefix, since the rest of the target belongs to other sites. Threads: any. */
#ifndef SHUNT_PIPE_CORE_CHANGE_CUT_H
#define SHUNT_PIPE_CORE_CHANGE_CUT_H

#include "pipe/model/change.h"
#include "pipe/model/table.h"
#include "shunt/event.h"

typedef struct shunt_scope {
    const shunt_pattern *pattern;
    shunt_span times;
    shunt_str from, to; /* of the rewrite; absent if there is none */
    shunt_site site;
    bool takes_whole_databases; /* of the table model */
} shunt_scope;

typedef struct shunt_cut {
    shunt_change change;
    bool is_empty; /* nothing is to be sent */
    bool partial;  /* a part lies within the scope, but cannot be named without naming more */
} shunt_cut;

/* The result points into the change and the arena. False if memory ran out. */
bool shunt_change_cut(const shunt_change *change, const shunt_scope *scope, shunt_arena *arena, shunt_cut *out);

#endif
