/* The flag parser. Flags and operands may come in any order, a value follows its flag after a blank or '=', and "--"
 * ends the flags. Flags cannot be abbreviated, so adding one never breaks a script. */
#include <inttypes.h>
#include <stdlib.h>

#include "common/base/nearest.h"
#include "common/settings/quantity.h"
#include "common/terminal/command.h"

const shunt_flag shunt_json_flags[] = {{.name = "--json", .help = "print JSON, for a program"}, {0}};

const shunt_flag *shunt_command_flag_at(const shunt_command *command, size_t index)
{
    for (size_t i = 0; i < SHUNT_MAX_FLAG_LISTS; i++) {
        for (const shunt_flag *flag = command->flags[i]; flag != NULL && flag->name != NULL; flag++) {
            if (index-- == 0) {
                return flag;
            }
        }
    }
    return NULL;
}

static shunt_status find_flag(const shunt_command *command, shunt_str name, const shunt_flag **out, shunt_error *err)
{
    shunt_nearest nearest = {.wanted = name};
    for (size_t i = 0; (*out = shunt_command_flag_at(command, i)) != NULL; i++) {
        if (shunt_str_is(name, (*out)->name)) {
            return SHUNT_OK;
        }
        shunt_nearest_offer(&nearest, shunt_str_of((*out)->name));
    }
    if (nearest.best.ptr != NULL) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "no flag %.*s; did you mean %s?", SHUNT_STR_ARG(name),
                          nearest.best.ptr);
    }
    return shunt_fail(err, SHUNT_ERR_INVALID, "no flag %.*s; see 'shunt %s --help'", SHUNT_STR_ARG(name),
                      command->name);
}

/* A query that opens with a "-- comment" is an operand: a flag's name holds no blank. */
static bool is_flag(const char *word)
{
    char after_name = word[strcspn(word, "= \t\r\n")];
    return word[0] == '-' && word[1] != '\0' && (after_name == '\0' || after_name == '=');
}

/* Takes the flag at words[*at], and steps over its value if that is the next word. */
static shunt_status take_flag(shunt_args *args, size_t count, const char *const *words, size_t *at, shunt_error *err)
{
    const char *word = words[*at];
    shunt_str name = {word, strcspn(word, "=")};
    const shunt_flag *flag = NULL;
    shunt_status status = find_flag(args->command, name, &flag, err);
    if (status != SHUNT_OK) {
        return status;
    }
    if (!flag->repeats && flag->value != NULL && shunt_args_has(args, flag->name)) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "%s is given twice", flag->name);
    }
    const char *value = "";
    if (word[name.len] == '=') {
        if (flag->value == NULL) {
            return shunt_fail(err, SHUNT_ERR_INVALID, "%s takes no value", flag->name);
        }
        value = word + name.len + 1;
    } else if (flag->value != NULL) {
        const char *next = *at + 1 < count ? words[*at + 1] : NULL;
        if (next == NULL || (is_flag(next) && next[1] == '-')) {
            return shunt_fail(err, SHUNT_ERR_INVALID, "%s needs a value: %s", flag->name, flag->value);
        }
        value = next;
        ++*at;
    }
    args->given[args->given_count++] = (shunt_given_flag){flag, value};
    return SHUNT_OK;
}

static shunt_status check_operands(const shunt_args *args, shunt_error *err)
{
    const shunt_command *command = args->command;
    const char *operands = command->operands != NULL ? command->operands : "";
    if (args->operand_count < command->min_operands) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "too few arguments; usage: shunt %s %s", command->name, operands);
    }
    if (args->operand_count > command->max_operands) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "unexpected argument '%.200s'; usage: shunt %s %s",
                          args->operands[command->max_operands], command->name, operands);
    }
    return SHUNT_OK;
}

shunt_status shunt_args_parse(shunt_args *args, const shunt_command *command, size_t count, const char *const *words,
                              shunt_error *err)
{
    *args = (shunt_args){.command = command};
    args->operands = calloc(count + 1, sizeof *args->operands);
    args->given = calloc(count + 1, sizeof *args->given);
    if (args->operands == NULL || args->given == NULL) {
        return shunt_fail_memory(err);
    }
    bool flags_ended = false;
    for (size_t at = 0; at < count; at++) {
        const char *word = words[at];
        if (flags_ended || !is_flag(word)) {
            args->operands[args->operand_count++] = word;
        } else if (strcmp(word, "--") == 0) {
            flags_ended = true;
        } else if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
            args->wants_help = true;
            return SHUNT_OK;
        } else {
            shunt_status status = take_flag(args, count, words, &at, err);
            if (status != SHUNT_OK) {
                return status;
            }
        }
    }
    return check_operands(args, err);
}

void shunt_args_fini(shunt_args *args)
{
    free(args->operands);
    free(args->given);
    *args = (shunt_args){0};
}

const char *shunt_args_next(const shunt_args *args, const char *name, size_t *at)
{
    while (*at < args->given_count) {
        const shunt_given_flag *given = &args->given[(*at)++];
        if (strcmp(given->flag->name, name) == 0) {
            return given->value;
        }
    }
    return NULL;
}

const char *shunt_args_text(const shunt_args *args, const char *name, const char *otherwise)
{
    size_t at = 0;
    const char *value = shunt_args_next(args, name, &at);
    return value != NULL ? value : otherwise;
}

bool shunt_args_has(const shunt_args *args, const char *name)
{
    return shunt_args_text(args, name, NULL) != NULL;
}

shunt_status shunt_args_int(const shunt_args *args, const char *name, int64_t min, int64_t max, int64_t *out,
                            shunt_error *err)
{
    const char *text = shunt_args_text(args, name, NULL);
    int64_t value = 0;
    if (text == NULL) {
        return SHUNT_OK;
    }
    if (!shunt_str_to_i64(shunt_str_of(text), &value) || value < min || value > max) {
        return shunt_fail(err, SHUNT_ERR_INVALID,
                          "%s: expected a whole number from %" PRId64 " to %" PRId64 ", found '%.200s'", name, min, max,
                          text);
    }
    *out = value;
    return SHUNT_OK;
}

shunt_status shunt_args_duration_ms(const shunt_args *args, const char *name, int64_t min_ms, int64_t *out,
                                    shunt_error *err)
{
    const char *text = shunt_args_text(args, name, NULL);
    shunt_status status = text != NULL ? shunt_duration_parse(shunt_str_of(text), min_ms, out, err) : SHUNT_OK;
    if (status != SHUNT_OK) {
        shunt_error_wrap(err, "%s", name);
    }
    return status;
}
