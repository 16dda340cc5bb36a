/* Made-up inserts, as the frames that a client would send. Every value is a DOUBLE reading with two decimals. */
#ifndef SHUNT_DEMO_SAMPLE_INSERT_LOAD_H
#define SHUNT_DEMO_SAMPLE_INSERT_LOAD_H

#include "common/base/buf.h"
#include "common/base/error.h"

typedef struct shunt_load_shape {
    uint32_t devices; /* root.plant.d0 and so on, which take the rows in turn */
    uint32_t rows, names;
    bool tablet; /* of one device */
} shunt_load_shape;

/* Appends one frame, whose times count up from `first_time`. */
SHUNT_MUST_CHECK shunt_status shunt_load_frame(const shunt_load_shape *shape, int64_t first_time, shunt_buf *out,
                                               shunt_error *err);

/* Appends the name "s<number>", with its length before it. */
void shunt_load_name(shunt_buf *out, uint32_t number);

#endif
