#include "common/net/http_client.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/net/curl.h"

struct shunt_http_client {
    const char *url; /* as the user gave it */
    shunt_str base;  /* without a slash at its end */
    shunt_http_client_options options;
    shunt_endpoint endpoint;
    bool is_https;
    CURL *curl;
    struct curl_slist *headers;
    char cause[CURL_ERROR_SIZE];
};

static shunt_status parse_url(shunt_http_client *client, shunt_error *err)
{
    shunt_str rest = client->base = shunt_str_of(client->url);
    if (strchr(client->url, '@') != NULL) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "a login does not go in the URL; give the header's value in a file");
    }
    shunt_str_strip_suffix(&client->base, "/");
    client->is_https = shunt_str_strip_prefix(&rest, "https://");
    uint16_t port = client->is_https ? 443 : (shunt_str_strip_prefix(&rest, "http://") ? 80 : 0);
    if (strpbrk(rest.ptr, "?# \t\r\n") != NULL || shunt_endpoint_parse((shunt_str){rest.ptr, strcspn(rest.ptr, "/")},
                                                                       port, &client->endpoint, NULL) != SHUNT_OK) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "%.200s: expected a URL such as http://HOST:PORT", client->url);
    }
    return SHUNT_OK;
}

typedef struct exchange {
    shunt_http_client *client;
    const shunt_http_sink *sink;
    shunt_buf *body;
    shunt_error *err;
    bool sink_failed;
} exchange;

static int status_of(const shunt_http_client *client)
{
    long number = 0;
    shunt_curl.easy_getinfo(client->curl, CURLINFO_RESPONSE_CODE, &number);
    return (int)number;
}

static size_t on_body(const char *bytes, size_t size, size_t count, void *context)
{
    exchange *e = context;
    size_t len = size * count;
    if (e->sink->take != NULL && status_of(e->client) == 200) {
        e->sink_failed = e->sink->take(e->sink->context, (shunt_str){bytes, len}, e->err) != SHUNT_OK;
        return e->sink_failed ? 0 : len;
    }
    if (len > SHUNT_HTTP_MAX_ANSWER_BYTES - e->body->len) {
        return 0;
    }
    shunt_buf_append(e->body, bytes, len);
    return e->body->failed ? 0 : len;
}

static int on_progress(void *context, curl_off_t to_get, curl_off_t got, curl_off_t to_send, curl_off_t sent)
{
    (void)to_get, (void)got, (void)to_send, (void)sent;
    const shunt_http_client *client = context;
    return client->options.is_cancelled(client->options.context);
}

static shunt_status configure(shunt_http_client *client, const shunt_http_client_options *options, shunt_error *err)
{
    if (client->is_https && options->ca_file != NULL && access(options->ca_file, R_OK) != 0) {
        return shunt_fail_errno(err, "%s", options->ca_file);
    }
    shunt_buf login = {0};
    shunt_buf_printf(&login, "Authorization: %s", options->authorization != NULL ? options->authorization : "");
    client->headers = shunt_curl.slist_append(NULL, "Accept: application/json");
    /* libcurl leaves out a header that has no value. */
    bool listed =
        !login.failed && client->headers != NULL && shunt_curl.slist_append(client->headers, login.data) != NULL;
    shunt_buf_fini(&login);
    CURL *curl = client->curl = listed ? shunt_curl.easy_init() : NULL;
    if (curl == NULL) {
        return shunt_fail_memory(err);
    }
    shunt_curl.easy_setopt(curl, CURLOPT_HTTPHEADER, client->headers);
    shunt_curl.easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    shunt_curl.easy_setopt(curl, CURLOPT_PROXY, "");
    shunt_curl.easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    shunt_curl.easy_setopt(curl, CURLOPT_ERRORBUFFER, client->cause);
    shunt_curl.easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    shunt_curl.easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)options->timeout_s);
    shunt_curl.easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
    shunt_curl.easy_setopt(curl, CURLOPT_XFERINFODATA, client);
    shunt_curl.easy_setopt(curl, CURLOPT_NOPROGRESS, (long)(options->is_cancelled == NULL));
    shunt_curl.easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    shunt_curl.easy_setopt(curl, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    if (options->ca_file != NULL) {
        shunt_curl.easy_setopt(curl, CURLOPT_CAINFO, options->ca_file);
        shunt_curl.easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
    return SHUNT_OK;
}

shunt_status shunt_http_client_new(const shunt_http_client_options *options, shunt_http_client **out, shunt_error *err)
{
    *out = NULL;
    if (shunt_curl_load(err) != SHUNT_OK) {
        return SHUNT_ERR_UNAVAILABLE;
    }
    shunt_http_client *client = *out = calloc(1, sizeof *client);
    if (client == NULL) {
        return shunt_fail_memory(err);
    }
    client->url = options->url;
    client->options = *options;
    shunt_status status = parse_url(client, err);
    if (status != SHUNT_OK || (status = configure(client, options, err)) != SHUNT_OK) {
        shunt_http_client_free(client);
        *out = NULL;
    }
    return status;
}

void shunt_http_client_free(shunt_http_client *client)
{
    if (client != NULL) {
        shunt_curl.easy_cleanup(client->curl);
        shunt_curl.slist_free_all(client->headers);
        free(client);
    }
}

const shunt_endpoint *shunt_http_client_endpoint(const shunt_http_client *client)
{
    return &client->endpoint;
}

static shunt_status fail_exchange(const shunt_http_client *client, CURLcode code, shunt_error *err)
{
    const char *what = "no answer", *cause = client->cause[0] != '\0' ? client->cause : shunt_curl.easy_strerror(code);
    long os_error = 0;
    shunt_curl.easy_getinfo(client->curl, CURLINFO_OS_ERRNO, &os_error);
    if (code == CURLE_COULDNT_CONNECT && os_error != 0) {
        cause = strerror((int)os_error);
    } else if (code == CURLE_PEER_FAILED_VERIFICATION) {
        what = "the certificate is refused";
    } else if (code == CURLE_SSL_CONNECT_ERROR || code == CURLE_SSL_CACERT_BADFILE) {
        what = "TLS failed";
    } else if (code == CURLE_WRITE_ERROR) {
        cause = "it is larger than 1 GiB";
    }
    bool may_want_tls = !client->is_https &&
                        (code == CURLE_GOT_NOTHING || code == CURLE_RECV_ERROR || code == CURLE_UNSUPPORTED_PROTOCOL);
    return shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "%.200s: %s: %s%s", client->url, what, cause,
                      may_want_tls ? "; is the port one for https://?" : "");
}

