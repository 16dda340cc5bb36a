#include "common/settings/settings.h"

#include <assert.h>
#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/limits.h"
#include "common/base/nearest.h"
#include "common/base/scan.h"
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

bool shunt_setting_is_same(const shunt_flag *setting, const void *a, const void *b)
{
    const void *x = (const char *)a + setting->offset, *y = (const char *)b + setting->offset;
    switch (setting->kind) {
    case SHUNT_SETTING_TEXT:
    case SHUNT_SETTING_PATH:
        return shunt_str_equal(shunt_str_of(*(const char *const *)x), shunt_str_of(*(const char *const *)y));
    case SHUNT_SETTING_ENDPOINT:
        return strcmp(shunt_endpoint_format(x).text, shunt_endpoint_format(y).text) == 0;
    case SHUNT_SETTING_CHOICE:
        return *(const int *)x == *(const int *)y;
    case SHUNT_SETTING_TEXTS:
        return true;
    default:
        return *(const int64_t *)x == *(const int64_t *)y;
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

/* *quote is the one that is open, or 0. */
static void follow_quotes(char byte, char *quote)
{
    *quote = *quote == byte ? '\0' : *quote == '\0' && (byte == '\'' || byte == '"' || byte == '`') ? byte : *quote;
}

/* Takes "NAME}" or "NAME:-default}" off the text, and gives its value. */
static shunt_status take_variable(shunt_str *rest, char host[HOST_NAME_MAX + 1], shunt_str *value, shunt_error *err)
{
    char name[128];
    size_t len = 0;
    while (len < rest->len && len < sizeof name - 1 &&
           (isalnum((unsigned char)rest->ptr[len]) || rest->ptr[len] == '_')) {
        len++;
    }
    snprintf(name, sizeof name, "%.*s", (int)len, rest->ptr);
    shunt_scan_skip(rest, len);
    bool has_default = shunt_str_strip_prefix(rest, ":-");
    shunt_str otherwise;
    if (len == 0 || !shunt_str_split(rest, '}', &otherwise) || rest->ptr == NULL ||
        (!has_default && otherwise.len > 0)) {
        return shunt_fail(err, SHUNT_ERR_INVALID,
                          "expected a variable as ${NAME} or ${NAME:-default}; write $${ for a plain ${");
    }
    *value = shunt_str_of(getenv(name));
    if (value->len == 0 && strcmp(name, "HOSTNAME") == 0 && gethostname(host, HOST_NAME_MAX) == 0) {
        *value = shunt_str_of(host);
    }
    if (value->len == 0 && !has_default) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "the environment variable %s is not set; write $${ for a plain ${",
                          name);
    }
    *value = value->len > 0 ? *value : otherwise;
    return SHUNT_OK;
}

/* In a statement, a variable's value cannot end the quotes that it stands in. */
static shunt_status expand(shunt_str rest, bool is_statement, shunt_buf *out, shunt_error *err)
{
    for (char quote = '\0'; rest.len > 0;) {
        char host[HOST_NAME_MAX + 1] = "";
        shunt_str value = {0};
        if (shunt_str_strip_prefix(&rest, "$${")) {
            shunt_buf_puts(out, "${");
        } else if (!shunt_str_strip_prefix(&rest, "${")) {
            follow_quotes(rest.ptr[0], &quote);
            shunt_buf_putc(out, rest.ptr[0]);
            shunt_scan_skip(&rest, 1);
        } else if (take_variable(&rest, host, &value, err) != SHUNT_OK) {
            return err->status;
        }
        for (size_t i = 0; i < value.len; i++) {
            shunt_buf_append(out, (char[]){value.ptr[i], value.ptr[i]}, is_statement && value.ptr[i] == quote ? 2 : 1);
        }
    }
    return out->failed ? shunt_fail_memory(err) : SHUNT_OK;
}

static shunt_status set_from_file(shunt_settings *settings, const shunt_flag *setting, const char *path,
                                  shunt_str written, shunt_error *err)
{
    const char *slash = strrchr(path, '/');
    size_t folder = setting->kind == SHUNT_SETTING_PATH && slash != NULL ? (size_t)(slash + 1 - path) : 0;
    shunt_buf whole = {0};
    shunt_buf_append(&whole, path, folder);
    shunt_status status = expand(written, setting->kind == SHUNT_SETTING_TEXTS, &whole, err);
    if (status == SHUNT_OK) {
        shunt_str value = shunt_buf_str(&whole);
        shunt_scan_skip(&value, value.len == folder || value.ptr[folder] == '/' ? folder : 0);
        status = set(settings, setting, value, err);
    }
    shunt_buf_fini(&whole);
    return status;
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
    status = set_from_file(settings, setting, path, bare_value(setting, shunt_str_trim(entry)), err);
    if (status != SHUNT_OK) {
        shunt_error_wrap(err, "%s", name_of(setting));
    }
    return status;
}

