#include "common/net/client_tls.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <unistd.h>

shunt_status shunt_tls_client_new(const char *ca_file, SSL_CTX **out, shunt_error *err)
{
    SSL_CTX *context = *out = SSL_CTX_new(TLS_client_method());
    if (context == NULL) {
        return shunt_fail_memory(err);
    }
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    if (ca_file == NULL) {
        SSL_CTX_set_default_verify_paths(context);
    } else if (access(ca_file, R_OK) != 0) {
        return shunt_fail_errno(err, "%s", ca_file);
    } else if (SSL_CTX_load_verify_locations(context, ca_file, NULL) != 1) {
        ERR_clear_error();
        return shunt_fail(err, SHUNT_ERR_INVALID, "%s: expected PEM certificates", ca_file);
    }
    return SHUNT_OK;
}

SSL *shunt_tls_client_for(SSL_CTX *context, const char *host)
{
    SSL *tls = SSL_new(context);
    if (tls != NULL && X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls), host) != 1 &&
        (SSL_set1_host(tls, host) != 1 || SSL_set_tlsext_host_name(tls, host) != 1)) {
        SSL_free(tls);
        return NULL;
    }
    return tls;
}
