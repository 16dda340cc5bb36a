/* Reading a file of rejects back, to list them or to send them again. */
#ifndef SHUNT_PIPE_SINKS_REJECT_READER_H
#define SHUNT_PIPE_SINKS_REJECT_READER_H

#include "pipe/sinks/sink.h"
#include "pipe/wire/replies.h"

/* Adds up to `limit` of the pipe's rejects to a result, oldest first, and sets its columns. Threads: any. */
SHUNT_MUST_CHECK shunt_status shunt_rejects_list(const shunt_rejects *rejects, size_t limit, shunt_result *result,
                                                 shunt_error *err);

/* Writes all the rejects of an open sink's pipe to it. Those that it refuses again are kept again. After a failure
 * none is lost. Errors: the sink's; SHUNT_ERR_CORRUPT names a line that cannot be read. */
SHUNT_MUST_CHECK shunt_status shunt_rejects_resend(shunt_sink *sink, shunt_error *err);

#endif
