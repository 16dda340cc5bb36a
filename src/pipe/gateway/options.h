/* Running a gateway: all that the command needs to know of it. */
#ifndef SHUNT_PIPE_GATEWAY_OPTIONS_H
#define SHUNT_PIPE_GATEWAY_OPTIONS_H

#include "common/net/endpoint.h"
#include "pipe/delivery/data_dir.h"
#include "pipe/listeners/users.h"

typedef struct shunt_gateway_options {
    shunt_storage_options storage;
    shunt_endpoint listen, http;
    shunt_endpoint mqtt;                     /* without a host if there is to be no such listener */
    const char *certificate_file, *key_file; /* for all listeners; NULL for none */
    shunt_users *users;
    bool syncs_later; /* answer once the kernel has a record, and sync each second */
    int64_t full_timeout_ms;
    int64_t frame_budget, max_connections, catalogue_limit;
    const char *report_as; /* the device for its own status, or NULL */
    int64_t report_every_ms;
    const char *const *statements; /* the operator's, run at start */
    size_t statement_count;
    void (*on_ready)(const shunt_endpoint *rpc, const shunt_endpoint *http, const shunt_endpoint *mqtt, void *context);
    /* For SIGHUP: reads the options again. The gateway then says whether it has taken them, in place of the last that
     * it took. The first options must outlive it all the same. */
    shunt_status (*reread)(void *context, const struct shunt_gateway_options **fresh, shunt_error *err);
    void (*on_reloaded)(void *context, bool taken);
    void *context;
} shunt_gateway_options;

/* Looks for what would keep a gateway from starting, as far as that needs neither its data directory nor its ports. */
SHUNT_MUST_CHECK shunt_status shunt_gateway_check(const shunt_gateway_options *options, shunt_error *err);

/* Serves until SIGTERM or SIGINT. It takes over the process: its signals, its file limit and its allocator's tuning. */
SHUNT_MUST_CHECK shunt_status shunt_gateway_run(const shunt_gateway_options *options, shunt_error *err);

#endif
