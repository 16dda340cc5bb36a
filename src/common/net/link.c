#include "common/net/link.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/net/client_tls.h"

enum { CONNECT_MS = 10000, KEEPALIVE_IDLE_S = 30, KEEPALIVE_INTERVAL_S = 10, KEEPALIVE_PROBES = 3 };
enum { PIECES_PER_SECOND = 20 }; /* under a rate limit */

static shunt_status fail_with(int cause, shunt_error *err)
{
    char text[128];
    return shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "%s", strerror_r(cause, text, sizeof text));
}

static shunt_status await(const shunt_link *link, int fd, short events, int timeout_ms, shunt_error *err)
{
    struct pollfd watched[] = {{.fd = fd, .events = events}, {.fd = link->cancel_fd, .events = POLLIN}};
    int ready;
    do {
        ready = poll(watched, 2, timeout_ms);
    } while (ready < 0 && errno == EINTR);
    if (ready == 0) {
        return shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "no answer within %d s", (timeout_ms + 999) / 1000);
    }
    return ready < 0 || watched[1].revents != 0 ? fail_with(ready < 0 ? errno : ECANCELED, err) : SHUNT_OK;
}

/* getaddrinfo() cannot be interrupted, so it gets a thread that the caller may walk away from. */
typedef struct lookup {
    atomic_int owners;
    atomic_int result;
    int done_fd;
    shunt_endpoint peer;
    struct addrinfo *addresses;
} lookup;

static void release_lookup(lookup *job)
{
    if (atomic_fetch_sub(&job->owners, 1) == 1) {
        if (job->addresses != NULL) {
            freeaddrinfo(job->addresses);
        }
        close(job->done_fd);
        free(job);
    }
}

static void *run_lookup(void *context)
{
    lookup *job = context;
    char port[8];
    snprintf(port, sizeof port, "%u", job->peer.port);
    job->result = getaddrinfo(job->peer.host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &job->addresses);
    eventfd_write(job->done_fd, 1);
    release_lookup(job);
    return NULL;
}

static lookup *start_lookup(const shunt_endpoint *peer)
{
    lookup *job = malloc(sizeof *job);
    if (job == NULL) {
        return NULL;
    }
    *job = (lookup){.owners = 2, .done_fd = eventfd(0, EFD_CLOEXEC), .peer = *peer};
    pthread_t thread;
    if (job->done_fd >= 0 && (errno = pthread_create(&thread, NULL, run_lookup, job)) == 0) {
        pthread_detach(thread);
        return job;
    }
    job->owners = 1;
    release_lookup(job);
    return NULL;
}

static shunt_status connect_to(shunt_link *link, const struct addrinfo *address, shunt_error *err)
{
    static const int options[][3] = {{IPPROTO_TCP, TCP_NODELAY, 1},
                                     {SOL_SOCKET, SO_KEEPALIVE, 1},
                                     {IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_IDLE_S},
                                     {IPPROTO_TCP, TCP_KEEPINTVL, KEEPALIVE_INTERVAL_S},
                                     {IPPROTO_TCP, TCP_KEEPCNT, KEEPALIVE_PROBES}};
    link->fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (link->fd < 0 || (connect(link->fd, address->ai_addr, address->ai_addrlen) != 0 && errno != EINPROGRESS)) {
        return fail_with(errno, err);
    }
    for (size_t i = 0; i < SHUNT_COUNT(options); i++) {
        setsockopt(link->fd, options[i][0], options[i][1], &options[i][2], sizeof(int));
    }
    int cause = 0;
    shunt_status status = await(link, link->fd, POLLOUT, SHUNT_MIN(link->timeout_ms, CONNECT_MS), err);
    getsockopt(link->fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof cause});
    return status == SHUNT_OK && cause != 0 ? fail_with(cause, err) : status;
}

static shunt_status connect_to_any(shunt_link *link, const struct addrinfo *all, shunt_error *err)
{
    unsigned count = 1;
    for (const struct addrinfo *each = all->ai_next; each != NULL; each = each->ai_next) {
        count++;
    }
    unsigned skipped = link->first_address % count;
    const struct addrinfo *address = all;
    for (unsigned i = 0; i < skipped + count; i++, address = address->ai_next != NULL ? address->ai_next : all) {
        if (i >= skipped && connect_to(link, address, err) == SHUNT_OK) {
            return SHUNT_OK;
        }
        shunt_link_close(link);
    }
    return SHUNT_ERR_UNAVAILABLE;
}

shunt_status shunt_link_open(shunt_link *link, const shunt_endpoint *peer, shunt_error *err)
{
    link->fd = -1;
    lookup *job = start_lookup(peer);
    if (job == NULL) {
        return fail_with(errno, err);
    }
    shunt_status status = await(link, job->done_fd, POLLIN, link->timeout_ms, err);
    if (status == SHUNT_OK) {
        status = job->result == 0 ? connect_to_any(link, job->addresses, err)
                                  : shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "%s", gai_strerror(job->result));
    }
    release_lookup(job);
    return status;
}

static shunt_status fail_closed(shunt_error *err)
{
    return shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "the connection was closed");
}

