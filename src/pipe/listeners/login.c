#include "pipe/listeners/login.h"

#include <openssl/evp.h>
#include <stdlib.h>

enum { LOG_MS = 1000, MAX_BASIC_BYTES = 4096 };

/* SHUNT_CODE_OK with no rights means that a hash is being made. */
static shunt_code log_in(shunt_service *service, shunt_endpoint from, shunt_str name, shunt_str password,
                         const shunt_rights **rights, shunt_error *err)
{
    if (!shunt_users_prepare(service->users, from.host, name, password)) {
        return SHUNT_CODE_OK;
    }
    shunt_code code = shunt_users_check(service->users, from.host, name, password, err);
    if (code == SHUNT_CODE_OK) {
        *rights = shunt_users_rights(service->users, name);
        return code;
    }
    service->refused_logins++;
    if (shunt_log_is_due(&service->login_log, LOG_MS)) {
        shunt_log(SHUNT_LOG_WARNING, "client %s: %s", shunt_endpoint_format(&from).text, err->message);
    }
    return code;
}

shunt_code shunt_peer_log_in(shunt_peer *peer, shunt_str name, shunt_str password, shunt_error *err)
{
    peer->ticket.rights = NULL;
    shunt_code code =
        log_in(peer->service, shunt_stream_peer(&peer->stream), name, password, &peer->ticket.rights, err);
    peer->busy = peer->awaits_hash = code == SHUNT_CODE_OK && !shunt_peer_has_login(peer);
    return code;
}

/* ---- HTTP ---- */

/* The name and the password lie in `plain`. */
static bool read_basic(shunt_str text, char plain[MAX_BASIC_BYTES], shunt_str *name, shunt_str *password)
{
    shunt_str scheme;
    if (!shunt_str_split(&text, ' ', &scheme) || !shunt_str_is_nocase(scheme, "Basic") || text.len == 0 ||
        text.len > MAX_BASIC_BYTES) {
        return false;
    }
    text = shunt_str_trim(text);
    int len = EVP_DecodeBlock((unsigned char *)plain, (const unsigned char *)text.ptr, (int)text.len);
    while (len > 0 && shunt_str_strip_suffix(&text, "=")) {
        len--;
    }
    *password = (shunt_str){plain, len > 0 ? (size_t)len : 0};
    return len > 0 && shunt_str_split(password, ':', name) && password->ptr != NULL;
}

static void hold(shunt_held_requests *held, shunt_http_request *request)
{
    size_t bytes = held->body_bytes + shunt_http_body(request).len;
    if (bytes > SHUNT_MAX_HELD_BODY_BYTES || !SHUNT_RESERVE(held->items, held->capacity, held->count + 1)) {
        shunt_http_add_header(request, "Retry-After", "1");
        shunt_http_reply_error(request, 503, "too many requests wait for their first login; retry later");
        return;
    }
    held->body_bytes = bytes;
    held->items[held->count++] = request;
}

shunt_code shunt_http_log_in(shunt_service *service, shunt_http_request *request, const shunt_rights **rights,
                             shunt_error *err)
{
    *rights = NULL;
    const char *header = shunt_http_header(request, "Authorization");
    if (header == NULL) {
        return shunt_refuse(err, SHUNT_CODE_NO_LOGIN, "log in with HTTP Basic authentication");
    }
    char plain[MAX_BASIC_BYTES];
    shunt_str name, password;
    if (!read_basic(shunt_str_of(header), plain, &name, &password)) {
        return shunt_refuse(err, SHUNT_CODE_BAD_PARAMETER,
                            "expected \"Authorization: Basic\" with NAME:PASSWORD in base64");
    }
    shunt_code code = log_in(service, shunt_http_peer(request), name, password, rights, err);
    if (code == SHUNT_CODE_OK && *rights == NULL) {
        hold(&service->held, request);
    }
    return code;
}

static void release(shunt_service *service, bool goes_on)
{
    shunt_held_requests held = service->held;
    service->held = (shunt_held_requests){0};
    for (size_t i = 0; i < held.count; i++) {
        if (goes_on && !shunt_http_client_has_gone(held.items[i])) {
            shunt_http_handle_again(held.items[i]);
        } else {
            shunt_http_reply_error(held.items[i], 503, "the gateway is shutting down; retry later");
        }
    }
    free(held.items);
}

void shunt_http_logins_resume(shunt_service *service)
{
    release(service, true);
}

void shunt_http_logins_end(shunt_service *service)
{
    release(service, false);
}
