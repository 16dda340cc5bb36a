/* Bytes are fetched one at a time, so that hex needs no buffer. Partition keys are short. */
#include "routing/core/config/partition_hash.h"

static int hex_digit(char c)
{
    c = shunt_ascii_lower(c);
    return c >= '0' && c <= '9' ? c - '0' : c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

bool shunt_hash_input_over(shunt_str text, bool hex, shunt_hash_input *out)
{
    *out = (shunt_hash_input){text.ptr, hex ? text.len / 2 : text.len, hex};
    for (size_t i = 0; hex && i < text.len; i++) {
        if (hex_digit(text.ptr[i]) < 0) {
            return false;
        }
    }
    return !hex || text.len % 2 == 0;
}

static uint8_t byte_at(shunt_hash_input in, size_t at)
{
    return (uint8_t)(in.hex ? hex_digit(in.text[2 * at]) * 16 + hex_digit(in.text[2 * at + 1]) : in.text[at]);
}

static int64_t signed_byte_at(shunt_hash_input in, size_t at)
{
    return (int64_t)(byte_at(in, at) ^ 0x80) - 0x80;
}

/* Up to `width` bytes from `at` on, little-endian. */
static uint64_t word_at(shunt_hash_input in, size_t at, size_t width)
{
    uint64_t word = 0;
    for (size_t i = 0; i < width && at + i < in.len; i++) {
        word |= (uint64_t)byte_at(in, at + i) << (8 * i);
    }
    return word;
}

int32_t shunt_hash_murmur2(shunt_hash_input in)
{
    const uint32_t m = 0x5bd1e995;
    uint32_t h = 0x9747b28c ^ (uint32_t)in.len;
    size_t at = 0;
    for (; at + 4 <= in.len; at += 4) {
        uint32_t k = (uint32_t)word_at(in, at, 4) * m;
        h = (h * m) ^ ((k ^ k >> 24) * m);
    }
    if (at < in.len) {
        h = (h ^ (uint32_t)word_at(in, at, 4)) * m;
    }
    h = (h ^ h >> 13) * m;
    return (int32_t)(h ^ h >> 15);
}

static uint32_t rotate32(uint32_t x, int bits)
{
    return x << bits | x >> (32 - bits);
}

int32_t shunt_hash_murmur3_x86(shunt_hash_input in, int32_t seed)
{
    uint32_t h = (uint32_t)seed;
    for (size_t at = 0; at < in.len; at += 4) {
        h ^= rotate32((uint32_t)word_at(in, at, 4) * 0xcc9e2d51, 15) * 0x1b873593;
        if (at + 4 <= in.len) {
            h = rotate32(h, 13) * 5 + 0xe6546b64;
        }
    }
    h ^= (uint32_t)in.len;
    h = (h ^ h >> 16) * 0x85ebca6b;
    h = (h ^ h >> 13) * 0xc2b2ae35;
    return (int32_t)(h ^ h >> 16);
}

static uint64_t rotate64(uint64_t x, int bits)
{
    return x << bits | x >> (64 - bits);
}

static uint64_t finish64(uint64_t h)
{
    h = (h ^ h >> 33) * 0xff51afd7ed558ccdU;
    h = (h ^ h >> 33) * 0xc4ceb9fe1a85ec53U;
    return h ^ h >> 33;
}

/* In the tail, Java's signed bytes spill their sign into the bytes above them. */
static uint64_t tail_word_at(shunt_hash_input in, size_t at)
{
    uint64_t word = 0;
    for (size_t i = 0; i < 8 && at + i < in.len; i++) {
        word ^= (uint64_t)signed_byte_at(in, at + i) << (8 * i);
    }
    return word;
}

int32_t shunt_hash_murmur3_x64(shunt_hash_input in, int32_t seed)
{
    uint64_t a = 0x9368e53c2f6af274U ^ (uint64_t)(int64_t)seed, b = 0x586dcd208f7cd3fdU ^ (uint64_t)(int64_t)seed;
    uint64_t p = 0x87c37b91114253d5U, q = 0x4cf5ad432745937fU;
    for (size_t at = 0; at < in.len; at += 16) {
        bool whole = at + 16 <= in.len;
        uint64_t u = whole ? word_at(in, at, 8) : tail_word_at(in, at);
        uint64_t v = whole ? word_at(in, at + 8, 8) : tail_word_at(in, at + 8);
        a = (a ^ (rotate64(u * p, 23) * q)) + b;
        b = (rotate64(b, 41) ^ (rotate64(v * q, 23) * p)) + a;
        a = 3 * a + 0x52dce729;
        b = 3 * b + 0x38495ab5;
        p = 5 * p + 0x7b7d159c;
        q = 5 * q + 0x6bce6396;
    }
    b ^= in.len;
    a += b;
    b += a;
    return (int32_t)((finish64(a) + finish64(b)) >> 32);
}

/* The low bits of a product depend only on low bits, so 64-bit arithmetic serves both widths. */
static uint64_t fnv(shunt_hash_input in, uint64_t h, uint64_t prime, bool xor_first)
{
    for (size_t at = 0; at < in.len; at++) {
        h = xor_first ? (h ^ byte_at(in, at)) * prime : (h * prime) ^ byte_at(in, at);
    }
    return h;
}

int32_t shunt_hash_fnv32(shunt_hash_input in, bool xor_first)
{
    return (int32_t)fnv(in, 0x811c9dc5, 0x01000193, xor_first);
}

int64_t shunt_hash_fnv64(shunt_hash_input in, bool xor_first)
{
    return (int64_t)fnv(in, 0xcbf29ce484222325U, 0x100000001b3U, xor_first);
}

int32_t shunt_hash_byte_array(shunt_hash_input in)
{
    uint32_t h = 1;
    for (size_t at = 0; at < in.len; at++) {
        h = 31 * h + (uint32_t)signed_byte_at(in, at);
    }
    return (int32_t)h;
}
