#include "routing/zookeeper/dial.h"

#include <openssl/ssl.h>
#include <stdlib.h>

#include "common/net/client_tls.h"
#include "common/net/link.h"
#include "common/net/tls_identity.h"

enum { LAST_HOST_MS = 10000, NEXT_HOST_MS = 3000 };

static shunt_status send_bytes(void *link, shunt_str bytes, shunt_error *err)
{
    return shunt_link_send(link, bytes, err);
}

static shunt_status receive_bytes(void *link, void *to, size_t room, int wait_ms, size_t *got, shunt_error *err)
{
    return shunt_link_receive_some(link, to, room, wait_ms, got, err);
}

static void close_link(void *link)
{
    shunt_link_close(link);
    free(link);
}

static shunt_status load_tls(const shunt_zk_tls_files *files, SSL_CTX **out, shunt_error *err)
{
    if (shunt_tls_client_new(files->ca, out, err) != SHUNT_OK) {
        return err->status;
    }
    const char *key = files->key != NULL ? files->key : files->certificate;
    return files->certificate != NULL ? shunt_tls_load_identity(*out, files->certificate, key, err) : SHUNT_OK;
}

/* A server says nothing of why it hangs up on a handshake. */
static const char *likely_causes(const shunt_zk_dialer *dialer)
{
    if (!dialer->address.secure) {
        return "It may have no quorum, be at its limit of connections, or be a TLS port, which needs zks://";
    }
    return dialer->tls.certificate == NULL ? "It may have no quorum, or demand a certificate: give --zk-cert-file"
                                           : "It may have no quorum, or not trust the certificate in --zk-cert-file";
}

static shunt_status try_next_host(shunt_zk_dialer *dialer, SSL_CTX *tls, int wait_ms, shunt_zk_session **out,
                                  shunt_error *err)
{
    uint32_t turn = dialer->turn++;
    const shunt_endpoint *host = &dialer->address.hosts[turn % dialer->address.host_count];
    shunt_link *link = malloc(sizeof *link);
    if (link == NULL) {
        return shunt_fail_memory(err);
    }
    *link = (shunt_link){.cancel_fd = dialer->cancel_fd,
                         .timeout_ms = wait_ms,
                         .first_address = turn / (uint32_t)dialer->address.host_count};
    if (shunt_link_open(link, host, err) != SHUNT_OK ||
        (tls != NULL && shunt_link_start_tls(link, host->host, tls, err) != SHUNT_OK)) {
        bool refused_us = link->tls != NULL && SSL_get0_peer_certificate(link->tls) != NULL &&
                          SSL_get_verify_result(link->tls) == X509_V_OK;
        close_link(link);
        shunt_error_set(err, err->status, "cannot connect to %s: %s%s%s", shunt_endpoint_format(host).text,
                        err->message, refused_us ? ". " : "", refused_us ? likely_causes(dialer) : "");
        return err->status;
    }
    link->timeout_ms = dialer->session.timeout_ms;
    shunt_zk_transport transport = {send_bytes, receive_bytes, close_link, link};
    shunt_status status = shunt_zk_open(transport, &dialer->session, wait_ms, out, err);
    if (status == SHUNT_ERR_UNAVAILABLE) {
        shunt_error_set(err, status, "%s gave no session: %s. %s", shunt_endpoint_format(host).text, err->message,
                        likely_causes(dialer));
    }
    return status;
}

shunt_status shunt_zk_dial(shunt_zk_dialer *dialer, shunt_zk_session **out, shunt_error *err)
{
    *out = NULL;
    SSL_CTX *tls = NULL;
    if (dialer->address.secure && load_tls(&dialer->tls, &tls, err) != SHUNT_OK) {
        SSL_CTX_free(tls);
        return err->status;
    }
    shunt_status status = SHUNT_ERR_UNAVAILABLE;
    for (size_t left = dialer->address.host_count; left > 0 && status == SHUNT_ERR_UNAVAILABLE; left--) {
        status = try_next_host(dialer, tls, left > 1 ? NEXT_HOST_MS : LAST_HOST_MS, out, err);
    }
    SSL_CTX_free(tls);
    return status;
}
