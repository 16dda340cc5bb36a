/* Hashes, all XXH3. None is cryptographic, and none may be stored. */
#ifndef SHUNT_COMMON_BASE_HASH_H
#define SHUNT_COMMON_BASE_HASH_H

#include "common/base/str.h"

/* For hash tables. Seeded anew in each process where addresses are random, so colliding keys cannot be prepared. */
uint64_t shunt_hash(const void *bytes, size_t len);

static inline uint64_t shunt_hash_str(shunt_str text)
{
    return shunt_hash(text.ptr, text.len);
}

/* Wide enough to stand in for the bytes: equal digests are taken to mean equal contents. */
typedef struct shunt_digest {
    uint64_t low, high;
} shunt_digest;

/* Uses the widest vector instructions that the processor has. */
shunt_digest shunt_digest_of(const void *bytes, size_t len);

/* Half as wide, and twice as fast for a few hundred bytes. */
uint64_t shunt_short_digest_of(const void *bytes, size_t len);

/* The implementations behind those two, which give the same results. */
shunt_digest shunt_digest_portable(const void *bytes, size_t len);
shunt_digest shunt_digest_avx2(const void *bytes, size_t len);
uint64_t shunt_short_digest_avx2(const void *bytes, size_t len);

static inline bool shunt_digest_equal(shunt_digest a, shunt_digest b)
{
    return a.low == b.low && a.high == b.high;
}

#endif
