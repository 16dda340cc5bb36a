#include "common/net/endpoint.h"

#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

shunt_status shunt_endpoint_parse(shunt_str text, uint16_t default_port, shunt_endpoint *out, shunt_error *err)
{
    shunt_str host = text;
    int64_t port = default_port != 0 ? default_port : -1;
    const char *colon = text.len > 0 && text.ptr[text.len - 1] != ']' ? memrchr(text.ptr, ':', text.len) : NULL;
    if (colon != NULL) {
        host.len = (size_t)(colon - text.ptr);
        if (!shunt_str_to_i64((shunt_str){colon + 1, text.len - host.len - 1}, &port)) {
            port = -1;
        }
    }
    bool bracketed = shunt_str_strip_prefix(&host, "[");
    bool valid = bracketed == shunt_str_strip_suffix(&host, "]") && host.len > 0 && host.len < sizeof out->host;
    for (size_t i = 0; valid && i < host.len; i++) {
        valid = (unsigned char)host.ptr[i] > ' ' && strchr(bracketed ? "/@[]" : "/@[]:", host.ptr[i]) == NULL;
    }
    if (!valid || port < 0 || port > UINT16_MAX) {
        return shunt_fail(err, SHUNT_ERR_INVALID,
                          "expected HOST:PORT, such as 127.0.0.1:8080 or [::1]:8080, found '%.*s'",
                          SHUNT_STR_ARG(text));
    }
    *out = (shunt_endpoint){.port = (uint16_t)port};
    memcpy(out->host, host.ptr, host.len);
    return SHUNT_OK;
}

shunt_endpoint_text shunt_endpoint_format(const shunt_endpoint *endpoint)
{
    shunt_endpoint_text out;
    bool v6 = strchr(endpoint->host, ':') != NULL;
    snprintf(out.text, sizeof out.text, "%s%s%s:%u", v6 ? "[" : "", endpoint->host, v6 ? "]" : "", endpoint->port);
    return out;
}

static bool is_loopback(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET6) {
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
    }
    return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 == 127;
}

static shunt_status listen_at(const struct addrinfo *found, shunt_endpoint *endpoint, int *out, shunt_error *err)
{
    int fd = socket(found->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    int on = 1;
    struct sockaddr_in6 bound = {0}; /* an IPv4 address has its port at the same place */
    socklen_t len = sizeof bound;
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
        bind(fd, found->ai_addr, found->ai_addrlen) != 0 || listen(fd, SOMAXCONN) != 0 ||
        getsockname(fd, (struct sockaddr *)&bound, &len) != 0) {
        shunt_error_set_errno(err, "cannot listen on %s", shunt_endpoint_format(endpoint).text);
        if (fd >= 0) {
            close(fd);
        }
        return SHUNT_ERR_IO;
    }
    getnameinfo((struct sockaddr *)&bound, len, endpoint->host, sizeof endpoint->host, NULL, 0, NI_NUMERICHOST);
    endpoint->port = ntohs(bound.sin6_port);
    *out = fd;
    return SHUNT_OK;
}

/* Free *all with freeaddrinfo(). NULL if the host has no address. */
static const struct addrinfo *resolve(const shunt_endpoint *endpoint, struct addrinfo **all, shunt_error *err)
{
    char port[8];
    snprintf(port, sizeof port, "%u", endpoint->port);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int failure = getaddrinfo(endpoint->host, port, &hints, all);
    if (failure != 0 || *all == NULL) {
        shunt_error_set(err, SHUNT_ERR_IO, "cannot listen on %s: %s", shunt_endpoint_format(endpoint).text,
                        gai_strerror(failure));
        return NULL;
    }
    /* A name such as localhost has both kinds of address; more clients reach the IPv4 one. */
    const struct addrinfo *chosen = *all;
    for (const struct addrinfo *each = *all; each != NULL && chosen->ai_family != AF_INET; each = each->ai_next) {
        chosen = each->ai_family == AF_INET ? each : chosen;
    }
    return chosen;
}

shunt_status shunt_endpoint_is_loopback(const shunt_endpoint *endpoint, bool *out, shunt_error *err)
{
    struct addrinfo *all = NULL;
    const struct addrinfo *chosen = resolve(endpoint, &all, err);
    if (chosen == NULL) {
        return SHUNT_ERR_IO;
    }
    *out = is_loopback(chosen->ai_addr);
    freeaddrinfo(all);
    return SHUNT_OK;
}

shunt_status shunt_endpoint_listen(shunt_endpoint *endpoint, bool loopback_only, int *fd, shunt_error *err)
{
    struct addrinfo *all = NULL;
    const struct addrinfo *chosen = resolve(endpoint, &all, err);
    if (chosen == NULL) {
        return SHUNT_ERR_IO;
    }
    shunt_status status = SHUNT_ERR_DENIED;
    if (loopback_only && !is_loopback(chosen->ai_addr)) {
        shunt_error_set(err, status, "%s is not a loopback address", endpoint->host);
    } else {
        status = listen_at(chosen, endpoint, fd, err);
    }
    freeaddrinfo(all);
    return status;
}
