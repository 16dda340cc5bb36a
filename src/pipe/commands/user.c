/* shunt user */
#include <errno.h>
#include <stdio.h>
#include <termios.h>
#include <unistd.h>

#include "common/base/text.h"
#include "pipe/commands/pipe_commands.h"
#include "pipe/listeners/accounts.h"

static const shunt_flag flags[] = {
    {"--password-file", "FILE", .help = "holds the password; otherwise it is asked for, or read from standard input"},
    {"--role", "administrator|writer|reader",
     .help = "a new user is a writer, but the first in a file is an administrator"},
    {"--path", "PATH", .help = "limit a writer to this path and all below it", .repeats = true},
    {"--database", "NAME", .help = "limit a writer to this database of the table model", .repeats = true},
    {"--keep-password", NULL, .help = "change only the role"},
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

static shunt_status set_password(const shunt_args *args, shunt_account *who, shunt_error *err)
{
    shunt_buf password = {0};
    const char *file = shunt_args_text(args, "--password-file", NULL);
    bool done = (file != NULL ? shunt_secret_read(file, &password, err) : ask_password(&password, err)) == SHUNT_OK &&
                shunt_account_set_password(who, shunt_buf_str(&password), err) == SHUNT_OK;
    shunt_buf_fini(&password);
    return done ? SHUNT_OK : err->status;
}

/* Any of the three flags replaces all the rights that the user had. */
static shunt_status set_rights(const shunt_args *args, shunt_rights *rights, shunt_error *err)
{
    if (!shunt_args_has(args, "--role") && !shunt_args_has(args, "--path") && !shunt_args_has(args, "--database")) {
        return SHUNT_OK;
    }
    shunt_rights_fini(rights);
    const char *word = shunt_args_text(args, "--role", "writer");
    if (!shunt_role_parse(shunt_str_of(word), &rights->role)) {
        return shunt_fail(err, SHUNT_ERR_INVALID,
                          "--role: expected administrator, writer or reader, and found '%.200s'", word);
    }
    for (size_t at = 0; (word = shunt_args_next(args, "--path", &at)) != NULL;) {
        if (shunt_rights_add_path(rights, shunt_str_of(word), err) != SHUNT_OK) {
            shunt_error_wrap(err, "--path");
            return err->status;
        }
    }
    for (size_t at = 0; (word = shunt_args_next(args, "--database", &at)) != NULL;) {
        if (shunt_rights_add_database(rights, shunt_str_of(word), err) != SHUNT_OK) {
            shunt_error_wrap(err, "--database");
            return err->status;
        }
    }
    return SHUNT_OK;
}

static shunt_status edit(const shunt_args *args, shunt_accounts *accounts, shunt_error *err)
{
    const char *path = args->operands[0];
    shunt_str name = shunt_str_of(args->operands[1]);
    if ((access(path, F_OK) == 0 || errno != ENOENT) && shunt_accounts_read(accounts, path, err) != SHUNT_OK) {
        return err->status;
    }
    shunt_account *who = shunt_map_get(&accounts->by_name, name);
    bool removes = shunt_args_has(args, "--remove"), keeps_password = shunt_args_has(args, "--keep-password");
    if (who == NULL && (removes || keeps_password)) {
        return shunt_fail(err, SHUNT_ERR_NOT_FOUND, "there is no user %.*s", SHUNT_STR_ARG(name));
    }
    if (removes) {
        return shunt_accounts_write(accounts, who, path, err);
    }
    if (keeps_password && shunt_args_has(args, "--password-file")) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "give --keep-password or --password-file, not both");
    }
    if ((who == NULL && shunt_accounts_add(accounts, name, &who, err) != SHUNT_OK) ||
        set_rights(args, &who->rights, err) != SHUNT_OK ||
        (!keeps_password && set_password(args, who, err) != SHUNT_OK) ||
        shunt_accounts_write(accounts, NULL, path, err) != SHUNT_OK) {
        return err->status;
    }
    shunt_buf role = {0};
    shunt_rights_describe(&who->rights, &role);
    printf("%s is %s.\n", who->rights.user, shunt_buf_str(&role).ptr);
    shunt_buf_fini(&role);
    return SHUNT_OK;
}

static int run(const shunt_args *args)
{
    shunt_error err = {0};
    shunt_accounts accounts = {0};
    bool done = edit(args, &accounts, &err) == SHUNT_OK;
    shunt_accounts_fini(&accounts);
    return done ? SHUNT_EXIT_DONE : shunt_cli_fail(&err);
}

const shunt_command shunt_user_command = {
    .name = "user",
    .operands = "FILE NAME",
    .min_operands = 2,
    .max_operands = 2,
    .summary = "Add a user to a gateway's --users file, or change a password or a role",
    .details = "The file holds only hashes. A gateway reads it when it starts, and on SIGHUP.\n",
    .flags = {flags},
    .run = run,
};
