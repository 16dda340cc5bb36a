/* Cutting an insert down to the columns and times that a pipe wants. */
#ifndef SHUNT_PIPE_CORE_CUTTER_H
#define SHUNT_PIPE_CORE_CUTTER_H

#include "pipe/core/pattern.h"
#include "pipe/model/rows.h"
#include "pipe/model/schema.h"

/* Zero it and set `pattern`. It remembers its answer for the last device and the last list of names. */
typedef struct shunt_cutter {
    const shunt_pattern *pattern;
    shunt_reach reach; /* of the last entry looked at; with SHUNT_REACH_SOME, `columns` says which */
    bool *columns;
    size_t capacity;
    uint32_t taken;
    shunt_str device;
    shunt_binding binding;
    shunt_measurements names, cut_names;
    shunt_rows rows;
} shunt_cutter;

/* Call it before the first entry of each insert: what it remembers points into the last one. */
static inline void shunt_cutter_forget(shunt_cutter *cutter)
{
    cutter->device = (shunt_str){0};
    cutter->names = (shunt_measurements){0};
}

void shunt_cutter_fini(shunt_cutter *cutter);

/* These return false if memory ran out. This one also sets `reach` and `columns`. */
bool shunt_cutter_count(shunt_cutter *cutter, const shunt_entry *entry, shunt_span times, uint32_t *points);

/* Replaces the insert's entries with their wanted parts. */
bool shunt_cutter_cut(shunt_cutter *cutter, shunt_span times, shunt_insert *insert);

/* Drops the items that the pattern does not want. */
void shunt_creation_cut(shunt_creation *creation, const shunt_pattern *pattern);

#endif
