/* A Pinot schema, as far as routing reads it. It never changes once parsed. */
#ifndef SHUNT_ROUTING_CORE_CONFIG_SCHEMA_H
#define SHUNT_ROUTING_CORE_CONFIG_SCHEMA_H

#include "routing/core/config/time_format.h"
#include "routing/helix/znrecord.h"

typedef enum shunt_data_type {
    SHUNT_TYPE_OTHER,
    SHUNT_TYPE_INT,
    SHUNT_TYPE_LONG,
    SHUNT_TYPE_FLOAT,
    SHUNT_TYPE_DOUBLE,
    SHUNT_TYPE_BIG_DECIMAL,
    SHUNT_TYPE_BOOLEAN,
    SHUNT_TYPE_TIMESTAMP,
    SHUNT_TYPE_STRING,
    SHUNT_TYPE_BYTES
} shunt_data_type;

typedef struct shunt_schema_column {
    shunt_str name;
    shunt_data_type type;
    bool single_value;
    const shunt_time_format *time; /* NULL unless it has a time spec that shunt can use */
    const char *time_fault;        /* why its time spec cannot be used, or NULL */
} shunt_schema_column;

typedef struct shunt_schema shunt_schema;

/* The schema lives in the arena, and keeps nothing of the record. */
SHUNT_MUST_CHECK shunt_status shunt_schema_parse(const shunt_znrecord *record, const shunt_zone_source *zones,
                                                 shunt_arena *arena, const shunt_schema **out, shunt_error *err);

/* NULL if there is no such column. An exact match wins over one in another case. Takes logarithmic time. */
const shunt_schema_column *shunt_schema_find(const shunt_schema *schema, shunt_str name, bool any_case);

size_t shunt_schema_column_count(const shunt_schema *schema);
const shunt_schema_column *shunt_schema_column_at(const shunt_schema *schema, size_t index);

#endif
