/* How a command reaches a gateway: its first operand, and the flags for the login and for TLS. */
#ifndef SHUNT_PIPE_COMMANDS_LOGIN_FLAGS_H
#define SHUNT_PIPE_COMMANDS_LOGIN_FLAGS_H

#include "common/terminal/command.h"
#include "pipe/client/session.h"
#include "pipe/core/table_names.h"

/* --user, --password-file, --tls and --ca-file. */
extern const shunt_flag shunt_login_flags[];

/* Opens a session with the HOST:PORT that is the first operand. */
SHUNT_MUST_CHECK shunt_status shunt_cli_log_in(const shunt_args *args, const shunt_dialect *dialect,
                                               shunt_session *session, shunt_error *err);

#endif
