/* The listener for IoTDB's clients: connections, frames, and the one budget of memory that all frames share.
 *
 * A frame that arrives whole in one read is served from a buffer that all connections share, and takes no memory of its
 * own. Any other gets a buffer out of the budget, and until it can have one, its socket waits unread. Small frames are
 * exempt, so that logins and statements get through when the budget is spent.
 *
 * Threads: the loop's. */
#ifndef SHUNT_PIPE_LISTENERS_RPC_H
#define SHUNT_PIPE_LISTENERS_RPC_H

#include "pipe/gateway/gateway.h"

/* From this size on the allocator maps a block by itself, since in the heap it would leave a hole as large. */
enum { SHUNT_MAPPED_BYTES = 4 << 20 };

typedef struct shunt_rpc shunt_rpc;

/* Errors: those of shunt_endpoint_listen() and shunt_tls_server_new(). */
SHUNT_MUST_CHECK shunt_status shunt_rpc_new(shunt_gateway *gateway, bool loopback_only, shunt_rpc **out,
                                            shunt_error *err);

/* The intake must have answered every ticket. NULL is allowed. */
void shunt_rpc_free(shunt_rpc *rpc);

const shunt_endpoint *shunt_rpc_endpoint(const shunt_rpc *rpc);
size_t shunt_rpc_connections(const shunt_rpc *rpc);

/* Lets waiting sockets in, as far as the budget now allows. */
void shunt_rpc_resume(shunt_rpc *rpc);

/* Closes the connections that have overstayed. Call it each second. */
void shunt_rpc_tick(shunt_rpc *rpc);

#endif
