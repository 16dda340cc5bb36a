#include "pipe/sinks/rejects.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/hash.h"

enum { MAX_SEEN = 1 << 17, WRITE_BYTES = 256 * 1024, RECALLED_BYTES = 16 << 20 };

/* Within a JSON string a quote is escaped, so the last of each of these in a line is the member itself. */
static const char types_member[] = "},\"types\":", code_member[] = ",\"code\":";

static void account(shunt_rejects *rejects, _Atomic int64_t *counter, int64_t bytes)
{
    rejects->room->used += bytes - atomic_exchange(counter, bytes);
}

static int64_t size_of(const char *path)
{
    struct stat file;
    return stat(path, &file) == 0 ? file.st_size : 0;
}

static void measure(shunt_rejects *rejects)
{
    account(rejects, &rejects->bytes, size_of(rejects->file.path));
    account(rejects, &rejects->older_bytes, size_of(rejects->older_path));
}

void shunt_rejects_init(shunt_rejects *rejects, const char *directory, const char *name, shunt_reject_room *room)
{
    *rejects = (shunt_rejects){.room = room, .printer.keeps_untyped = true};
    snprintf(rejects->file.path, sizeof rejects->file.path, "%s/%s.jsonl", directory, name);
    snprintf(rejects->older_path, sizeof rejects->older_path, "%s.1", rejects->file.path);
    measure(rejects);
}

void shunt_rejects_fini(shunt_rejects *rejects)
{
    if (rejects->room != NULL) {
        account(rejects, &rejects->bytes, 0);
        account(rejects, &rejects->older_bytes, 0);
    }
    shunt_line_file_close(&rejects->file);
    shunt_row_printer_fini(&rejects->printer);
    shunt_index_fini(&rejects->seen);
}

/* What was not synced may not be in the file, so it must not pass for seen. */
static shunt_status settle(shunt_rejects *rejects, shunt_status status)
{
    if (status != SHUNT_OK) {
        shunt_line_file_close(&rejects->file);
        shunt_index_fini(&rejects->seen);
        rejects->added = 0;
        measure(rejects);
    }
    return status;
}

shunt_status shunt_rejects_sync(shunt_rejects *rejects, shunt_error *err)
{
    shunt_status status = settle(rejects, shunt_line_file_sync(&rejects->file, err));
    rejects->kept += rejects->added;
    rejects->added = 0;
    return status;
}

static uint32_t mark_of(uint64_t hash)
{
    return (uint32_t)(hash >> 32) | 1;
}

static bool was_seen(const shunt_rejects *rejects, uint64_t hash)
{
    shunt_probe probe = shunt_index_probe(&rejects->seen, hash);
    uint32_t id;
    do {
        id = shunt_probe_next(&probe);
    } while (id != 0 && id != mark_of(hash));
    return id != 0;
}

static void remember(shunt_rejects *rejects, uint64_t hash)
{
    if (rejects->seen.count == MAX_SEEN) {
        shunt_index_clear(&rejects->seen);
    }
    shunt_index_add(&rejects->seen, hash, mark_of(hash)); /* failing that, the line may be kept twice */
}

static const char *find_last(const char *line, const char *member)
{
    const char *last = NULL;
    for (const char *at = line; (at = strstr(at, member)) != NULL; at++) {
        last = at;
    }
    return last;
}

static uint64_t count_points(const char *line)
{
    uint64_t count = 1;
    for (const char *at = find_last(line, types_member); at != NULL && *at != ']' && *at != '\0'; at++) {
        count += at[0] == '"' && at[1] == ',';
    }
    return count;
}

/* Returns the points that a file holds from an offset on. With `recalls`, its lines count as seen. */
static uint64_t scan(shunt_rejects *rejects, const char *path, int64_t offset, bool recalls)
{
    FILE *file = fopen(path, "re");
    if (file == NULL) {
        return 0;
    }
    char *line = NULL;
    size_t capacity = 0;
    uint64_t points = 0;
    for (bool there = fseeko(file, offset, SEEK_SET) == 0; there && getline(&line, &capacity, file) > 0;) {
        const char *code = find_last(line, code_member);
        points += count_points(line);
        if (recalls && code != NULL && strchr(code, '\n') != NULL) {
            remember(rejects, shunt_hash(line, (size_t)(code - line)));
        }
    }
    free(line);
    fclose(file);
    return points;
}

