/* Finding the command, its help, and what it says on stderr. */
#include "common/terminal/command.h"

#include <errno.h>

#include "common/base/nearest.h"
#include "common/terminal/terminal.h"

SHUNT_PRINTF(2, 0) static void say(const char *kind, const char *format, va_list arguments)
{
    char message[2048];
    vsnprintf(message, sizeof message, format, arguments);
    fflush(stdout); /* keeps the order when both go to one place */
    shunt_progress_end();
    shunt_term_print(stderr, SHUNT_PLAIN, "shunt: %s%s\n", kind, message);
}

int shunt_cli_exit(int exit_status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say("", format, arguments);
    va_end(arguments);
    return exit_status;
}

void shunt_cli_warn(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say("warning: ", format, arguments);
    va_end(arguments);
}

int shunt_cli_fail(const shunt_error *err)
{
    switch (err->status) {
    case SHUNT_ERR_IO:
    case SHUNT_ERR_DENIED:
    case SHUNT_ERR_UNAVAILABLE:
    case SHUNT_ERR_NOT_READY:
    case SHUNT_ERR_NO_MEMORY:
        return shunt_cli_exit(SHUNT_EXIT_UNREACHABLE, "%s", err->message);
    default:
        return shunt_cli_exit(SHUNT_EXIT_BAD_INPUT, "%s", err->message);
    }
}

static void print_overview(const shunt_command_group *groups, FILE *out)
{
    fputs("shunt routes a real-time data cluster: queries to Pinot servers, and IoTDB inserts to sinks.\n\n"
          "usage: shunt COMMAND [ARGUMENT]... [FLAG]...\n",
          out);
    for (const shunt_command_group *group = groups; group->title != NULL; group++) {
        if (group->commands[0] != NULL) {
            shunt_term_print(out, SHUNT_BOLD, "\n%s\n", group->title);
        }
        for (const shunt_command *const *command = group->commands; *command != NULL; command++) {
            fprintf(out, "  %-15s %s\n", (*command)->name, (*command)->summary);
        }
    }
    fputs("\n'shunt COMMAND --help' describes a command, and 'shunt --version' gives the version.\n", out);
}

static void print_help(const shunt_command *command)
{
    const shunt_flag *flag = shunt_command_flag_at(command, 0);
    printf("usage: shunt %s%s%s%s\n\n%s.\n", command->name, command->operands != NULL ? " " : "",
           command->operands != NULL ? command->operands : "", flag != NULL ? " [FLAG]..." : "", command->summary);
    if (command->details != NULL) {
        printf("\n%s", command->details);
    }
    if (flag != NULL) {
        putchar('\n');
    }
    shunt_grid grid = {.align = "ll", .indent = 2};
    for (size_t i = 0; (flag = shunt_command_flag_at(command, i)) != NULL; i++) {
        shunt_grid_cell(&grid, SHUNT_BOLD, "%s%s%s", flag->name, flag->value != NULL ? " " : "",
                        flag->value != NULL ? flag->value : "");
        if (flag->initial != NULL) {
            shunt_grid_cell(&grid, SHUNT_PLAIN, "%s (%s)", flag->help, flag->initial);
        } else {
            shunt_grid_cell(&grid, SHUNT_PLAIN, "%s%s", flag->help, flag->repeats ? "; may be repeated" : "");
        }
    }
    shunt_grid_print(&grid, stdout);
}

/* How many of the words spell the command's name: 0 if they do not. */
static size_t match(const shunt_command *command, size_t count, const char *const *words)
{
    shunt_str rest = shunt_str_of(command->name);
    size_t used = 0;
    for (shunt_str part; shunt_str_split(&rest, ' ', &part); used++) {
        if (used == count || !shunt_str_is(part, words[used])) {
            return 0;
        }
    }
    return used;
}

static int refuse_command(const shunt_command_group *groups, size_t count, const char *const *words)
{
    char both[256];
    snprintf(both, sizeof both, "%s %s", words[0], count > 1 ? words[1] : "");
    shunt_nearest one = {.wanted = shunt_str_of(words[0])};
    shunt_nearest two = {.wanted = shunt_str_of(both)};
    for (const shunt_command_group *group = groups; group->title != NULL; group++) {
        for (const shunt_command *const *command = group->commands; *command != NULL; command++) {
            shunt_nearest_offer(&one, shunt_str_of((*command)->name));
            if (count > 1 && strchr((*command)->name, ' ') != NULL) {
                shunt_nearest_offer(&two, shunt_str_of((*command)->name));
            }
        }
    }
    const shunt_nearest *nearest = two.best.ptr != NULL ? &two : &one;
    if (nearest->best.ptr == NULL) {
        return shunt_cli_exit(SHUNT_EXIT_BAD_INPUT, "%.200s: no such command; see 'shunt --help'", words[0]);
    }
    return shunt_cli_exit(SHUNT_EXIT_BAD_INPUT, "%.*s: no such command; did you mean '%s'?",
                          SHUNT_STR_ARG(nearest->wanted), nearest->best.ptr);
}

static int run(const shunt_command *command, size_t count, const char *const *words)
{
    shunt_args args;
    shunt_error err = {0};
    int exit_status = SHUNT_EXIT_DONE;
    if (shunt_args_parse(&args, command, count, words, &err) != SHUNT_OK) {
        shunt_error_wrap(&err, "%s", command->name);
        exit_status = shunt_cli_fail(&err);
    } else if (args.wants_help) {
        print_help(command);
    } else {
        exit_status = command->run(&args);
    }
    shunt_args_fini(&args);
    return exit_status;
}

static int dispatch(const shunt_command_group *groups, size_t count, const char *const *words)
{
    if (count == 0) {
        print_overview(groups, stderr);
        return SHUNT_EXIT_BAD_INPUT;
    }
    if (strcmp(words[0], "--version") == 0) {
        printf("shunt %s\n", shunt_version());
        return SHUNT_EXIT_DONE;
    }
    bool help = strcmp(words[0], "--help") == 0 || strcmp(words[0], "-h") == 0 || strcmp(words[0], "help") == 0;
    if (help && count == 1) {
        print_overview(groups, stdout);
        return SHUNT_EXIT_DONE;
    }
    count -= help;
    words += help;
    for (const shunt_command_group *group = groups; group->title != NULL; group++) {
        for (const shunt_command *const *command = group->commands; *command != NULL; command++) {
            size_t used = match(*command, count, words);
            if (used > 0 && help) {
                print_help(*command);
                return SHUNT_EXIT_DONE;
            }
            if (used > 0) {
                return run(*command, count - used, words + used);
            }
        }
    }
    return refuse_command(groups, count, words);
}

int shunt_cli_main(const shunt_command_group *groups, size_t count, const char *const *words)
{
    int exit_status = dispatch(groups, count, words);
    shunt_progress_end();
    errno = 0;
    if (fflush(stdout) != 0 || ferror(stdout)) {
        return shunt_cli_exit(SHUNT_EXIT_UNREACHABLE, "standard output: %s",
                              errno != 0 ? strerror(errno) : "could not be written");
    }
    if (shunt_term_lost_output()) {
        return shunt_cli_exit(SHUNT_EXIT_UNREACHABLE, "standard output: cut short: out of memory");
    }
    return exit_status;
}
