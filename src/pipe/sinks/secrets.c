#include "pipe/sinks/secrets.h"

#include "common/base/text.h"

shunt_status shunt_sink_read_password(const shunt_sink *sink, shunt_buf *password, shunt_error *err)
{
    const char *path = shunt_attributes_get(sink->context.attributes, "password-file").ptr;
    if (path != NULL && shunt_secret_read(path, password, err) != SHUNT_OK) {
        shunt_error_wrap(err, "'password-file'");
        return err->status;
    }
    return SHUNT_OK;
}

/* A client that could name a file could have any of the gateway's files sent to a host of its own. */
shunt_status shunt_sink_vet_secrets(const shunt_sink *sink, const char *rival, shunt_error *err)
{
    const shunt_attributes *attributes = sink->context.attributes;
    if (!sink->context.trusted &&
        shunt_attributes_get(attributes, "password-file|ssl.certificate-path|ssl.key-path").ptr != NULL) {
        return shunt_fail(err, SHUNT_ERR_DENIED,
                          "'password-file', 'ssl.certificate-path' and 'ssl.key-path' may be given only with -e or in "
                          "the settings file; change this sink there");
    }
    if (shunt_attributes_get(attributes, "password-file").ptr != NULL &&
        shunt_attributes_get(attributes, rival).ptr != NULL) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "give only one of '%s' and 'password-file'", rival);
    }
    return SHUNT_OK;
}