static shunt_status delete_file(shunt_rejects *rejects, const char *path, _Atomic int64_t *counter, shunt_error *err)
{
    if (unlink(path) != 0 && errno != ENOENT) {
        return shunt_fail_errno(err, "deleting %s", path);
    }
    account(rejects, counter, 0);
    return SHUNT_OK;
}

shunt_status shunt_rejects_delete_older(shunt_rejects *rejects, shunt_error *err)
{
    return delete_file(rejects, rejects->older_path, &rejects->older_bytes, err);
}

shunt_status shunt_rejects_delete(shunt_rejects *rejects, shunt_error *err)
{
    shunt_line_file_close(&rejects->file);
    shunt_status status = shunt_rejects_delete_older(rejects, err);
    return status == SHUNT_OK ? delete_file(rejects, rejects->file.path, &rejects->bytes, err) : status;
}

static shunt_status rotate(shunt_rejects *rejects, shunt_error *err)
{
    shunt_status status = shunt_rejects_sync(rejects, err);
    if (status != SHUNT_OK || rejects->older_bytes > 0) {
        return status;
    }
    shunt_line_file_close(&rejects->file);
    if (rename(rejects->file.path, rejects->older_path) != 0 && errno != ENOENT) {
        return shunt_fail_errno(err, "renaming %s", rejects->file.path);
    }
    measure(rejects);
    return SHUNT_OK;
}

shunt_status shunt_rejects_set_aside(shunt_rejects *rejects, shunt_error *err)
{
    shunt_index_fini(&rejects->seen);
    rejects->has_recalled = true;
    rejects->resends++;
    return rotate(rejects, err);
}

static bool has_room(const shunt_rejects *rejects, size_t len)
{
    return rejects->room->used + (int64_t)len <= rejects->room->limit * (rejects->is_resending ? 2 : 1);
}

/* A pipe drops only its own rejects, so there may be no room even after this. */
static shunt_status drop_oldest(shunt_rejects *rejects, size_t len, shunt_error *err)
{
    shunt_status status = SHUNT_OK;
    if (rejects->older_bytes == 0 && rejects->bytes >= rejects->room->limit / 2) {
        status = rotate(rejects, err);
    }
    while (status == SHUNT_OK && !has_room(rejects, len) && rejects->bytes + rejects->older_bytes > 0) {
        status = rotate(rejects, err);
        uint64_t points = status == SHUNT_OK ? scan(rejects, rejects->older_path, 0, false) : 0;
        status = status == SHUNT_OK ? shunt_rejects_delete_older(rejects, err) : status;
        rejects->dropped += status == SHUNT_OK ? points : 0;
    }
    return status;
}

static shunt_status fail_full(shunt_rejects *rejects, shunt_error *err)
{
    shunt_status status = shunt_rejects_sync(rejects, err);
    return status != SHUNT_OK ? status
                              : shunt_fail(err, SHUNT_ERR_TOO_BIG,
                                           "the rejects have filled their part of the disk limit; look at them with "
                                           "SHOW REJECTS, then use RESEND REJECTS or DROP REJECTS");
}

