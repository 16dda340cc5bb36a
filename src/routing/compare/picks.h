/* Where a router sends each segment of a table, over enough request ids to have seen every choice.
 *
 * Two right routers need not agree on one request: a balanced pick depends on Java's hash order. They do agree on the
 * choices. Picks go round with the request id, so once an answer shows nothing new, all have been seen. */
#ifndef SHUNT_ROUTING_COMPARE_PICKS_H
#define SHUNT_ROUTING_COMPARE_PICKS_H

#include "common/base/arena.h"
#include "common/base/map.h"
#include "common/net/http_client.h"
#include "shunt/route.h"

typedef struct shunt_pick {
    struct shunt_pick *next;
    const char *server;
    bool optional;
} shunt_pick;

typedef struct shunt_picked_segment {
    shunt_pick *picks;
    uint32_t last_answer;    /* the last one that had it, from 1 */
    uint32_t required_in;    /* how many answers had it as required */
    bool unavailable, twice; /* `twice` in one answer */
} shunt_picked_segment;

/* Zero-initialised, it is empty. */
typedef struct shunt_picks {
    shunt_map segments; /* from name to shunt_picked_segment */
    shunt_map servers;  /* the names of those that were picked */
    uint32_t answers;
    uint64_t pick_count;
    bool varied; /* some answer had a pick that the first lacked */
    shunt_arena arena;
} shunt_picks;

/* Both take a physical table, and a query on it or NULL for all of it. Errors: those of routing. */
SHUNT_MUST_CHECK shunt_status shunt_picks_of_snapshot(shunt_picks *picks, const shunt_snapshot *snapshot,
                                                      const shunt_table *table, const char *sql, int64_t now_ms,
                                                      shunt_error *err);

/* Errors: SHUNT_ERR_NOT_FOUND and SHUNT_ERR_INVALID if the broker answers 404 and 500; others if it cannot be asked. */
SHUNT_MUST_CHECK shunt_status shunt_picks_of_broker(shunt_picks *picks, shunt_http_client *broker, const char *table,
                                                    const char *sql, shunt_error *err);

/* The broker's time boundary; empty if it has none. Errors: as above, but for SHUNT_ERR_NOT_FOUND. */
SHUNT_MUST_CHECK shunt_status shunt_boundary_of_broker(shunt_http_client *broker, const char *table, shunt_buf *value,
                                                       shunt_error *err);

bool shunt_picked_as_required(const shunt_picked_segment *segment, const char *server);

void shunt_picks_fini(shunt_picks *picks);

#endif
