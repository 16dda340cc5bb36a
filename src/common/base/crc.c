/* A CRC is a polynomial modulo POLYNOMIAL, with x^0 in the top bit. Each byte that follows multiplies it by x^8. */
#include "common/base/crc.h"

#include <isa-l/crc.h>

#define POLYNOMIAL 0xedb88320U
#define ONE 0x80000000U

/* The shift for 2^i bytes. Each is the square of the one before, and after 32 they repeat. */
static const uint32_t shifts[32] = {0x00800000, 0x00008000, 0xedb88320, 0xb1e6b092, 0xa06a2517, 0xed627dae, 0x88d14467,
                                    0xd7bbfe6a, 0xec447f11, 0x8e7ea170, 0x6427800e, 0x4d47bae0, 0x09fe548f, 0x83852d0f,
                                    0x30362f1a, 0x7b5a9cc3, 0x31fec169, 0x9fec022a, 0x6c8dedc4, 0x15d6874d, 0x5fde7a4e,
                                    0xbad90e37, 0x2e4e5eef, 0x4eaba214, 0xa8a472c0, 0x429a969e, 0x148d302a, 0xc40ba6d0,
                                    0xc4e22c3c, 0x40000000, 0x20000000, 0x08000000};

static uint32_t multiply(uint32_t a, uint32_t b)
{
    uint32_t product = 0;
    for (; a != 0; a <<= 1) {
        product ^= b & (0U - (a >> 31));
        b = b >> 1 ^ (POLYNOMIAL & (0U - (b & 1)));
    }
    return product;
}

#if defined(__x86_64__)
#include <immintrin.h>

enum { LANES = 4, BLOCK = LANES * sizeof(__m256i) };

/* Folds each block onto the next with carry-less products, which leaves one block that has the CRC of them all.
 * ISA-L does this at half the width unless the processor has AVX-512. */
__attribute__((target("avx2,vpclmulqdq"))) static uint32_t add_blocks(uint32_t crc, const char *text, size_t blocks)
{
    /* x^(8 BLOCK + 32) and x^(8 BLOCK - 32) modulo POLYNOMIAL, moved up a bit. */
    const __m256i shift = _mm256_set_epi64x(0x14a7fe880, 0x1e88ef372, 0x14a7fe880, 0x1e88ef372);
    const __m256i *next = (const __m256i *)(const void *)text;
    __m256i folded[LANES];
    for (size_t i = 0; i < LANES; i++) {
        folded[i] = _mm256_loadu_si256(next++);
    }
    folded[0] ^= _mm256_set_epi64x(0, 0, 0, ~crc);
    while (--blocks > 0) {
#pragma GCC unroll 4
        for (size_t i = 0; i < LANES; i++) {
            folded[i] = _mm256_clmulepi64_epi128(folded[i], shift, 0x00) ^
                        _mm256_clmulepi64_epi128(folded[i], shift, 0x11) ^ _mm256_loadu_si256(next++);
        }
    }
    return crc32_gzip_refl(UINT32_MAX, (const unsigned char *)folded, BLOCK);
}
#endif

uint32_t shunt_crc_add(uint32_t crc, const char *text, size_t len)
{
#if defined(__x86_64__)
    if (len / BLOCK >= 4 && __builtin_cpu_supports("vpclmulqdq") && __builtin_cpu_supports("avx2")) {
        crc = add_blocks(crc, text, len / BLOCK);
        text += len - len % BLOCK;
        len %= BLOCK;
    }
#endif
    return crc32_gzip_refl(crc, (const unsigned char *)text, len);
}

shunt_crc_piece shunt_crc_piece_of(uint32_t crc, uint64_t len)
{
    shunt_crc_piece piece = {crc, ONE};
    for (; len != 0; len &= len - 1) {
        piece.shift = multiply(piece.shift, shifts[__builtin_ctzll(len) % 32]);
    }
    return piece;
}

uint32_t shunt_crc_join(uint32_t crc, shunt_crc_piece piece)
{
    return multiply(crc, piece.shift) ^ piece.crc;
}
