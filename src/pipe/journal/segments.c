#include "pipe/journal/segments.h"

#include <inttypes.h>
#include <stdio.h>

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
