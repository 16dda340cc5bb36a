/* What the table dialect's statements need of the gateway: the definition of a table, for an INSERT, and refusals for
 * what the catalogue knows to be wrong.
 *
 * The target may have tables that the gateway has never heard of. So a statement is never refused for a table's
 * absence, unless it cannot be read without it. Threads: the loop's. */
#ifndef SHUNT_PIPE_GATEWAY_TABLE_STATEMENTS_H
#define SHUNT_PIPE_GATEWAY_TABLE_STATEMENTS_H

#include "pipe/core/statement.h"
#include "pipe/gateway/parts.h"

/* Reads the rest of an INSERT that has a `table`, and hands its rows to the intake. */
SHUNT_MUST_CHECK shunt_code shunt_gateway_insert_into_table(shunt_gateway *gateway, shunt_statement *statement,
                                                            shunt_ticket *ticket, shunt_error *err);
SHUNT_MUST_CHECK shunt_code shunt_gateway_check_table_change(shunt_gateway *gateway, shunt_statement *statement,
                                                             shunt_error *err);
/* Runs USE, SET SQL_DIALECT, and the statements that show what they set. */
SHUNT_MUST_CHECK shunt_code shunt_gateway_run_in_session(const shunt_statement *statement, shunt_dialect *dialect,
                                                         shunt_outcome *outcome, shunt_error *err);

#endif
