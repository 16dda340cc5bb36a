/* Gets a batch into IoTDB, whose refusals do not say which points they mean, nor whether the rest was stored.
 *
 * So a refused batch is halved, by entries, then columns, then rows, until each part is accepted or is one series.
 * Writing a point twice does no harm, and parts go in order, so the last value still wins. What was learnt about a
 * series or a device is remembered for a while, so that a lasting fault is not searched for in every batch. */
#ifndef SHUNT_PIPE_SINKS_COURIER_H
#define SHUNT_PIPE_SINKS_COURIER_H

#include "common/base/map.h"
#include "pipe/client/session.h"
#include "pipe/sinks/rejects.h"

/* Zero it, and set the first two members. */
typedef struct shunt_courier {
    shunt_rejects *rejects;
    bool rejects_forbidden; /* a lack of privileges is final, not something to wait out */
    shunt_session session;
    shunt_map lessons;
    shunt_arena lesson_memory;
    int64_t forget_ms;
    uint64_t resends; /* of the rejects, when the lessons were learnt */
    shunt_buf key;
    shunt_rows rows;
} shunt_courier;

/* The entries must suit shunt_request_write(), except that they may differ in kind. They are overwritten, and
 * their parts are made in the arena. A failure means that it is worth trying again later. */
SHUNT_MUST_CHECK shunt_status shunt_courier_send(shunt_courier *courier, shunt_entry *entries, size_t count,
                                                 shunt_arena *arena, shunt_error *err);

/* SHUNT_OK if the status is a refusal for good, and otherwise the failure that it stands for. */
SHUNT_MUST_CHECK shunt_status shunt_courier_judge(const shunt_courier *courier, const shunt_reply_status *status,
                                                  shunt_error *err);

/* Closes the session and frees all memory. It may be used again. */
void shunt_courier_fini(shunt_courier *courier);

#endif
