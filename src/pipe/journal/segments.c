#include "pipe/journal/segments.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

shunt_segment_path shunt_journal_path(const shunt_journal *journal, uint64_t start)
{
    shunt_segment_path path;
    snprintf(path.text, sizeof path.text, "%s/%016" PRIx64 ".log", journal->options.directory, start);
    return path;
}

shunt_stretch shunt_journal_find(shunt_journal *journal, uint64_t position)
{
    pthread_mutex_lock(&journal->lock);
    size_t low = 0, high = journal->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (journal->segments[middle].held.end <= position) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    shunt_stretch held = low < journal->count ? journal->segments[low].held : (shunt_stretch){UINT64_MAX, UINT64_MAX};
    pthread_mutex_unlock(&journal->lock);
    return held;
}

uint64_t shunt_journal_boundary(shunt_journal *journal, uint64_t position)
{
    uint64_t end = shunt_journal_find(journal, position - (position > 0)).end;
    return end != UINT64_MAX ? end : shunt_journal_get_extent(journal).written;
}

shunt_journal_extent shunt_journal_get_extent(shunt_journal *journal)
{
    pthread_mutex_lock(&journal->lock);
    shunt_journal_extent extent = journal->extent;
    pthread_mutex_unlock(&journal->lock);
    return extent;
}

bool shunt_journal_write_all(const shunt_journal *journal, int fd, shunt_str bytes, off_t offset)
{
    for (size_t done = 0; done < bytes.len;) {
        ssize_t wrote = journal->options.write(fd, bytes.ptr + done, bytes.len - done, offset + (off_t)done);
        if (wrote < 0 && errno != EINTR) {
            return false;
        }
        done += wrote > 0 ? (size_t)wrote : 0;
    }
    return true;
}

bool shunt_journal_write_head(const shunt_journal *journal, const shunt_journal_segment *segment)
{
    char head[SHUNT_SEGMENT_HEAD] = SHUNT_SEGMENT_MAGIC;
    shunt_store_be32(head + 8, SHUNT_JOURNAL_VERSION);
    shunt_store_be64(head + 12, segment->held.start);
    shunt_store_be32(head + 20, shunt_crc32c(head, 20));
    return shunt_journal_write_all(journal, segment->fd, (shunt_str){head, sizeof head}, 0);
}

bool shunt_journal_write_again(const shunt_journal *journal, const shunt_journal_segment *segment, uint64_t from)
{
    char bytes[64 * 1024];
    if (from == segment->held.start && !shunt_journal_write_head(journal, segment)) {
        return false;
    }
    for (size_t len; from < segment->held.end; from += len) {
        off_t offset = shunt_segment_offset(segment->held.start, from);
        len = (size_t)SHUNT_MIN(sizeof bytes, segment->held.end - from);
        memset(bytes, 0, len); /* what the kernel has lost will read as damage */
        if (pread(segment->fd, bytes, len, offset) < 0 ||
            !shunt_journal_write_all(journal, segment->fd, (shunt_str){bytes, len}, offset)) {
            return false;
        }
    }
    return true;
}
