/* Commands and their flags. A table describes each command once; parsing, --help, suggestions, the man page and
 * shell completion all come from it.
 *
 * A command's `run` gets arguments that fit its table, and returns the exit status. */
#ifndef SHUNT_COMMON_TERMINAL_COMMAND_H
#define SHUNT_COMMON_TERMINAL_COMMAND_H

#include "common/base/error.h"
#include "common/base/str.h"
#include "common/settings/flag.h"

enum {
    SHUNT_EXIT_DONE = 0,
    SHUNT_EXIT_NO = 1,         /* the check that was asked for says no */
    SHUNT_EXIT_BAD_INPUT = 2,  /* or bad usage */
    SHUNT_EXIT_UNREACHABLE = 3 /* a source, sink or port could not be reached or opened */
};

enum { SHUNT_MAX_FLAG_LISTS = 8, SHUNT_ANY_COUNT = INT32_MAX };

typedef struct shunt_args shunt_args;

typedef struct shunt_command {
    const char *name;     /* one word or two */
    const char *operands; /* for --help: "SOURCE [TABLE]" */
    size_t min_operands, max_operands;
    const char *summary;                           /* one line, with no full stop */
    const char *details;                           /* more for --help, in whole lines; may be NULL */
    const shunt_flag *flags[SHUNT_MAX_FLAG_LISTS]; /* several lists, so that commands can share some */
    int (*run)(const shunt_args *args);
} shunt_command;

/* The commands under one heading of --help, followed by NULL. A list of groups ends with one that has no title. */
typedef struct shunt_command_group {
    const char *title;
    const shunt_command *const *commands;
} shunt_command_group;

/* A list with only --json. */
extern const shunt_flag shunt_json_flags[];

typedef struct shunt_given_flag {
    const shunt_flag *flag;
    const char *value; /* "" for a flag that takes none */
} shunt_given_flag;

struct shunt_args {
    const shunt_command *command;
    const char **operands; /* followed by NULL */
    size_t operand_count;
    shunt_given_flag *given; /* in the order typed */
    size_t given_count;
    bool wants_help;
};

/* Reads the words after the command's name, and borrows them. Call shunt_args_fini() even if it fails. */
SHUNT_MUST_CHECK shunt_status shunt_args_parse(shunt_args *args, const shunt_command *command, size_t count,
                                               const char *const *words, shunt_error *err);
void shunt_args_fini(shunt_args *args);

/* The command's flags one by one; NULL past the last. */
const shunt_flag *shunt_command_flag_at(const shunt_command *command, size_t index);

bool shunt_args_has(const shunt_args *args, const char *name);
const char *shunt_args_text(const shunt_args *args, const char *name, const char *otherwise);

/* The next value of a flag that repeats, or NULL. Start with *at at 0. */
const char *shunt_args_next(const shunt_args *args, const char *name, size_t *at);

/* These two leave *out alone if the flag was not given. A duration is a whole number and one of ms, s, m, h and d; a
 * bare number means seconds. */
SHUNT_MUST_CHECK shunt_status shunt_args_int(const shunt_args *args, const char *name, int64_t min, int64_t max,
                                             int64_t *out, shunt_error *err);
SHUNT_MUST_CHECK shunt_status shunt_args_duration_ms(const shunt_args *args, const char *name, int64_t min_ms,
                                                     int64_t *out, shunt_error *err);

/* Prints "shunt: <message>" on stderr, and returns the exit status for that kind of failure: SHUNT_EXIT_UNREACHABLE
 * for IO, DENIED, UNAVAILABLE, NOT_READY and NO_MEMORY, and otherwise SHUNT_EXIT_BAD_INPUT. */
int shunt_cli_fail(const shunt_error *err);

/* Prints "shunt: <message>" on stderr, and returns `exit_status`. */
int shunt_cli_exit(int exit_status, const char *format, ...) SHUNT_PRINTF(2, 3);

/* Prints "shunt: warning: <message>" on stderr. */
void shunt_cli_warn(const char *format, ...) SHUNT_PRINTF(1, 2);

/* Finds and runs the command, then checks that stdout took all that was written. Returns the exit status. */
int shunt_cli_main(const shunt_command_group *groups, size_t count, const char *const *words);

#endif
