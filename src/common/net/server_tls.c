#include "common/net/server_tls.h"

#include "common/net/tls_identity.h"

shunt_status shunt_tls_server_new(const char *certificate_file, const char *key_file, SSL_CTX **out, shunt_error *err)
{
    *out = NULL;
    SSL_CTX *context = SSL_CTX_new(TLS_server_method());
    if (context == NULL) {
        return shunt_fail_memory(err);
    }
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
    shunt_status status = shunt_tls_load_identity(context, certificate_file, key_file, err);
    if (status != SHUNT_OK) {
        SSL_CTX_free(context);
        return status;
    }
    *out = context;
    return SHUNT_OK;
}
