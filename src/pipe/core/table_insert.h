/* INSERT in the table dialect. The statement does not say which of its columns are tags, nor what types they have, so
 * it is read with the table's definition at hand. Threads: any. */
#ifndef SHUNT_PIPE_CORE_TABLE_INSERT_H
#define SHUNT_PIPE_CORE_TABLE_INSERT_H

#include "pipe/core/table_names.h"
#include "pipe/model/insert.h"

/* Goes on from after the table's name. As in IoTDB, a field whose value does not fit its type is left out and the rest
 * is kept: `shortfall` then says so, and is otherwise left alone. */
void shunt_parse_table_insert(shunt_parser *parser, shunt_str path, const shunt_table_definition *table,
                              shunt_insert *insert, shunt_error *shortfall);

#endif
