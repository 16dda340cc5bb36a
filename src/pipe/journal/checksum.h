/* CRC-32C, the checksum of all that the gateway stores. */
#ifndef SHUNT_PIPE_JOURNAL_CHECKSUM_H
#define SHUNT_PIPE_JOURNAL_CHECKSUM_H

#include <isa-l/crc.h>
#include <stddef.h>
#include <stdint.h>

static inline uint32_t shunt_crc32c(const void *bytes, size_t len)
{
    return ~crc32_iscsi((unsigned char *)bytes, (int)len, ~0U);
}

#endif
