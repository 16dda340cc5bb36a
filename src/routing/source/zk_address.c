#include "routing/source/zk_address.h"

#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/base/clock.h"

enum { DEFAULT_PORT = 2181, PROBE_MS = 1000, MAX_PROBES = 2 * SHUNT_ZK_MAX_HOSTS };

static shunt_status parse_root(shunt_str path, shunt_zk_address *out, shunt_error *err)
{
    size_t len = 0;
    for (shunt_str part; shunt_str_split(&path, '/', &part);) {
        if (part.len + 2 > sizeof out->root - len || shunt_str_is(part, ".") || shunt_str_is(part, "..")) {
            return shunt_fail(err, SHUNT_ERR_INVALID, "the path holds '.' or '..', or is longer than %zu bytes",
                              sizeof out->root - 1);
        }
        if (part.len > 0) {
            len += (size_t)snprintf(out->root + len, part.len + 2, "/%.*s", (int)part.len, part.ptr);
        }
    }
    return SHUNT_OK;
}

shunt_status shunt_zk_address_parse(const char *text, shunt_zk_address *out, shunt_error *err)
{
    *out = (shunt_zk_address){.text = text};
    if (strchr(text, '@') != NULL) {
        return shunt_fail(err, SHUNT_ERR_INVALID,
                          "zk://: a login does not go in the address; use --zk-login-file or SHUNT_ZK_LOGIN");
    }
    shunt_str hosts = {text, strcspn(text, "/")};
    shunt_status status = parse_root(shunt_str_of(text + hosts.len), out, err);
    for (shunt_str host; status == SHUNT_OK && shunt_str_split(&hosts, ',', &host);) {
        status = out->host_count < SHUNT_ZK_MAX_HOSTS
                     ? shunt_endpoint_parse(shunt_str_trim(host), DEFAULT_PORT, &out->hosts[out->host_count++], err)
                     : shunt_fail(err, SHUNT_ERR_INVALID, "more than %d hosts", SHUNT_ZK_MAX_HOSTS);
    }
    if (status != SHUNT_OK) {
        shunt_error_wrap(err, "zk://%.200s", text);
    }
    return status;
}

static int look_up(const shunt_endpoint *host, struct addrinfo **out)
{
    char port[8];
    snprintf(port, sizeof port, "%u", host->port);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    return getaddrinfo(host->host, port, &hints, out);
}

shunt_status shunt_zk_address_resolve(const shunt_zk_address *address, shunt_buf *out, shunt_error *err)
{
    int failure = 0;
    shunt_buf_clear(out);
    for (size_t i = 0; i < address->host_count; i++) {
        struct addrinfo *all = NULL;
        failure = look_up(&address->hosts[i], &all);
        for (const struct addrinfo *each = all; failure == 0 && each != NULL; each = each->ai_next) {
            char numeric[NI_MAXHOST];
            if (getnameinfo(each->ai_addr, each->ai_addrlen, numeric, sizeof numeric, NULL, 0, NI_NUMERICHOST) == 0) {
                /* The client splits at the last colon, and takes no brackets. */
                shunt_buf_printf(out, "%s%s:%u", out->len > 0 ? "," : "", numeric, address->hosts[i].port);
            }
        }
        if (failure == 0) {
            freeaddrinfo(all);
        }
    }
    if (out->failed) {
        return shunt_fail_memory(err);
    }
    if (out->len == 0) {
        return shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "cannot find the host %s: %s",
                          address->hosts[address->host_count - 1].host, gai_strerror(failure));
    }
    return SHUNT_OK;
}

/* Returns the socket, or -1 with errno set. */
static int start_connecting(shunt_str resolved)
{
    shunt_endpoint host = {0};
    const char *colon = memrchr(resolved.ptr, ':', resolved.len);
    int64_t port = 0;
    shunt_str_to_i64((shunt_str){colon + 1, (size_t)(resolved.ptr + resolved.len - colon - 1)}, &port);
    snprintf(host.host, sizeof host.host, "%.*s", (int)(colon - resolved.ptr), resolved.ptr);
    host.port = (uint16_t)port;
    struct addrinfo *found = NULL;
    if (look_up(&host, &found) != 0) {
        errno = EHOSTUNREACH;
        return -1;
    }
    int fd = socket(found->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    bool started = fd >= 0 && (connect(fd, found->ai_addr, found->ai_addrlen) == 0 || errno == EINPROGRESS);
    int cause = errno;
    freeaddrinfo(found);
    if (!started && fd >= 0) {
        close(fd);
    }
    errno = cause;
    return started ? fd : -1;
}

int shunt_zk_address_probe(shunt_str resolved)
{
    struct pollfd tries[MAX_PROBES];
    size_t count = 0;
    int verdict = ECONNREFUSED;
    for (shunt_str host; count < MAX_PROBES && shunt_str_split(&resolved, ',', &host);) {
        tries[count] = (struct pollfd){.fd = start_connecting(host), .events = POLLOUT};
        verdict = tries[count].fd < 0 ? errno : verdict;
        count += tries[count].fd >= 0;
    }
    bool accepted = false;
    bool undecided = false;
    int64_t deadline = shunt_clock_steady_ms() + PROBE_MS;
    for (size_t i = 0; i < count; i++) {
        int64_t left = deadline - shunt_clock_steady_ms();
        socklen_t len = sizeof verdict;
        if (poll(&tries[i], 1, accepted ? 0 : (int)SHUNT_MAX(left, 0)) <= 0) {
            undecided = true;
        } else if (getsockopt(tries[i].fd, SOL_SOCKET, SO_ERROR, &verdict, &len) == 0 && verdict == 0) {
            accepted = true;
        }
        close(tries[i].fd);
    }
    if (accepted) {
        return 0;
    }
    return undecided ? ETIMEDOUT : verdict;
}
