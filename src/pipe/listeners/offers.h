/* What the records that are staged mean for each pipe. It reaches the ledger only once they are written.
 *
 * Threads: the loop's. */
#ifndef SHUNT_PIPE_LISTENERS_OFFERS_H
#define SHUNT_PIPE_LISTENERS_OFFERS_H

#include "pipe/core/point_counter.h"
#include "pipe/delivery/ledger.h"

/* Zero it and set `ledger`. */
typedef struct shunt_offers {
    shunt_ledger *ledger;
    shunt_point_counter *counter; /* made when it is first needed */
    shunt_pipe *touched[SHUNT_MAX_PIPES];
    size_t touched_count;
    uint64_t points, unwanted;
    char unwanted_device[256]; /* the latest */
    int64_t quiet_until_ms;
} shunt_offers;

/* An empty insert stands for a schema request. After a failure nothing was added. */
SHUNT_MUST_CHECK shunt_status shunt_offers_add(shunt_offers *offers, const shunt_insert *insert, shunt_stretch where,
                                               shunt_error *err);

/* The records are written, up to `end`: counts them, and wakes the workers that wait for them. */
void shunt_offers_publish(shunt_offers *offers, uint64_t end, int64_t written_ms);
void shunt_offers_discard(shunt_offers *offers);

/* Counts the records that the journal holds past the ledger's end, as it does after a crash. */
SHUNT_MUST_CHECK shunt_status shunt_offers_catch_up(shunt_offers *offers, shunt_error *err);

/* Call it, with nothing pending, before the list of pipes changes, and at the end. */
void shunt_offers_forget(shunt_offers *offers);

#endif
