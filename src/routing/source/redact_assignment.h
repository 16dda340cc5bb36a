/* An ideal state or external view, cut down to what shunt reads. Its text may be hundreds of megabytes, so it passes
 * from the scanner to a compressor piece by piece. Threads: any. */
#ifndef SHUNT_ROUTING_SOURCE_REDACT_ASSIGNMENT_H
#define SHUNT_ROUTING_SOURCE_REDACT_ASSIGNMENT_H

#include "common/base/buf.h"
#include "common/base/error.h"

/* Fills an empty `out` with JSON, or with gzip if that would be long. Errors: those of the bytes; SHUNT_ERR_NO_MEMORY.
 */
SHUNT_MUST_CHECK shunt_status shunt_redact_assignment(shunt_str name, shunt_str bytes, shunt_buf *out);

#endif
