/* The two things that the IoTDB sink asks of its target: whether a point is still there, and what type a series has.
 *
 * Threads: the sink's. */
#ifndef SHUNT_PIPE_SINKS_IOTDB_QUERIES_H
#define SHUNT_PIPE_SINKS_IOTDB_QUERIES_H

#include "pipe/client/session.h"
#include "pipe/sinks/sink.h"

/* As a sink's `recall`. */
SHUNT_MUST_CHECK shunt_status shunt_iotdb_recall(shunt_session *session, shunt_witness *const *witnesses, size_t count,
                                                 shunt_error *err);

/* The two halves of a call that compares. */
SHUNT_MUST_CHECK shunt_status shunt_iotdb_post_comparison(shunt_session *session, shunt_str creation, shunt_error *err);
SHUNT_MUST_CHECK shunt_status shunt_iotdb_await_comparison(shunt_session *session, shunt_str creation,
                                                           shunt_reply_status *answer, shunt_error *err);

#endif
