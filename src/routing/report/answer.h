/* The JSON answers that the command and the daemon share.
 *
 * An answer is its literal text with holes for whatever may be long. The holes are filled piece by piece as it is
 * written, so neither memory nor the time for one piece grows much with the answer. Lists are sorted as Java sorts.
 *
 * Start with {.snapshot = s}; add to `text`, or through the functions; write; then call shunt_answer_fini(). The
 * snapshot, and any route or list that was added, must last until then. A failed allocation fails the output. */
#ifndef SHUNT_ROUTING_REPORT_ANSWER_H
#define SHUNT_ROUTING_REPORT_ANSWER_H

#include <stdio.h>

#include "common/base/buf.h"
#include "common/base/error.h"
#include "shunt/advice.h"

typedef struct shunt_answer {
    const shunt_snapshot *snapshot;
    const shunt_evidence *evidence; /* for the health in a status; may be NULL */
    const char *what_if;            /* a JSON array of what was supposed, or NULL */
    shunt_buf text;

    struct shunt_answer_hole *holes;
    size_t hole_count, hole_capacity;
    uint32_t *servers; /* every id, sorted by name; made when first needed */
    size_t server_count;
    shunt_advice *advice; /* likewise, for one status at a time */

    size_t text_written, holes_written;
    shunt_str *heap; /* the names of the present list that are still to come */
    size_t heap_count, heap_capacity;
} shunt_answer;

/* Adds the member "whatIf" to an open object, if anything was supposed. A route and a lone status do so themselves. */
void shunt_answer_what_if(shunt_answer *answer);

/* ["s0","s1"] */
void shunt_answer_segments(shunt_answer *answer, const shunt_table *table, shunt_id_list segments);

/* {"Server_a_1":["s0"]}, or {"Server_a_1":{"segments":["s0"],"optionalSegments":[]}} */
void shunt_answer_servers(shunt_answer *answer, const shunt_route_table *route, bool with_optional);

/* {"tables":{"t_OFFLINE":{"servers":...}}}, with "disabledTables" if the route leaves any out. */
void shunt_answer_route(shunt_answer *answer, const shunt_route *route);

/* {"table":"t_OFFLINE","percentOfReplicas":100,...}; for a table without routing, an "error" in place of the gauges. */
void shunt_answer_status(shunt_answer *answer, const shunt_table *table);

/* The status of every table, as an array. */
void shunt_answer_all_statuses(shunt_answer *answer);

/* {"table":"t_OFFLINE","invalidSegments":[],"partitions":{...}}. On failure, write nothing of the answer. */
SHUNT_MUST_CHECK shunt_status shunt_answer_partitions(shunt_answer *answer, const shunt_table *table, shunt_error *err);

/* About how much memory it takes until it is written, with the ids of its lists. */
size_t shunt_answer_bytes(const shunt_answer *answer);

/* Appends the next piece, of about SHUNT_HTTP_PIECE_BYTES, and returns whether there is more. */
bool shunt_answer_write(shunt_answer *answer, shunt_buf *out);

/* Writes all of it and a newline, then does as shunt_answer_fini(). */
SHUNT_MUST_CHECK shunt_status shunt_answer_print(shunt_answer *answer, FILE *out, shunt_error *err);

/* Leaves an empty answer about the same snapshot. */
void shunt_answer_fini(shunt_answer *answer);

/* The servers of a route, sorted by name, for free(); NULL if memory ran out. */
const shunt_route_server **shunt_sort_route_servers(const shunt_snapshot *snapshot, const shunt_route_table *route);

static inline shunt_table_state shunt_state_of(const shunt_table *table)
{
    shunt_table_state state = {.size = sizeof state};
    shunt_table_get_state(table, &state);
    return state;
}

/* Adds the member "stale", if the table is. */
void shunt_write_staleness(shunt_buf *out, const shunt_table *table);

/* {"timeColumn":"day","timeValue":"19674"}, of a table that has a boundary. */
void shunt_write_time_boundary(shunt_buf *out, const shunt_table_state *state);

/* Fails with SHUNT_ERR_UNAVAILABLE, and says why, if the table has no routing. */
SHUNT_MUST_CHECK shunt_status shunt_check_routed(const shunt_table *table, shunt_error *err);

#endif
