/* The digest again, compiled with -mavx2 on x86-64. Called only where the processor has those instructions. */
#include "common/base/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

shunt_digest shunt_digest_avx2(const void *bytes, size_t len)
{
    XXH128_hash_t hash = XXH3_128bits(bytes, len);
    return (shunt_digest){hash.low64, hash.high64};
}

uint64_t shunt_short_digest_avx2(const void *bytes, size_t len)
{
    return XXH3_64bits(bytes, len);
}
