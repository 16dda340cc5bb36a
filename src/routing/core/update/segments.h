/* A table's segments: their names, their committed rows, and the rows that are staged to replace those.
 *
 * A segment has an id while any znode mentions it. Each row, committed or staged, holds references to its replica maps
 * and its partition set. */
#ifndef SHUNT_ROUTING_CORE_UPDATE_SEGMENTS_H
#define SHUNT_ROUTING_CORE_UPDATE_SEGMENTS_H

#include "routing/core/update/draft.h"

typedef struct shunt_staged_segment {
    shunt_segment row; /* without the derived flags */
    uint32_t id;
} shunt_staged_segment;

/* Zero-initialised, there are none. */
typedef struct shunt_segments {
    shunt_name_table names;
    shunt_column rows; /* shunt_segment */
    shunt_staged_segment *staged;
    size_t staged_count, staged_capacity;
    uint32_t **staged_at; /* by id, in pages that last until the commit: the position in `staged` plus one, or 0 */
    size_t page_capacity;
    uint32_t last_found;
} shunt_segments;

/* On entry *id is a guess, or 0. A new segment is staged with an empty row. */
SHUNT_MUST_CHECK shunt_status shunt_segments_intern(shunt_draft *draft, shunt_segments *segments, shunt_str name,
                                                    uint32_t *id, shunt_error *err);

/* The staged row if there is one, or else the committed one. Valid until the next change. */
const shunt_segment *shunt_segments_latest(const shunt_segments *segments, uint32_t id);

/* Stages a row, unless it equals the latest. The row's references are borrowed. */
bool shunt_segments_stage(shunt_draft *draft, shunt_segments *segments, uint32_t id, shunt_segment row);

/* Replaces a committed row. The row's references are borrowed. */
bool shunt_segments_commit(shunt_draft *draft, shunt_segments *segments, uint32_t id, const shunt_segment *row);

/* Drops the staged rows, once they are committed, and frees the ids of segments that no znode mentions any more. */
bool shunt_segments_unstage(shunt_draft *draft, shunt_segments *segments);

/* Copies into a row what a segment's metadata says, or that it has none if `record` is NULL. The caller releases the
 * reference to row->partitions. */
bool shunt_segment_set_metadata(shunt_partition_pool *pool, shunt_segment *row, const shunt_znrecord *record);

/* Releases no references: it is for a table that is empty, or a router that is being freed. */
void shunt_segments_fini(shunt_store *store, shunt_segments *segments);

#endif
