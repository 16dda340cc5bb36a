/* A CRC is a polynomial modulo POLYNOMIAL, with x^0 in the top bit. Each byte that follows multiplies it by x^8. */
#include "helix/crc.h"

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

uint32_t shunt_crc_add(uint32_t crc, const char *text, size_t len)
{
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
