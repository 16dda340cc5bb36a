/* The dialect of a session, and names as the table dialect writes them: pumps, "Pump 1", plant.pumps. Threads: any. */
#ifndef SHUNT_PIPE_CORE_TABLE_NAMES_H
#define SHUNT_PIPE_CORE_TABLE_NAMES_H

#include "pipe/core/parser.h"
#include "pipe/limits.h"
#include "pipe/model/table.h"

/* Zero-initialised, it is the tree model's. */
typedef struct shunt_dialect {
    bool is_table;
    char database[3 * SHUNT_MAX_DATABASE_CHARACTERS + 1]; /* that the session uses, as a node; may be empty */
} shunt_dialect;

/* Takes a name as a client wrote it. With an empty one, no database is in use. */
SHUNT_MUST_CHECK shunt_code shunt_dialect_use(shunt_dialect *dialect, shunt_str database, shunt_error *err);

/* Moves a buffer's bytes to the parser's arena, and frees it. After a fault the text is empty. */
shunt_str shunt_parser_keep(shunt_parser *parser, shunt_buf *bytes);
/* Takes a character that need not be a token of its own, such as the dot in plant.pumps or the < in time<5. */
bool shunt_parser_accept_char(shunt_parser *parser, char c);
/* Takes a name, and appends it as it is meant: without its quotes. */
void shunt_parse_identifier(shunt_parser *parser, const char *what, shunt_buf *out);

/* These give a column's node, a database's path, and a table's path. */
shunt_str shunt_parse_column_name(shunt_parser *parser);
shunt_str shunt_parse_database(shunt_parser *parser);
shunt_str shunt_parse_table(shunt_parser *parser, const shunt_dialect *dialect);
/* Takes table.column or database.table.column. Gives the table's path, and the column's node in *column. */
shunt_str shunt_parse_table_column(shunt_parser *parser, const shunt_dialect *dialect, shunt_str *column);
/* The path of the database that is in use. */
shunt_str shunt_parser_current_database(shunt_parser *parser, const shunt_dialect *dialect);

#endif
