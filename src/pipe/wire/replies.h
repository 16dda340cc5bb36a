/* What a server answers with: statuses and result sets. */
#ifndef SHUNT_PIPE_WIRE_REPLIES_H
#define SHUNT_PIPE_WIRE_REPLIES_H

#include "common/base/arena.h"
#include "pipe/model/value.h"
#include "pipe/wire/refusal.h"
#include "pipe/wire/thrift.h"

void shunt_reply_status_write(shunt_thrift_writer *writer, int id, const shunt_reply_status *status);

/* Reads the fields of a status. A redirection reads as success, and a status with several failures below it as the one
 * that is most likely to pass, so that a caller who goes by it gives up on nothing too early. */
shunt_reply_status shunt_reply_status_read(shunt_thrift *thrift);

/* What a gateway adds to its answer to a login: a number that is new at each start, or this one if it syncs before it
 * answers. */
#define SHUNT_RUN_KEY "shunt.run"
#define SHUNT_RUN_DURABLE ((uint64_t)INT64_MAX)

typedef struct shunt_result_column {
    const char *name;
    shunt_type type; /* TEXT, INT32 or INT64 */
} shunt_result_column;

/* A table. Zero-initialised, it is no result set at all. */
typedef struct shunt_result {
    const shunt_result_column *columns;
    size_t column_count;
    bool has_time;    /* the first column is IoTDB's time column, which travels apart from the others */
    shunt_str *cells; /* row after row; numbers in decimal; absent for null */
    size_t cell_count, capacity;
    bool failed; /* memory ran out */
    shunt_arena arena;
} shunt_result;

void shunt_result_add(shunt_result *result, shunt_str text);
void shunt_result_add_null(shunt_result *result);
void shunt_result_addf(shunt_result *result, const char *format, ...) SHUNT_PRINTF(2, 3);
void shunt_result_fini(shunt_result *result);

/* Writes the fields that follow the status in the reply to a statement: as a block for the calls that end in V2. */
void shunt_result_write(shunt_thrift_writer *writer, const shunt_result *result, bool as_block);

/* Reads the fields of the reply to a V2 statement. Errors: SHUNT_ERR_CORRUPT; SHUNT_ERR_UNSUPPORTED for a result set of
 * a kind that a gateway does not give. */
SHUNT_MUST_CHECK shunt_status shunt_result_read(shunt_thrift *thrift, shunt_reply_status *status, shunt_result *result,
                                                shunt_error *err);

#endif
