/* Gzip's CRC-32, put together from pieces, so that text which was summed once need not be read again. */
#ifndef SHUNT_COMMON_BASE_CRC_H
#define SHUNT_COMMON_BASE_CRC_H

#include <stddef.h>
#include <stdint.h>

typedef struct shunt_crc_piece {
    uint32_t crc;
    uint32_t shift; /* what its length does to the CRC of the text before it */
} shunt_crc_piece;

/* The CRC of a text that goes on with these bytes. That of the empty text is 0. */
uint32_t shunt_crc_add(uint32_t crc, const char *text, size_t len);

/* The piece for `len` bytes with this CRC. */
shunt_crc_piece shunt_crc_piece_of(uint32_t crc, uint64_t len);

/* The CRC of a text that goes on with this piece. */
uint32_t shunt_crc_join(uint32_t crc, shunt_crc_piece piece);

#endif
