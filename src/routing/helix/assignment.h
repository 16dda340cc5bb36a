/* Reading an ideal state or external view as a change from its last version.
 *
 * The text is never kept. What is remembered is a digest for each run of about 16 KiB of entries, and the segments in
 * that run. A run whose bytes come again, at whatever offset, is skipped; everything else is parsed. Order and spacing
 * decide only how much is skipped, never the result.
 *
 * Of an assignment that churns more is remembered: the length and a 53-bit hash of each entry, for when a server's loss
 * changes a few entries of every run; and a few stops, so that stored bytes which start as they did are not even
 * inflated. */
#ifndef SHUNT_ROUTING_HELIX_ASSIGNMENT_H
#define SHUNT_ROUTING_HELIX_ASSIGNMENT_H

#include "common/base/array.h"
#include "routing/helix/bookmark.h"
#include "routing/helix/replicas.h"

/* A place between two runs, and how much came before it. */
typedef struct shunt_assignment_stop {
    shunt_bookmark *bookmark;
    size_t runs, entries;
} shunt_assignment_stop;

/* What is remembered of the last version. Zero-initialised, that is an empty one. */
typedef struct shunt_assignment {
    bool churns; /* set before the first read, for an external view */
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
    bool paused;         /* pauseState or isTablePaused says so */
    int64_t boundary_ms; /* HYBRID_TABLE_TIME_BOUNDARY, or 0 */
    uint64_t bytes_parsed, bytes_skipped;
} shunt_assignment_delta;

/* On success `last` stands for these bytes; on failure it is unchanged. Free delta->entries either way. */
SHUNT_MUST_CHECK shunt_status shunt_assignment_read(shunt_assignment *last, const void *bytes, size_t len,
                                                    const shunt_interner *interner, shunt_assignment_delta *delta,
                                                    shunt_error *err);

/* Whether the simple field "pauseState", a JSON document, says that consumption is paused. */
bool shunt_pause_state_is_paused(shunt_str text);

void shunt_assignment_fini(shunt_assignment *assignment);

#endif
