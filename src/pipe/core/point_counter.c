#include "pipe/core/point_counter.h"

#include <assert.h>
#include <stdlib.h>

#include "pipe/core/row_filter.h"
#include "pipe/model/table.h"

typedef struct pipe_state {
    shunt_row_filter filter;
    shunt_span times;
    uint64_t counting_in; /* the last round in which it was counted entry by entry */
} pipe_state;

struct shunt_point_counter {
    shunt_event *event;
    shunt_matcher *matcher;
    pipe_state *pipes;
    pipe_state **takers; /* those that want some of the current entry */
    uint64_t *points;
    uint32_t *places; /* of the pipes that take whole devices of the insert */
    size_t count;
    uint64_t round;
    shunt_rows rows;
};

shunt_status shunt_point_counter_new(const shunt_interest *interests, size_t count, shunt_point_counter **out,
                                     shunt_error *err)
{
    shunt_point_counter *counter = calloc(1, sizeof *counter);
    const shunt_pattern **patterns = calloc(count + 1, sizeof *patterns);
    if (counter != NULL) {
        counter->pipes = calloc(count + 1, sizeof *counter->pipes);
        counter->takers = calloc(count + 1, sizeof *counter->takers);
        counter->points = calloc(count + 1, sizeof *counter->points);
        counter->places = calloc(count + 1, sizeof *counter->places);
    }
    bool made = counter != NULL && patterns != NULL && counter->pipes != NULL && counter->takers != NULL &&
                counter->points != NULL && counter->places != NULL;
    for (size_t i = 0; made && i < count; i++) {
        patterns[i] = interests[i].pattern;
        counter->pipes[counter->count++] = (pipe_state){.filter.pattern = patterns[i], .times = interests[i].times};
    }
    made = made && shunt_event_new(&counter->event, err) == SHUNT_OK &&
           shunt_matcher_new(patterns, count, SHUNT_MATCH_CACHE_BYTES, &counter->matcher, err) == SHUNT_OK;
    free(patterns);
    if (!made) {
        shunt_point_counter_free(counter);
        return shunt_fail_memory(err);
    }
    *out = counter;
    return SHUNT_OK;
}

void shunt_point_counter_free(shunt_point_counter *counter)
{
    if (counter == NULL) {
        return;
    }
    for (size_t i = 0; i < counter->count; i++) {
        shunt_row_filter_fini(&counter->pipes[i].filter);
    }
    shunt_event_free(counter->event);
    shunt_matcher_free(counter->matcher);
    shunt_rows_fini(&counter->rows);
    free(counter->pipes);
    free(counter->takers);
    free(counter->points);
    free(counter->places);
    free(counter);
}

/* Pipes choose among tables, not among their devices, so to an event and a matcher all of a table is one device. */
static shunt_str subject_of(const shunt_entry *entry, shunt_str last)
{
    if (!shunt_is_table_path(entry->device)) {
        return entry->device;
    }
    return shunt_is_table_path(last) && shunt_path_within(entry->device, last) ? last : shunt_table_of(entry->device);
}

shunt_status shunt_event_build(shunt_event *event, const shunt_insert *insert, shunt_error *err)
{
    shunt_event_reset(event);
    shunt_str subject = {0};
    for (size_t i = 0; i < insert->count; i++) {
        const shunt_entry *entry = &insert->entries[i];
        shunt_name_list names = {entry->names.packed.ptr, entry->names.packed.len};
        subject = subject_of(entry, subject);
        shunt_status status = shunt_event_add(event, subject.ptr, subject.len, names, err);
        if (status != SHUNT_OK) {
            return status;
        }
    }
    return shunt_event_finish(event, err);
}

static bool is_taken(const shunt_point_counter *counter, size_t takers, size_t column)
{
    for (size_t i = 0; i < takers; i++) {
        const pipe_state *one = counter->takers[i];
        if (shunt_span_holds(one->times, counter->rows.time) &&
            (one->filter.reach == SHUNT_REACH_ALL || one->filter.columns[column])) {
            return true;
        }
    }
    return false;
}

/* Where several pipes each take a part of an entry, only its cells can tell what they leave. */
static bool count_taken(shunt_point_counter *counter, const shunt_entry *entry, size_t takers, uint32_t *taken)
{
    *taken = 0;
    if (!shunt_rows_open(&counter->rows, entry)) {
        return false;
    }
    while (shunt_rows_next(&counter->rows)) {
        for (size_t i = 0; i < counter->rows.count; i++) {
            *taken += counter->rows.cells[i].value.type != SHUNT_TYPE_NULL && is_taken(counter, takers, i);
        }
    }
    return true;
}

