/* A request to create a database or some series, kept as the pieces of the statements that will forward it. */
#ifndef SHUNT_IOTDB_SCHEMA_H
#define SHUNT_IOTDB_SCHEMA_H

#include "base/arena.h"
#include "iotdb/thrift.h"

typedef enum shunt_schema_kind {
    SHUNT_SCHEMA_DATABASE,
    SHUNT_SCHEMA_SERIES,
    SHUNT_SCHEMA_ALIGNED /* series of one device */
} shunt_schema_kind;

typedef struct shunt_schema_item {
    shunt_str path;    /* the database or the device, canonical */
    shunt_str name;    /* the measurement, canonical; empty for a database */
    shunt_str clauses; /* what follows the name in a statement, such as "INT32 encoding=RLE TAGS('a'='b')" */
} shunt_schema_item;

/* Zero-initialised, it is empty. */
typedef struct shunt_creation {
    shunt_schema_kind kind;
    shunt_schema_item *items;
    size_t count, capacity;
    shunt_arena arena;
} shunt_creation;

typedef enum shunt_schema_call {
    SHUNT_SET_STORAGE_GROUP,
    SHUNT_CREATE_TIMESERIES,
    SHUNT_CREATE_MULTI_TIMESERIES,
    SHUNT_CREATE_ALIGNED_TIMESERIES
} shunt_schema_call;

/* The item's texts are borrowed. False if memory ran out. */
bool shunt_creation_add(shunt_creation *creation, shunt_schema_item item);
void shunt_creation_fini(shunt_creation *creation);

/* Reads and checks the arguments of a call. The result points into the frame. */
shunt_code shunt_creation_read(shunt_creation *creation, shunt_schema_call call, shunt_thrift *thrift,
                               shunt_error *err);

/* Appends the statement that creates the items. Only aligned series can be created more than one at a time. */
void shunt_creation_to_sql(shunt_buf *out, shunt_schema_kind kind, const shunt_schema_item *items, size_t count);

#endif
