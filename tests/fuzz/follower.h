/* Adds up the deltas of an assignment, and holds the sum against the whole record. */
#ifndef TESTS_FUZZ_FOLLOWER_H
#define TESTS_FUZZ_FOLLOWER_H

#include "common/base/arena.h"
#include "common/base/map.h"
#include "fuzz/fuzz.h"
#include "routing/helix/assignment.h"

/* Zero it, and set `last.churns` if wanted. */
typedef struct fuzz_follower {
    shunt_assignment last;
    shunt_map segments;
    shunt_arena arena;
    shunt_ids replicas; /* by segment id: a hash of its entry, or 0 for a null or empty one */
} fuzz_follower;

/* Reads the next version, and checks the outcome against that of shunt_znrecord_parse(). False if it is refused. */
bool fuzz_follow(fuzz_follower *follower, shunt_str bytes);
void fuzz_follower_fini(fuzz_follower *follower);

/* Appends the text as gzip members, each holding `member_bytes` of it; zlib's level 0 only stores it. */
void fuzz_gzip(shunt_buf *out, shunt_str text, size_t member_bytes, int level);

#endif
