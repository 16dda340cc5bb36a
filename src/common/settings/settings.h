/* One table of settings behind a command's flags and its settings file.
 *
 * The file has "name = value" on each line, where the name is the flag's without its dashes, and comments on lines that
 * start with #. A value may stand in quotes, and goes on in the next line if it ends in a backslash. */
#ifndef SHUNT_COMMON_SETTINGS_SETTINGS_H
#define SHUNT_COMMON_SETTINGS_SETTINGS_H

#include "common/base/arena.h"
#include "common/base/error.h"

typedef enum shunt_setting_kind {
    SHUNT_SETTING_TEXT,     /* const char * */
    SHUNT_SETTING_PATH,     /* const char *; in a file, relative to that file */
    SHUNT_SETTING_TEXTS,    /* shunt_texts; it may be given many times */
    SHUNT_SETTING_ENDPOINT, /* shunt_endpoint */
    SHUNT_SETTING_CHOICE,   /* int: its place among the words of `value`, which have '|' between them */
    SHUNT_SETTING_COUNT,    /* int64_t, like the next two */
    SHUNT_SETTING_SIZE,
    SHUNT_SETTING_DURATION
} shunt_setting_kind;

typedef struct shunt_texts {
    const char **items;
    size_t count, capacity;
} shunt_texts;

/* A table ends with a setting that has no flag. It may have up to 64. */
typedef struct shunt_setting {
    const char *flag;
    const char *value; /* what --help calls it */
    shunt_setting_kind kind;
    size_t offset;       /* of its member */
    const char *initial; /* as a user would write it; NULL leaves the member alone */
    int64_t min;
    const char *help;
    const char *name; /* in a file, if that is not the flag without its dashes */
} shunt_setting;

/* What a table is being read into. Texts are copied into the arena. */
typedef struct shunt_settings {
    const shunt_setting *table;
    void *values;
    shunt_arena arena;
} shunt_settings;

/* Call these in order: the last that sets a value wins, and lists add up. Errors name the flag, or the file and line.
 */
SHUNT_MUST_CHECK shunt_status shunt_settings_reset(shunt_settings *settings, shunt_error *err);
SHUNT_MUST_CHECK shunt_status shunt_settings_read(shunt_settings *settings, const char *path, shunt_error *err);
SHUNT_MUST_CHECK shunt_status shunt_settings_set(shunt_settings *settings, const char *flag, const char *text,
                                                 shunt_error *err);

#endif
