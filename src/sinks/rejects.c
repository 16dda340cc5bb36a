#include "sinks/rejects.h"

#include "base/hash.h"

enum { VERSION = 1, MAX_SEEN = 1 << 17, WRITE_BYTES = 256 * 1024 };

/* What was not synced may not be in the file, so it must not pass for seen. */
static shunt_status settle(shunt_rejects *rejects, shunt_status status)
{
    if (status != SHUNT_OK) {
        shunt_rejects_fini(rejects);
        rejects->added = 0;
    }
    return status;
}

static bool is_new(shunt_rejects *rejects, shunt_str line)
{
    uint64_t hash = shunt_hash_str(line);
    uint32_t mark = (uint32_t)(hash >> 32) | 1;
    shunt_probe probe = shunt_index_probe(&rejects->seen, hash);
    for (uint32_t id; (id = shunt_probe_next(&probe)) != 0;) {
        if (id == mark) {
            return false;
        }
    }
    if (rejects->seen.count == MAX_SEEN) {
        shunt_index_clear(&rejects->seen);
    }
    shunt_index_add(&rejects->seen, hash, mark); /* failing that, the line may be kept twice */
    return true;
}

/* Completes the line that starts at `start`, or takes it back if the file has it already. */
static shunt_status finish_line(shunt_rejects *rejects, size_t start, uint64_t count, const shunt_reply_status *reason,
                                shunt_error *err)
{
    shunt_buf *lines = &rejects->file.lines;
    if (!lines->failed && !is_new(rejects, (shunt_str){lines->data + start, lines->len - start})) {
        lines->len = start;
        return SHUNT_OK;
    }
    shunt_buf_printf(lines, ",\"code\":%d,\"reason\":", reason->code);
    shunt_buf_json_string(lines, reason->message);
    shunt_buf_printf(lines, ",\"version\":%d}\n", VERSION);
    rejects->added += count;
    shunt_error_set(&rejects->last, SHUNT_ERR_INVALID, "the target refused a write, which is kept in %s: %d: %.*s",
                    rejects->file.path, reason->code, SHUNT_STR_ARG(reason->message));
    return lines->len >= WRITE_BYTES ? settle(rejects, shunt_line_file_write(&rejects->file, err)) : SHUNT_OK;
}

/* Returns how many values the row has. */
static size_t print_types(shunt_buf *out, const shunt_rows *rows)
{
    size_t count = 0;
    shunt_buf_puts(out, ",\"types\":");
    for (size_t i = 0; i < rows->count; i++) {
        shunt_type type = rows->cells[i].value.type;
        if (type != SHUNT_TYPE_NULL) {
            const char *name = shunt_type_name(type);
            shunt_buf_printf(out, "%c\"%s\"", count++ == 0 ? '[' : ',', name != NULL ? name : "UNTYPED");
        }
    }
    shunt_buf_printf(out, "],\"aligned\":%s", rows->entry->aligned ? "true" : "false");
    return count;
}

shunt_status shunt_rejects_add(shunt_rejects *rejects, const shunt_entry *entry, const shunt_reply_status *reason,
                               shunt_error *err)
{
    shunt_buf *lines = &rejects->file.lines;
    rejects->printer.keeps_untyped = true;
    shunt_status status = shunt_row_printer_open(&rejects->printer, entry) ? SHUNT_OK : shunt_fail_memory(err);
    while (status == SHUNT_OK && shunt_rows_next(&rejects->printer.rows)) {
        size_t start = lines->len;
        if (shunt_row_print(&rejects->printer, lines)) {
            status = finish_line(rejects, start, print_types(lines, &rejects->printer.rows), reason, err);
        }
    }
    return status;
}

shunt_status shunt_rejects_add_statement(shunt_rejects *rejects, shunt_str path, shunt_str statement,
                                         const shunt_reply_status *reason, shunt_error *err)
{
    shunt_buf *lines = &rejects->file.lines;
    size_t start = lines->len;
    shunt_buf_puts(lines, "{\"device\":");
    shunt_buf_json_string(lines, path);
    shunt_buf_puts(lines, ",\"statement\":");
    shunt_buf_json_string(lines, statement);
    return finish_line(rejects, start, 1, reason, err);
}

shunt_status shunt_rejects_sync(shunt_rejects *rejects, shunt_error *err)
{
    shunt_status status = settle(rejects, shunt_line_file_sync(&rejects->file, err));
    rejects->kept += rejects->added;
    rejects->added = 0;
    return status;
}

void shunt_rejects_fini(shunt_rejects *rejects)
{
    shunt_line_file_close(&rejects->file);
    shunt_row_printer_fini(&rejects->printer);
    shunt_index_fini(&rejects->seen);
}
