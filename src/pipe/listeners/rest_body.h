/* The JSON bodies of IoTDB's REST service. They are read in place, so memory follows the size of the body. */
#ifndef SHUNT_PIPE_LISTENERS_REST_BODY_H
#define SHUNT_PIPE_LISTENERS_REST_BODY_H

#include "pipe/model/insert.h"

typedef enum shunt_rest_call {
    SHUNT_REST_TABLET_V1,
    SHUNT_REST_TABLET,
    SHUNT_REST_RECORDS,
    SHUNT_REST_TABLE
} shunt_rest_call;

/* Fills an empty insert, which owns what it points to. Only SHUNT_CODE_METADATA leaves anything to write: some cells
 * were of the wrong kind, and the rest is there. SHUNT_CODE_BAD_PARAMETER means that the body is not a JSON object. */
SHUNT_MUST_CHECK shunt_code shunt_rest_read_insert(shunt_rest_call call, shunt_str body, shunt_precision precision,
                                                   shunt_insert *insert, shunt_error *err);

/* Appends the member "sql". Unless `database` is NULL, that member is appended to it, if it is there. */
SHUNT_MUST_CHECK shunt_code shunt_rest_read_statement(shunt_str body, shunt_buf *sql, shunt_buf *database,
                                                      shunt_error *err);

#endif
