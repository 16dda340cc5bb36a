/* One Thrift connection's session: its login, zone and dialect, and the form of the reply that it waits for.
 * Threads: the loop's. */
#ifndef SHUNT_PIPE_LISTENERS_RPC_CLIENT_H
#define SHUNT_PIPE_LISTENERS_RPC_CLIENT_H

#include "pipe/listeners/peer.h"
#include "pipe/listeners/statement_batch.h"

/* What a call returns: a status, or a struct that starts with one and may have other members that it must hold. */
typedef enum shunt_reply_form {
    SHUNT_REPLY_STATUS,
    SHUNT_REPLY_WRAPPED,
    SHUNT_REPLY_LOGIN,
    SHUNT_REPLY_ZONE,
    SHUNT_REPLY_FETCH,
    SHUNT_REPLY_SUBSCRIBE,
    SHUNT_REPLY_TEMPLATE,
    SHUNT_REPLY_OTHER
} shunt_reply_form;

typedef struct shunt_rpc_client {
    shunt_peer peer;
    int64_t statements;
    char zone_name[64];
    bool has_zone;
    const shunt_zone *zone;
    shunt_arena zone_memory;
    shunt_dialect dialect;
    shunt_thrift_header call; /* the one that is being answered */
    shunt_reply_form reply_form;
    shunt_statement_batch *batch; /* if that is one */
} shunt_rpc_client;

/* These two read the call's arguments. A login may have to wait for its hash: see `peer.awaits_hash`. */
shunt_code shunt_rpc_open_session(shunt_rpc_client *client, shunt_thrift *thrift, shunt_error *err);
shunt_code shunt_rpc_set_zone(shunt_rpc_client *client, shunt_thrift *thrift, shunt_error *err);

/* Sets `zone`. Few clients ever write a date, so a zone is read only when it is needed. */
shunt_code shunt_rpc_load_zone(shunt_rpc_client *client, shunt_error *err);

/* The caller adds the other members of the reply between these two. */
shunt_thrift_writer shunt_rpc_begin_reply(shunt_rpc_client *client, const shunt_reply_status *status);
void shunt_rpc_end_reply(shunt_thrift_writer *writer);

/* As shunt_protocol has them. The first writes a whole reply, with the members that its form must have. */
void shunt_rpc_finish(shunt_peer *peer, const shunt_reply_status *status);
void shunt_rpc_fini(shunt_peer *peer);

#endif
