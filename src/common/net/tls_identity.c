#include "common/net/tls_identity.h"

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

shunt_status shunt_tls_load_identity(SSL_CTX *context, const char *certificate_file, const char *key_file,
                                     shunt_error *err)
{
    SSL_CTX_set_default_passwd_cb_userdata(context, ""); /* or OpenSSL would ask on the terminal */
    if (SSL_CTX_use_certificate_chain_file(context, certificate_file) != 1) {
        return fail_file(certificate_file, "a PEM certificate", err);
    }
    if (SSL_CTX_use_PrivateKey_file(context, key_file, SSL_FILETYPE_PEM) != 1 ||
        SSL_CTX_check_private_key(context) != 1) {
        return fail_file(key_file, "the certificate's PEM key, without a passphrase", err);
    }
    return SHUNT_OK;
}
