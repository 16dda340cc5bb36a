/* What a plan reaches of a table: how many segments, rows and bytes, and which servers. It does not visit the segments
 * one by one, so a query that keeps them all costs no more than one that keeps a few.
 *
 * It is an index of one view of one snapshot, and lives in an arena. Threads: one at a time. */
#ifndef SHUNT_ROUTING_ADVICE_REACH_H
#define SHUNT_ROUTING_ADVICE_REACH_H

#include "routing/core/filter/plan.h"
#include "routing/core/state.h"

/* Rows and bytes are those that the segments' metadata gives, which is none while a segment is consuming. */
typedef struct shunt_load {
    uint64_t segments, rows, bytes;
    uint64_t empty; /* segments without rows */
} shunt_load;

static inline void shunt_load_add(shunt_load *sum, shunt_load more)
{
    sum->segments += more.segments;
    sum->rows += more.rows;
    sum->bytes += more.bytes;
    sum->empty += more.empty;
}

/* Servers are those of request id 0: as the table picks them, and as a replica-group selector would. */
typedef enum shunt_picks_by { SHUNT_BY_SELECTOR, SHUNT_BY_REPLICA_GROUP, SHUNT_PICK_KINDS } shunt_picks_by;

/* A set of servers is this many words: a bit for each server id, for each kind of pick in turn. */
static inline size_t shunt_server_words(const shunt_state *state)
{
    return (size_t)(state->server_limit / 64 + 1) * SHUNT_PICK_KINDS;
}

uint32_t shunt_count_servers(const shunt_state *state, const uint64_t *servers, shunt_picks_by by);

typedef struct shunt_reach shunt_reach;

SHUNT_MUST_CHECK shunt_status shunt_reach_new(const shunt_snapshot *snapshot, const shunt_table *table, size_t view,
                                              shunt_arena *arena, shunt_reach **out, shunt_error *err);

/* How many segments have no metadata in the snapshot. */
uint32_t shunt_reach_without_metadata(const shunt_reach *reach);

typedef struct shunt_reach_question {
    const shunt_plan *plan;
    const shunt_plan *other; /* may be NULL; otherwise only segments that it drops count, or those that it keeps: */
    bool kept_by_other;
    uint64_t *servers;   /* may be NULL; the servers are added to it */
    shunt_ids *segments; /* may be NULL; the segments are appended to it */
} shunt_reach_question;

/* Errors: SHUNT_ERR_INVALID if a partition function rejects a key. */
SHUNT_MUST_CHECK shunt_status shunt_reach_ask(shunt_reach *reach, const shunt_reach_question *question, shunt_load *out,
                                              shunt_error *err);

#endif