shunt_status shunt_http_client_get(shunt_http_client *client, const char *path, const char *argument, int *http_status,
                                   shunt_buf *body, shunt_error *err)
{
    return shunt_http_client_stream(client, path, argument, &(shunt_http_sink){.timeout_s = client->options.timeout_s},
                                    http_status, body, err);
}

shunt_status shunt_http_client_stream(shunt_http_client *client, const char *path, const char *argument,
                                      const shunt_http_sink *sink, int *http_status, shunt_buf *body, shunt_error *err)
{
    char *encoded = shunt_curl.easy_escape(client->curl, argument, 0);
    shunt_buf url = {.failed = encoded == NULL};
    shunt_buf_printf(&url, "%.*s%s%s", (int)client->base.len, client->base.ptr, path, encoded != NULL ? encoded : "");
    shunt_curl.free(encoded);
    CURLcode code = url.failed ? CURLE_OUT_OF_MEMORY : shunt_curl.easy_setopt(client->curl, CURLOPT_URL, url.data);
    shunt_buf_fini(&url);
    shunt_buf_clear(body);
    exchange e = {client, sink, body, err, false};
    shunt_curl.easy_setopt(client->curl, CURLOPT_WRITEDATA, &e);
    shunt_curl.easy_setopt(client->curl, CURLOPT_LOW_SPEED_TIME, (long)sink->timeout_s);
    if (code != CURLE_OK || (code = shunt_curl.easy_perform(client->curl)) != CURLE_OK) {
        if (e.sink_failed) {
            return err->status;
        }
        return code == CURLE_OUT_OF_MEMORY || body->failed ? shunt_fail_memory(err) : fail_exchange(client, code, err);
    }
    *http_status = status_of(client);
    return SHUNT_OK;
}

shunt_status shunt_http_client_send(shunt_http_client *client, const shunt_http_call *call, int *http_status,
                                    shunt_buf *body, shunt_error *err)
{
    CURL *curl = client->curl;
    char type[128];
    snprintf(type, sizeof type, "Content-Type: %s", call->content_type != NULL ? call->content_type : "");
    struct curl_slist headers = {type, client->headers};
    shunt_curl.easy_setopt(curl, CURLOPT_HTTPHEADER, &headers);
    shunt_curl.easy_setopt(curl, CURLOPT_CUSTOMREQUEST, call->method);
    shunt_curl.easy_setopt(curl, CURLOPT_TIMEOUT, (long)client->options.timeout_s);
    if (call->content_type != NULL) {
        shunt_curl.easy_setopt(curl, CURLOPT_POSTFIELDSIZE, (long)call->body.len);
        shunt_curl.easy_setopt(curl, CURLOPT_POSTFIELDS, call->body.ptr);
    }
    shunt_status status = shunt_http_client_get(client, call->path, "", http_status, body, err);
    shunt_curl.easy_setopt(curl, CURLOPT_HTTPHEADER, client->headers);
    shunt_curl.easy_setopt(curl, CURLOPT_CUSTOMREQUEST, NULL);
    shunt_curl.easy_setopt(curl, CURLOPT_TIMEOUT, 0L);
    shunt_curl.easy_setopt(curl, CURLOPT_HTTPGET, 1L);
    return status;
}

void shunt_http_encode(shunt_buf *out, const char *text)
{
    for (const char *c = text; *c != '\0'; c++) {
        char lower = shunt_ascii_lower(*c);
        if ((lower >= 'a' && lower <= 'z') || (*c >= '0' && *c <= '9') || strchr("-._", *c) != NULL) {
            shunt_buf_putc(out, *c);
        } else {
            shunt_buf_printf(out, "%%%02X", (unsigned char)*c);
        }
    }
}
