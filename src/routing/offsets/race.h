/* One comparison of the consuming replicas of a table, from the controller's answers about their offsets. No I/O.
 *
 * Rows keep coming, so two healthy replicas are seldom at the same offset. The first answer therefore sets each replica
 * a mark: the furthest offset of the others. A replica has caught up once that answer, or one soon after, shows it at
 * its mark. If the others have restarted too, their offsets prove nothing, and it must also reach the stream's end as
 * of the first answer.
 *
 * Threads: one at a time. The snapshot must outlive the race. */
#ifndef SHUNT_ROUTING_OFFSETS_RACE_H
#define SHUNT_ROUTING_OFFSETS_RACE_H

#include "routing/advice/readiness.h"

/* Of a server, over all its replicas. The later, the worse. */
typedef enum shunt_race_standing {
    SHUNT_RACE_ABSENT, /* it consumes nothing of the table, or has no session */
    SHUNT_RACE_CAUGHT_UP,
    SHUNT_RACE_UNKNOWN,
    SHUNT_RACE_SHORT_OF_STREAM, /* level with the others, but they are all young */
    SHUNT_RACE_BEHIND
} shunt_race_standing;

typedef struct shunt_racer {
    uint32_t segment, server;
    bool is_settled;
    shunt_race_standing standing;
    int64_t offset, stream_end;     /* in the last answer; -1 where it did not say */
    int64_t peer_mark, stream_mark; /* -1 for none */
} shunt_racer;

typedef struct shunt_race {
    const shunt_state *state;
    const shunt_table *table;
    shunt_racer *racers; /* those of one segment lie together */
    size_t count, capacity;
} shunt_race;

/* Lists the replicas that consume or should, each as unknown. False if memory ran out. Call shunt_race_fini() anyway.
 */
bool shunt_race_init(shunt_race *race, const shunt_state *state, const shunt_table *table,
                     const shunt_evidence *evidence);

/* Takes an answer to GET /tables/TABLE/consumingSegmentsInfo.
 * Errors: SHUNT_ERR_CORRUPT if it is not one; SHUNT_ERR_NOT_FOUND if it has no offset that can be compared. */
SHUNT_MUST_CHECK shunt_status shunt_race_take(shunt_race *race, shunt_str answer, shunt_error *err);

/* Whether some replica is short of its mark, so that another answer is worth having. */
bool shunt_race_is_open(const shunt_race *race);

/* Fills an array that has a zeroed item for each server. */
void shunt_race_standings(const shunt_race *race, uint8_t *by_server);

void shunt_race_fini(shunt_race *race);

#endif
