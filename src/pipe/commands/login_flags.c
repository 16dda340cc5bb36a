#include "pipe/commands/login_flags.h"

#include <signal.h>

#include "common/base/text.h"

enum { DEFAULT_PORT = 6667, TIMEOUT_MS = 120000 };

const shunt_flag shunt_login_flags[] = {
    {"--user", "NAME", .help = "log in as this user (root)"},
    {"--password-file", "FILE", .help = "holds the password (root)"},
    {"--tls", NULL, .help = "use TLS, trusting the system's certificates"},
    {"--ca-file", "FILE", .help = "use TLS, trusting these PEM certificates"},
    {0},
};

shunt_status shunt_cli_log_in(const shunt_args *args, const shunt_dialect *dialect, shunt_session *session,
                              shunt_error *err)
{
    const char *password_file = shunt_args_text(args, "--password-file", NULL);
    shunt_endpoint peer;
    shunt_buf password = {0};
    if (shunt_endpoint_parse(shunt_str_of(args->operands[0]), DEFAULT_PORT, &peer, err) != SHUNT_OK ||
        (password_file != NULL && shunt_secret_read(password_file, &password, err) != SHUNT_OK)) {
        shunt_buf_fini(&password);
        return err->status;
    }
    shunt_login login = {.user = shunt_str_of(shunt_args_text(args, "--user", "root")),
                         .password = password_file != NULL ? shunt_buf_str(&password) : SHUNT_STR("root"),
                         .is_table = dialect->is_table,
                         .database = shunt_str_of(dialect->database),
                         .timeout_ms = TIMEOUT_MS,
                         .cancel_fd = -1,
                         .tls = shunt_args_has(args, "--tls") || shunt_args_has(args, "--ca-file"),
                         .ca_file = shunt_args_text(args, "--ca-file", NULL)};
    if (login.tls) {
        signal(SIGPIPE, SIG_IGN);
    }
    shunt_status status = shunt_session_open(session, &peer, &login, err);
    shunt_buf_fini(&password);
    return status;
}
