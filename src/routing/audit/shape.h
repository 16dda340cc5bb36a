/* A query's shape: its text with a ? for each value, and one for a whole list. Layout and comments make no difference.
 *
 * The units and formats that time functions take are a part of the shape, since they change what is pruned. */
#ifndef SHUNT_ROUTING_AUDIT_SHAPE_H
#define SHUNT_ROUTING_AUDIT_SHAPE_H

#include "common/base/buf.h"

/* Appends the shape. With `as_key`, words are in lower case, so that shapes can be compared. */
void shunt_shape_write(shunt_str sql, bool as_key, shunt_buf *out);

/* What is wrong with a text that did not parse, as far as its tokens tell. */
bool shunt_sql_is_redacted(shunt_str sql);
bool shunt_sql_ends_early(shunt_str sql);

#endif
