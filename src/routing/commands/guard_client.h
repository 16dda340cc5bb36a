/* How commands speak to a guard. Threads: the main one. */
#ifndef SHUNT_ROUTING_COMMANDS_GUARD_CLIENT_H
#define SHUNT_ROUTING_COMMANDS_GUARD_CLIENT_H

#include "common/net/http_client.h"
#include "common/terminal/command.h"
#include "routing/reservations/request.h"

/* --guard-token-file and --guard-ca-file. */
extern const shunt_flag shunt_guard_access_flags[];

/* Zero it, and call shunt_guard_client_fini() whatever fails. */
typedef struct shunt_guard_client {
    const char *url;
    shunt_http_client *http;
    shunt_buf authorization;
    shunt_buf text; /* of the last answer */
    json_t *answer;
} shunt_guard_client;

SHUNT_MUST_CHECK shunt_status shunt_guard_client_init(shunt_guard_client *client, const char *url,
                                                      const shunt_args *args, shunt_error *err);

/* Errors of both: SHUNT_ERR_UNAVAILABLE if it does not answer; SHUNT_ERR_DENIED; SHUNT_ERR_INVALID. */
SHUNT_MUST_CHECK shunt_status shunt_guard_client_list(shunt_guard_client *client, shunt_error *err);

/* Reserves or releases. *refusal is NULL if that was done, and otherwise lasts until the next call. */
SHUNT_MUST_CHECK shunt_status shunt_guard_client_call(shunt_guard_client *client, shunt_request_kind kind,
                                                      const shunt_drain_options *terms, const char *holder,
                                                      const char **refusal, shunt_error *err);

void shunt_guard_client_fini(shunt_guard_client *client);

#endif
