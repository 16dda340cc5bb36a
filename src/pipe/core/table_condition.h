/* The condition of a DELETE in the table dialect. It is multiplied out into alternatives, each of which is a selector
 * and a range of times, so that it can be cut to a pipe and applied to rejects and last values. Dates and now() become
 * numbers here, so a deletion that is delivered late deletes what it meant. Threads: any. */
#ifndef SHUNT_PIPE_CORE_TABLE_CONDITION_H
#define SHUNT_PIPE_CORE_TABLE_CONDITION_H

#include "pipe/core/table_names.h"
#include "pipe/model/change.h"

/* Takes WHERE and a condition, if they are there. Sets the paths, the name and the clauses of a change that has its
 * kind. */
void shunt_parse_table_condition(shunt_parser *parser, shunt_str table, shunt_change *change);

#endif
