/* Reading the replica maps of one assignment. Most tables have few distinct ones, so a map whose bytes came earlier is
 * not parsed again. */
#ifndef SHUNT_ROUTING_HELIX_REPLICA_READER_H
#define SHUNT_ROUTING_HELIX_REPLICA_READER_H

#include "common/base/hash.h"
#include "common/json/scanner.h"
#include "routing/helix/replicas.h"

enum { SHUNT_KNOWN_MAPS = 512, SHUNT_LONGEST_KNOWN_MAP = 2048 };

/* Zero-initialised but for `interner`, it is ready. Free `replicas` at the end. */
typedef struct shunt_replica_reader {
    const shunt_interner *interner;
    shunt_replica *replicas;
    size_t capacity;
    struct shunt_known_map {
        shunt_digest digest;
        uint32_t id;
    } known[SHUNT_KNOWN_MAPS];
} shunt_replica_reader;

/* Reads the map that is next, and interns it. A null gives 0. */
bool shunt_replica_reader_read(shunt_replica_reader *reader, shunt_scanner *scanner, uint32_t *id);

/* Where the next map most likely ends, or NULL if it is not near. */
static inline const char *shunt_find_brace(const char *at, const char *end)
{
    return memchr(at, '}', SHUNT_MIN((size_t)(end - at), SHUNT_LONGEST_KNOWN_MAP));
}

#endif
