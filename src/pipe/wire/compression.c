#include <isa-l/igzip_lib.h>
#include <lz4.h>
#include <lzma.h>
#include <snappy-c.h>
#include <stdlib.h>
#include <zstd.h>

#include "pipe/wire/encoding.h"

/* Each returns whether the input gave exactly `len` bytes. */
typedef bool decompressor(shunt_str in, char *out, size_t len);

static bool from_snappy(shunt_str in, char *out, size_t len)
{
    size_t made = len;
    return snappy_uncompress(in.ptr, in.len, out, &made) == SNAPPY_OK && made == len;
}

static bool from_gzip(shunt_str in, char *out, size_t len)
{
    struct inflate_state *state = malloc(sizeof *state);
    if (state == NULL) {
        return false;
    }
    isal_inflate_init(state);
    state->crc_flag = ISAL_GZIP;
    state->next_in = (uint8_t *)in.ptr;
    state->avail_in = (uint32_t)in.len;
    state->next_out = (uint8_t *)out;
    state->avail_out = (uint32_t)len;
    bool whole =
        isal_inflate(state) == ISAL_DECOMP_OK && state->block_state == ISAL_BLOCK_FINISH && state->avail_out == 0;
    free(state);
    return whole;
}

static bool from_lz4(shunt_str in, char *out, size_t len)
{
    return LZ4_decompress_safe(in.ptr, out, (int)in.len, (int)len) == (int)len;
}

static bool from_zstd(shunt_str in, char *out, size_t len)
{
    return ZSTD_decompress(out, len, in.ptr, in.len) == len;
}

static bool from_xz(shunt_str in, char *out, size_t len)
{
    uint64_t memory_limit = SHUNT_MAX_PLAIN_BYTES;
    size_t taken = 0, made = 0;
    return lzma_stream_buffer_decode(&memory_limit, 0, NULL, (const uint8_t *)in.ptr, &taken, in.len, (uint8_t *)out,
                                     &made, len) == LZMA_OK &&
           made == len;
}

shunt_code shunt_unpack(unsigned compressor, shunt_str *bytes, size_t len, shunt_buf *room, shunt_error *err)
{
    static decompressor *const by_code[] = {
        [1] = from_snappy, [2] = from_gzip, [7] = from_lz4, [8] = from_zstd, [9] = from_xz};
    if (compressor >= SHUNT_COUNT(by_code) || by_code[compressor] == NULL) {
        return shunt_refuse(err, SHUNT_CODE_UNSUPPORTED, "the compressor %u is not supported", compressor);
    }
    if (len > SHUNT_MAX_PLAIN_BYTES) {
        return shunt_refuse(err, SHUNT_CODE_FAILED, "a compressed tablet must state a length of at most %d bytes",
                            SHUNT_MAX_PLAIN_BYTES);
    }
    shunt_buf_clear(room);
    char *out = shunt_buf_reserve(room, len);
    if (out == NULL) {
        return shunt_refuse_memory(err);
    }
    if (!by_code[compressor](*bytes, out, len)) {
        return shunt_refuse(err, SHUNT_CODE_FAILED, "a compressed tablet does not hold the %zu bytes that it announces",
                            len);
    }
    *bytes = (shunt_str){out, len};
    return SHUNT_CODE_OK;
}

shunt_code shunt_decompress(unsigned compressor, shunt_str *bytes, shunt_buf *room, shunt_error *err)
{
    if (compressor == 0) {
        return SHUNT_CODE_OK;
    }
    size_t len = bytes->len >= 4 ? shunt_load_be32(bytes->ptr + bytes->len - 4) : SIZE_MAX;
    bytes->len -= SHUNT_MIN(bytes->len, 4);
    return shunt_unpack(compressor, bytes, len, room, err);
}
