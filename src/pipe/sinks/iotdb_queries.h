/* What the IoTDB sink asks of its target: whether a point is still there, and what types series have.
 *
 * Threads: the sink's. */
#ifndef SHUNT_PIPE_SINKS_IOTDB_QUERIES_H
#define SHUNT_PIPE_SINKS_IOTDB_QUERIES_H

#include "pipe/client/session.h"
#include "pipe/sinks/sink.h"

/* As a sink's `recall`, for those of the witnesses that are of the session's model. */
SHUNT_MUST_CHECK shunt_status shunt_iotdb_recall(shunt_session *session, bool is_table, shunt_witness *const *witnesses,
                                                 size_t count, shunt_error *err);

/* The two halves of a call that compares. */
SHUNT_MUST_CHECK shunt_status shunt_iotdb_post_comparison(shunt_session *session, shunt_str creation, shunt_error *err);
SHUNT_MUST_CHECK shunt_status shunt_iotdb_await_comparison(shunt_session *session, shunt_str creation,
                                                           shunt_reply_status *answer, shunt_error *err);

/* The two halves of a survey. The answer's message is kept in `text`. */
SHUNT_MUST_CHECK shunt_status shunt_iotdb_post_survey(shunt_session *session, const shunt_sink_call *call,
                                                      shunt_error *err);
SHUNT_MUST_CHECK shunt_status shunt_iotdb_await_survey(shunt_session *session, const shunt_mismatch *survey,
                                                       shunt_buf *text, shunt_reply_status *answer, shunt_error *err);

#endif
