/* Cutting an insert down to the columns and times that a pipe wants. Threads: a filter belongs to one. */
#ifndef SHUNT_PIPE_CORE_ROW_FILTER_H
#define SHUNT_PIPE_CORE_ROW_FILTER_H

#include "pipe/core/pattern.h"
#include "pipe/model/rows.h"
#include "pipe/model/schema.h"

/* Zero it and set `pattern`. It remembers its answer for the last device and the last list of names. */
typedef struct shunt_row_filter {
    const shunt_pattern *pattern;
    shunt_reach reach; /* of the last entry looked at; with SHUNT_REACH_SOME, `columns` says which */
    bool *columns;
    size_t capacity;
    uint32_t taken;
    shunt_str device;
    shunt_buf table; /* the last one, which is remembered from one insert to the next */
    shunt_reach table_reach;
    shunt_binding binding;
    shunt_measurements names, cut_names;
    shunt_rows rows;
} shunt_row_filter;

/* Call it before the first entry of each insert: what it remembers points into the last one. */
static inline void shunt_row_filter_reset(shunt_row_filter *filter)
{
    filter->device = (shunt_str){0};
    filter->names = (shunt_measurements){0};
}

void shunt_row_filter_fini(shunt_row_filter *filter);

/* These return false if memory ran out. This one also sets `reach` and `columns`. */
bool shunt_row_filter_count(shunt_row_filter *filter, const shunt_entry *entry, shunt_span times, uint32_t *points);

/* Replaces the insert's entries with their wanted parts. */
bool shunt_row_filter_apply(shunt_row_filter *filter, shunt_span times, shunt_insert *insert);

/* Drops the items that the pattern does not want. */
void shunt_creation_cut(shunt_creation *creation, const shunt_pattern *pattern);

#endif
