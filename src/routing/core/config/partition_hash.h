/* The hashes behind Pinot's partition functions, bit for bit as Java computes them. */
#ifndef SHUNT_ROUTING_CORE_CONFIG_PARTITION_HASH_H
#define SHUNT_ROUTING_CORE_CONFIG_PARTITION_HASH_H

#include "common/base/str.h"

/* The bytes to hash: those of the text, or those that its hex digits spell. */
typedef struct shunt_hash_input {
    const char *text;
    size_t len; /* in bytes to hash */
    bool hex;
} shunt_hash_input;

/* False if `hex` is set, and the text is not pairs of hex digits. */
bool shunt_hash_input_over(shunt_str text, bool hex, shunt_hash_input *out);

int32_t shunt_hash_murmur2(shunt_hash_input in);
int32_t shunt_hash_murmur3_x86(shunt_hash_input in, int32_t seed);

/* Not the published MurmurHash3 x64, but the early draft of it that Pinot uses. */
int32_t shunt_hash_murmur3_x64(shunt_hash_input in, int32_t seed);

/* FNV-1a if `xor_first`, else FNV-1. */
int32_t shunt_hash_fnv32(shunt_hash_input in, bool xor_first);
int64_t shunt_hash_fnv64(shunt_hash_input in, bool xor_first);

/* Java's Arrays.hashCode(byte[]). */
int32_t shunt_hash_byte_array(shunt_hash_input in);

#endif
