/* The JSON documents inside a znode's simple fields, cut down to the members that shunt reads. Threads: any. */
#ifndef SHUNT_ROUTING_SOURCE_REDACT_JSON_H
#define SHUNT_ROUTING_SOURCE_REDACT_JSON_H

#include "common/base/buf.h"

/* The members to keep, as in "routing{useFixedReplica,segmentPrunerTypes}", where "*" is any name. A name without
 * braces keeps a single value, and a name that ends in "!" keeps a map from SQL to SQL, less its literals. An array is
 * passed through, and the shape applies to its items. */
typedef shunt_str shunt_shape;

/* Whether the shape keeps this member. If so, *inner is the shape of its value: absent for a single value. */
bool shunt_shape_keeps(shunt_shape shape, shunt_str name, shunt_shape *inner);

/* Adds the cut document as a JSON string. Text that is not JSON stays so. A value of the wrong type keeps only its
 * type, so the document fails to be read where it did before. */
void shunt_redact_document(shunt_buf *out, shunt_str text, shunt_shape shape);

#endif
