/* The connections of all protocols: accepting them, reading their frames, and the one budget of memory that frames
 * share.
 *
 * A frame that arrives whole in one read is served from a buffer that all connections share, and takes no memory of its
 * own. Any other gets a buffer out of the budget, and until it can have one, its socket waits unread. Small frames are
 * exempt, so that logins and statements get through when the budget is spent. So is one frame at a time that would take
 * more than half of it, so that a slow one holds up no smaller one.
 *
 * Invariants: a connection is served one frame, or one run of them, at a time, each once the reply to the last has
 * left. One that has ended lives on until its ticket is answered. Threads: the loop's. */
#ifndef SHUNT_PIPE_LISTENERS_POOL_H
#define SHUNT_PIPE_LISTENERS_POOL_H

#include "pipe/listeners/peer.h"

typedef struct shunt_pool shunt_pool;

/* NULL if memory ran out. */
shunt_pool *shunt_pool_new(struct event_base *base, shunt_service *service, size_t frame_budget);

/* The intake must have answered every ticket. NULL is allowed. */
void shunt_pool_free(shunt_pool *pool);

/* Rewrites the endpoint to the one that it got. `tls` is borrowed, and may be NULL. Errors: shunt_endpoint_listen()'s.
 */
SHUNT_MUST_CHECK shunt_status shunt_pool_listen(shunt_pool *pool, const shunt_protocol *protocol,
                                                shunt_endpoint *endpoint, bool loopback_only, SSL_CTX *tls,
                                                shunt_error *err);

/* New connections use this in place of the one before. It is borrowed. */
void shunt_pool_set_tls(shunt_pool *pool, SSL_CTX *tls);

/* Call this when the service has other users, before the former ones are freed. Each connection takes its
 * user's new rights, or is closed if the user is gone. False if memory ran out. */
SHUNT_MUST_CHECK bool shunt_pool_follow_users(shunt_pool *pool);

size_t shunt_pool_connections(const shunt_pool *pool);

/* Lets waiting sockets in, as far as the budget now allows. */
void shunt_pool_resume(shunt_pool *pool);

/* Closes the connections that have overstayed. Call it each second. */
void shunt_pool_tick(shunt_pool *pool);

#endif
