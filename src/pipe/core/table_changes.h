/* The table dialect's statements that become changes: CREATE, ALTER, DROP, COMMENT and DELETE.
 *
 * What ends such a statement is kept as it was written, once it is seen to be well formed; the target judges properties
 * that shunt does not know. Threads: any. */
#ifndef SHUNT_PIPE_CORE_TABLE_CHANGES_H
#define SHUNT_PIPE_CORE_TABLE_CHANGES_H

#include "pipe/core/table_names.h"
#include "pipe/model/change.h"

/* From the start of a statement. False, with the parser where it was, if it is of another kind. *conditional is set by
 * the IF EXISTS or IF NOT EXISTS that is about what the statement creates or drops. */
bool shunt_parse_table_change(shunt_parser *parser, const shunt_dialect *dialect, shunt_change *change,
                              bool *conditional);

/* What the clauses of a change say. */
typedef struct shunt_table_clauses {
    shunt_table_definition table; /* a new table's columns, with the time; or the one that is added or altered */
    shunt_str ttl;                /* milliseconds, INF or DEFAULT; absent if none is given */
} shunt_table_clauses;

/* Reads the clauses of a change whose kind and name are set. */
void shunt_parse_table_clauses(shunt_parser *parser, const shunt_change *change, shunt_table_clauses *out);

#endif
