/* The IoTDB sink's calls in the table model, which have a session of their own, in that dialect.
 *
 * A call's rows become a request for each tablet, and its answer is the most hopeful of their refusals. A tablet goes
 * to the database that the session is using, so a USE is always answered before a tablet follows it. A database that
 * the target lacks is created, as IoTDB's own pipes do.
 *
 * Threads: the sink's. */
#ifndef SHUNT_PIPE_SINKS_IOTDB_TABLES_H
#define SHUNT_PIPE_SINKS_IOTDB_TABLES_H

#include "pipe/client/session.h"
#include "pipe/sinks/sink.h"

/* Zero-initialised, it is closed. Open `session` before the first call. */
typedef struct shunt_iotdb_tables {
    shunt_session session;
    shunt_buf database; /* that the session is using; may be empty */
    /* The requests that were not yet reported on; those before `answered` have their answer. */
    struct shunt_table_request *requests;
    size_t first, answered, count, capacity;
    shunt_buf message; /* of the last report */
} shunt_iotdb_tables;

/* With a `level`, tablets may be compressed; *compressed is set if one is. */
SHUNT_MUST_CHECK shunt_status shunt_iotdb_tables_send(shunt_iotdb_tables *tables, const shunt_sink_call *call,
                                                      const int *level, bool *compressed, shunt_error *err);
/* A conflict of types is put in the words of shunt_mismatch_write(). */
SHUNT_MUST_CHECK shunt_status shunt_iotdb_tables_report(shunt_iotdb_tables *tables, const shunt_sink_call *call,
                                                        shunt_reply_status *answer, shunt_error *err);
void shunt_iotdb_tables_close(shunt_iotdb_tables *tables);

#endif
