/* IoTDB's eight insert requests, from Thrift to an insert and back.
 *
 * A decoded insert has passed every check of model/insert.h. Threads: a decoder belongs to one. */
#ifndef SHUNT_PIPE_WIRE_REQUESTS_H
#define SHUNT_PIPE_WIRE_REQUESTS_H

#include "pipe/model/insert.h"
#include "pipe/model/table_rows.h"
#include "pipe/wire/thrift.h"

typedef enum shunt_insert_call {
    SHUNT_INSERT_RECORD,
    SHUNT_INSERT_STRING_RECORD,
    SHUNT_INSERT_RECORDS,
    SHUNT_INSERT_STRING_RECORDS,
    SHUNT_INSERT_RECORDS_OF_ONE_DEVICE,
    SHUNT_INSERT_STRING_RECORDS_OF_ONE_DEVICE,
    SHUNT_INSERT_TABLET,
    SHUNT_INSERT_TABLETS
} shunt_insert_call;

/* A list of names that the current request has brought already. */
typedef struct shunt_known_names {
    shunt_str wire; /* as it was sent, head included */
    shunt_measurements names;
    uint64_t request;
} shunt_known_names;

/* Zero it and set `precision`. It keeps its memory from one request to the next. */
typedef struct shunt_decoder {
    shunt_precision precision;
    shunt_str database; /* set before each call: the session's, for rows of a table */
    shunt_insert insert;
    shunt_buf scratch, plain_times, plain_values;
    uint64_t request;
    shunt_known_names known[256]; /* by hash; a collision only costs a second check */
} shunt_decoder;

/* Reads and checks the arguments of a call. The result, `decoder->insert`, points into the frame and lasts until the
 * next call. Any refusal covers the whole request. */
SHUNT_MUST_CHECK shunt_code shunt_decoder_read(shunt_decoder *decoder, shunt_insert_call call, shunt_thrift *thrift,
                                               shunt_error *err);

/* Frees its memory. It may be used again. */
void shunt_decoder_fini(shunt_decoder *decoder);

/* Appends the frame of one call, in the binary protocol, that inserts these entries. They must agree in `aligned` and
 * `form`, and loose rows must be untyped throughout. Only a row that goes alone keeps its empty strings. */
void shunt_request_write(shunt_buf *out, int64_t session, const shunt_entry *entries, size_t count);

/* Appends the insertTablet for a table of the session's database. If `level` is not NULL and it gains by that, it is
 * compressed with zstd. Returns whether it is. */
bool shunt_request_write_table(shunt_buf *out, int64_t session, const shunt_table_rows *tablet, const int *level);

/* About how many bytes the entry adds to a request. */
static inline size_t shunt_request_size(const shunt_entry *entry)
{
    return entry->device.len + entry->names.packed.len + entry->values.len + (size_t)entry->rows * 8 + 16;
}

/* Appends an insertTablet that is compressed with zstd. False, with nothing appended, if that would not make it
 * smaller. */
bool shunt_request_write_compressed(shunt_buf *out, int64_t session, const shunt_entry *tablet, int level);

#endif
