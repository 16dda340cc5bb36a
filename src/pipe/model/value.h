/* IoTDB's data types, and values in their wire form. */
#ifndef SHUNT_PIPE_MODEL_VALUE_H
#define SHUNT_PIPE_MODEL_VALUE_H

#include "common/base/reader.h"

typedef enum shunt_type {
    SHUNT_TYPE_BOOLEAN = 0,
    SHUNT_TYPE_INT32 = 1,
    SHUNT_TYPE_INT64 = 2,
    SHUNT_TYPE_FLOAT = 3,
    SHUNT_TYPE_DOUBLE = 4,
    SHUNT_TYPE_TEXT = 5,
    SHUNT_TYPE_TIMESTAMP = 8,
    SHUNT_TYPE_DATE = 9,
    SHUNT_TYPE_BLOB = 10,
    SHUNT_TYPE_STRING = 11,
    SHUNT_TYPE_NULL = 0xfe,   /* in rows only */
    SHUNT_TYPE_UNTYPED = 0xff /* in rows only: text that the receiver is to give a type */
} shunt_type;

typedef struct shunt_value {
    shunt_type type;
    shunt_str bytes; /* big-endian for a number; without its length for a byte string */
} shunt_value;

/* "INT32" and so on, or NULL for a code that is not the type of a series. */
const char *shunt_type_name(int64_t code);
bool shunt_type_parse(shunt_str name, shunt_type *type);

/* The bytes that a value of the type takes, or 0 if it has a length before it. */
static inline size_t shunt_type_width(shunt_type type)
{
    static const uint8_t widths[] = {1, 4, 8, 4, 8, 0, 0, 0, 8, 4};
    return type < sizeof widths ? widths[type] : 0;
}

static inline shunt_value shunt_value_read(shunt_reader *in, shunt_type type)
{
    size_t width = shunt_type_width(type);
    if (width == 0 && type != SHUNT_TYPE_NULL) {
        width = shunt_reader_be32(in);
    }
    shunt_str bytes = shunt_reader_take(in, width);
    return (shunt_value){in->failed ? SHUNT_TYPE_NULL : type, bytes};
}

/* Steps over one column of a tablet. */
void shunt_column_skip(shunt_reader *in, shunt_type type, uint32_t rows);

/* Sets or clears the bit of the last row, or of the next, in a null bitmap that is being built. */
void shunt_bitmap_set(shunt_buf *bitmap, size_t row, bool is_null);

/* Reads one column's flag and null bitmap. Empty if it has none. */
static inline shunt_str shunt_bitmap_read(shunt_reader *in, uint32_t rows)
{
    return shunt_reader_take(in, shunt_reader_u8(in) == 1 ? rows / 8 + 1 : 0);
}

/* Appends the value as a row holds it: a type byte, then its wire form. */
void shunt_value_write(shunt_buf *out, shunt_value value);

/* Gives untyped text the type that IoTDB would give a new series. Text that IoTDB would take for a number or a blob
 * and then fail to read stays text. The result may lie in `scratch`, which is overwritten. */
shunt_value shunt_value_infer(shunt_str text, shunt_buf *scratch);

/* Appends a value that has a type, as IoTDB spells it in the answer to SELECT LAST. */
void shunt_value_print(shunt_buf *out, shunt_value value);

/* Replaces what `scratch` holds with the bytes that pairs of hex digits stand for. */
bool shunt_hex_read(shunt_str text, shunt_buf *scratch);

static inline double shunt_value_double(shunt_value value)
{
    double number;
    memcpy(&number, &(uint64_t){shunt_load_be64(value.bytes.ptr)}, sizeof number);
    return number;
}

static inline float shunt_value_float(shunt_value value)
{
    float number;
    memcpy(&number, &(uint32_t){shunt_load_be32(value.bytes.ptr)}, sizeof number);
    return number;
}

/* Of a value that takes 4 or 8 bytes. */
static inline int64_t shunt_value_integer(shunt_value value)
{
    return value.bytes.len == 4 ? (int32_t)shunt_load_be32(value.bytes.ptr) : (int64_t)shunt_load_be64(value.bytes.ptr);
}

static inline void shunt_buf_float(shunt_buf *out, float number)
{
    uint32_t bits;
    memcpy(&bits, &number, sizeof bits);
    shunt_buf_be32(out, bits);
}

static inline void shunt_buf_double(shunt_buf *out, double number)
{
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    shunt_buf_be64(out, bits);
}

#endif
