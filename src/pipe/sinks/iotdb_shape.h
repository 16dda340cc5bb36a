/* Puts entries in a form that any IoTDB stores rightly: a row holds no nulls, typed and untyped values go apart, a
 * tablet is sorted and of bounded size, and no value is large enough to hang the target. Threads: the sink's. */
#ifndef SHUNT_PIPE_SINKS_IOTDB_SHAPE_H
#define SHUNT_PIPE_SINKS_IOTDB_SHAPE_H

#include "pipe/sinks/sink.h"

/* Zero it, and set the first member. */
typedef struct shunt_iotdb_shape {
    int64_t max_value_bytes;
    shunt_rows rows;
    shunt_buf names, values;
} shunt_iotdb_shape;

/* False if memory ran out. */
bool shunt_iotdb_shape_entry(shunt_iotdb_shape *shape, const shunt_entry *entry, shunt_shaper shaper);

/* It may be used again. */
void shunt_iotdb_shape_fini(shunt_iotdb_shape *shape);

#endif
