/* The state machine that gets batches into a target: it decides what each call holds, and what each answer means.
 *
 * A refusal does not say which points it is about, nor whether the rest was stored. So a refused call is halved, by
 * entries, then columns, then rows, until each part is accepted or cannot be divided. Writing a point twice does no
 * harm as long as all that follows it is written again too.
 *
 * Some codes are given both for a bad row and by a sick target. Such a row is set aside only if the target has accepted
 * something both before and after refusing it.
 *
 * Invariants: the pieces that are done come before all that are not, refused ones aside. Batches settle in order. Calls
 * start small on each connection, so that one which carries anything at all makes headway.
 * Threads: the worker's. There is no I/O, and the time is passed in. */
#ifndef SHUNT_PIPE_DELIVERY_SENDER_H
#define SHUNT_PIPE_DELIVERY_SENDER_H

#include "pipe/delivery/lessons.h"
#include "pipe/delivery/probes.h"
#include "pipe/delivery/survey.h"

enum {
    SHUNT_FIRST_CALL_BYTES = 16 << 10,
    SHUNT_MAX_CALLS_IN_FLIGHT = 64,
    SHUNT_MAX_SMALL_CALLS_IN_FLIGHT = 1024,
    SHUNT_MAX_BATCHES = SHUNT_MAX_CALLS_IN_FLIGHT + 1
};

typedef struct shunt_flight {
    shunt_batch *batch;            /* NULL for a probe or a survey */
    shunt_piece *first;            /* the call holds the first `count` pieces from here on that are in flight */
    const shunt_held_point *probe; /* or this point */
    size_t count, bytes;
    int64_t sent_ms;
    shunt_sink_call call;
} shunt_flight;

typedef struct shunt_sender {
    const shunt_sink *sink; /* only its settings are read */
    shunt_lessons lessons;
    shunt_probes probes;
    shunt_survey survey;

    shunt_batch *batches[SHUNT_MAX_BATCHES]; /* oldest first */
    size_t batch_count, queued_bytes;
    size_t next_batch; /* no piece before `next` in this batch is pending; NULL stands for its first */
    shunt_piece *next;

    shunt_flight *flights; /* a ring, made with the first call */
    size_t first_flight, flight_count, flight_bytes;
    size_t void_flights; /* sent after a call that must be repeated, so their answers do not count */
    shunt_entry *entries;
    size_t entry_capacity;

    size_t ceiling;                 /* of a call's bytes */
    size_t carried, carried_before; /* bytes that were accepted on this connection, and on the last */
    bool has_passed;                /* a call on this connection */
    size_t most;                    /* of a call's pieces, while a refusal is narrowed down; otherwise 0 */
    bool separates;                 /* a measurement has become a suspect */
    size_t suspects;                /* one of the next so many pieces is refused */

    bool is_alive;            /* the target has accepted something since it first failed the oldest batch */
    bool needs_proof;         /* and must once more, as it has refused something since */
    shunt_held_point control; /* the last point that it accepted, which is safe to write again */
    int64_t control_ms;
    bool wants_probes, tries_control;
    unsigned failures;
    int64_t resume_ms;

    size_t round_trip_bytes; /* what the target takes in a round trip, as far as the last answer shows */
    uint64_t resent_bytes;   /* the owner may reset it */
    bool out_of_memory;
} shunt_sender;

void shunt_sender_init(shunt_sender *sender, const shunt_sink *sink);

/* Gives up its batches one by one, for the caller to free, and then returns NULL. Nothing may be in flight. */
shunt_batch *shunt_sender_abandon(shunt_sender *sender);
void shunt_sender_fini(shunt_sender *sender);

bool shunt_sender_has_room(const shunt_sender *sender);

/* Borrows the batch until it is settled. */
void shunt_sender_add(shunt_sender *sender, shunt_batch *batch, int64_t now_ms);

/* The next call to send, or NULL if none may go now. */
const shunt_sink_call *shunt_sender_next(shunt_sender *sender, int64_t now_ms);

/* The oldest call in flight, or NULL. */
const shunt_sink_call *shunt_sender_awaited(const shunt_sender *sender);

/* Takes the answer to that call. Returns true if the target has failed, and the sender now pauses until `resume_ms`. */
bool shunt_sender_answer(shunt_sender *sender, const shunt_reply_status *answer, int64_t now_ms);

/* The connection is lost, with all that was in flight. */
void shunt_sender_cut(shunt_sender *sender, int64_t now_ms);

/* The oldest batch, if each of its pieces is done or refused; else NULL. Remove it once that is recorded. */
shunt_batch *shunt_sender_settled(shunt_sender *sender);
void shunt_sender_remove(shunt_sender *sender);

/* Has the pieces of the oldest batch that are done sent again, if `chooses` them and they were repeated fewer than so
 * many times. */
void shunt_sender_repeat(shunt_sender *sender, unsigned times, bool (*chooses)(void *context, const shunt_piece *piece),
                         void *context);

#endif
