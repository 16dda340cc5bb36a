/* TLS for listeners: version 1.2 or later, with OpenSSL's default ciphers. */
#ifndef SHUNT_COMMON_NET_SERVER_TLS_H
#define SHUNT_COMMON_NET_SERVER_TLS_H

#include <openssl/ssl.h>

#include "common/base/error.h"

/* Loads a PEM certificate chain and its key, which must have no passphrase. Free *out with SSL_CTX_free().
 * Errors name the file: SHUNT_ERR_IO or SHUNT_ERR_INVALID. */
SHUNT_MUST_CHECK shunt_status shunt_tls_server_new(const char *certificate_file, const char *key_file, SSL_CTX **out,
                                                   shunt_error *err);

#endif
