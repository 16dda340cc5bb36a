/* The memory of answers, and the words that they share.
 *
 * A failed allocation sets `failed`, and the functions that only add to an answer then do nothing. Code checks the
 * pointers that it writes through, and leaves the rest to shunt_advice_finish(). */
#ifndef SHUNT_ROUTING_ADVICE_ADVICE_H
#define SHUNT_ROUTING_ADVICE_ADVICE_H

#include "common/base/arena.h"
#include "common/base/buf.h"
#include "routing/core/rules.h"
#include "shunt/advice.h"

struct shunt_advice {
    shunt_arena answers;
    shunt_arena scratch; /* for one question */
    shunt_buf text;      /* the sentence being written */
    shunt_ids ids;       /* for one step */
    bool failed;
};

/* Zeroed room, or NULL. */
void *shunt_advice_alloc(shunt_advice *advice, size_t count, size_t item_size);
void *shunt_advice_scratch(shunt_advice *advice, size_t count, size_t item_size);

/* Frees every answer, and keeps the memory for the next. */
void shunt_advice_reset(shunt_advice *advice);

/* Ends a question. Returns `status`, or SHUNT_ERR_NO_MEMORY if an allocation had failed. */
SHUNT_MUST_CHECK shunt_status shunt_advice_finish(shunt_advice *advice, shunt_status status, shunt_error *err);

/* Between questions: frees all but the answers, and returns the memory that those take. */
size_t shunt_advice_shrink(shunt_advice *advice);

/* Adds to the sentence. shunt_advice_said() ends it and returns a copy, which is never NULL. */
void shunt_advice_say(shunt_advice *advice, const char *format, ...) SHUNT_PRINTF(2, 3);
const char *shunt_advice_said(shunt_advice *advice);

/* Both in one. */
const char *shunt_advice_text(shunt_advice *advice, const char *format, ...) SHUNT_PRINTF(2, 3);

/* "1 segment", "1,200 segments". */
void shunt_advice_say_count(shunt_advice *advice, uint64_t count, const char *noun);

/* "a", "a and b", "a, b, c and 9 more". */
void shunt_advice_say_names(shunt_advice *advice, shunt_names names, shunt_id_list ids);

/* An instant in UTC: "2024-01-31 12:00:00", with its milliseconds if it has any. */
void shunt_advice_say_time(shunt_advice *advice, int64_t epoch_ms);

/* Appends to a list in an answer. Start with an empty list and a capacity of 0. */
void shunt_advice_append(shunt_advice *advice, shunt_id_list *list, size_t *capacity, shunt_id_list more);

/* Sorts ids in place by their names, as Java sorts. */
void shunt_sort_by_name(shunt_names names, uint32_t *ids, size_t count);

/* "ONLINE"; NULL for a replica that is not listed. */
const char *shunt_replica_state_name(uint16_t state);

/* "is shutting down"; NULL for a server that is routable. */
const char *shunt_why_not_routable(const shunt_state *state, uint32_t server);

static inline const char *shunt_server_name(const shunt_state *state, uint32_t server)
{
    return shunt_names_get(state->server_names, server).ptr;
}

static inline bool shunt_segment_has_times(const shunt_segment *segment)
{
    return shunt_segment_span(segment).last != INT64_MAX;
}

/* The segments of each placement of a table's whole view, listed when first asked for. Start with {.view = v}. */
typedef struct shunt_members {
    const shunt_view *view;
    const uint32_t *segments, *starts;
} shunt_members;

shunt_id_list shunt_members_of(shunt_advice *advice, shunt_members *members, uint32_t placement);

#endif
