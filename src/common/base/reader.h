/* The bounded reader behind every wire and disk format.
 *
 * A read past the end sets `failed`, yields zero or empty text, and leaves nothing to read. So a decoder may check
 * once, after a run of reads, as long as it checks before it allocates for a count or loops over one. */
#ifndef SHUNT_COMMON_BASE_READER_H
#define SHUNT_COMMON_BASE_READER_H

#include "common/base/bytes.h"

typedef struct shunt_reader {
    const char *at;
    size_t left;
    bool failed;
} shunt_reader;

static inline shunt_reader shunt_reader_over(shunt_str bytes)
{
    return (shunt_reader){bytes.ptr != NULL ? bytes.ptr : "", bytes.len, false};
}

static inline void shunt_reader_fail(shunt_reader *in)
{
    in->failed = true;
    in->left = 0;
}

static inline shunt_str shunt_reader_take(shunt_reader *in, size_t len)
{
    if (SHUNT_UNLIKELY(len > in->left)) {
        shunt_reader_fail(in);
        return (shunt_str){in->at, 0};
    }
    shunt_str bytes = {in->at, len};
    in->at += len;
    in->left -= len;
    return bytes;
}

static inline uint8_t shunt_reader_u8(shunt_reader *in)
{
    shunt_str bytes = shunt_reader_take(in, 1);
    return bytes.len > 0 ? (uint8_t)bytes.ptr[0] : 0;
}

static inline uint32_t shunt_reader_be32(shunt_reader *in)
{
    shunt_str bytes = shunt_reader_take(in, 4);
    return bytes.len > 0 ? shunt_load_be32(bytes.ptr) : 0;
}

static inline uint64_t shunt_reader_be64(shunt_reader *in)
{
    shunt_str bytes = shunt_reader_take(in, 8);
    return bytes.len > 0 ? shunt_load_be64(bytes.ptr) : 0;
}

/* A 32-bit length, then that many bytes. */
static inline shunt_str shunt_reader_sized(shunt_reader *in)
{
    return shunt_reader_take(in, shunt_reader_be32(in));
}

/* Seven bits to a byte, the lowest first. */
static inline uint64_t shunt_reader_varint(shunt_reader *in)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = shunt_reader_u8(in);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            return value;
        }
    }
    shunt_reader_fail(in);
    return 0;
}

/* What was read since the reader stood at `start`. */
static inline shunt_str shunt_reader_since(const shunt_reader *in, const char *start)
{
    return (shunt_str){start, (size_t)(in->at - start)};
}

#endif
