/* The parts of a running gateway.
 *
 *   rpc, calls -> intake -> journal -> a worker for each pipe -> sink
 *                    \------ ledger ------/    the keeper saves the ledger, and frees what all pipes have passed
 *
 * Threads: everything declared here belongs to the event loop. */
#ifndef SHUNT_PIPE_GATEWAY_GATEWAY_H
#define SHUNT_PIPE_GATEWAY_GATEWAY_H

#include "common/net/http_server.h"
#include "pipe/core/statement.h"
#include "pipe/gateway/options.h"
#include "pipe/listeners/intake.h"
#include "pipe/wire/requests.h"

typedef struct shunt_gateway {
    const shunt_gateway_options *options;
    shunt_precision precision;
    const shunt_zone *zone; /* the machine's */
    struct event_base *base;
    struct shunt_ledger *ledger;
    struct shunt_keeper *keeper;
    shunt_intake *intake;
    struct shunt_rpc *rpc;
    shunt_http_server *http;
    bool http_is_local; /* it listens on loopback */
    shunt_decoder decoder;
    uint64_t sessions, refused_logins;
    int64_t quiet_until_ms; /* of the log, about refused logins */
    uint64_t requests_at_tick, quiet_ticks;
} shunt_gateway;

/* What a statement gives back. Zero it first. */
typedef struct shunt_outcome {
    bool queued;         /* it is a write, and took the ticket */
    shunt_buf message;   /* for a person; may be empty */
    shunt_result result; /* without columns if it has no rows to give */
} shunt_outcome;

/* Runs a statement, reading dates in `zone`. A NULL ticket marks it as the operator's, who may name any file but not
 * write rows. Call shunt_outcome_fini() even if it is refused. */
SHUNT_MUST_CHECK shunt_code shunt_gateway_execute(shunt_gateway *gateway, shunt_str text, const shunt_zone *zone,
                                                  shunt_ticket *ticket, shunt_outcome *outcome, shunt_error *err);
void shunt_outcome_fini(shunt_outcome *outcome);

/* The part of that for statements that start with SHOW. */
SHUNT_MUST_CHECK shunt_code shunt_gateway_show(shunt_gateway *gateway, const shunt_statement *statement,
                                               shunt_outcome *outcome, shunt_error *err);

typedef struct shunt_time_text {
    char text[32];
} shunt_time_text;

/* As in 2024-02-29T12:00:00.000, in the machine's zone. */
shunt_time_text shunt_gateway_local_time(const shunt_gateway *gateway, int64_t epoch_ms);

/* For routes that only report: anyone may ask on loopback, and elsewhere a user. If not, it answers the request. */
bool shunt_gateway_may_watch(shunt_gateway *gateway, shunt_http_request *request);

/* Each list's context is the gateway. */
extern const shunt_http_route shunt_gateway_metrics_routes[], shunt_gateway_rest_routes[], shunt_gateway_page_routes[];

#endif
