/* A small seeded generator (SplitMix64), for samples, jitter and tests. Not for secrets. */
#ifndef SHUNT_COMMON_BASE_RANDOM_H
#define SHUNT_COMMON_BASE_RANDOM_H

#include <stdint.h>

typedef struct shunt_random {
    uint64_t state; /* any seed will do */
} shunt_random;

static inline uint64_t shunt_random_next(shunt_random *random)
{
    uint64_t z = random->state += 0x9e3779b97f4a7c15U;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
    return z ^ (z >> 31);
}

/* From 0 up to, but not including, `bound`. */
static inline uint32_t shunt_random_below(shunt_random *random, uint32_t bound)
{
    return (uint32_t)(((shunt_random_next(random) >> 32) * bound) >> 32);
}

#endif
