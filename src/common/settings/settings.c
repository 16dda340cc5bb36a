#include "common/settings/settings.h"

#include <assert.h>
#include <inttypes.h>

#include "common/base/limits.h"
#include "common/base/nearest.h"
#include "common/base/text.h"
#include "common/net/endpoint.h"
#include "common/settings/quantity.h"

enum { MAX_COUNT = 1000000 };

static shunt_status set_choice(const shunt_flag *setting, shunt_str text, int *out, shunt_error *err)
{
    int place = 0;
    for (shunt_str rest = shunt_str_of(setting->value), word; shunt_str_split(&rest, '|', &word); place++) {
        if (shunt_str_equal_nocase(text, word)) {
            *out = place;
            return SHUNT_OK;
        }
    }
    return shunt_fail(err, SHUNT_ERR_INVALID, "expected one of %s, found '%.*s'", setting->value, SHUNT_STR_ARG(text));
}

static shunt_status set_text(shunt_settings *settings, const shunt_flag *setting, shunt_str text, void *member,
                             shunt_error *err)
{
    const char *kept = shunt_arena_copy(&settings->arena, text).ptr;
    if (kept == NULL) {
        return shunt_fail_memory(err);
    }
    if (text.len == 0 || strlen(kept) != text.len) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "expected %s, found %s", setting->value,
                          text.len == 0 ? "nothing" : "a NUL");
    }
    if (setting->kind != SHUNT_SETTING_TEXTS) {
        *(const char **)member = kept;
        return SHUNT_OK;
    }
    shunt_texts *texts = member;
    const char **items =
        shunt_arena_extend(&settings->arena, texts->items, texts->count, &texts->capacity, sizeof kept);
    if (items == NULL) {
        return shunt_fail_memory(err);
    }
    texts->items = items;
    items[texts->count++] = kept;
    return SHUNT_OK;
}

static shunt_status set(shunt_settings *settings, const shunt_flag *setting, shunt_str text, shunt_error *err)
{
    void *member = (char *)settings->values + setting->offset;
    int64_t *number = member;
    switch (setting->kind) {
    case SHUNT_SETTING_ENDPOINT:
        return shunt_endpoint_parse(text, 0, member, err);
    case SHUNT_SETTING_CHOICE:
        return set_choice(setting, text, member, err);
    case SHUNT_SETTING_SIZE:
        return shunt_size_parse(text, setting->min, number, err);
    case SHUNT_SETTING_DURATION:
        return shunt_duration_parse(text, setting->min, number, err);
    case SHUNT_SETTING_COUNT:
        return shunt_str_to_i64(text, number) && *number >= setting->min && *number <= MAX_COUNT
                   ? SHUNT_OK
                   : shunt_fail(err, SHUNT_ERR_INVALID, "expected a whole number from %" PRId64 " to %d, found '%.*s'",
                                setting->min, MAX_COUNT, SHUNT_STR_ARG(text));
    default:
        return set_text(settings, setting, text, member, err);
    }
}

shunt_status shunt_settings_reset(shunt_settings *settings, shunt_error *err)
{
    for (const shunt_flag *setting = settings->table; setting->name != NULL; setting++) {
        assert(setting->kind != SHUNT_SETTING_NONE && setting - settings->table < 64);
        if (setting->initial != NULL && set(settings, setting, shunt_str_of(setting->initial), err) != SHUNT_OK) {
            return err->status;
        }
    }
    return SHUNT_OK;
}

shunt_status shunt_settings_set(shunt_settings *settings, const char *flag, const char *text, shunt_error *err)
{
    const shunt_flag *setting = settings->table;
    while (setting->name != NULL && strcmp(setting->name, flag) != 0) {
        setting++;
    }
    shunt_status status = setting->name != NULL ? set(settings, setting, shunt_str_of(text), err)
                                                : shunt_fail(err, SHUNT_ERR_NOT_FOUND, "no such setting");
    if (status != SHUNT_OK) {
        shunt_error_wrap(err, "%s", flag);
    }
    return status;
}

static const char *name_of(const shunt_flag *setting)
{
    return setting->name_in_file != NULL ? setting->name_in_file : setting->name + strspn(setting->name, "-");
}

static shunt_status find(const shunt_flag *table, shunt_str name, const shunt_flag **out, shunt_error *err)
{
    shunt_nearest nearest = {.wanted = name};
    for (*out = table; (*out)->name != NULL; ++*out) {
        if (shunt_str_is_nocase(name, name_of(*out)) || shunt_str_is(name, (*out)->name)) {
            return SHUNT_OK;
        }
        shunt_nearest_offer(&nearest, shunt_str_of(name_of(*out)));
    }
    return shunt_fail(err, SHUNT_ERR_INVALID, "no setting '%.*s'%s%.*s%s", SHUNT_STR_ARG(name),
                      nearest.best.len > 0 ? "; did you mean '" : "", SHUNT_STR_ARG(nearest.best),
                      nearest.best.len > 0 ? "'?" : "");
}

