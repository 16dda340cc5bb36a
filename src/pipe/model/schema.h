/* A request to create a database or some series, kept as the pieces of the statements that will forward it. */
#ifndef SHUNT_PIPE_MODEL_SCHEMA_H
#define SHUNT_PIPE_MODEL_SCHEMA_H

#include "common/base/arena.h"
#include "common/base/buf.h"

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

/* The item's texts are borrowed. False if memory ran out. */
bool shunt_creation_add(shunt_creation *creation, shunt_schema_item item);
void shunt_creation_fini(shunt_creation *creation);

/* Appends the statement that creates the items. Only aligned series can be created more than one at a time. */
void shunt_creation_to_sql(shunt_buf *out, shunt_schema_kind kind, const shunt_schema_item *items, size_t count);

#endif
