/* The write path's question about each insert: which pipes want it, and how many of its points?
 *
 * Its devices answer that, unless a pipe goes by names or times. Then one event answers it for the pipes that want none
 * of it or all of it, and only the others look at its rows.
 *
 * Invariant: a pipe's count is exactly what its row filter will later leave of the insert, so backlogs reach zero.
 * Threads: one. */
#ifndef SHUNT_PIPE_CORE_POINT_COUNTER_H
#define SHUNT_PIPE_CORE_POINT_COUNTER_H

#include "pipe/model/insert.h"
#include "shunt/event.h"

typedef struct shunt_point_counter shunt_point_counter;

typedef struct shunt_interest {
    const shunt_pattern *pattern; /* must outlive the counter */
    shunt_span times;
} shunt_interest;

typedef struct shunt_shares {
    const uint32_t *pipes; /* the places of the interests that match; some may have no points within their times */
    size_t count;
    const uint64_t *points; /* by place */
    uint64_t unwanted;
    shunt_str unwanted_device; /* one that has such points, if there are any */
} shunt_shares;

SHUNT_MUST_CHECK shunt_status shunt_point_counter_new(const shunt_interest *interests, size_t count,
                                                      shunt_point_counter **out, shunt_error *err);
void shunt_point_counter_free(shunt_point_counter *counter);

/* The shares are valid until the next call. */
SHUNT_MUST_CHECK shunt_status shunt_point_counter_count(shunt_point_counter *counter, const shunt_insert *insert,
                                                        shunt_shares *shares, shunt_error *err);

/* Resets the event and fills it from the insert. */
SHUNT_MUST_CHECK shunt_status shunt_event_build(shunt_event *event, const shunt_insert *insert, shunt_error *err);

#endif
