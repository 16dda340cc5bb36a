/* The body of the table model's insertTablet. Unlike the tree model's, its values are a list for each row. */
#ifndef SHUNT_PIPE_LISTENERS_REST_TABLE_H
#define SHUNT_PIPE_LISTENERS_REST_TABLE_H

#include "pipe/model/insert.h"

/* Fills an empty insert, which owns what it points to. A refusal leaves it empty. */
SHUNT_MUST_CHECK shunt_code shunt_rest_read_table(shunt_str body, shunt_precision precision, shunt_insert *insert,
                                                  shunt_error *err);

#endif
