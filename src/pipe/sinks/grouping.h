/* One call to IoTDB holds entries of one kind: the same form, and the same alignment. Where clients of several kinds
 * take turns, sending in the order of arrival would cost a call for each insert. */
#ifndef SHUNT_PIPE_SINKS_GROUPING_H
#define SHUNT_PIPE_SINKS_GROUPING_H

#include "pipe/model/insert.h"

enum { SHUNT_ENTRY_KINDS = 6 };

static inline unsigned shunt_entry_kind(const shunt_entry *entry)
{
    return 2 * entry->form + entry->aligned;
}

/* Reorders the entries into few runs of one kind, keeping the order within each device. It works in the arena, and
 * returns false if memory ran out. */
bool shunt_entries_group(shunt_entry *entries, size_t count, shunt_arena *arena);

#endif
