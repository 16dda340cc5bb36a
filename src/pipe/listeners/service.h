/* What every protocol's handler works with: who may log in, where writes go, and who runs statements.
 *
 * Threads: the loop's. */
#ifndef SHUNT_PIPE_LISTENERS_SERVICE_H
#define SHUNT_PIPE_LISTENERS_SERVICE_H

#include "common/base/log.h"
#include "common/net/http.h"
#include "pipe/core/table_names.h"
#include "pipe/listeners/publish_rejects.h"
#include "pipe/listeners/users.h"
#include "pipe/wire/requests.h"

/* What a statement gives back. Zero it first. */
typedef struct shunt_outcome {
    bool queued;          /* it is a write, and took the ticket */
    bool changed_session; /* its dialect, or the database that it uses */
    shunt_buf message;    /* for a person; may be empty */
    shunt_result result;  /* without columns if it has no rows to give */
} shunt_outcome;

static inline void shunt_outcome_fini(shunt_outcome *outcome)
{
    shunt_buf_fini(&outcome->message);
    shunt_result_fini(&outcome->result);
}

/* HTTP requests that wait for the hash of a first login. */
typedef struct shunt_held_requests {
    shunt_http_request **items;
    size_t count, capacity, body_bytes;
} shunt_held_requests;

typedef struct shunt_service {
    shunt_users *users;
    shunt_precision precision;
    const shunt_zone *zone; /* the machine's */
    int64_t max_connections;
    uint64_t run; /* told at login: see SHUNT_RUN_KEY */
    shunt_intake *intake;
    shunt_publish_rejects *publish_rejects; /* there if MQTT is on */
    /* Runs a statement, reading dates in `zone`. It may change the dialect. Call shunt_outcome_fini() even if it is
     * refused. */
    shunt_code (*execute)(struct shunt_service *service, shunt_str text, const shunt_zone *zone, shunt_dialect *dialect,
                          shunt_ticket *ticket, shunt_outcome *outcome, shunt_error *err);

    shunt_decoder decoder;
    uint64_t sessions, refused_logins, publishes, refused_publishes;
    shunt_log_throttle login_log, publish_log, transfer_log;
    shunt_error fault; /* room for the text of a peer's fault, which the pool reads at once */
    shunt_held_requests held;
} shunt_service;

#endif
