/* shunt user */
#include <stdio.h>
#include <termios.h>
#include <unistd.h>

#include "common/base/text.h"
#include "pipe/commands/pipe_commands.h"
#include "pipe/listeners/users.h"

static const shunt_flag flags[] = {
    {"--password-file", "FILE", .help = "holds the password; otherwise it is asked for, or read from standard input"},
    {"--remove", NULL, .help = "remove the user"},
    {0},
};

static shunt_status ask_password(shunt_buf *password, shunt_error *err)
{
    struct termios before;
    if (tcgetattr(STDIN_FILENO, &before) != 0) {
        return shunt_secret_read("/dev/stdin", password, err);
    }
    struct termios silent = before;
    silent.c_lflag = (silent.c_lflag & ~(tcflag_t)ECHO) | ECHONL;
    tcsetattr(STDIN_FILENO, TCSAFLUSH, &silent);
    fputs("Password: ", stderr);
    for (int c; (c = getchar()) != EOF && c != '\n';) {
        shunt_buf_putc(password, (char)c);
    }
    tcsetattr(STDIN_FILENO, TCSAFLUSH, &before);
    return password->len > 0 && !password->failed ? SHUNT_OK
                                                  : shunt_fail(err, SHUNT_ERR_INVALID, "no password was given");
}

static int run(const shunt_args *args)
{
    shunt_error err = {0};
    shunt_buf password = {0};
    const char *file = shunt_args_text(args, "--password-file", NULL);
    bool removes = shunt_args_has(args, "--remove");
    bool done = (removes || (file != NULL ? shunt_secret_read(file, &password, &err) : ask_password(&password, &err)) ==
                                SHUNT_OK) &&
                shunt_users_edit(args->operands[0], shunt_str_of(args->operands[1]),
                                 removes ? (shunt_str){0} : shunt_buf_str(&password), &err) == SHUNT_OK;
    shunt_buf_fini(&password);
    return done ? SHUNT_EXIT_DONE : shunt_cli_fail(&err);
}

const shunt_command shunt_user_command = {
    .name = "user",
    .operands = "FILE NAME",
    .min_operands = 2,
    .max_operands = 2,
    .summary = "Add a user to a gateway's --users file, or change a password",
    .details = "The file holds only hashes. A gateway reads it when it starts, and on SIGHUP.\n",
    .flags = {flags},
    .run = run,
};
