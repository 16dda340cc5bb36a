/* Single points, and numbers of one type as another. Threads: any. */
#ifndef SHUNT_PIPE_MODEL_POINT_H
#define SHUNT_PIPE_MODEL_POINT_H

#include "pipe/model/rows.h"

/* A copy of one value with its series and time. Zero-initialised, it is empty. */
typedef struct shunt_held_point {
    shunt_entry row; /* points into `bytes`; has no points while it is empty */
    shunt_buf bytes;
} shunt_held_point;

/* Holds a cell of the row at which `rows` stands. If memory runs out, the point is empty. */
void shunt_held_point_set(shunt_held_point *point, const shunt_rows *rows, size_t column);

/* The name and the value of one that is not empty. */
shunt_cell shunt_held_point_cell(const shunt_held_point *point);

/* Appends the wire form of the same number in another of the four numeric types. False if it does not fit exactly. */
bool shunt_number_convert(shunt_value value, shunt_type to, shunt_buf *out);

/* Divides an entry of one column into the points that fit the type exactly, converted, and the others. A table's rows
 * of nulls go with the first. False if memory ran out. */
bool shunt_column_convert(const shunt_entry *column, shunt_type to, shunt_arena *arena, shunt_entry *converted,
                          shunt_entry *rest);

#endif
