#include "pipe/core/tally.h"

#include <stdlib.h>

#include "pipe/core/cutter.h"

enum { CACHE_BYTES = 4 << 20 };

typedef struct counter {
    shunt_cutter cutter;
    shunt_span times;
    uint64_t counting_in; /* the last round in which it had to look at the rows */
} counter;

struct shunt_tally {
    shunt_event *event;
    shunt_matcher *matcher;
    counter *counters;
    counter **takers; /* those that want some of the current entry */
    uint64_t *points;
    size_t count;
    uint64_t round;
    shunt_rows rows;
};

shunt_status shunt_tally_new(const shunt_interest *interests, size_t count, shunt_tally **out, shunt_error *err)
{
    shunt_tally *tally = calloc(1, sizeof *tally);
    const shunt_pattern **patterns = calloc(count + 1, sizeof *patterns);
    if (tally != NULL) {
        tally->counters = calloc(count + 1, sizeof *tally->counters);
        tally->takers = calloc(count + 1, sizeof *tally->takers);
        tally->points = calloc(count + 1, sizeof *tally->points);
    }
    bool made =
        tally != NULL && patterns != NULL && tally->counters != NULL && tally->takers != NULL && tally->points != NULL;
    for (size_t i = 0; made && i < count; i++) {
        patterns[i] = interests[i].pattern;
        tally->counters[tally->count++] = (counter){.cutter.pattern = patterns[i], .times = interests[i].times};
    }
    made = made && shunt_event_new(&tally->event, err) == SHUNT_OK &&
           shunt_matcher_new(patterns, count, CACHE_BYTES, &tally->matcher, err) == SHUNT_OK;
    free(patterns);
    if (!made) {
        shunt_tally_free(tally);
        return shunt_fail_memory(err);
    }
    *out = tally;
    return SHUNT_OK;
}

void shunt_tally_free(shunt_tally *tally)
{
    if (tally == NULL) {
        return;
    }
    for (size_t i = 0; i < tally->count; i++) {
        shunt_cutter_fini(&tally->counters[i].cutter);
    }
    shunt_event_free(tally->event);
    shunt_matcher_free(tally->matcher);
    shunt_rows_fini(&tally->rows);
    free(tally->counters);
    free(tally->takers);
    free(tally->points);
    free(tally);
}

shunt_status shunt_event_build(shunt_event *event, const shunt_insert *insert, shunt_error *err)
{
    shunt_event_reset(event);
    for (size_t i = 0; i < insert->count; i++) {
        const shunt_entry *entry = &insert->entries[i];
        shunt_name_list names = {entry->names.packed.ptr, entry->names.packed.len};
        shunt_status status = shunt_event_add(event, entry->device.ptr, entry->device.len, names, err);
        if (status != SHUNT_OK) {
            return status;
        }
    }
    return shunt_event_finish(event, err);
}

static bool is_taken(const shunt_tally *tally, size_t takers, size_t column)
{
    for (size_t i = 0; i < takers; i++) {
        const counter *one = tally->takers[i];
        if (shunt_span_holds(one->times, tally->rows.time) &&
            (one->cutter.reach == SHUNT_REACH_ALL || one->cutter.columns[column])) {
            return true;
        }
    }
    return false;
}

/* Where several pipes each take a part of an entry, only its cells can tell what they leave. */
static bool count_taken(shunt_tally *tally, const shunt_entry *entry, size_t takers, uint32_t *taken)
{
    *taken = 0;
    if (!shunt_rows_open(&tally->rows, entry)) {
        return false;
    }
    while (shunt_rows_next(&tally->rows)) {
        for (size_t i = 0; i < tally->rows.count; i++) {
            *taken += tally->rows.cells[i].value.type != SHUNT_TYPE_NULL && is_taken(tally, takers, i);
        }
    }
    return true;
}

static bool count_entry(shunt_tally *tally, const shunt_entry *entry, shunt_shares *shares)
{
    const shunt_candidate *candidates;
    size_t count, takers = 0;
    uint32_t taken = 0;
    if (!shunt_matcher_candidates(tally->matcher, entry->device, &candidates, &count)) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        counter *one = &tally->counters[candidates[i].index];
        uint32_t points = 0;
        if (one->counting_in == tally->round && !shunt_cutter_count(&one->cutter, entry, one->times, &points)) {
            return false;
        }
        if (points > 0) {
            tally->points[candidates[i].index] += points;
            tally->takers[takers++] = one;
            taken = SHUNT_MAX(taken, points);
        }
    }
    if (shares->unwanted > 0 && takers > 1 && taken < entry->points && !count_taken(tally, entry, takers, &taken)) {
        return false;
    }
    shares->unwanted -= SHUNT_MIN(shares->unwanted, taken);
    shares->unwanted_device = taken < entry->points ? entry->device : shares->unwanted_device;
    return true;
}

shunt_status shunt_tally_insert(shunt_tally *tally, const shunt_insert *insert, shunt_shares *shares, shunt_error *err)
{
    *shares = (shunt_shares){.points = tally->points, .unwanted = insert->points};
    shares->unwanted_device = insert->count > 0 ? insert->entries[0].device : SHUNT_STR("");
    if (shunt_event_build(tally->event, insert, err) != SHUNT_OK ||
        shunt_matcher_match(tally->matcher, tally->event, &shares->pipes, &shares->count, err) != SHUNT_OK) {
        return SHUNT_ERR_NO_MEMORY;
    }
    tally->round++;
    bool partial = false;
    for (size_t i = 0; i < shares->count; i++) {
        uint32_t place = shares->pipes[i];
        counter *one = &tally->counters[place];
        if (shunt_matcher_took_all(tally->matcher, place) && one->times.first == INT64_MIN &&
            one->times.last == INT64_MAX) {
            tally->points[place] = insert->points;
            shares->unwanted = 0;
        } else {
            tally->points[place] = 0;
            one->counting_in = tally->round;
            shunt_cutter_forget(&one->cutter);
            partial = true;
        }
    }
    for (size_t i = 0; partial && i < insert->count; i++) {
        if (!count_entry(tally, &insert->entries[i], shares)) {
            return shunt_fail_memory(err);
        }
    }
    return SHUNT_OK;
}