/* Takes off quotes, or else a comment at the end. A statement keeps both, as it has uses for them. */
static shunt_str bare_value(const shunt_flag *setting, shunt_str value)
{
    const char *close = value.len > 1 && (value.ptr[0] == '"' || value.ptr[0] == '\'')
                            ? memrchr(value.ptr + 1, value.ptr[0], value.len - 1)
                            : NULL;
    if (close != NULL) {
        shunt_str after = shunt_str_trim((shunt_str){close + 1, (size_t)(value.ptr + value.len - close - 1)});
        return after.len == 0 || after.ptr[0] == '#' ? (shunt_str){value.ptr + 1, (size_t)(close - value.ptr - 1)}
                                                     : value;
    }
    for (size_t at = 1; at < value.len && setting->kind != SHUNT_SETTING_TEXTS; at++) {
        if (value.ptr[at] == '#' && (unsigned char)value.ptr[at - 1] <= ' ') {
            return shunt_str_trim((shunt_str){value.ptr, at});
        }
    }
    return value;
}

static shunt_status read_entry(shunt_settings *settings, const char *path, shunt_str entry, uint64_t *seen,
                               shunt_error *err)
{
    shunt_str name;
    const shunt_flag *setting;
    /* A line that is not understood may be part of a statement, password and all, so only a plain name is quoted. */
    size_t plain = strspn(entry.ptr, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_. \t");
    if (entry.ptr[plain] != '=' || !shunt_str_split(&entry, '=', &name)) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "expected NAME = VALUE; end a line with \\ to go on in the next");
    }
    shunt_status status = find(settings->table, shunt_str_trim(name), &setting, err);
    if (status != SHUNT_OK) {
        return status;
    }
    uint64_t bit = (uint64_t)1 << (setting - settings->table);
    if ((*seen & bit) != 0 && setting->kind != SHUNT_SETTING_TEXTS) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "%s is given twice", name_of(setting));
    }
    *seen |= bit;
    shunt_str value = bare_value(setting, shunt_str_trim(entry));
    const char *slash = strrchr(path, '/');
    shunt_buf whole = {0};
    if (setting->kind == SHUNT_SETTING_PATH && value.len > 0 && value.ptr[0] != '/' && slash != NULL) {
        shunt_buf_append(&whole, path, (size_t)(slash + 1 - path));
    }
    shunt_buf_append(&whole, value.ptr, value.len);
    status = whole.failed ? shunt_fail_memory(err) : set(settings, setting, shunt_buf_str(&whole), err);
    shunt_buf_fini(&whole);
    if (status != SHUNT_OK) {
        shunt_error_wrap(err, "%s", name_of(setting));
    }
    return status;
}

/* Gives the next entry, with its continuations, and the number of its first line. It is empty at the end. */
static shunt_status next_entry(shunt_lines *lines, shunt_buf *entry, uint64_t *number, shunt_error *err)
{
    shunt_buf_clear(entry);
    for (bool goes_on = true; goes_on;) {
        shunt_str line;
        shunt_status status = shunt_lines_next(lines, &line, err);
        if (status != SHUNT_OK || line.ptr == NULL) {
            return status;
        }
        if (line.ptr[0] != '#') {
            *number = entry->len == 0 ? lines->number : *number;
            goes_on = shunt_str_strip_suffix(&line, "\\");
            shunt_buf_append(entry, line.ptr, line.len);
        }
        if (entry->len > SHUNT_MAX_SETTING_BYTES) {
            return shunt_fail(err, SHUNT_ERR_TOO_BIG, "%s: line %" PRIu64 ": longer than 1 MiB", lines->path, *number);
        }
    }
    return entry->failed ? shunt_fail_memory(err) : SHUNT_OK;
}

shunt_status shunt_settings_read(shunt_settings *settings, const char *path, shunt_error *err)
{
    shunt_lines lines;
    shunt_status status = shunt_lines_open(&lines, path, SHUNT_MAX_SETTING_BYTES, err);
    if (status != SHUNT_OK) {
        return status;
    }
    shunt_buf entry = {0};
    uint64_t seen = 0, number = 0;
    while (status == SHUNT_OK && (status = next_entry(&lines, &entry, &number, err)) == SHUNT_OK && entry.len > 0) {
        status = read_entry(settings, path, shunt_buf_str(&entry), &seen, err);
        if (status != SHUNT_OK) {
            shunt_error_wrap(err, "%s: line %" PRIu64, path, number);
        }
    }
    shunt_buf_fini(&entry);
    shunt_lines_close(&lines);
    return status;
}
