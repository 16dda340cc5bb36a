/* file-sink: one JSON object for each row, appended to a file and synced before the pipe's cursor moves. */
#include <stdio.h>

#include "sinks/line_file.h"
#include "sinks/row_json.h"
#include "sinks/sink.h"

enum { WRITE_BYTES = 256 * 1024 };

typedef struct file_sink {
    shunt_sink base;
    shunt_line_file file;
    shunt_row_printer printer;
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

static shunt_status file_init(shunt_sink *base, shunt_error *err)
{
    shunt_line_file *file = &((file_sink *)base)->file;
    const char *files = base->context.files;
    shunt_str path = shunt_attributes_get(base->context.attributes, "path");
    if (path.len == 0) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "file-sink needs 'sink.path', the file to write");
    }
    bool relative = path.ptr[0] != '/';
    if (snprintf(file->path, sizeof file->path, "%s%s%s", relative ? files : "", relative ? "/" : "", path.ptr) >=
        (int)sizeof file->path) {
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

static shunt_status file_open(shunt_sink *base, shunt_error *err)
{
    return shunt_line_file_open(&((file_sink *)base)->file, err);
}

static shunt_status file_write(shunt_sink *base, const shunt_insert *insert, shunt_error *err)
{
    file_sink *sink = (file_sink *)base;
    shunt_buf *lines = &sink->file.lines;
    shunt_status status = SHUNT_OK;
    for (size_t i = 0; i < insert->count && status == SHUNT_OK; i++) {
        if (!shunt_row_printer_open(&sink->printer, &insert->entries[i])) {
            return shunt_fail_memory(err);
        }
        while (status == SHUNT_OK && shunt_rows_next(&sink->printer.rows)) {
            if (shunt_row_print(&sink->printer, lines)) {
                shunt_buf_put(lines, "}\n", 2);
            }
            status = lines->len >= WRITE_BYTES ? shunt_line_file_write(&sink->file, err) : SHUNT_OK;
        }
    }
    return status;
}

static shunt_status file_flush(shunt_sink *base, shunt_error *err)
{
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
    .keys = {.honoured = "path|" SHUNT_BATCH_KEYS},
    .size = sizeof(file_sink),
    .is_local = true,
    .init = file_init,
    .open = file_open,
    .write = file_write,
    .flush = file_flush,
    .close = file_close,
};
