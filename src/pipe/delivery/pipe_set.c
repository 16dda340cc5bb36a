#include "pipe/delivery/pipe_set.h"

#include <assert.h>
#include <stdlib.h>

void shunt_pipe_set_free(shunt_pipe_set *set)
{
    if (set != NULL) {
        for (size_t i = 0; i < set->count; i++) {
            shunt_pipe_free(set->pipes[i]);
        }
        shunt_data_dir_close(&set->dir);
        free(set);
    }
}

shunt_pipe *shunt_pipe_set_find(const shunt_pipe_set *set, shunt_str name, size_t *place)
{
    int order = 1;
    for (*place = 0; *place < set->count; ++*place) {
        order = shunt_str_compare_java(set->pipes[*place]->definition.name, name);
        if (order >= 0) {
            break;
        }
    }
    return order == 0 ? set->pipes[*place] : NULL;
}

void shunt_pipe_set_add(shunt_pipe_set *set, size_t place, shunt_pipe *pipe, uint64_t start)
{
    assert(set->count < SHUNT_MAX_PIPES);
    uint64_t first_held = shunt_journal_get_extent(set->dir.journal).start;
    shunt_progress *progress = &pipe->consumer.state.progress; /* nobody else has it yet */
    pthread_mutex_lock(&set->lock);
    shunt_progress_init(progress, start);
    shunt_progress_recount(progress, set->totals.end);
    progress->rejects = shunt_rejects_get_stats(pipe->rejects).held;
    if (set->count == 0) {
        progress->adopts_from = SHUNT_MAX(set->totals.unclaimed_from, first_held);
        progress->census.start = SHUNT_MIN(progress->census.start, progress->adopts_from);
        set->totals.unclaimed = 0;
    }
    memmove(set->pipes + place + 1, set->pipes + place, (set->count++ - place) * sizeof(shunt_pipe *));
    set->pipes[place] = pipe;
    pthread_mutex_unlock(&set->lock);
}

void shunt_pipe_set_remove(shunt_pipe_set *set, size_t place)
{
    pthread_mutex_lock(&set->lock);
    memmove(set->pipes + place, set->pipes + place + 1, (--set->count - place) * sizeof(shunt_pipe *));
    set->totals.unclaimed_from = set->totals.end;
    pthread_mutex_unlock(&set->lock);
}

shunt_totals shunt_pipe_set_totals(shunt_pipe_set *set)
{
    pthread_mutex_lock(&set->lock);
    shunt_totals totals = set->totals;
    pthread_mutex_unlock(&set->lock);
    return totals;
}

void shunt_pipe_set_publish(shunt_pipe_set *set, shunt_totals added, shunt_pipe *const *pipes, size_t count,
                            int64_t written_ms)
{
    pthread_mutex_lock(&set->lock);
    assert(added.end >= set->totals.end);
    for (size_t i = 0; i < count; i++) {
        shunt_consumer_offer(&pipes[i]->consumer, pipes[i]->staged, pipes[i]->staged_points, written_ms);
    }
    set->totals.end = added.end;
    set->totals.accepted += added.accepted;
    set->totals.unwanted += added.unwanted;
    set->totals.unclaimed += set->count == 0 ? added.accepted : 0;
    set->changes++;
    pthread_mutex_unlock(&set->lock);
}

void shunt_pipe_set_disown(shunt_pipe_set *set, uint64_t from, uint64_t points)
{
    pthread_mutex_lock(&set->lock);
    set->totals.unclaimed_from = SHUNT_MAX(set->totals.unclaimed_from, from);
    set->totals.unclaimed -= SHUNT_MIN(points, set->totals.unclaimed);
    set->totals.unwanted += points;
    set->changes++;
    pthread_mutex_unlock(&set->lock);
}

shunt_standpoint shunt_pipe_set_survey(shunt_pipe_set *set, void (*describe)(shunt_pipe *pipe, shunt_buf *out),
                                       bool lean, shunt_buf *out)
{
    pthread_mutex_lock(&set->lock);
    const shunt_totals *totals = &set->totals;
    shunt_standpoint now = {set->count > 0 ? totals->end : totals->unclaimed_from, set->changes};
    const uint64_t numbers[] = {totals->end, totals->accepted, totals->unwanted, totals->unclaimed_from,
                                totals->unclaimed};
    for (size_t i = 0; out != NULL && i < SHUNT_COUNT(numbers); i++) {
        shunt_buf_be64(out, numbers[i]);
    }
    for (size_t i = 0; i < set->count; i++) {
        if (out != NULL) {
            describe(set->pipes[i], out);
        }
        uint64_t floor = shunt_consumer_save(&set->pipes[i]->consumer, totals->end, &now.changes, lean, out);
        now.floor = SHUNT_MIN(now.floor, floor);
    }
    pthread_mutex_unlock(&set->lock);
    return now;
}
