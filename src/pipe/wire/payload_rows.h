/* What the readers of MQTT payloads share: one insert that the rows of many publishes go into, and values from text.
 *
 * Invariant: the insert's entries have passed every check of model/insert.h. Threads: the decoder's. */
#ifndef SHUNT_PIPE_WIRE_PAYLOAD_ROWS_H
#define SHUNT_PIPE_WIRE_PAYLOAD_ROWS_H

#include "pipe/wire/requests.h"

/* The bytes of all the publishes must stay in place for as long as this is used. */
typedef struct shunt_payload_rows {
    shunt_insert *insert;
    shunt_buf *text, *names, *values; /* the decoder's scratch memory */
    shunt_time_context clock;
    shunt_str last_device;     /* canonical */
    shunt_str last_names_text; /* a list with these bytes need not be read again */
    shunt_measurements last_names;
} shunt_payload_rows;

/* Empties the decoder's insert. `zone` is that of a date without an offset. */
shunt_payload_rows shunt_payload_rows_begin(shunt_decoder *decoder, const shunt_zone *zone);

/* Moves what a buffer holds to the insert's arena. Absent if memory ran out. */
shunt_str shunt_payload_keep(shunt_payload_rows *rows, shunt_buf *bytes);

/* Appends to `values` what the text stands for in this type, as a row holds it. False if the type cannot hold it. */
bool shunt_payload_put_value(shunt_payload_rows *rows, shunt_type type, shunt_str text);

/* Adds a row whose device, names and time are set, and whose values are in `values`. */
SHUNT_MUST_CHECK shunt_code shunt_payload_add_row(shunt_payload_rows *rows, shunt_entry row, shunt_error *err);

#endif
