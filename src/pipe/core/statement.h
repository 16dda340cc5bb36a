/* The statements that a gateway understands. Parsing does no I/O and reads no clock. Threads: any. */
#ifndef SHUNT_PIPE_CORE_STATEMENT_H
#define SHUNT_PIPE_CORE_STATEMENT_H

#include "pipe/core/attributes.h"
#include "pipe/core/query.h"
#include "pipe/core/record.h"

/* Those that change a pipe come first, then those that show. */
typedef enum shunt_verb {
    SHUNT_CREATE_PIPE,
    SHUNT_ALTER_PIPE,
    SHUNT_START_PIPE,
    SHUNT_STOP_PIPE,
    SHUNT_DROP_PIPE,
    SHUNT_RESEND_REJECTS,
    SHUNT_DROP_REJECTS,
    SHUNT_SHOW_REJECTS,
    SHUNT_SHOW_PIPES, /* all, or the one that is named */
    SHUNT_SHOW_PIPES_SHARING_SINK,
    SHUNT_SHOW_DATANODES,
    SHUNT_SHOW_URLS,
    SHUNT_SHOW_VERSION,
    SHUNT_SHOW_CURRENT_DATABASE,
    SHUNT_SHOW_CURRENT_DIALECT,
    SHUNT_SET_SESSION, /* USE, SET SQL_DIALECT */
    SHUNT_SHOW_MQTT_REJECTS,
    SHUNT_DROP_MQTT_REJECTS,
    SHUNT_ASK_CATALOGUE,
    SHUNT_WRITE_RECORD,
    SHUNT_FLUSH
} shunt_verb;

typedef enum shunt_edit { SHUNT_EDIT_NONE, SHUNT_EDIT_MODIFY, SHUNT_EDIT_REPLACE } shunt_edit;

typedef struct shunt_statement {
    shunt_verb verb;
    shunt_str name;     /* of a pipe, followed by a NUL; or absent */
    bool conditional;   /* IF EXISTS, IF NOT EXISTS */
    bool forced;        /* FORCE */
    bool summary;       /* SUMMARY */
    shunt_str matching; /* the patterns after MATCHING; or absent */
    shunt_edit edits[SHUNT_CLAUSES];
    shunt_attributes clauses[SHUNT_CLAUSES];
    shunt_record record;
    shunt_catalogue_query query;
    shunt_dialect dialect; /* the session's, once the statement has run */
    /* An INSERT of the table dialect is read only up to its table: see shunt_statement_read_rows(). */
    shunt_str table;
    shunt_parser rest;
    shunt_arena arena;
} shunt_statement;

/* The statement points into the text. Call shunt_statement_fini() even if it is refused. */
SHUNT_MUST_CHECK shunt_code shunt_statement_parse(shunt_statement *statement, shunt_str text,
                                                  const shunt_time_context *clock, shunt_error *err);
/* That is for the tree dialect, and this for any. */
SHUNT_MUST_CHECK shunt_code shunt_statement_parse_in(shunt_statement *statement, shunt_str text,
                                                     const shunt_dialect *dialect, const shunt_time_context *clock,
                                                     shunt_error *err);
/* For a statement that has a `table`: reads the rest, as shunt_parse_table_insert() does. A refusal goes to the `err`
 * of the first call, whose `clock` must still be there. */
SHUNT_MUST_CHECK shunt_code shunt_statement_read_rows(shunt_statement *statement, const shunt_table_definition *table,
                                                      shunt_error *shortfall);
/* Gives a CREATE PIPE that the operator wrote, which has no session, the dialect that its source suggests. */
SHUNT_MUST_CHECK shunt_status shunt_statement_choose_dialect(shunt_statement *statement, shunt_error *err);
void shunt_statement_fini(shunt_statement *statement);

/* By its first word: whether it would give rows, and whether its dates would be read in the session's zone. */
bool shunt_statement_is_query(shunt_str text);
bool shunt_statement_needs_zone(shunt_str text);

#endif
