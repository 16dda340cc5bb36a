/* The statements that become changes: deletions, times to live, ALTER TIMESERIES and templates. */
#ifndef SHUNT_PIPE_CORE_CHANGE_STATEMENTS_H
#define SHUNT_PIPE_CORE_CHANGE_STATEMENTS_H

#include "pipe/core/parser.h"
#include "pipe/model/change.h"

/* From the start of a statement. False, with the parser where it was, if it is of another kind. */
bool shunt_parse_change(shunt_parser *parser, shunt_change *change);

#endif
