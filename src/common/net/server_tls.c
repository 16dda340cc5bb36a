#include "common/net/server_tls.h"

#include <openssl/err.h>
#include <unistd.h>

static shunt_status fail_file(const char *path, const char *expected, shunt_error *err)
{
    const char *reason = ERR_reason_error_string(ERR_peek_error());
    ERR_clear_error();
    if (access(path, R_OK) != 0) {
        return shunt_fail_errno(err, "%s", path);
    }
    return shunt_fail(err, SHUNT_ERR_INVALID, "%s: expected %s (%s)", path, expected,
                      reason != NULL ? reason : "unreadable");
}

shunt_status shunt_tls_server_new(const char *certificate_file, const char *key_file, SSL_CTX **out, shunt_error *err)
{
    *out = NULL;
    SSL_CTX *context = SSL_CTX_new(TLS_server_method());
    if (context == NULL) {
        return shunt_fail_memory(err);
    }
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_default_passwd_cb_userdata(context, ""); /* or OpenSSL would ask on the terminal */
    shunt_status status = SHUNT_OK;
    if (SSL_CTX_use_certificate_chain_file(context, certificate_file) != 1) {
        status = fail_file(certificate_file, "a PEM certificate", err);
    } else if (SSL_CTX_use_PrivateKey_file(context, key_file, SSL_FILETYPE_PEM) != 1 ||
               SSL_CTX_check_private_key(context) != 1) {
        status = fail_file(key_file, "the certificate's PEM key, without a passphrase", err);
    }
    if (status != SHUNT_OK) {
        SSL_CTX_free(context);
        return status;
    }
    *out = context;
    return SHUNT_OK;
}
