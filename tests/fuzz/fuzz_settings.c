/* What an operator writes: a settings file, a users file or a zk:// address, as the first byte chooses.
 * Words from: settings/[a-z]*.c gateway/users.c */
#include "common/settings/settings.h"
#include "fuzz/fuzz.h"
#include "pipe/listeners/users.h"
#include "routing/zookeeper/address.h"

typedef struct values {
    const char *text, *path;
    shunt_texts texts;
    shunt_endpoint endpoint;
    int choice;
    int64_t count, size, duration;
} values;

static bool read_settings(const char *path)
{
    static const shunt_flag table[] = {
        {"--text", "", SHUNT_SETTING_TEXT, .offset = offsetof(values, text)},
        {"--path", "", SHUNT_SETTING_PATH, .offset = offsetof(values, path)},
        {"--texts", "", SHUNT_SETTING_TEXTS, .offset = offsetof(values, texts)},
        {"--endpoint", "", SHUNT_SETTING_ENDPOINT, .offset = offsetof(values, endpoint)},
        {"--choice", "on|off", SHUNT_SETTING_CHOICE, .offset = offsetof(values, choice)},
        {"--count", "", SHUNT_SETTING_COUNT, .offset = offsetof(values, count), .initial = "1", .min = 1},
        {"--size", "", SHUNT_SETTING_SIZE, .offset = offsetof(values, size)},
        {"--duration", "", SHUNT_SETTING_DURATION, .offset = offsetof(values, duration)},
        {0}};
    values read = {0};
    shunt_settings settings = {.table = table, .values = &read};
    shunt_error err;
    FUZZ_CHECK(shunt_settings_reset(&settings, &err) == SHUNT_OK);
    bool accepted = shunt_settings_read(&settings, path, &err) == SHUNT_OK;
    FUZZ_CHECK(!accepted || (read.count >= 1 && read.size >= 0 && read.duration >= 0 && (unsigned)read.choice < 2));
    shunt_arena_fini(&settings.arena);
    return accepted;
}

static bool read_users(const char *path)
{
    shunt_users *users = NULL;
    shunt_error err;
    bool accepted = shunt_users_load(path, &users, &err) == SHUNT_OK;
    shunt_users_free(users);
    return accepted;
}

/* Only parsed: nothing is resolved or contacted. */
static bool read_address(shunt_str text)
{
    char *copy = strndup(text.len > 0 ? text.ptr : "", text.len);
    shunt_zk_address address;
    shunt_error err;
    bool accepted = shunt_is_zk_address(copy) && shunt_zk_address_parse(copy, &address, &err) == SHUNT_OK;
    FUZZ_CHECK(!accepted || (address.host_count >= 1 && address.host_count <= SHUNT_ZK_MAX_HOSTS));
    free(copy);
    return accepted;
}

bool fuzz_one(shunt_str input)
{
    if (shunt_str_strip_prefix(&input, "@")) {
        return read_address(input);
    }
    return shunt_str_strip_prefix(&input, "!") ? read_users(fuzz_file("users", input))
                                               : read_settings(fuzz_file("settings", input));
}
