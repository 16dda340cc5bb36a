#include "common/base/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t shunt_hash(const void *bytes, size_t len)
{
    static const char seed = 0;
    uint64_t hash = (uintptr_t)&seed;
    const char *at = bytes;
    /* XXH3's method for long input is slow to start, and with a seed more so. */
    for (; len > XXH3_MIDSIZE_MAX && len <= 8 * (size_t)XXH3_MIDSIZE_MAX; len -= XXH3_MIDSIZE_MAX) {
        hash = XXH3_64bits_withSeed(at, XXH3_MIDSIZE_MAX, hash);
        at += XXH3_MIDSIZE_MAX;
    }
    return XXH3_64bits_withSeed(at, len, hash);
}

shunt_digest shunt_digest_portable(const void *bytes, size_t len)
{
    XXH128_hash_t hash = XXH3_128bits(bytes, len);
    return (shunt_digest){hash.low64, hash.high64};
}

shunt_digest shunt_digest_of(const void *bytes, size_t len)
{
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2")) {
        return shunt_digest_avx2(bytes, len);
    }
#endif
    return shunt_digest_portable(bytes, len);
}

uint64_t shunt_short_digest_of(const void *bytes, size_t len)
{
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2")) {
        return shunt_short_digest_avx2(bytes, len);
    }
#endif
    return XXH3_64bits(bytes, len);
}
