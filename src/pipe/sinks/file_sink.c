/* file-sink: one JSON object for each row, appended to a file and synced before the pipe's cursor moves. */
#include <stdio.h>

#include "common/base/clock.h"
#include "pipe/sinks/line_file.h"
#include "pipe/sinks/row_json.h"
#include "pipe/sinks/sink.h"

enum { WRITE_BYTES = 256 * 1024 };

typedef struct file_sink {
    shunt_sink base;
    shunt_line_file file;
    shunt_row_printer printer;
    int64_t rotate_bytes, rotate_seconds; /* 0 for never */
} file_sink;

static bool climbs(shunt_str path)
{
    for (shunt_str step; shunt_str_split(&path, '/', &step);) {
        if (shunt_str_is(step, "..")) {
            return true;
        }
    }
    return false;
}

static shunt_status read_path(const shunt_sink *base, shunt_line_file *file, shunt_error *err)
{
    const char *files = base->context.files;
    shunt_str path = shunt_attributes_get(base->context.attributes, "path");
    if (path.len == 0) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "file-sink needs 'sink.path', the file to write");
    }
    bool relative = path.ptr[0] != '/';
    if (snprintf(file->path, sizeof file->path, "%s%s%s", relative ? files : "", relative ? "/" : "", path.ptr) >
        SHUNT_MAX_SINK_PATH_BYTES) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "'sink.path' is too long");
    }
    if (base->context.trusted) {
        return SHUNT_OK;
    }
    file->confined_from = strlen(files);
    if (climbs(path) || strncmp(file->path, files, file->confined_from) != 0 ||
        file->path[file->confined_from] != '/') {
        return shunt_fail(err, SHUNT_ERR_DENIED,
                          "'sink.path' must lie below the gateway's --files directory: give a relative path without "
                          "\"..\", or create the pipe with -e");
    }
    return SHUNT_OK;
}

static shunt_status file_init(shunt_sink *base, shunt_error *err)
{
    file_sink *sink = (file_sink *)base;
    const shunt_attributes *attributes = base->context.attributes;
    if (shunt_attributes_int(attributes, "rotate.size-bytes", SHUNT_MIN_ROTATE_BYTES, INT64_MAX, &sink->rotate_bytes,
                             err) != SHUNT_OK ||
        shunt_attributes_int(attributes, "rotate.seconds", 1, SHUNT_MAX_ROTATE_S, &sink->rotate_seconds, err) !=
            SHUNT_OK) {
        return SHUNT_ERR_INVALID;
    }
    return read_path(base, &sink->file, err);
}

static shunt_status file_open(shunt_sink *base, shunt_error *err)
{
    return shunt_line_file_open(&((file_sink *)base)->file, err);
}

static shunt_status rotate_if_old(shunt_sink *base, shunt_error *err)
{
    file_sink *sink = (file_sink *)base;
    if (sink->rotate_seconds == 0 || sink->file.size == 0) {
        return SHUNT_OK;
    }
    int64_t now = shunt_clock_epoch_ms();
    sink->file.started_ms = SHUNT_MIN(sink->file.started_ms, now); /* the clock may have been set back */
    return now - sink->file.started_ms >= sink->rotate_seconds * 1000 ? shunt_line_file_rotate(&sink->file, err)
                                                                      : SHUNT_OK;
}

static void print_line(file_sink *sink)
{
    if (shunt_row_print(&sink->printer, &sink->file.lines)) {
        shunt_buf_put(&sink->file.lines, "}\n", 2);
    }
}

static shunt_status write_row(file_sink *sink, shunt_error *err)
{
    shunt_line_file *file = &sink->file;
    size_t before = file->lines.len;
    print_line(sink);
    if (shunt_sink_pace(&sink->base, file->lines.len - before, err) != SHUNT_OK) {
        return SHUNT_ERR_UNAVAILABLE;
    }
    if (sink->rotate_bytes > 0 && file->size + file->lines.len > (uint64_t)sink->rotate_bytes &&
        file->size + before > 0) {
        file->lines.len = before;
        shunt_status status = shunt_line_file_rotate(file, err);
        if (status != SHUNT_OK) {
            return status;
        }
        print_line(sink);
    }
    return file->lines.len >= WRITE_BYTES ? shunt_line_file_write(file, err) : SHUNT_OK;
}

static shunt_status file_send(shunt_sink *base, const shunt_sink_call *call, shunt_error *err)
{
    file_sink *sink = (file_sink *)base;
    shunt_status status = rotate_if_old(base, err);
    if (status == SHUNT_OK && call->statement.ptr != NULL) {
        shunt_buf_append(&sink->file.lines, call->statement.ptr, call->statement.len);
        shunt_buf_putc(&sink->file.lines, '\n');
        return shunt_sink_pace(base, call->statement.len, err);
    }
    for (size_t i = 0; i < call->count && status == SHUNT_OK; i++) {
        if (!shunt_row_printer_open(&sink->printer, &call->entries[i])) {
            return shunt_fail_memory(err);
        }
        while (status == SHUNT_OK && shunt_rows_next(&sink->printer.rows)) {
            status = write_row(sink, err);
        }
    }
    return status;
}

static shunt_status file_report(shunt_sink *base, const shunt_sink_call *call, shunt_reply_status *answer,
                                shunt_error *err)
{
    (void)call;
    *answer = (shunt_reply_status){.code = SHUNT_CODE_OK};
    return shunt_line_file_sync(&((file_sink *)base)->file, err);
}

static void file_close(shunt_sink *base)
{
    file_sink *sink = (file_sink *)base;
    shunt_line_file_close(&sink->file);
    shunt_row_printer_fini(&sink->printer);
}

const shunt_sink_type shunt_file_sink = {
    .names = "file-sink",
    .keys = {.honoured = "path|rotate.size-bytes|rotate.seconds|" SHUNT_BATCH_KEYS},
    .size = sizeof(file_sink),
    .is_local = true,
    .init = file_init,
    .open = file_open,
    .send = file_send,
    .report = file_report,
    .check = rotate_if_old,
    .close = file_close,
};
