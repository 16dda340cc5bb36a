/* Times as statements write them: 1700000000000, - 5, 2024-02-29T12:00:00+01:00, now() - 1h30m. */
#ifndef SHUNT_PIPE_CORE_TIME_EXPRESSION_H
#define SHUNT_PIPE_CORE_TIME_EXPRESSION_H

#include "pipe/core/parser.h"

/* Takes a date or now(), with any durations that are added or taken away. False if neither stands there. */
bool shunt_parse_date(shunt_parser *parser, int64_t *time);

/* Takes that, an integer, or either in quotes. */
void shunt_parse_time(shunt_parser *parser, int64_t *time);

/* Goes on from after WHERE: comparisons of `time`, with AND between them. False if the condition is of another kind. */
bool shunt_parse_time_condition(shunt_parser *parser, shunt_span *times);

#endif
