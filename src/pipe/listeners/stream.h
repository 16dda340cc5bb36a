/* An accepted socket that never blocks, with or without TLS. The process must ignore SIGPIPE. */
#ifndef SHUNT_PIPE_LISTENERS_STREAM_H
#define SHUNT_PIPE_LISTENERS_STREAM_H

#include <openssl/ssl.h>

#include "common/net/endpoint.h"

typedef struct shunt_stream {
    int fd;
    SSL *tls;
    bool wants_write; /* the last call stopped because the socket was full, as even a read can under TLS */
    bool reads_ahead; /* set it for a client that sends many small TLS records without waiting */
    bool ended;
    bool is_ending;    /* the next read ends it */
    const char *fault; /* why TLS ended it, or NULL */
} shunt_stream;

/* Takes the socket even if it fails, which it does only for lack of memory. `tls` may be NULL. */
bool shunt_stream_open(shunt_stream *stream, int fd, SSL_CTX *tls);
void shunt_stream_close(shunt_stream *stream);

/* Both return how many bytes moved. With none, either the stream has ended or the socket is not ready. */
size_t shunt_stream_read(shunt_stream *stream, char *bytes, size_t len);
size_t shunt_stream_write(shunt_stream *stream, const char *bytes, size_t len);

/* Leaves an end that was met to the next read, so that what came before it is served first. */
static inline void shunt_stream_put_off_end(shunt_stream *stream)
{
    stream->is_ending |= stream->ended;
    stream->ended = false;
}

/* Whether it holds bytes, or an end, for which the socket will not become readable. */
static inline bool shunt_stream_has_more(const shunt_stream *stream)
{
    return stream->is_ending || (stream->tls != NULL && SSL_pending(stream->tls) > 0);
}

shunt_endpoint shunt_stream_peer(const shunt_stream *stream);

#endif
