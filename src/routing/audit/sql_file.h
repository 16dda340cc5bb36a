/* Cuts the lines of a file of SQL into queries.
 *
 * A query ends at a semicolon, or where a new line cannot go on with it. So queries may also stand one on each line,
 * and a broken one does not take the rest of the file with it. A SET stays with the query that follows. */
#ifndef SHUNT_ROUTING_AUDIT_SQL_FILE_H
#define SHUNT_ROUTING_AUDIT_SQL_FILE_H

#include "common/base/buf.h"
#include "common/base/error.h"

/* Set the first two members, and zero the rest. */
typedef struct shunt_sql_file {
    shunt_status (*take)(void *context, shunt_str sql, uint64_t line, shunt_error *err);
    void *context;

    shunt_buf text;
    struct shunt_sql_progress {
        uint64_t first_line; /* 0 until the first token */
        char quote;          /* that is open, or '*' within a comment */
        size_t depth;
        bool in_set, has_query, has_from, awaits_select;
        bool may_end; /* the last token could be the last of a query */
        bool opens;   /* a SELECT may follow the last token */
        bool closes;  /* the last token is a parenthesis that closes */
    } at;
} shunt_sql_file;

/* Whether the line starts as a query does, comments and parentheses aside. */
bool shunt_sql_line_starts_query(shunt_str line);

/* The text up to where a file would have its first query end. */
shunt_str shunt_sql_first_query(shunt_str text);

SHUNT_MUST_CHECK shunt_status shunt_sql_file_add_line(shunt_sql_file *file, shunt_str line, uint64_t number,
                                                      shunt_error *err);

/* Gives the query that has been begun, if any. Free `text` afterwards. */
SHUNT_MUST_CHECK shunt_status shunt_sql_file_flush(shunt_sql_file *file, shunt_error *err);

#endif
