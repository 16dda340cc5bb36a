/* The parts of a running gateway.
 *
 *   rpc, rest, mqtt -> intake -> journal -> a worker for each pipe -> sink
 *                        \-> fanout -> pipe set <-/      retention saves checkpoints, and frees what all have passed
 *
 * Threads: this struct belongs to the event loop. */
#ifndef SHUNT_PIPE_GATEWAY_PARTS_H
#define SHUNT_PIPE_GATEWAY_PARTS_H

#include "common/net/http_server.h"
#include "pipe/catalogue/catalogue.h"
#include "pipe/delivery/fanout.h"
#include "pipe/delivery/retention.h"
#include "pipe/gateway/options.h"
#include "pipe/listeners/pool.h"

typedef struct shunt_reporter {
    shunt_ticket ticket;
    bool is_pending;
    int64_t last_ms;
    shunt_log_throttle log;
} shunt_reporter;

typedef struct shunt_gateway {
    shunt_service service;                /* first, so that `execute` can find the gateway */
    const shunt_gateway_options *options; /* those that it started with */
    const shunt_gateway_options *latest;  /* and those whose users and statements are in force */
    struct event_base *base;
    shunt_pipe_set *pipes;
    shunt_fanout fanout;
    shunt_retention *retention;
    shunt_catalogue *catalogue; /* may be NULL */
    shunt_reporter report;
    SSL_CTX *tls;
    shunt_pool *pool;
    shunt_endpoint rpc, mqtt;
    shunt_http_server *http;
    bool http_is_local; /* it listens on loopback */
    uint64_t published_to, requests_at_tick, quiet_ticks;
} shunt_gateway;

#endif
