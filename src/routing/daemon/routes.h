/* For the daemon's routes. Each handler gets the shunt_observer as its context, on the HTTP thread. */
#ifndef SHUNT_ROUTING_DAEMON_ROUTES_H
#define SHUNT_ROUTING_DAEMON_ROUTES_H

#include "common/net/http_server.h"
#include "routing/advice/doctor/finding.h"
#include "routing/offsets/offsets.h"
#include "routing/report/answer.h"
#include "routing/source/cluster.h"
#include "shunt/advice.h"

typedef struct shunt_observer {
    shunt_cluster *cluster; /* only its functions for any thread may be used */
    shunt_offsets *offsets;
    shunt_site site;
    struct event_base *base;
    shunt_http_server *server;
    int64_t max_age_ms;
    int64_t started_epoch_ms, started_steady_ms;
    bool loaded;
    uint64_t debug_request_id;
    struct shunt_health_log *health_log;
    struct shunt_call_queue *long_calls;
    struct shunt_guard_door *guard; /* NULL without --guard */
    size_t held_bytes;              /* by the large answers that clients have yet to take */
} shunt_observer;

extern const shunt_http_route shunt_broker_routes[];
extern const shunt_http_route shunt_api_routes[];
extern const shunt_http_route shunt_metrics_routes[];
extern const shunt_http_route shunt_advice_routes[];
extern const shunt_http_route shunt_audit_routes[];
extern const shunt_http_route shunt_console_routes[];
extern const shunt_http_route shunt_doctor_routes[];

/* Loaded, and not stale for longer than the limit. */
bool shunt_observer_is_ready(const shunt_observer *observer, const shunt_freshness *view);

/* A request that is answered from one snapshot, which stays pinned until the last byte is out. */
typedef struct shunt_call {
    shunt_http_request *request;
    shunt_observer *observer;
    shunt_buf body, database; /* copies, which outlast the client */
    size_t held_bytes;
    shunt_freshness view;
    const shunt_snapshot *snapshot;
    shunt_route *routes[2]; /* see shunt_call_route() */
    shunt_advice *advice;   /* may be NULL; freed with the call */
    shunt_answer answer;    /* has the evidence, if there is an advice */
} shunt_call;

/* Returns NULL, having answered the request, if there is no snapshot yet. Otherwise end the call in one of the two ways
 * below. */
shunt_call *shunt_call_begin(shunt_http_request *request, void *observer);

/* A route that lasts as long as the call; `index` is 0 or 1. */
SHUNT_MUST_CHECK shunt_status shunt_call_route(shunt_call *call, size_t index, shunt_route **out, shunt_error *err);

/* Adds {"snapshot":7,"ageSeconds":0.4,"stale":false,"live":true,"cause":null} to the answer. */
void shunt_call_add_view(shunt_call *call);

typedef shunt_status (*shunt_call_ask)(shunt_call *call, shunt_error *err);

/* Answers a request with what `ask` adds to the answer, or with its error. */
void shunt_call_answer(shunt_http_request *request, void *observer, shunt_call_ask ask);

/* Its two steps after shunt_call_begin(). The first may run on any thread. */
SHUNT_MUST_CHECK shunt_status shunt_call_work(shunt_call *call, shunt_call_ask ask, shunt_error *err);
void shunt_call_end(shunt_call *call, const shunt_error *outcome);

/* Defines a handler that answers so. */
#define SHUNT_CALL_HANDLER(name, ask)                                                                                  \
    static void name(shunt_http_request *request, void *observer)                                                      \
    {                                                                                                                  \
        shunt_call_answer(request, observer, ask);                                                                     \
    }

/* Streams `answer` with status 200, or refuses a large one with 503 while clients hold too many. */
void shunt_call_reply(shunt_call *call);

void shunt_call_refuse(shunt_call *call, int http_status, const char *format, ...) SHUNT_PRINTF(3, 4);

/* The parameter or header "database", or NULL. */
const char *shunt_call_database(const shunt_call *call);

/* The parameter "sql", or else the body; absent if there is neither. */
shunt_str shunt_call_sql(const shunt_call *call);

/* Reads a parameter that is a whole number from 0 to `max`, and leaves *out alone if it is not there. */
SHUNT_MUST_CHECK shunt_status shunt_call_number(const shunt_call *call, const char *name, int64_t max, int64_t *out,
                                                shunt_error *err);

/* The request id, the database and the cluster's clock. */
SHUNT_MUST_CHECK shunt_status shunt_call_route_options(const shunt_call *call, shunt_route_options *out,
                                                       shunt_error *err);

#endif
