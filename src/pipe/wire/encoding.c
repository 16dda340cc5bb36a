#include "pipe/wire/encoding.h"

enum { PLAIN = 0, RLE = 2, TS_2DIFF = 4, GORILLA = 8 };

/* Most significant bit first. It takes a byte from the reader only when it needs one. */
typedef struct bit_reader {
    shunt_reader *in;
    uint64_t held;
    unsigned count;
} bit_reader;

static inline uint64_t read_few_bits(bit_reader *bits, unsigned count)
{
    for (; bits->count < count; bits->count += 8) {
        bits->held = bits->held << 8 | shunt_reader_u8(bits->in);
    }
    bits->count -= count;
    return bits->held >> bits->count & (((uint64_t)1 << count) - 1);
}

static inline uint64_t read_bits(bit_reader *bits, unsigned count)
{
    if (count <= 56) {
        return read_few_bits(bits, count);
    }
    uint64_t high = read_few_bits(bits, count - 32);
    return high << 32 | read_few_bits(bits, 32);
}

static void store(char *column, size_t row, size_t width, uint64_t value)
{
    if (width == 8) {
        shunt_store_be64(column + row * 8, value);
    } else {
        shunt_store_be32(column + row * 4, (uint32_t)value);
    }
}

static void decode_deltas(shunt_reader *in, size_t width, uint32_t rows, char *out)
{
    for (uint32_t row = 0; row < rows && !in->failed;) {
        uint32_t count = shunt_reader_be32(in), bit_width = shunt_reader_be32(in);
        uint64_t least = width == 8 ? shunt_reader_be64(in) : shunt_reader_be32(in);
        uint64_t value = width == 8 ? shunt_reader_be64(in) : shunt_reader_be32(in);
        if (count >= rows - row || bit_width > width * 8) {
            shunt_reader_fail(in);
            return;
        }
        store(out, row++, width, value);
        for (bit_reader bits = {.in = in}; count > 0; count--) {
            value += least + read_bits(&bits, bit_width);
            store(out, row++, width, value);
        }
    }
}

static void decode_gorilla(shunt_reader *in, size_t width, uint32_t rows, char *out)
{
    unsigned size = (unsigned)width * 8, field = width == 8 ? 6 : 5, significant = size, trailing = 0;
    bit_reader bits = {.in = in};
    uint64_t value = read_bits(&bits, size);
    /* Each turn stores a value and reads the next; the one after the last is the end marker. */
    for (uint32_t row = 0; row < rows && !in->failed; row++) {
        store(out, row, width, value);
        if (read_few_bits(&bits, 1) == 0) {
            continue;
        }
        if (read_few_bits(&bits, 1) == 1) {
            unsigned leading = (unsigned)read_few_bits(&bits, field);
            significant = (unsigned)read_few_bits(&bits, field) + 1;
            if (leading + significant > size) {
                shunt_reader_fail(in);
                return;
            }
            trailing = size - leading - significant;
        }
        value ^= read_bits(&bits, significant) << trailing;
    }
    if (bits.count == 0) {
        shunt_reader_u8(in); /* a stream that ends on a byte boundary is followed by an empty byte */
    }
}

/* Returns how many values the run held. */
static uint64_t decode_run(shunt_reader *in, unsigned bit_width, uint32_t room, char *out)
{
    uint64_t head = shunt_reader_varint(in), count = head >> 1;
    if (head % 2 == 0) {
        bool value = bit_width > 0 && shunt_reader_u8(in) != 0;
        memset(out, value, SHUNT_MIN(count, room));
        return count;
    }
    unsigned in_last_group = shunt_reader_u8(in);
    if (count == 0 || count > UINT32_MAX || in_last_group > 8) {
        return UINT64_MAX;
    }
    shunt_reader groups = shunt_reader_over(shunt_reader_take(in, count * bit_width));
    bit_reader bits = {.in = &groups};
    count = (count - 1) * 8 + in_last_group;
    for (uint32_t i = 0; i < SHUNT_MIN(count, room); i++) {
        out[i] = read_few_bits(&bits, bit_width) != 0;
    }
    return count;
}

static void decode_runs(shunt_reader *in, uint32_t rows, char *out)
{
    for (uint32_t row = 0; row < rows && !in->failed;) {
        shunt_reader runs = shunt_reader_over(shunt_reader_take(in, (uint32_t)shunt_reader_varint(in)));
        unsigned bit_width = shunt_reader_u8(&runs);
        while (runs.left > 0) {
            uint64_t count = bit_width <= 8 ? decode_run(&runs, bit_width, rows - row, out + row) : UINT64_MAX;
            if (count > rows - row) {
                shunt_reader_fail(&runs);
            } else {
                row += (uint32_t)count;
            }
        }
        if (runs.failed) {
            shunt_reader_fail(in);
        }
    }
}

static bool is_supported(unsigned encoding, shunt_type type)
{
    bool number = shunt_type_width(type) >= 4, real = type == SHUNT_TYPE_FLOAT || type == SHUNT_TYPE_DOUBLE;
    return encoding == PLAIN || (encoding == RLE && type == SHUNT_TYPE_BOOLEAN) || (encoding == GORILLA && number) ||
           (encoding == TS_2DIFF && number && !real);
}

shunt_code shunt_column_decode(shunt_reader *in, unsigned encoding, shunt_type type, uint32_t rows, shunt_buf *out,
                               shunt_error *err)
{
    if (!is_supported(encoding, type)) {
        return shunt_refuse(err, SHUNT_CODE_UNSUPPORTED,
                            "the encoding %u is not supported for %s; use the client's default encodings, or PLAIN",
                            encoding, shunt_type_name(type));
    }
    size_t width = shunt_type_width(type);
    if (out->len + (uint64_t)width * rows > SHUNT_MAX_PLAIN_BYTES) {
        return shunt_refuse(err, SHUNT_CODE_FAILED, "the tablet exceeds %d bytes once decoded", SHUNT_MAX_PLAIN_BYTES);
    }
    char *to = shunt_buf_reserve(out, width * rows);
    if (to == NULL) {
        return shunt_refuse_memory(err);
    }
    if (encoding == PLAIN) {
        const char *start = in->at;
        shunt_column_skip(in, type, rows);
        shunt_buf_append(out, start, (size_t)(in->at - start));
    } else {
        if (encoding == RLE) {
            decode_runs(in, rows, to);
        } else if (encoding == TS_2DIFF) {
            decode_deltas(in, width, rows, to);
        } else {
            decode_gorilla(in, width, rows, to);
        }
        out->len += width * rows;
    }
    if (in->failed) {
        return shunt_refuse(err, SHUNT_CODE_FAILED, "an encoded %s column does not hold %u values",
                            shunt_type_name(type), rows);
    }
    return out->failed ? shunt_refuse_memory(err) : SHUNT_CODE_OK;
}
