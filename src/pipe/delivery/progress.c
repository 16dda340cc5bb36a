#include "pipe/delivery/progress.h"

/* The marks cut the window into this many parts, so it may be one part longer than asked for. */
enum { PARTS = 4 };

void shunt_progress_init(shunt_progress *progress, uint64_t position)
{
    *progress = (shunt_progress){.marks = {{.position = position}},
                                 .mark_count = 1,
                                 .position = position,
                                 .cursor = position,
                                 .wanted_end = position,
                                 .target.run = SHUNT_RUN_DURABLE,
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
    uint64_t known = counts->offered + progress->unfound;
    counts->offered = counts->delivered + counts->dropped + counts->damaged;
    progress->unfound = known - SHUNT_MIN(known, counts->offered);
    progress->adopts_from = shunt_progress_is_counting(progress) ? progress->adopts_from : UINT64_MAX;
    progress->census = (shunt_stretch){progress->cursor, end};
    progress->wanted_end = end;
    progress->oldest_ms = 0;
}

void shunt_progress_count(shunt_progress *progress, uint64_t end, uint64_t points, int64_t first_ms)
{
    progress->census.start = end;
    progress->counts.offered += points;
    progress->unfound -= SHUNT_MIN(progress->unfound, points);
    progress->oldest_ms = progress->oldest_ms != 0 ? progress->oldest_ms : first_ms;
    if (!shunt_progress_is_counting(progress)) {
        progress->adopts_from = UINT64_MAX;
        progress->counts.excluded += progress->unfound;
        progress->unfound = 0;
    }
}

void shunt_progress_expire(shunt_progress *progress, int64_t now_ms, shunt_window window)
{
    const shunt_mark *first = progress->marks, *newest = first + progress->mark_count - 1;
    while (first < newest &&
           (now_ms - first[1].ms >= window.ms || progress->sent - first[1].sent >= (uint64_t)window.bytes ||
            progress->position - first->position > window.journal_bytes)) {
        first++;
    }
    keep_marks(progress, (size_t)(first - progress->marks), progress->mark_count);
}

static void add_mark(shunt_progress *progress, shunt_mark mark, shunt_window window)
{
    size_t count = progress->mark_count;
    const shunt_mark *newest = &progress->marks[count - 1];
    bool crowded = count == SHUNT_MAX_MARKS || (count > 1 && newest->ms - newest[-1].ms < window.ms / PARTS &&
                                                newest->sent - newest[-1].sent < (uint64_t)window.bytes / PARTS &&
                                                newest->position - newest[-1].position < window.journal_bytes / PARTS);
    keep_marks(progress, 0, count - crowded);
    progress->marks[progress->mark_count++] = mark;
}

void shunt_progress_commit(shunt_progress *progress, shunt_advance *advance, int64_t now_ms, shunt_window window)
{
    shunt_counts *counts = &progress->counts;
    counts->delivered += advance->counts.delivered;
    counts->rejected += advance->counts.rejected;
    counts->skipped += advance->counts.skipped;
    counts->evicted += advance->counts.evicted;
    progress->sent += advance->sent;
    progress->position = SHUNT_MAX(progress->position, advance->end);
    if (advance->end > progress->cursor) {
        progress->cursor = advance->end;
        progress->oldest_ms = advance->last_ms != 0 ? advance->last_ms : progress->oldest_ms;
    }
    reconcile(progress);
    if (advance->has_mark) {
        add_mark(progress, (shunt_mark){progress->position, progress->sent, now_ms, advance->mark.state}, window);
        advance->mark.state = (shunt_buf){0};
    }
    shunt_progress_expire(progress, now_ms, window);
}

void shunt_progress_give_way(shunt_progress *progress, uint64_t position)
{
    size_t first = 0;
    while (first + 1 < progress->mark_count && progress->marks[first].position < position) {
        first++;
    }
    keep_marks(progress, first, progress->mark_count);
}

bool shunt_progress_go_back(shunt_progress *progress, unsigned times)
{
    uint64_t from = progress->position, repeated_to = times == 1   ? progress->once_to
                                                      : times == 2 ? progress->twice_to
                                                                   : 0;
    uint64_t to = SHUNT_MAX(progress->marks[0].position, repeated_to);
    if (to >= from) {
        return false;
    }
    size_t kept = progress->mark_count;
    while (progress->marks[kept - 1].position > to) {
        kept--;
    }
    keep_marks(progress, 0, kept);
    progress->position = to;
    progress->rewinds++;
    progress->twice_to =
        times > 1 ? SHUNT_MAX(progress->twice_to, SHUNT_MIN(progress->once_to, from)) : progress->twice_to;
    progress->once_to = SHUNT_MAX(progress->once_to, from);
    return true;
}

void shunt_progress_drop(shunt_progress *progress, uint64_t position, uint64_t points)
{
    shunt_progress_give_way(progress, position);
    progress->marks[0].position = SHUNT_MAX(progress->marks[0].position, position);
    progress->position = SHUNT_MAX(progress->position, position);
    progress->cursor = SHUNT_MAX(progress->cursor, position);
    progress->counts.dropped += points;
    progress->drops++;
}

uint64_t shunt_progress_floor(const shunt_progress *progress)
{
    uint64_t floor = progress->marks[0].position;
    return shunt_progress_is_counting(progress) ? SHUNT_MIN(floor, progress->census.start) : floor;
}

/* In the order in which they are saved: before the processor's state, and from version 2 on also after it. */
#define FIRST_NUMBERS(p)                                                                                               \
    {                                                                                                                  \
        &(p)->marks[0].position, &(p)->cursor, &(p)->wanted_end, &(p)->census.start, &(p)->census.end,                 \
            &(p)->adopts_from, &(p)->counts.offered, &(p)->counts.delivered, &(p)->counts.dropped,                     \
            &(p)->counts.damaged, &(p)->counts.rejected, &(p)->counts.skipped, &(p)->counts.rejects_dropped            \
    }
#define LATER_NUMBERS(p)                                                                                               \
    {                                                                                                                  \
        &(p)->position, &(p)->once_to, &(p)->twice_to, &(p)->target.run, &(p)->target.node, &(p)->target.session,      \
            &(p)->rejects.start, &(p)->rejects.end, &(p)->unfound, &(p)->counts.excluded, &(p)->counts.evicted,        \
            &(p)->counts.resent_bytes, &(p)->tangled_to                                                                \
    }

void shunt_progress_save(const shunt_progress *progress, bool lean, shunt_buf *out)
{
    const uint64_t *const first[] = FIRST_NUMBERS(progress), *const later[] = LATER_NUMBERS(progress);
    for (size_t i = 0; i < SHUNT_COUNT(first); i++) {
        shunt_buf_be64(out, *first[i]);
    }
    shunt_buf_be64(out, (uint64_t)progress->oldest_ms);
    shunt_buf_sized(out, (shunt_str){progress->marks[0].state.data, lean ? 0 : progress->marks[0].state.len});
    for (size_t i = 0; i < SHUNT_COUNT(later); i++) {
        shunt_buf_be64(out, *later[i]);
    }
    shunt_buf_u8(out, progress->doubts_rejects);
}

bool shunt_progress_load(shunt_progress *progress, uint32_t version, shunt_reader *in)
{
    uint64_t *const first[] = FIRST_NUMBERS(progress), *const later[] = LATER_NUMBERS(progress);
    for (size_t i = 0; i < SHUNT_COUNT(first); i++) {
        *first[i] = shunt_reader_be64(in);
    }
    progress->oldest_ms = (int64_t)shunt_reader_be64(in);
    shunt_str state = shunt_reader_sized(in);
    shunt_buf_append(&progress->marks[0].state, state.ptr, state.len);
    if (version == 1) { /* it does not say who has confirmed the window, which is therefore sent again */
        progress->position = progress->marks[0].position;
        return !progress->marks[0].state.failed;
    }
    for (size_t i = 0; i < SHUNT_COUNT(later); i++) {
        *later[i] = shunt_reader_be64(in);
    }
    progress->doubts_rejects = shunt_reader_u8(in) != 0;
    return !progress->marks[0].state.failed;
}
