/* How the gateway is doing, at one moment: what SHOW PIPES, the metrics and the status page all report.
 *
 * Points are counted as a pipe's source selects them, before its processor. Counts survive a restart. */
#ifndef SHUNT_PIPE_GATEWAY_STATUS_H
#define SHUNT_PIPE_GATEWAY_STATUS_H

#include "pipe/gateway/parts.h"

typedef struct shunt_pipe_status {
    const char *name;
    const char *state;                  /* "RUNNING", "STOPPED", or "FINISHED" for a snapshot that has ended */
    const char *clauses[SHUNT_CLAUSES]; /* as SHOW PIPES prints them, with secrets hidden */
    int64_t created_ms;
    bool failing;      /* its last attempt failed, and it is trying again */
    const char *error; /* the last one, even if it is over; "" if there was none */
    int64_t error_ms;
    int64_t waiting_ms;      /* for an answer of the sink, once that is long; else 0 */
    bool counting;           /* its history is still being counted, so `backlog_points` is too low */
    uint64_t backlog_points; /* not yet delivered */
    uint64_t backlog_bytes;  /* of the journal, from the first of those to the last */
    int64_t backlog_age_ms;
    double points_per_second;
    uint64_t delivered; /* includes the rejected and the skipped */
    uint64_t rejected, skipped;
    uint64_t dropped, damaged; /* lost under drop-oldest, and to damage in the journal */
    uint64_t excluded;         /* from the backlog, by ALTER PIPE */
    uint64_t kept_rejects, rejects_bytes, rejects_dropped;
    uint64_t resent_bytes, evicted_series;
} shunt_pipe_status;

typedef struct shunt_gateway_status {
    shunt_pipe_status *pipes; /* by name */
    size_t pipe_count;
    uint64_t accepted;           /* points */
    uint64_t unwanted;           /* by any pipe */
    const char *unwanted_device; /* the last that had such points; or "" */
    uint64_t unclaimed;          /* points kept for the first pipe */
    uint64_t journal_bytes, rejects_bytes, disk_limit;
    bool drops_oldest;
    uint64_t syncs, failed_syncs;
    uint64_t waiting_requests, refused_requests;
    const char *obstacle; /* why writers wait; "" if they do not */
    uint64_t connections, refused_logins;
    uint64_t publishes, refused_publishes, kept_publishes, dropped_publishes; /* only the third survives a restart */
    shunt_arena arena;
} shunt_gateway_status;

/* Threads: the loop's. Call shunt_gateway_status_fini() even if it fails. */
SHUNT_MUST_CHECK shunt_status shunt_gateway_status_read(shunt_gateway *gateway, shunt_gateway_status *status,
                                                        shunt_error *err);
void shunt_gateway_status_fini(shunt_gateway_status *status);

/* The rights of the request's user, if they meet the need. After NULL the handler must leave the request alone: it is
 * answered, or waits for its login. */
const shunt_rights *shunt_gateway_admit_user(shunt_gateway *gateway, shunt_http_request *request, shunt_need need);

/* The same for the status, which on loopback is anyone's. */
bool shunt_gateway_may_watch(shunt_gateway *gateway, shunt_http_request *request);

/* Each list's context is the gateway. */
extern const shunt_http_route shunt_gateway_metrics_routes[], shunt_gateway_page_routes[];

#endif
