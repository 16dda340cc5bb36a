/* Big-endian integers, in memory that the caller has checked and at the end of a buffer. */
#ifndef SHUNT_COMMON_BASE_BYTES_H
#define SHUNT_COMMON_BASE_BYTES_H

#include <endian.h>

#include "common/base/buf.h"

static inline uint32_t shunt_load_be32(const void *from)
{
    uint32_t value;
    memcpy(&value, from, sizeof value);
    return be32toh(value);
}

static inline uint64_t shunt_load_be64(const void *from)
{
    uint64_t value;
    memcpy(&value, from, sizeof value);
    return be64toh(value);
}

static inline void shunt_store_be32(void *to, uint32_t value)
{
    value = htobe32(value);
    memcpy(to, &value, sizeof value);
}

static inline void shunt_store_be64(void *to, uint64_t value)
{
    value = htobe64(value);
    memcpy(to, &value, sizeof value);
}

/* shunt_buf_append() for hot loops: no call unless the buffer must grow. */
static inline void shunt_buf_put(shunt_buf *buf, const void *bytes, size_t len)
{
    if (len > 0 && len < buf->capacity - buf->len) {
        memcpy(buf->data + buf->len, bytes, len);
        buf->len += len;
    } else {
        shunt_buf_append(buf, bytes, len);
    }
}

static inline void shunt_buf_u8(shunt_buf *buf, uint8_t value)
{
    shunt_buf_put(buf, &value, sizeof value);
}

static inline void shunt_buf_be32(shunt_buf *buf, uint32_t value)
{
    value = htobe32(value);
    shunt_buf_put(buf, &value, sizeof value);
}

static inline void shunt_buf_be64(shunt_buf *buf, uint64_t value)
{
    value = htobe64(value);
    shunt_buf_put(buf, &value, sizeof value);
}

/* A 32-bit length, then the bytes. */
static inline void shunt_buf_sized(shunt_buf *buf, shunt_str bytes)
{
    shunt_buf_be32(buf, (uint32_t)bytes.len);
    shunt_buf_put(buf, bytes.ptr, bytes.len);
}

#endif
