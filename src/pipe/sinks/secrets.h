/* The files from which a sink takes its password and its own certificate. */
#ifndef SHUNT_PIPE_SINKS_SECRETS_H
#define SHUNT_PIPE_SINKS_SECRETS_H

#include "pipe/sinks/sink.h"

/* Reads the file that 'password-file' names. Leaves `password` empty if there is no such attribute. */
SHUNT_MUST_CHECK shunt_status shunt_sink_read_password(const shunt_sink *sink, shunt_buf *password, shunt_error *err);

/* For a sink's `vet`: refuses files of secrets that a client has named. `rival` is the key that
 * holds a password itself. */
SHUNT_MUST_CHECK shunt_status shunt_sink_vet_secrets(const shunt_sink *sink, const char *rival, shunt_error *err);

#endif
