/* Turns the encoded and compressed tablets that Java clients send into plain ones.
 *
 * A tablet's times, and its values, never grow past SHUNT_MAX_PLAIN_BYTES. Threads: any. */
#ifndef SHUNT_PIPE_WIRE_ENCODING_H
#define SHUNT_PIPE_WIRE_ENCODING_H

#include "pipe/limits.h"
#include "pipe/model/code.h"
#include "pipe/model/value.h"

/* Reads a column of `rows` values off `in`, and appends its plain form to `out`. */
SHUNT_MUST_CHECK shunt_code shunt_column_decode(shunt_reader *in, unsigned encoding, shunt_type type, uint32_t rows,
                                                shunt_buf *out, shunt_error *err);

/* Replaces *bytes, which end in their plain length, with the plain bytes. Those overwrite `room`. */
SHUNT_MUST_CHECK shunt_code shunt_decompress(unsigned compressor, shunt_str *bytes, shunt_buf *room, shunt_error *err);

/* The same for bytes whose plain length is given apart. They must be compressed. */
SHUNT_MUST_CHECK shunt_code shunt_unpack(unsigned compressor, shunt_str *bytes, size_t len, shunt_buf *room,
                                         shunt_error *err);

#endif
