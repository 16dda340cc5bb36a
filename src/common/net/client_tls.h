/* TLS for outgoing connections: version 1.2 or later, with the certificate and the host's name verified. */
#ifndef SHUNT_COMMON_NET_CLIENT_TLS_H
#define SHUNT_COMMON_NET_CLIENT_TLS_H

#include <openssl/ssl.h>

#include "common/base/error.h"

/* Trusts the PEM certificates of a file, or with NULL the system's. Free *out with SSL_CTX_free(), even if it fails.
 * Errors name the file: SHUNT_ERR_IO or SHUNT_ERR_INVALID. */
SHUNT_MUST_CHECK shunt_status shunt_tls_client_new(const char *ca_file, SSL_CTX **out, shunt_error *err);

/* A connection that accepts only a certificate for this name or address. NULL if memory ran out. */
SSL *shunt_tls_client_for(SSL_CTX *context, const char *host);

#endif
