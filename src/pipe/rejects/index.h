/* What is known of a pipe's rejects without reading them: how many each series has and why, at about which times, and
 * which of them have been cancelled.
 *
 * Invariants: items are forgotten in the order in which they were counted. A series' spans cover the times of all its
 * rejects. Threads: one at a time. There is no I/O. */
#ifndef SHUNT_PIPE_REJECTS_INDEX_H
#define SHUNT_PIPE_REJECTS_INDEX_H

#include "common/base/map.h"
#include "pipe/core/pattern.h"
#include "pipe/rejects/attributes.h"
#include "pipe/rejects/items.h"

enum { SHUNT_REJECT_SPANS = 4 };

/* Of the tombstone for an attribute. */
#define SHUNT_ATTRIBUTE_TIME INT64_MIN

/* The rejects of a series that have one code. */
typedef struct shunt_cause {
    struct shunt_cause *next;
    uint64_t points, erased; /* the oldest `erased` are cancelled */
    shunt_span times;
    shunt_reason reason; /* as it was first given */
} shunt_cause;

typedef struct shunt_rejected_series {
    shunt_str path, device, name; /* for statements there is no name; for all those past the limit, nothing */
    shunt_span spans[SHUNT_REJECT_SPANS + 1];
    size_t span_count;
    uint64_t position; /* none of its rejects lies before this in the log */
    shunt_cause *causes;
} shunt_rejected_series;

/* These may be too high by rejects that a later write has replaced, until those are cleared out. */
typedef struct shunt_reject_counts {
    uint64_t kept, may_pass, delivered;
    size_t tombstones, erasures;
} shunt_reject_counts;

/* Zero-initialised, it is empty. */
typedef struct shunt_reject_index {
    shunt_map series, tombstones;
    shunt_rejected_series others;
    shunt_carried_attributes attributes;
    struct shunt_erasure *erasures; /* oldest first */
    shunt_reject_counts counts;
    shunt_buf path;
} shunt_reject_index;

/* It may be used again. */
void shunt_reject_index_fini(shunt_reject_index *index);

/* These two return false if memory ran out. This one only widens the spans, for a reject that is about to be written.
 */
bool shunt_reject_index_expect(shunt_reject_index *index, const shunt_item *reject, uint64_t position);
bool shunt_reject_index_count(shunt_reject_index *index, const shunt_item *item, uint64_t position);
void shunt_reject_index_forget(shunt_reject_index *index, const shunt_item *item);

/* What covers the series, or NULL if it has no rejects. Sets *hash for its tombstones. */
const shunt_rejected_series *shunt_reject_index_find(shunt_reject_index *index, shunt_str device, shunt_str name,
                                                     uint64_t *hash);
bool shunt_rejected_series_spans(const shunt_rejected_series *series, shunt_span times);

/* Whether a later item has cancelled the reject's point at this time. */
bool shunt_reject_index_cancels(shunt_reject_index *index, const shunt_item *reject, int64_t time);

/* Appends the reject's labels, with null for each attribute that a later write has replaced. */
void shunt_reject_index_labels(shunt_reject_index *index, const shunt_item *reject, shunt_buf *out);

/* Reads patterns with commas between them. Free *out even if it fails. */
SHUNT_MUST_CHECK shunt_status shunt_matching_parse(shunt_str text, shunt_pattern **out, shunt_error *err);

/* NULL takes everything. With no name, it asks for all the series of the device. */
bool shunt_matching_takes(const shunt_pattern *pattern, shunt_str device, shunt_str name);

/* Empty for a statement. */
static inline shunt_str shunt_reject_name(const shunt_item *reject)
{
    shunt_str packed = reject->entry.names.packed;
    return packed.len > 4 ? (shunt_str){packed.ptr + 4, packed.len - 4} : SHUNT_STR("");
}

shunt_span shunt_entry_times(const shunt_entry *entry);

#endif
