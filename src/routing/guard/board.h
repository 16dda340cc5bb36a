/* What the guard shows of itself: the ledger as it last stood, its recent refusals, and its counts.
 * Threads: the guard's thread posts, and may read `ledger` without the lock. Any may call the two that write it out. */
#ifndef SHUNT_ROUTING_GUARD_BOARD_H
#define SHUNT_ROUTING_GUARD_BOARD_H

#include <pthread.h>

#include "common/base/log.h"
#include "routing/limits.h"
#include "routing/reservations/ledger.h"
#include "routing/reservations/request.h"

/* All the refusals of one holder. */
typedef struct shunt_refusal {
    char holder[2 * SHUNT_MAX_GUARD_NAME + 8];
    char reason[SHUNT_REASON_BYTES];
    int64_t last_ms;
    int64_t count;
    shunt_log_throttle throttle;
} shunt_refusal;

typedef struct shunt_board {
    const char *address; /* of the store */
    pthread_mutex_t lock;
    shunt_ledger ledger;
    shunt_error fault; /* why the store could not be used last time */
    uint64_t outcomes[SHUNT_OUTCOME_COUNT];
    shunt_refusal refusals[SHUNT_MAX_REFUSALS]; /* the newest first */
    size_t refusal_count;
} shunt_board;

/* Takes over a ledger that is as stored, and logs its news. */
void shunt_board_post_ledger(shunt_board *board, shunt_ledger *ledger);

/* One with SHUNT_OK clears the last. */
void shunt_board_post_fault(shunt_board *board, const shunt_error *fault);

/* Counts a settled request, and logs it if that is worth a line. */
void shunt_board_post_answer(shunt_board *board, const shunt_request *request);

/* As openapi.json describes it. */
void shunt_board_write_json(shunt_board *board, shunt_buf *out);

void shunt_board_write_metrics(shunt_board *board, shunt_buf *out);

#endif
