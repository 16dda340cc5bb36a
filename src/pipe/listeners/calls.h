/* IoTDB's calls: from one frame to its reply. Threads: the loop's. */
#ifndef SHUNT_PIPE_LISTENERS_CALLS_H
#define SHUNT_PIPE_LISTENERS_CALLS_H

#include "pipe/gateway/gateway.h"
#include "pipe/listeners/stream.h"

/* The most that a frame may be before a login. */
#define SHUNT_SMALL_FRAME_BYTES ((size_t)4096)

/* What a connection's calls share. Zero it, and set the first three members. */
typedef struct shunt_client {
    shunt_gateway *gateway;
    const shunt_stream *stream;
    shunt_ticket ticket; /* its `done` must call shunt_client_finish() */
    shunt_buf out;       /* replies that are not yet sent */
    bool logged_in;
    int64_t statements;
    char zone_name[64];
    bool has_zone;
    const shunt_zone *zone;
    shunt_arena zone_memory;
    shunt_thrift_header call; /* the one that is being answered */
    int reply_form;
} shunt_client;

typedef enum shunt_call_result {
    SHUNT_CALL_ANSWERED,
    SHUNT_CALL_QUEUED, /* the intake has the ticket */
    SHUNT_CALL_NOT_THRIFT
} shunt_call_result;

/* A frame of `size` bytes. If it is too large to be read, `frame` is only its start, and the call is refused. */
shunt_call_result shunt_client_call(shunt_client *client, shunt_str frame, size_t size);

/* Answers the call that was queued. */
void shunt_client_finish(shunt_client *client, const shunt_reply_status *status);
void shunt_client_fini(shunt_client *client);

#endif
