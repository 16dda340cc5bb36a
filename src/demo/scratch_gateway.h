/* A real gateway in a process of its own, on loopback and in a temporary directory, for the demo and the benchmark. */
#ifndef SHUNT_DEMO_SCRATCH_GATEWAY_H
#define SHUNT_DEMO_SCRATCH_GATEWAY_H

#include <limits.h>
#include <sys/types.h>

#include "pipe/client/session.h"

/* Zero it, and set the first three members if need be. */
typedef struct shunt_scratch_gateway {
    const char *parent; /* of its directory; NULL for the system's temporary one */
    bool syncs_later, has_mqtt;
    char directory[PATH_MAX];
    pid_t pid;
    shunt_endpoint rpc, mqtt;
    shunt_session session;
} shunt_scratch_gateway;

/* Starts it, or after a kill starts it again, and opens `session`. */
SHUNT_MUST_CHECK shunt_status shunt_scratch_start(shunt_scratch_gateway *gateway, shunt_error *err);
void shunt_scratch_kill(shunt_scratch_gateway *gateway);

/* Kills it, and deletes its directory. */
void shunt_scratch_remove(shunt_scratch_gateway *gateway);

SHUNT_MUST_CHECK shunt_status shunt_scratch_connect(const shunt_scratch_gateway *gateway, shunt_session *session,
                                                    shunt_error *err);

/* These fail unless the gateway answers with success. */
SHUNT_MUST_CHECK shunt_status shunt_scratch_execute(shunt_scratch_gateway *gateway, const char *statement,
                                                    shunt_error *err);
SHUNT_MUST_CHECK shunt_status shunt_scratch_await_answer(shunt_session *session, shunt_error *err);

/* The two counts of a pipe. With `drains`, once its backlog is empty. */
SHUNT_MUST_CHECK shunt_status shunt_scratch_counts(shunt_scratch_gateway *gateway, const char *pipe, bool drains,
                                                   int64_t *backlog, int64_t *delivered, shunt_error *err);

#endif