/* After a TLS call that did not finish: waits for what it needs, or says why it failed. */
static shunt_status await_tls(shunt_link *link, int result, shunt_error *err)
{
    int kind = SSL_get_error(link->tls, result);
    if (kind == SSL_ERROR_WANT_READ || kind == SSL_ERROR_WANT_WRITE) {
        return await(link, link->fd, kind == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT, link->timeout_ms, err);
    }
    unsigned long code = ERR_get_error();
    long verdict = SSL_get_verify_result(link->tls);
    ERR_clear_error();
    if (verdict != X509_V_OK) {
        bool other_host = verdict == X509_V_ERR_HOSTNAME_MISMATCH || verdict == X509_V_ERR_IP_ADDRESS_MISMATCH;
        return shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "its certificate is %s: %s",
                          other_host ? "for another host name" : "not trusted", X509_verify_cert_error_string(verdict));
    }
    if (kind == SSL_ERROR_SSL && ERR_GET_REASON(code) != SSL_R_UNEXPECTED_EOF_WHILE_READING) {
        const char *reason = ERR_reason_error_string(code);
        return shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "TLS failed: %s", reason != NULL ? reason : "unknown error");
    }
    return SSL_is_init_finished(link->tls)
               ? fail_closed(err)
               : shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "it hung up on the TLS handshake; does that port use TLS?");
}

shunt_status shunt_link_start_tls(shunt_link *link, const char *host, SSL_CTX *context, shunt_error *err)
{
    link->tls = shunt_tls_client_for(context, host);
    if (link->tls == NULL || SSL_set_fd(link->tls, link->fd) != 1) {
        return shunt_fail_memory(err);
    }
    shunt_status status = SHUNT_OK;
    for (int result; status == SHUNT_OK && (result = SSL_connect(link->tls)) != 1;) {
        status = await_tls(link, result, err);
    }
    return status;
}

/* What follows a read or write that moved nothing. */
static shunt_status await_turn(shunt_link *link, ssize_t result, short events, shunt_error *err)
{
    if (link->tls != NULL) {
        return await_tls(link, (int)result, err);
    }
    if (result == 0 || errno == ECONNRESET || errno == EPIPE) {
        return fail_closed(err);
    }
    return errno == EAGAIN ? await(link, link->fd, events, link->timeout_ms, err) : fail_with(errno, err);
}

static shunt_status send_all(shunt_link *link, shunt_str bytes, shunt_error *err)
{
    shunt_status status = SHUNT_OK;
    for (size_t done = 0; done < bytes.len && status == SHUNT_OK;) {
        ssize_t sent = link->tls != NULL ? SSL_write(link->tls, bytes.ptr + done, (int)(bytes.len - done))
                                         : send(link->fd, bytes.ptr + done, bytes.len - done, MSG_NOSIGNAL);
        if (sent > 0) {
            done += (size_t)sent;
        } else {
            status = await_turn(link, sent, POLLOUT, err);
        }
    }
    return status;
}

shunt_status shunt_link_send(shunt_link *link, shunt_str bytes, shunt_error *err)
{
    if (link->pacer == NULL || link->pacer->bytes_per_second == 0) {
        return send_all(link, bytes, err);
    }
    shunt_status status = SHUNT_OK;
    size_t step = (size_t)link->pacer->bytes_per_second / PIECES_PER_SECOND + 1;
    for (size_t done = 0; done < bytes.len && status == SHUNT_OK; done += step) {
        shunt_str piece = {bytes.ptr + done, SHUNT_MIN(step, bytes.len - done)};
        status = shunt_pacer_wait(link->pacer, piece.len, err);
        if (status == SHUNT_OK) {
            status = send_all(link, piece, err);
        }
    }
    return status;
}

static ssize_t receive_some(shunt_link *link, void *bytes, size_t len)
{
    return link->tls != NULL ? SSL_read(link->tls, bytes, (int)len) : recv(link->fd, bytes, len, 0);
}

shunt_status shunt_link_receive(shunt_link *link, void *bytes, size_t len, shunt_error *err)
{
    shunt_status status = SHUNT_OK;
    for (size_t done = 0; done < len && status == SHUNT_OK;) {
        ssize_t got = receive_some(link, (char *)bytes + done, len - done);
        if (got > 0) {
            done += (size_t)got;
        } else {
            status = await_turn(link, got, POLLIN, err);
        }
    }
    return status;
}

/* Whether a read moved nothing only because nothing has come yet. */
static bool is_quiet(const shunt_link *link, ssize_t result)
{
    return link->tls != NULL ? SSL_get_error(link->tls, (int)result) == SSL_ERROR_WANT_READ
                             : result < 0 && errno == EAGAIN;
}

shunt_status shunt_link_receive_some(shunt_link *link, void *bytes, size_t room, int wait_ms, size_t *got,
                                     shunt_error *err)
{
    *got = 0;
    for (int64_t deadline = shunt_clock_steady_ms() + wait_ms;;) {
        ssize_t result = receive_some(link, bytes, SHUNT_MIN(room, INT32_MAX));
        if (result > 0) {
            *got = (size_t)result;
            return SHUNT_OK;
        }
        if (!is_quiet(link, result)) {
            if (await_turn(link, result, POLLIN, err) != SHUNT_OK) {
                return SHUNT_ERR_UNAVAILABLE;
            }
            continue;
        }
        int64_t left = deadline - shunt_clock_steady_ms();
        if (left <= 0) {
            return SHUNT_OK;
        }
        struct pollfd watched[] = {{.fd = link->fd, .events = POLLIN}, {.fd = link->cancel_fd, .events = POLLIN}};
        if (poll(watched, 2, (int)left) > 0 && watched[1].revents != 0) {
            return fail_with(ECANCELED, err);
        }
    }
}

shunt_status shunt_link_check(shunt_link *link, shunt_error *err)
{
    char byte;
    ssize_t got = receive_some(link, &byte, 1);
    if (got > 0) {
        return shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "it spoke out of turn");
    }
    return is_quiet(link, got) ? SHUNT_OK : await_turn(link, got, POLLIN, err);
}

void shunt_link_close(shunt_link *link)
{
    SSL_free(link->tls);
    link->tls = NULL;
    if (link->fd >= 0) {
        close(link->fd);
    }
    link->fd = -1;
}
