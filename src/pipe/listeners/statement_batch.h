/* The statements of one executeBatchStatement, which is behind JDBC's executeBatch.
 *
 * They all run at once and in order, so their writes share a sync. As in IoTDB, one that fails does not stop the
 * others. Threads: the loop's. */
#ifndef SHUNT_PIPE_LISTENERS_STATEMENT_BATCH_H
#define SHUNT_PIPE_LISTENERS_STATEMENT_BATCH_H

#include "pipe/listeners/service.h"

typedef struct shunt_statement_batch shunt_statement_batch;

/* Runs the `count` statements that `thrift` stands at. NULL if memory ran out, and then none has run. If *queued is
 * set, the ticket is answered once they all are. */
shunt_statement_batch *shunt_statement_batch_run(shunt_service *service, shunt_thrift *thrift, size_t count,
                                                 const shunt_zone *zone, shunt_dialect *dialect, shunt_ticket *ticket,
                                                 bool *queued);

/* Writes its status: success, or else one for each statement. */
void shunt_statement_batch_write(const shunt_statement_batch *batch, shunt_thrift_writer *writer, int id);

/* It must not be waiting for the intake. NULL is allowed. */
void shunt_statement_batch_free(shunt_statement_batch *batch);

#endif
