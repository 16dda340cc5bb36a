/* What the pool and a protocol know of each other. Threads: the loop's. */
#ifndef SHUNT_PIPE_LISTENERS_PEER_H
#define SHUNT_PIPE_LISTENERS_PEER_H

#include "pipe/listeners/service.h"
#include "pipe/listeners/stream.h"

/* What a protocol sees of a connection. Its own state follows this in memory, and starts zeroed. */
typedef struct shunt_peer {
    shunt_service *service;
    shunt_stream stream;
    shunt_ticket ticket; /* its rights are the login's, or NULL */
    shunt_buf out;       /* replies that are not yet sent */
    bool busy;           /* the intake has its ticket, or it awaits a hash */
    bool awaits_hash;
    size_t skip;       /* bytes to discard: the rest of a frame that was refused */
    const char *fault; /* set it to have the connection closed after its replies, and any reason logged */
    int max_silence_s; /* between frames; 0 for no limit */
} shunt_peer;

static inline bool shunt_peer_has_login(const shunt_peer *peer)
{
    return peer->ticket.rights != NULL;
}

typedef struct shunt_protocol {
    size_t size; /* of the struct that starts with shunt_peer */
    /* The size of the frame that these bytes start; 0 if they do not tell, or it is too large to be taken. */
    size_t (*frame_bytes)(const shunt_peer *peer, shunt_str start);
    /* Serves that frame, and returns how many bytes it used: none if it needs more. */
    size_t (*serve)(shunt_peer *peer, shunt_str bytes);
    /* Answers the frame whose ticket was taken. */
    void (*finish)(shunt_peer *peer, const shunt_reply_status *status);
    void (*fini)(shunt_peer *peer);
    /* While a patient ticket waits: answers the frames that cannot wait behind it, takes them out of the bytes, and
     * returns how many are left. NULL if it has no such tickets. */
    size_t (*serve_urgent)(shunt_peer *peer, char *bytes, size_t len);
} shunt_protocol;

#endif