static bool count_entry(shunt_point_counter *counter, const shunt_entry *entry, shunt_shares *shares)
{
    const shunt_candidate *candidates;
    size_t count, takers = 0;
    uint32_t taken = 0;
    if (!shunt_matcher_candidates(counter->matcher, shunt_table_of(entry->device), &candidates, &count)) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        pipe_state *one = &counter->pipes[candidates[i].index];
        uint32_t points = 0;
        if (one->counting_in == counter->round && !shunt_row_filter_count(&one->filter, entry, one->times, &points)) {
            return false;
        }
        if (points > 0) {
            counter->points[candidates[i].index] += points;
            counter->takers[takers++] = one;
            taken = SHUNT_MAX(taken, points);
        }
    }
    if (shares->unwanted > 0 && takers > 1 && taken < entry->points && !count_taken(counter, entry, takers, &taken)) {
        return false;
    }
    assert(taken <= entry->points);
    shares->unwanted -= SHUNT_MIN(shares->unwanted, taken);
    shares->unwanted_device = taken < entry->points ? entry->device : shares->unwanted_device;
    return true;
}

/* False if a pipe takes only some names or times of the device, or if memory ran out. */
static bool give_device(shunt_point_counter *counter, shunt_str subject, uint64_t points, shunt_shares *shares)
{
    const shunt_candidate *candidates;
    size_t count;
    if (!shunt_matcher_candidates(counter->matcher, subject, &candidates, &count)) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t place = candidates[i].index;
        pipe_state *one = &counter->pipes[place];
        if (one->counting_in != counter->round) {
            one->counting_in = counter->round;
            counter->places[shares->count++] = place;
            counter->points[place] = 0;
        }
        if (candidates[i].reach != SHUNT_REACH_ALL || !shunt_is_all_time(one->times)) {
            return false;
        }
        counter->points[place] += points;
    }
    shares->unwanted += count == 0 ? points : 0;
    return true;
}

/* Most pipes take a device whole or not at all, and then its names need no union. False if that is not so. */
static bool count_by_device(shunt_point_counter *counter, const shunt_insert *insert, shunt_shares *shares)
{
    *shares = (shunt_shares){.pipes = counter->places, .points = counter->points, .unwanted_device = SHUNT_STR("")};
    counter->round++;
    shunt_str subject = {0};
    for (const shunt_entry *entry = insert->entries, *end = entry + insert->count; entry < end;) {
        shunt_str device = entry->device;
        uint64_t points = entry->points, unwanted = shares->unwanted;
        subject = subject_of(entry, subject);
        for (entry++; entry < end && shunt_str_equal(subject_of(entry, subject), subject); entry++) {
            points += entry->points;
        }
        if (!give_device(counter, subject, points, shares)) {
            return false;
        }
        shares->unwanted_device = shares->unwanted > unwanted ? device : shares->unwanted_device;
    }
    return true;
}

shunt_status shunt_point_counter_count(shunt_point_counter *counter, const shunt_insert *insert, shunt_shares *shares,
                                       shunt_error *err)
{
    if (count_by_device(counter, insert, shares)) {
        return SHUNT_OK;
    }
    *shares = (shunt_shares){.points = counter->points, .unwanted = insert->points};
    shares->unwanted_device = insert->count > 0 ? insert->entries[0].device : SHUNT_STR("");
    if (shunt_event_build(counter->event, insert, err) != SHUNT_OK ||
        shunt_matcher_match(counter->matcher, counter->event, &shares->pipes, &shares->count, err) != SHUNT_OK) {
        return SHUNT_ERR_NO_MEMORY;
    }
    counter->round++;
    bool partial = false;
    for (size_t i = 0; i < shares->count; i++) {
        uint32_t place = shares->pipes[i];
        pipe_state *one = &counter->pipes[place];
        if (shunt_matcher_took_all(counter->matcher, place) && shunt_is_all_time(one->times)) {
            counter->points[place] = insert->points;
            shares->unwanted = 0;
        } else {
            counter->points[place] = 0;
            one->counting_in = counter->round;
            shunt_row_filter_reset(&one->filter);
            partial = true;
        }
    }
    for (size_t i = 0; partial && i < insert->count; i++) {
        if (!count_entry(counter, &insert->entries[i], shares)) {
            return shunt_fail_memory(err);
        }
    }
    return SHUNT_OK;
}
