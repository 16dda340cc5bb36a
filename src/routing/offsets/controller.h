/* Asking a Pinot controller how far the replicas of a table have consumed. The controller asks each server in turn.
 *
 * Threads: one at a time. */
#ifndef SHUNT_ROUTING_OFFSETS_CONTROLLER_H
#define SHUNT_ROUTING_OFFSETS_CONTROLLER_H

#include "common/net/http_client.h"

/* The texts are borrowed, and any may be NULL. */
typedef struct shunt_controller_options {
    const char *url;                     /* one or more, with commas between; by default, the leader over plain HTTP */
    const char *ca_file, *authorization; /* only with `url` */
} shunt_controller_options;

/* Start with `options` set, and the rest zeroed. */
typedef struct shunt_controller {
    shunt_controller_options options;
    size_t turn;   /* which of the URLs is asked first */
    shunt_buf url; /* that of `client` */
    shunt_http_client *client;
} shunt_controller;

/* Checks the URLs that the options give, and connects to nothing. */
SHUNT_MUST_CHECK shunt_status shunt_controller_check(shunt_controller *controller, shunt_error *err);

/* `leader` is the id in CONTROLLER/LEADER, or NULL. If one of several controllers fails, the next is asked.
 * Errors: SHUNT_ERR_UNAVAILABLE if no table is worth asking about; SHUNT_ERR_NOT_FOUND if only this one failed. */
SHUNT_MUST_CHECK shunt_status shunt_controller_get_offsets(shunt_controller *controller, const char *leader,
                                                           const char *table, shunt_buf *answer, shunt_error *err);

void shunt_controller_fini(shunt_controller *controller);

#endif
