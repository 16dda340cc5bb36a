#include "pipe/listeners/stream.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <sys/socket.h>
#include <unistd.h>

bool shunt_stream_open(shunt_stream *stream, int fd, SSL_CTX *tls)
{
    static const int options[][3] = {
        {IPPROTO_TCP, TCP_NODELAY, 1}, {SOL_SOCKET, SO_KEEPALIVE, 1}, {IPPROTO_TCP, TCP_KEEPIDLE, 120}};
    *stream = (shunt_stream){.fd = fd};
    for (size_t i = 0; i < SHUNT_COUNT(options); i++) {
        setsockopt(fd, options[i][0], options[i][1], &options[i][2], sizeof(int));
    }
    if (tls == NULL) {
        return true;
    }
    stream->tls = SSL_new(tls);
    if (stream->tls == NULL || SSL_set_fd(stream->tls, fd) != 1) {
        return false;
    }
    SSL_set_mode(stream->tls,
                 SSL_MODE_RELEASE_BUFFERS | SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    SSL_set_options(stream->tls, SSL_OP_IGNORE_UNEXPECTED_EOF); /* frames show a cut by themselves */
    SSL_set_accept_state(stream->tls);
    return true;
}

void shunt_stream_close(shunt_stream *stream)
{
    SSL_free(stream->tls);
    if (stream->fd >= 0) {
        close(stream->fd);
    }
    *stream = (shunt_stream){.fd = -1, .ended = true};
}

static size_t settle_tls(shunt_stream *stream, int result)
{
    int kind = result > 0 ? SSL_ERROR_NONE : SSL_get_error(stream->tls, result);
    stream->wants_write = kind == SSL_ERROR_WANT_WRITE;
    if (result <= 0 && kind != SSL_ERROR_WANT_READ && kind != SSL_ERROR_WANT_WRITE) {
        stream->ended = true;
        stream->fault = kind == SSL_ERROR_SSL ? ERR_reason_error_string(ERR_peek_error()) : NULL;
        ERR_clear_error();
    }
    return result > 0 ? (size_t)result : 0;
}

static size_t settle(shunt_stream *stream, ssize_t result)
{
    stream->ended |= result == 0 || (result < 0 && errno != EAGAIN && errno != EINTR);
    return result > 0 ? (size_t)result : 0;
}

size_t shunt_stream_read(shunt_stream *stream, char *bytes, size_t len)
{
    if (stream->is_ending) {
        stream->ended = true;
        return 0;
    }
    if (stream->tls == NULL) {
        return settle(stream, recv(stream->fd, bytes, len, 0));
    }
    enum { RECORD_BYTES = 16384 }; /* a shorter record is the last of what the client has written */
    size_t done = 0;
    ERR_clear_error();
    for (size_t got = RECORD_BYTES; done < len && (got == RECORD_BYTES || (got > 0 && stream->reads_ahead));
         done += got) {
        got = settle_tls(stream, SSL_read(stream->tls, bytes + done, (int)(len - done)));
    }
    if (done > 0) {
        shunt_stream_put_off_end(stream);
    }
    return done;
}

size_t shunt_stream_write(shunt_stream *stream, const char *bytes, size_t len)
{
    if (stream->tls == NULL) {
        return settle(stream, send(stream->fd, bytes, len, MSG_NOSIGNAL));
    }
    ERR_clear_error();
    return settle_tls(stream, SSL_write(stream->tls, bytes, (int)len));
}

shunt_endpoint shunt_stream_peer(const shunt_stream *stream)
{
    struct sockaddr_in6 address = {0}; /* an IPv4 address has its port at the same place */
    socklen_t len = sizeof address;
    shunt_endpoint endpoint = {.host = "unknown"};
    if (getpeername(stream->fd, (struct sockaddr *)&address, &len) == 0) {
        getnameinfo((struct sockaddr *)&address, len, endpoint.host, sizeof endpoint.host, NULL, 0, NI_NUMERICHOST);
        endpoint.port = ntohs(address.sin6_port);
    }
    return endpoint;
}
