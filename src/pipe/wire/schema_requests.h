/* IoTDB's four calls that create a database or series. */
#ifndef SHUNT_PIPE_WIRE_SCHEMA_REQUESTS_H
#define SHUNT_PIPE_WIRE_SCHEMA_REQUESTS_H

#include "pipe/model/schema.h"
#include "pipe/wire/thrift.h"

typedef enum shunt_schema_call {
    SHUNT_SET_STORAGE_GROUP,
    SHUNT_CREATE_TIMESERIES,
    SHUNT_CREATE_MULTI_TIMESERIES,
    SHUNT_CREATE_ALIGNED_TIMESERIES
} shunt_schema_call;

/* Appends "INT32 encoding=RLE compressor=LZ4" for the numbers by which calls give these. */
SHUNT_MUST_CHECK shunt_code shunt_series_kind_to_sql(shunt_buf *out, int32_t type, uint32_t encoding,
                                                     uint32_t compressor, shunt_error *err);

/* Reads and checks the arguments of a call. The result points into the frame. */
SHUNT_MUST_CHECK shunt_code shunt_creation_read(shunt_creation *creation, shunt_schema_call call, shunt_thrift *thrift,
                                                shunt_error *err);

#endif