/* The lines of a file, which may also end in a lone CR. */
typedef struct source {
    shunt_lines lines;
    shunt_str rest; /* of the last that `lines` gave */
    uint64_t lone_crs;
} source;

/* Word processors and web pages leave blanks that look plain and are not. */
static bool skip_odd_blank(shunt_str *text)
{
    return shunt_str_strip_prefix(text, "\xc2\xa0") || shunt_str_strip_prefix(text, "\xe2\x80\xaf") ||
           shunt_str_strip_prefix(text, "\xe2\x80\x8b") || shunt_str_strip_prefix(text, "\xe3\x80\x80") ||
           shunt_str_strip_prefix(text, "\xef\xbb\xbf");
}

static shunt_str trim_start(shunt_str text)
{
    do {
        text = shunt_str_trim(text);
    } while (skip_odd_blank(&text));
    return text;
}

/* The next line that is neither blank nor a comment; absent at the end. */
static shunt_status next_line(source *from, shunt_str *line, shunt_error *err)
{
    do {
        from->lone_crs += from->rest.ptr != NULL;
        if (from->rest.ptr == NULL && shunt_lines_next(&from->lines, &from->rest, err) != SHUNT_OK) {
            return err->status;
        }
        if (!shunt_str_split(&from->rest, '\r', line)) {
            *line = (shunt_str){0};
            return SHUNT_OK;
        }
        *line = trim_start(*line);
    } while (line->len == 0 || line->ptr[0] == '#');
    return SHUNT_OK;
}

/* Appends a line, with plain blanks outside quotes. Returns whether the entry goes on in the next. */
static bool append_line(shunt_buf *entry, shunt_str line, char *quote)
{
    while (line.len > 0) {
        if (line.ptr[0] == '\\' && trim_start((shunt_str){line.ptr + 1, line.len - 1}).len == 0) {
            return true;
        }
        if (*quote == '\0' && skip_odd_blank(&line)) {
            shunt_buf_putc(entry, ' ');
            continue;
        }
        follow_quotes(line.ptr[0], quote);
        shunt_buf_putc(entry, line.ptr[0]);
        shunt_scan_skip(&line, 1);
    }
    return false;
}

/* Gives the next entry, with its continuations, and the number of its first line. It is empty at the end. */
static shunt_status next_entry(source *from, shunt_buf *entry, uint64_t *number, shunt_error *err)
{
    shunt_buf_clear(entry);
    char quote = '\0';
    for (bool goes_on = true; goes_on;) {
        shunt_str line = {0};
        shunt_status status = next_line(from, &line, err);
        if (status != SHUNT_OK || line.ptr == NULL) {
            return status;
        }
        *number = entry->len == 0 ? from->lines.number + from->lone_crs : *number;
        goes_on = append_line(entry, line, &quote);
        if (entry->len > SHUNT_MAX_SETTING_BYTES) {
            return shunt_fail(err, SHUNT_ERR_TOO_BIG, "%s: line %" PRIu64 ": longer than 1 MiB", from->lines.path,
                              *number);
        }
    }
    return entry->failed ? shunt_fail_memory(err) : SHUNT_OK;
}

shunt_status shunt_settings_read(shunt_settings *settings, const char *path, shunt_error *err)
{
    source from = {0};
    shunt_status status = shunt_lines_open(&from.lines, path, SHUNT_MAX_SETTING_BYTES, err);
    if (status != SHUNT_OK) {
        return status;
    }
    shunt_buf entry = {0};
    uint64_t seen = 0, number = 0;
    while (status == SHUNT_OK && (status = next_entry(&from, &entry, &number, err)) == SHUNT_OK && entry.len > 0) {
        status = read_entry(settings, path, shunt_buf_str(&entry), &seen, err);
        if (status != SHUNT_OK) {
            shunt_error_wrap(err, "%s: line %" PRIu64, path, number);
        }
    }
    shunt_buf_fini(&entry);
    shunt_lines_close(&from.lines);
    return status;
}
