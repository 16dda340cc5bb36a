/* The statements that become journal records. Values stay untyped text, as in IoTDB, where a literal takes the type of
 * its series. */
#ifndef SHUNT_PIPE_CORE_WRITE_STATEMENTS_H
#define SHUNT_PIPE_CORE_WRITE_STATEMENTS_H

#include "pipe/core/parser.h"
#include "pipe/core/record.h"

/* These go on from after "INSERT", and from after "CREATE". */
void shunt_parse_insert(shunt_parser *parser, shunt_insert *insert);
void shunt_parse_creation(shunt_parser *parser, shunt_creation *creation);

/* The list in brackets of aligned series, or of a template. */
void shunt_parse_measurements(shunt_parser *parser, shunt_str device, shunt_creation *creation);

#endif
