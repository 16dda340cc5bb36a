/* The certificate and key by which a server, or a client, proves who it is. */
#ifndef SHUNT_COMMON_NET_TLS_IDENTITY_H
#define SHUNT_COMMON_NET_TLS_IDENTITY_H

#include <openssl/ssl.h>

#include "common/base/error.h"

/* Loads a PEM chain and its key. Errors name the file: SHUNT_ERR_IO or SHUNT_ERR_INVALID. */
SHUNT_MUST_CHECK shunt_status shunt_tls_load_identity(SSL_CTX *context, const char *certificate_file,
                                                      const char *key_file, shunt_error *err);

#endif
