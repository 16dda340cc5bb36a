/* Prints the man page or the bash completion, from the table that the command itself parses by. */
#include <stdio.h>

#include "commands.h"

/* Writes text so that roff prints it as it is. */
static void roff(const char *text)
{
    for (const char *at = text; *at != '\0'; at++) {
        if (*at == '.' && (at == text || at[-1] == '\n')) {
            fputs("\\&", stdout);
        }
        const char *escape = *at == '-' ? "\\-" : *at == '\\' ? "\\e" : *at == '\'' ? "\\(aq" : NULL;
        if (escape != NULL) {
            fputs(escape, stdout);
        } else {
            putchar(*at);
        }
    }
}

static void man_words(const char *bold, const char *italic)
{
    fputs("\\fB", stdout);
    roff(bold);
    if (italic != NULL && italic[0] != '\0') {
        fputs(" \\fI", stdout);
        roff(italic);
    }
    puts("\\fR");
}

static void man_command(const shunt_command *command)
{
    fputs(".SS\nshunt ", stdout);
    man_words(command->name, command->operands);
    roff(command->summary);
    puts(".");
    if (command->details != NULL) {
        puts(".PP");
        roff(command->details);
    }
    const shunt_flag *flag;
    for (size_t i = 0; (flag = shunt_command_flag_at(command, i)) != NULL; i++) {
        puts(".TP");
        man_words(flag->name, flag->value);
        roff(flag->help);
        puts(flag->repeats ? "; may be repeated" : "");
    }
}

static void man(void)
{
    printf(".TH SHUNT 1 \"\" \"shunt %s\"\n", shunt_version());
    puts(".nh\n.ad l\n"
         ".SH NAME\n"
         "shunt \\- route queries to Pinot servers, and IoTDB inserts to sinks\n"
         ".SH SYNOPSIS\n"
         "\\fBshunt\\fR \\fICOMMAND\\fR [\\fIARGUMENT\\fR]... [\\fIFLAG\\fR]...\n"
         ".br\n"
         "\\fBshunt\\fR [\\fICOMMAND\\fR] \\fB\\-\\-help\\fR\n"
         ".br\n"
         "\\fBshunt \\-\\-version\\fR\n"
         ".SH DESCRIPTION\n"
         "shunt follows an Apache Pinot cluster, and answers which servers hold which segments for a query.\n"
         "It is also a store-and-forward gateway for Apache IoTDB clients.\n"
         ".PP\n"
         "Flags and arguments may come in any order, and \\fB\\-\\-\\fR ends the flags.");
    for (const shunt_command_group *group = shunt_command_groups; group->title != NULL; group++) {
        fputs(".SH ", stdout);
        for (const char *at = group->title; *at != '\0'; at++) {
            putchar(*at >= 'a' && *at <= 'z' ? *at - 'a' + 'A' : *at);
        }
        putchar('\n');
        for (const shunt_command *const *command = group->commands; *command != NULL; command++) {
            man_command(*command);
        }
    }
    printf(".SH EXIT STATUS\n"
           ".TP\n%d\nDone.\n"
           ".TP\n%d\nThe check that was asked for says no, or some rows were rejected.\n"
           ".TP\n%d\nBad usage or bad input.\n"
           ".TP\n%d\nA source, sink or port could not be reached or opened.\n"
           ".SH SEE ALSO\n"
           "The manual, which starts at \\fIshare/doc/shunt/README.md\\fR below the prefix of the installation.\n",
           SHUNT_EXIT_DONE, SHUNT_EXIT_NO, SHUNT_EXIT_BAD_INPUT, SHUNT_EXIT_UNREACHABLE);
}

/* One case of the completion: the command's flags, each with "=" if it takes a value. */
static void bash_flags(const shunt_command *command)
{
    printf("    '%s '*) flags='--help", command->name);
    const shunt_flag *flag;
    for (size_t i = 0; (flag = shunt_command_flag_at(command, i)) != NULL; i++) {
        printf(" %s%s", flag->name, flag->value != NULL ? "=" : "");
    }
    puts("' ;;");
}

/* Where it offers nothing, bash completes a file's name. */
static void bash(void)
{
    puts("# shellcheck shell=bash\n"
         "_shunt() {\n"
         "    local word=$2 previous=$3 typed='' flags='' words='' name i\n"
         "    for ((i = 1; i < COMP_CWORD; i++)); do typed+=\"${COMP_WORDS[i]} \"; done\n"
         "    typed=${typed#help }\n"
         "    case $typed in");
    for (const shunt_command_group *group = shunt_command_groups; group->title != NULL; group++) {
        for (const shunt_command *const *command = group->commands; *command != NULL; command++) {
            bash_flags(*command);
        }
    }
    fputs("    esac\n"
          "    if [[ -z $flags ]]; then\n"
          "        for name in --help --version",
          stdout);
    for (const shunt_command_group *group = shunt_command_groups; group->title != NULL; group++) {
        for (const shunt_command *const *command = group->commands; *command != NULL; command++) {
            printf(" '%s'", (*command)->name);
        }
    }
    puts("; do\n"
         "            [[ $name == \"$typed\"* ]] || continue\n"
         "            name=${name#\"$typed\"}\n"
         "            words+=\" ${name%% *}\"\n"
         "        done\n"
         "    elif [[ $word == -* && \"$flags \" != *\" $previous= \"* ]]; then\n"
         "        words=${flags//=/}\n"
         "    fi\n"
         "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n"
         "}\n"
         "complete -o default -F _shunt shunt");
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "man") == 0) {
        man();
    } else if (argc == 2 && strcmp(argv[1], "bash") == 0) {
        bash();
    } else {
        return shunt_cli_exit(SHUNT_EXIT_BAD_INPUT, "usage: describe man|bash");
    }
    return fflush(stdout) == 0 && !ferror(stdout) ? SHUNT_EXIT_DONE : SHUNT_EXIT_UNREACHABLE;
}
