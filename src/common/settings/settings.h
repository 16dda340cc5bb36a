/* Reads a table of flags into a struct: from their defaults, a settings file and the command line.
 *
 * The file has "name = value" on each line, where the name is the flag's without its dashes, and comments on lines that
 * start with #. A value may stand in quotes, and goes on in the next line if it ends in a backslash. In a
 * value, ${NAME} and ${NAME:-default} stand for an environment variable. */
#ifndef SHUNT_COMMON_SETTINGS_SETTINGS_H
#define SHUNT_COMMON_SETTINGS_SETTINGS_H

#include "common/base/arena.h"
#include "common/base/error.h"
#include "common/settings/flag.h"

typedef struct shunt_texts {
    const char **items;
    size_t count, capacity;
} shunt_texts;

/* What a table is being read into. Texts are copied into the arena. */
typedef struct shunt_settings {
    const shunt_flag *table; /* of up to 64 settings */
    void *values;
    shunt_arena arena;
} shunt_settings;

/* Whether a setting has the same value in two structs. Lists count as the same. */
bool shunt_setting_is_same(const shunt_flag *setting, const void *a, const void *b);

/* Call these in order: the last that sets a value wins, and lists add up. Errors name the flag, or the file and line.
 */
SHUNT_MUST_CHECK shunt_status shunt_settings_reset(shunt_settings *settings, shunt_error *err);
SHUNT_MUST_CHECK shunt_status shunt_settings_read(shunt_settings *settings, const char *path, shunt_error *err);
SHUNT_MUST_CHECK shunt_status shunt_settings_set(shunt_settings *settings, const char *flag, const char *text,
                                                 shunt_error *err);

#endif