/* Completes a line and keeps it, unless the file has it already. */
static shunt_status keep(shunt_rejects *rejects, shunt_buf *line, uint64_t count, const shunt_reply_status *reason,
                         shunt_error *err)
{
    if (!rejects->has_recalled) {
        rejects->has_recalled = true;
        scan(rejects, rejects->file.path, SHUNT_MAX(rejects->bytes - RECALLED_BYTES, 0), true);
    }
    uint64_t hash = shunt_hash_str(shunt_buf_str(line));
    shunt_buf_printf(line, "%s%d,\"reason\":", code_member, reason->code);
    shunt_buf_json_string(line, reason->message);
    shunt_buf_printf(line, ",\"version\":%d}\n", SHUNT_REJECTS_VERSION);
    if (line->failed || was_seen(rejects, hash)) {
        return line->failed ? shunt_fail_memory(err) : SHUNT_OK;
    }
    bool may_drop = rejects->room->drops_oldest && !rejects->is_resending;
    shunt_status status = may_drop ? drop_oldest(rejects, line->len, err) : SHUNT_OK;
    bool fits = has_room(rejects, line->len);
    if (status != SHUNT_OK || (!fits && !may_drop)) {
        return status != SHUNT_OK ? status : fail_full(rejects, err);
    }
    remember(rejects, hash);
    rejects->added += count;
    shunt_error_set(&rejects->last, SHUNT_ERR_INVALID, "the target refused a write; see SHOW REJECTS: %d: %.*s",
                    reason->code, SHUNT_STR_ARG(reason->message));
    if (!fits) {
        rejects->dropped += count;
        return SHUNT_OK;
    }
    account(rejects, &rejects->bytes, rejects->bytes + (int64_t)line->len);
    shunt_buf_append(&rejects->file.lines, line->data, line->len);
    return rejects->file.lines.len >= WRITE_BYTES ? settle(rejects, shunt_line_file_write(&rejects->file, err))
                                                  : SHUNT_OK;
}

static bool is_utf8(shunt_str text)
{
    for (size_t at = 0; at < text.len;) {
        size_t start = at;
        if (shunt_utf8_next(text, &at) >= 0x80 && at == start + 1) {
            return false;
        }
    }
    return true;
}

/* Names the type of each value, and returns how many there are. Text that JSON cannot hold becomes a blob. */
static size_t list_types(shunt_buf *out, shunt_rows *rows)
{
    size_t count = 0;
    for (size_t i = 0; i < rows->count; i++) {
        shunt_value *value = &rows->cells[i].value;
        if (value->type != SHUNT_TYPE_NULL) {
            const char *name = shunt_type_name(value->type);
            bool raw = shunt_type_width(value->type) == 0 && value->type != SHUNT_TYPE_BLOB && !is_utf8(value->bytes);
            shunt_buf_printf(out, "%c\"%s%s\"", count++ == 0 ? '[' : ',', name != NULL ? name : "UNTYPED",
                             raw ? "/base64" : "");
            value->type = raw ? SHUNT_TYPE_BLOB : value->type;
        }
    }
    return count;
}

shunt_status shunt_rejects_add(shunt_rejects *rejects, const shunt_entry *entry, const shunt_reply_status *reason,
                               shunt_error *err)
{
    shunt_buf line = {0}, types = {0};
    shunt_status status = shunt_row_printer_open(&rejects->printer, entry) ? SHUNT_OK : shunt_fail_memory(err);
    while (status == SHUNT_OK && shunt_rows_next(&rejects->printer.rows)) {
        line.len = types.len = 0;
        size_t count = list_types(&types, &rejects->printer.rows);
        if (shunt_row_print(&rejects->printer, &line)) {
            shunt_buf_printf(&line, ",\"types\":%s],\"aligned\":%s", shunt_buf_str(&types).ptr,
                             entry->aligned ? "true" : "false");
            line.failed |= types.failed;
            status = keep(rejects, &line, count, reason, err);
        }
    }
    shunt_buf_fini(&line);
    shunt_buf_fini(&types);
    return status;
}

shunt_status shunt_rejects_add_statement(shunt_rejects *rejects, shunt_str path, shunt_str statement,
                                         const shunt_reply_status *reason, shunt_error *err)
{
    shunt_buf line = {0};
    shunt_buf_puts(&line, "{\"device\":");
    shunt_buf_json_string(&line, path);
    shunt_buf_puts(&line, ",\"statement\":");
    shunt_buf_json_string(&line, statement);
    shunt_status status = keep(rejects, &line, 1, reason, err);
    shunt_buf_fini(&line);
    return status;
}
