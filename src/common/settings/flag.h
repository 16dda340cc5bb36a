/* A command's flags, described once. Parsing, --help, the man page, shell completion and settings files all come from
 * these tables. */
#ifndef SHUNT_COMMON_SETTINGS_FLAG_H
#define SHUNT_COMMON_SETTINGS_FLAG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What a setting's member is. */
typedef enum shunt_setting_kind {
    SHUNT_SETTING_NONE,     /* there is no member: the command asks for the flag by name */
    SHUNT_SETTING_TEXT,     /* const char * */
    SHUNT_SETTING_PATH,     /* const char *; in a file, relative to that file */
    SHUNT_SETTING_TEXTS,    /* shunt_texts, for a flag that repeats */
    SHUNT_SETTING_ENDPOINT, /* shunt_endpoint */
    SHUNT_SETTING_CHOICE,   /* int: its place among the words of `value`, which have '|' between them */
    SHUNT_SETTING_COUNT,    /* int64_t, like the next two */
    SHUNT_SETTING_SIZE,
    SHUNT_SETTING_DURATION
} shunt_setting_kind;

/* A table ends with a flag that has no name. A flag with a `kind` is a setting: settings.h reads it into a struct. */
/* NOLINTNEXTLINE(*.Padding): tables give the members in this order */
typedef struct shunt_flag {
    const char *name;  /* as typed: "--listen" or "-e" */
    const char *value; /* what --help calls its value, such as "HOST:PORT"; NULL if it takes none */
    shunt_setting_kind kind;
    size_t offset;       /* of its member */
    const char *initial; /* as a user would write it, and --help shows it; NULL leaves the member alone */
    int64_t min;
    const char *help;
    bool repeats;
    const char *name_in_file; /* if that is not its name without the dashes */
} shunt_flag;

#endif
