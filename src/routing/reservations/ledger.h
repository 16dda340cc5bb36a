/* The ledger: every server or broker that has been allowed to stop, and is not back yet.
 *
 * Guards share its stored form, and replace that only by compare-and-swap. What one guard has observed of a reservation
 * is its watch. That is not stored, and starts afresh with each grant, so forgetting it only makes the wait longer.
 *
 * Invariant: an instance has at most one reservation for each holder. Nothing in this folder does I/O or reads a clock.
 * Threads: its owner's. */
#ifndef SHUNT_ROUTING_RESERVATIONS_LEDGER_H
#define SHUNT_ROUTING_RESERVATIONS_LEDGER_H

#include "common/base/arena.h"
#include "common/base/buf.h"
#include "common/base/error.h"

/* Times are on the guard's steady clock. */
typedef struct shunt_reservation_watch {
    int64_t first_seen_ms;
    int64_t pod_gone_ms;      /* when the pod was found to have gone; 0 until then */
    bool has_doubted;         /* the next has been set */
    uint64_t doubted_session; /* the first seen after that, which may be the old pod's */
    uint64_t session;         /* the last seen */
    int64_t back_since_ms;    /* 0 if it was not back */
    char awaits[160];         /* such as "has not left yet" */
} shunt_reservation_watch;

typedef struct shunt_reservation {
    const char *instance, *holder;
    const char *pod_namespace, *pod_name, *pod_uid; /* each is empty if there is no pod, or it is not known */
    uint64_t session;                               /* of the process that is to stop; 0 if it had none */
    int64_t since_ms;                               /* the first grant, in epoch ms */
    int64_t granted_ms;                             /* the last, which differs from every one before it */
    bool has_left; /* for a source that tells of no sessions: it was seen to serve nothing */
    shunt_reservation_watch watch;
} shunt_reservation;

/* Zero-initialised, it is empty. */
typedef struct shunt_ledger {
    shunt_arena arena;
    shunt_reservation *items;
    size_t count, capacity;
    bool changed;   /* since it was parsed */
    shunt_buf news; /* a line about each change, for the log once it is stored */
} shunt_ledger;

/* Fills an empty ledger. Blank text is one with no reservations. Call shunt_ledger_fini() even if it fails.
 * Errors: SHUNT_ERR_CORRUPT, SHUNT_ERR_UNSUPPORTED for a later version, SHUNT_ERR_TOO_BIG. */
SHUNT_MUST_CHECK shunt_status shunt_ledger_parse(shunt_ledger *ledger, shunt_str text, shunt_error *err);

/* Replaces the contents of `out`. Errors: SHUNT_ERR_TOO_BIG. */
SHUNT_MUST_CHECK shunt_status shunt_ledger_write(const shunt_ledger *ledger, shunt_buf *out, shunt_error *err);

/* Takes over the watch on each grant that an earlier reading had too, and starts one now on each other. */
void shunt_ledger_inherit(shunt_ledger *ledger, const shunt_ledger *earlier, int64_t steady_ms);

/* NULL if there is none. With a NULL holder, any holder's will do. */
const shunt_reservation *shunt_ledger_find(const shunt_ledger *ledger, const char *instance, const char *holder);

/* Adds a copy of the reservation, or renews the one that its holder has. */
SHUNT_MUST_CHECK shunt_status shunt_ledger_grant(shunt_ledger *ledger, const shunt_reservation *grant,
                                                 shunt_error *err);

/* Removes one. Those before it keep their places. */
void shunt_ledger_end(shunt_ledger *ledger, size_t index, const char *why);

void shunt_ledger_fini(shunt_ledger *ledger);

#endif
