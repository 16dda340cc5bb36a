/* The publishes that were refused, and whose clients could not be told: a log of their own in the data directory.
 * docs/pipe/journal-format.md has the bytes.
 *
 * Invariants: a ticket is answered with success only once its publish is as durable as a row would be. The log counts
 * towards the disk limit. When its share is full, a publish waits, or else the oldest are dropped and counted.
 * Threads: the loop's. */
#ifndef SHUNT_PIPE_LISTENERS_PUBLISH_REJECTS_H
#define SHUNT_PIPE_LISTENERS_PUBLISH_REJECTS_H

#include "pipe/listeners/intake.h"

typedef struct shunt_publish_rejects shunt_publish_rejects;

typedef struct shunt_refused_publish {
    shunt_str topic, client, user, cause, payload;
    int code;
    int64_t received_ms; /* only when it is read back */
} shunt_refused_publish;

typedef struct shunt_publish_rejects_options {
    const char *data; /* the data directory */
    bool makes_directory;
    uint64_t room_bytes;
    bool drops_oldest, syncs_later;
    int64_t full_timeout_ms;
    shunt_intake *rows;        /* whose room it shares */
    _Atomic uint64_t *on_disk; /* to which it adds its size */
} shunt_publish_rejects_options;

/* Gives NULL if there is no log, and it is not to make one. The calls below allow that, except the one that adds. */
SHUNT_MUST_CHECK shunt_status shunt_publish_rejects_open(struct event_base *base,
                                                         const shunt_publish_rejects_options *options,
                                                         shunt_publish_rejects **out, shunt_error *err);

/* Answers every ticket. */
void shunt_publish_rejects_close(shunt_publish_rejects *rejects);

/* As shunt_intake_insert(). Unless it `may_wait`, SHUNT_CODE_WRITE_REJECTED says that it was dropped for lack of room.
 */
SHUNT_MUST_CHECK shunt_code shunt_publish_rejects_add(shunt_publish_rejects *rejects,
                                                      const shunt_refused_publish *publish, bool may_wait,
                                                      shunt_ticket *ticket, shunt_error *err);

/* Takes a publish, which is valid only during the call. Returns false to stop. */
typedef bool shunt_publish_visitor(void *context, const shunt_refused_publish *publish);

/* Visits those from *position on, which starts as 0, and moves that, until they held so many bytes. Damage is logged,
 * and passed over. *has_more says whether any is left. */
SHUNT_MUST_CHECK shunt_status shunt_publish_rejects_read(shunt_publish_rejects *rejects, uint64_t *position,
                                                         size_t bytes, shunt_publish_visitor *visit, void *context,
                                                         bool *has_more, shunt_error *err);

/* Drops them all. */
SHUNT_MUST_CHECK shunt_status shunt_publish_rejects_drop(shunt_publish_rejects *rejects, shunt_error *err);

typedef struct shunt_publish_rejects_stats {
    uint64_t kept;
    uint64_t dropped; /* for lack of room, since the start */
    uint64_t waiting;
    const char *obstacle; /* why they wait; "" if none does */
} shunt_publish_rejects_stats;

shunt_publish_rejects_stats shunt_publish_rejects_get_stats(const shunt_publish_rejects *rejects);

#endif
