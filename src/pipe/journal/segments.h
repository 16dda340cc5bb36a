/* What the journal's files share: the two headers, and the list of segments. */
#ifndef SHUNT_PIPE_JOURNAL_SEGMENTS_H
#define SHUNT_PIPE_JOURNAL_SEGMENTS_H

#include <limits.h>
#include <pthread.h>

#include "common/base/bytes.h"
#include "pipe/journal/checksum.h"
#include "pipe/journal/journal.h"

#define SHUNT_SEGMENT_MAGIC "shuntjnl"
#define SHUNT_RECORD_MAGIC "\xf5REC"

enum { SHUNT_JOURNAL_VERSION = 1, SHUNT_SEGMENT_HEAD = 24, SHUNT_RECORD_HEAD = 24 };

typedef struct shunt_journal_segment {
    shunt_stretch held;
    int fd; /* -1 once it is closed and synced */
} shunt_journal_segment;

struct shunt_journal {
    shunt_journal_options options;
    int directory_fd;

    /* The writer's. */
    shunt_buf staged;
    size_t record_start;
    uint64_t end;
    shunt_journal_segment tail; /* a copy of the last segment; without a file, the next write makes a new one */
    bool has_debris;            /* a failed write left bytes after the end */

    pthread_mutex_t sync_lock; /* held for a whole sync; taken before `lock` */
    pthread_mutex_t lock;      /* guards the rest, and is never held across a call to the kernel that may wait */
    shunt_journal_segment *segments;
    size_t count, capacity;
    shunt_journal_extent extent;
    bool unsafe; /* a sync failed, and none has succeeded since */
    shunt_error sync_error;
};

typedef struct shunt_segment_path {
    char text[PATH_MAX];
} shunt_segment_path;

shunt_segment_path shunt_journal_path(const shunt_journal *journal, uint64_t start);

/* What the first segment that ends after the position holds. It starts later if the position is in a gap. */
shunt_stretch shunt_journal_find(shunt_journal *journal, uint64_t position);

/* These return false with errno set. The last dirties the segment's pages again from `from` on, so that the next sync
 * has to store them. */
bool shunt_journal_write_all(const shunt_journal *journal, int fd, shunt_str bytes, off_t offset);
bool shunt_journal_write_head(const shunt_journal *journal, const shunt_journal_segment *segment);
bool shunt_journal_write_again(const shunt_journal *journal, const shunt_journal_segment *segment, uint64_t from);

/* Lists the segments, and settles where the journal ends. */
SHUNT_MUST_CHECK shunt_status shunt_journal_recover(shunt_journal *journal, shunt_error *dropped, shunt_error *err);

/* Covers the position too, so that a record's bytes anywhere else, as inside a blob, are not taken for one. */
static inline uint32_t shunt_record_head_crc(const char *head, uint64_t position)
{
    char covered[SHUNT_RECORD_HEAD - 4 + 8];
    shunt_store_be64(mempcpy(covered, head, SHUNT_RECORD_HEAD - 4), position);
    return shunt_crc32c(covered, sizeof covered);
}

static inline off_t shunt_segment_offset(uint64_t segment_start, uint64_t position)
{
    return (off_t)(position - segment_start + SHUNT_SEGMENT_HEAD);
}

#endif
