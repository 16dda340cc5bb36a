/* The config of a logical table: one name for several physical tables. It never changes once parsed. */
#ifndef SHUNT_ROUTING_CORE_CONFIG_LOGICAL_TABLE_H
#define SHUNT_ROUTING_CORE_CONFIG_LOGICAL_TABLE_H

#include "routing/helix/znrecord.h"

/* Table names have their type suffix, and are NUL-terminated. */
typedef struct shunt_logical_table {
    const shunt_str *tables; /* sorted as Java sorts */
    size_t table_count;
    bool hybrid;                      /* it names both reference tables */
    const shunt_str *boundary_tables; /* the offline tables whose least boundary is its own */
    size_t boundary_table_count;
    int64_t timeout_ms;
    shunt_fields overrides;
} shunt_logical_table;

/* The config lives in the arena, and keeps nothing of the record. */
SHUNT_MUST_CHECK shunt_status shunt_logical_table_parse(const shunt_znrecord *record, shunt_arena *arena,
                                                        const shunt_logical_table **out, shunt_error *err);

#endif
