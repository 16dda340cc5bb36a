/* IoTDB's calls that do what a statement does: deletions, templates and last values. Each is turned into its
 * statement, so that there is one way to check and run it. Every name is checked before it goes into the text. */
#ifndef SHUNT_PIPE_WIRE_STATEMENT_CALLS_H
#define SHUNT_PIPE_WIRE_STATEMENT_CALLS_H

#include "pipe/wire/thrift.h"

typedef enum shunt_statement_call {
    SHUNT_CALL_DELETE_DATA,
    SHUNT_CALL_DELETE_SERIES,
    SHUNT_CALL_DELETE_DATABASES,
    SHUNT_CALL_CREATE_TEMPLATE,
    SHUNT_CALL_DROP_TEMPLATE,
    SHUNT_CALL_SET_TEMPLATE,
    SHUNT_CALL_UNSET_TEMPLATE,
    SHUNT_CALL_ACTIVATE_TEMPLATE,
    SHUNT_CALL_LAST,
    SHUNT_CALL_LAST_OF_DEVICE,
    SHUNT_CALL_LAST_BELOW
} shunt_statement_call;

/* Reads the arguments of a call, and appends its statement. That is empty if the call names no path. */
SHUNT_MUST_CHECK shunt_code shunt_call_to_statement(shunt_buf *sql, shunt_statement_call call, shunt_thrift *thrift,
                                                    shunt_error *err);

#endif
