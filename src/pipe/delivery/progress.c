#include "pipe/delivery/progress.h"

/* The marks cut the window into this many parts, so up to one part more is sent again. */
enum { PARTS = 4 };

void shunt_progress_init(shunt_progress *progress, uint64_t position)
{
    *progress = (shunt_progress){.marks = {{.position = position}},
                                 .mark_count = 1,
                                 .position = position,
                                 .cursor = position,
                                 .wanted_end = position,
                                 .adopts_from = UINT64_MAX};
}

static void keep_marks(shunt_progress *progress, size_t first, size_t end)
{
    for (size_t i = 0; i < progress->mark_count; i++) {
        if (i < first || i >= end) {
            shunt_buf_fini(&progress->marks[i].state);
        }
    }
    memmove(progress->marks, progress->marks + first, (end - first) * sizeof *progress->marks);
    progress->mark_count = end - first;
}

void shunt_progress_fini(shunt_progress *progress)
{
    keep_marks(progress, 0, 0);
}

uint64_t shunt_progress_backlog(const shunt_progress *progress)
{
    const shunt_counts *counts = &progress->counts;
    uint64_t passed = counts->delivered + counts->dropped + counts->damaged;
    return counts->offered - SHUNT_MIN(passed, counts->offered);
}

/* Points that were offered and never met lay in records that could not be read. */
static void reconcile(shunt_progress *progress)
{
    shunt_counts *counts = &progress->counts;
    if (progress->cursor >= progress->wanted_end && !shunt_progress_is_counting(progress)) {
        counts->damaged += shunt_progress_backlog(progress);
        counts->offered = counts->delivered + counts->dropped + counts->damaged;
    }
}

void shunt_progress_float(shunt_progress *progress, uint64_t end)
{
    reconcile(progress);
    if (shunt_progress_is_idle(progress) && end > progress->position) {
        shunt_mark *newest = &progress->marks[progress->mark_count - 1];
        newest->position = newest->position == progress->position ? end : newest->position;
        progress->position = end;
        progress->cursor = SHUNT_MAX(progress->cursor, end);
    }
}

void shunt_progress_offer(shunt_progress *progress, shunt_stretch records, uint64_t points, int64_t written_ms)
{
    if (progress->cursor >= progress->wanted_end) {
        shunt_progress_float(progress, records.start);
        progress->oldest_ms = written_ms;
    }
    progress->wanted_end = records.end;
    progress->counts.offered += points;
}

void shunt_progress_recount(shunt_progress *progress, uint64_t end)
{
    shunt_counts *counts = &progress->counts;
    counts->offered = counts->delivered + counts->dropped + counts->damaged;
    progress->census = (shunt_stretch){progress->cursor, end};
    progress->wanted_end = end;
    progress->oldest_ms = 0;
}

void shunt_progress_commit(shunt_progress *progress, const shunt_batch *batch)
{
    shunt_counts *counts = &progress->counts;
    counts->dropped -= SHUNT_MIN(counts->dropped - batch->dropped_before, batch->points);
    counts->delivered += batch->points;
    progress->position = SHUNT_MAX(progress->position, batch->end);
    if (batch->end > progress->cursor) {
        progress->cursor = batch->end;
        progress->oldest_ms = batch->last_ms;
    }
    reconcile(progress);
}

void shunt_progress_expire(shunt_progress *progress, uint64_t sent, int64_t now_ms, shunt_window window)
{
    size_t first = 0;
    while (first + 1 < progress->mark_count && (now_ms - progress->marks[first + 1].ms >= window.ms ||
                                                sent - progress->marks[first + 1].sent >= (uint64_t)window.bytes)) {
        first++;
    }
    keep_marks(progress, first, progress->mark_count);
}

void shunt_progress_mark(shunt_progress *progress, shunt_mark mark, shunt_window window)
{
    size_t count = progress->mark_count;
    const shunt_mark *newest = &progress->marks[count - 1];
    bool crowded = count == SHUNT_MAX_MARKS || (count > 1 && newest->ms - newest[-1].ms < window.ms / PARTS &&
                                                newest->sent - newest[-1].sent < (uint64_t)window.bytes / PARTS);
    keep_marks(progress, 0, count - crowded);
    mark.position = progress->position;
    progress->marks[progress->mark_count++] = mark;
    shunt_progress_expire(progress, mark.sent, mark.ms, window);
}

void shunt_progress_give_way(shunt_progress *progress, uint64_t position)
{
    size_t first = 0;
    while (first + 1 < progress->mark_count && progress->marks[first].position < position) {
        first++;
    }
    keep_marks(progress, first, progress->mark_count);
}

void shunt_progress_rewind(shunt_progress *progress)
{
    keep_marks(progress, 0, 1);
    progress->position = progress->marks[0].position;
    progress->marks[0].sent = 0;
}

void shunt_progress_drop(shunt_progress *progress, uint64_t position, uint64_t points)
{
    shunt_progress_give_way(progress, position);
    progress->marks[0].position = SHUNT_MAX(progress->marks[0].position, position);
    progress->position = SHUNT_MAX(progress->position, position);
    progress->cursor = SHUNT_MAX(progress->cursor, position);
    progress->counts.dropped += points;
}

uint64_t shunt_progress_floor(const shunt_progress *progress)
{
    uint64_t floor = progress->marks[0].position;
    return shunt_progress_is_counting(progress) ? SHUNT_MIN(floor, progress->census.start) : floor;
}

/* In the order in which they are saved. */
#define SAVED_NUMBERS(p)                                                                                               \
    {                                                                                                                  \
        &(p)->marks[0].position, &(p)->cursor, &(p)->wanted_end, &(p)->census.start, &(p)->census.end,                 \
            &(p)->adopts_from, &(p)->counts.offered, &(p)->counts.delivered, &(p)->counts.dropped,                     \
            &(p)->counts.damaged, &(p)->counts.rejected, &(p)->counts.skipped, &(p)->counts.rejects_dropped            \
    }

void shunt_progress_save(const shunt_progress *progress, shunt_buf *out)
{
    const uint64_t *const numbers[] = SAVED_NUMBERS(progress);
    for (size_t i = 0; i < SHUNT_COUNT(numbers); i++) {
        shunt_buf_be64(out, *numbers[i]);
    }
    shunt_buf_be64(out, (uint64_t)progress->oldest_ms);
    shunt_buf_sized(out, (shunt_str){progress->marks[0].state.data, progress->marks[0].state.len});
}

bool shunt_progress_load(shunt_progress *progress, shunt_reader *in)
{
    uint64_t *const numbers[] = SAVED_NUMBERS(progress);
    for (size_t i = 0; i < SHUNT_COUNT(numbers); i++) {
        *numbers[i] = shunt_reader_be64(in);
    }
    progress->oldest_ms = (int64_t)shunt_reader_be64(in);
    progress->position = progress->marks[0].position;
    shunt_str state = shunt_reader_sized(in);
    shunt_buf_append(&progress->marks[0].state, state.ptr, state.len);
    return !progress->marks[0].state.failed;
}
