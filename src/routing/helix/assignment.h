/* Reading an ideal state or external view as a change from its last version.
 *
 * The text is never kept. What is remembered is a digest for each run of about 16 KiB of entries, and the segments in
 * that run. A run whose bytes come again, at whatever offset, is skipped; everything else is parsed. Order and spacing
 * decide only how much is skipped, never the result.
 *
 * Of a restless assignment more is remembered: a 64-bit hash of each entry, for when a server's loss changes a few
 * entries of every run; and a few stops, so that stored bytes which start as they did are not even inflated. */
#ifndef SHUNT_ROUTING_HELIX_ASSIGNMENT_H
#define SHUNT_ROUTING_HELIX_ASSIGNMENT_H

#include "common/base/array.h"
#include "common/base/error.h"
#include "common/base/str.h"
#include "routing/helix/bookmark.h"

enum { SHUNT_MAX_SEGMENTS = 8000000, SHUNT_MAX_REPLICAS = 30000 };

typedef enum shunt_replica_state {
    SHUNT_STATE_MISSING, /* not listed, or null */
    SHUNT_STATE_OFFLINE,
    SHUNT_STATE_ERROR,
    SHUNT_STATE_OTHER,
    SHUNT_STATE_ONLINE,
    SHUNT_STATE_CONSUMING
} shunt_replica_state;

typedef struct shunt_replica {
    uint16_t server;
    uint16_t state; /* a shunt_replica_state */
} shunt_replica;

/* Turns what is parsed into the caller's non-zero ids. A segment's id must stay its own while an assignment has it. */
typedef struct shunt_interner {
    void *context;
    /* On entry *id is a guess, or 0. */
    shunt_status (*segment)(void *context, shunt_str name, uint32_t *id, shunt_error *err);
    shunt_status (*server)(void *context, shunt_str name, uint16_t *id, shunt_error *err);
    /* The replicas are in the order of the text, with any repeats, and may be rearranged. */
    shunt_status (*replicas)(void *context, shunt_replica *replicas, size_t count, uint32_t *id, shunt_error *err);
} shunt_interner;

/* A place between two runs, and how much came before it. */
typedef struct shunt_assignment_stop {
    shunt_bookmark *bookmark;
    size_t runs, entries;
} shunt_assignment_stop;

/* What is remembered of the last version. Zero-initialised, that is an empty one. */
typedef struct shunt_assignment {
    bool restless; /* set before the first read, for an external view */
    struct shunt_run **runs;
    size_t run_count;
    shunt_ids present;   /* a bit for each segment id */
    uint64_t entries_at; /* the offset of the first entry */
    shunt_assignment_stop stops[SHUNT_MAX_BOOKMARKS];
    size_t stop_count;
} shunt_assignment;

typedef struct shunt_assignment_entry {
    uint32_t segment;
    uint32_t replicas; /* 0 if the segment left, or has a null entry */
} shunt_assignment_entry;

/* To be applied in order. It holds every entry that changed, and their unchanged neighbours. */
typedef struct shunt_assignment_delta {
    shunt_assignment_entry *entries;
    size_t count, capacity;
    bool disabled;       /* HELIX_ENABLED is false */
    int64_t boundary_ms; /* HYBRID_TABLE_TIME_BOUNDARY, or 0 */
    uint64_t bytes_parsed, bytes_skipped;
} shunt_assignment_delta;

/* On success `last` stands for these bytes; on failure it is unchanged. Free delta->entries either way. */
SHUNT_MUST_CHECK shunt_status shunt_assignment_read(shunt_assignment *last, const void *bytes, size_t len,
                                                    const shunt_interner *interner, shunt_assignment_delta *delta,
                                                    shunt_error *err);

void shunt_assignment_fini(shunt_assignment *assignment);

#endif
