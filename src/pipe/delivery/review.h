/* Going through a pipe's rejects: to send them again, or only to clear out those that are cancelled.
 *
 * A review takes records from the start of their log, and what stays is written again at its end. It is over when it
 * comes to what was the end when it began.
 *
 * Invariant: at most one batch of rejects is on its way, and no other was when it was made.
 * Threads: the worker's. The time is passed in. */
#ifndef SHUNT_PIPE_DELIVERY_REVIEW_H
#define SHUNT_PIPE_DELIVERY_REVIEW_H

#include "pipe/delivery/batch.h"
#include "pipe/delivery/pipe.h"

typedef enum shunt_review_kind { SHUNT_REVIEW_NONE, SHUNT_REVIEW_SWEEP, SHUNT_REVIEW_SEND } shunt_review_kind;

/* Zero it, and set the first two members. */
typedef struct shunt_review {
    shunt_pipe *pipe;
    int64_t epoch_offset_ms; /* from the time that is passed in */

    shunt_review_kind kind;
    uint64_t until;
    uint64_t request;       /* the RESEND REJECTS that it answers, or 0 */
    shunt_pattern *pattern; /* of that */
    bool retries, repeats;  /* it sends those that may pass; and those that were delivered */
    bool is_urgent;         /* a sweep that new rows wait for */

    int64_t retry_at_ms, retry_pause_ms, retried_ms;
    int64_t sweep_at_ms, expiry_ms;
} shunt_review;

void shunt_review_fini(shunt_review *review);

/* With no batch of rejects on its way: starts or ends a review, as is due. Returns true if it has begun one that sends.
 */
bool shunt_review_plan(shunt_review *review, const shunt_consumer_state *state, bool is_connected, int64_t now_ms);

/* The next rejects, as pieces that are pending or kept. */
SHUNT_MUST_CHECK shunt_status shunt_review_fill(shunt_review *review, shunt_batch *batch, bool may_expire,
                                                int64_t now_ms, shunt_error *err);

/* Stores what a settled batch, of rejects or of new rows, means for the rejects. Adds to its counts, and reports new
 * ones as the pipe's error. Errors: SHUNT_ERR_TOO_BIG if there is no room. */
SHUNT_MUST_CHECK shunt_status shunt_review_record(shunt_review *review, shunt_batch *batch, bool target_may_lose,
                                                  int64_t now_ms, shunt_error *err);

/* Errors: SHUNT_ERR_TOO_BIG while the disk limit has no room for new rejects. */
SHUNT_MUST_CHECK shunt_status shunt_review_check_room(const shunt_review *review, shunt_error *err);

#endif
