#include "pipe/import/import.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "common/terminal/command.h"
#include "common/terminal/terminal.h"
#include "pipe/import/preview.h"

enum { BATCH_BYTES = 512 * 1024, BATCH_ENTRIES = 8192, SHOWN_REJECTS = 5 };

static shunt_status send_batch(shunt_import *f, shunt_error *err)
{
    shunt_reply_status reply = {.code = SHUNT_CODE_OK, .retry = f->batch.count > 0 && f->session != NULL};
    if (f->previews && f->points == 0 && f->batch.count > 0) {
        shunt_progress_end();
        shunt_preview_points(&f->sheet, &f->batch);
    }
    shunt_status status = SHUNT_OK;
    for (int tries = 0; status == SHUNT_OK && reply.retry && tries < SHUNT_MAX_IMPORT_TRIES; tries++) {
        if (tries > 0) {
            shunt_cli_warn("%.*s; trying again", SHUNT_STR_ARG(reply.message));
            sleep(1);
        }
        status = shunt_session_insert(f->session, f->batch.entries, f->batch.count, &reply, err);
    }
    if (status == SHUNT_OK && reply.code != SHUNT_CODE_OK) {
        status = shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "%s answered %d: %.*s",
                            shunt_endpoint_format(&f->session->peer).text, reply.code, SHUNT_STR_ARG(reply.message));
    }
    if (status != SHUNT_OK) {
        shunt_error_wrap(err, "not imported from line %" PRIu64 " on", f->batch_line);
        return SHUNT_ERR_UNAVAILABLE;
    }
    f->rows += f->batch_rows;
    f->points += f->batch.points;
    f->batch_rows = f->batch_bytes = 0;
    shunt_insert_reset(&f->batch);
    return SHUNT_OK;
}

/* Beside the file, or else in the working directory. */
static shunt_status open_rejects(shunt_import *f, shunt_error *err)
{
    const char *slash = strrchr(f->path, '/');
    bool is_pipe = strcmp(f->path, "-") == 0 || strncmp(f->path, "/dev/", 5) == 0;
    const char *places[] = {is_pipe ? "stdin" : f->path, is_pipe ? "stdin" : slash != NULL ? slash + 1 : f->path};
    for (size_t i = 0; i < SHUNT_COUNT(places) && f->rejects == NULL; i++) {
        shunt_buf_clear(&f->rejects_path);
        shunt_buf_printf(&f->rejects_path, "%s.failed", places[i]);
        int fd = open(shunt_buf_str(&f->rejects_path).ptr, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666);
        f->rejects = fd >= 0 ? fdopen(fd, "w") : NULL;
    }
    if (f->rejects == NULL) {
        return shunt_fail_errno(err, "keeping the bad rows in %s", shunt_buf_str(&f->rejects_path).ptr);
    }
    fwrite(f->sheet.header.ptr, 1, f->sheet.header.len, f->rejects);
    fputc('\n', f->rejects);
    return SHUNT_OK;
}

static shunt_status reject_row(shunt_import *f, shunt_error reason, shunt_error *err)
{
    const shunt_csv *csv = &f->sheet.csv;
    if (f->rejected++ < SHOWN_REJECTS) {
        shunt_cli_warn("%s: line %" PRIu64 ": %s", f->path, csv->line, reason.message);
    }
    if (f->session == NULL) {
        return SHUNT_OK;
    }
    if (f->rejects == NULL && open_rejects(f, err) != SHUNT_OK) {
        return err->status;
    }
    /* The reason must stay one line that changes nothing in how the rest is read. */
    for (char *c = reason.message; *c != '\0'; c++) {
        *c = (unsigned char)*c < ' ' || *c == '\\' ? '?' : *c == '"' ? '\'' : *c;
    }
    fprintf(f->rejects, SHUNT_REASON_MARK "%" PRIu64 ": %s\n", csv->line, reason.message);
    fwrite(csv->raw.ptr, 1, csv->raw.len, f->rejects);
    fputc('\n', f->rejects);
    return SHUNT_OK;
}

static shunt_status import_row(shunt_import *f, shunt_error *err)
{
    size_t before = f->batch.count;
    f->batch_line = f->batch_rows == 0 ? f->sheet.csv.line : f->batch_line;
    f->batch_bytes += f->sheet.csv.raw.len;
    shunt_status status = shunt_sheet_read_row(&f->sheet, &f->batch, err);
    if (status != SHUNT_OK && (status != SHUNT_ERR_INVALID || reject_row(f, *err, err) != SHUNT_OK)) {
        return err->status;
    }
    f->batch_rows += status == SHUNT_OK || f->batch.count > before;
    for (size_t i = before; i < f->batch.count; i++) {
        f->batch_bytes +=
            f->batch.entries[i].device.len + f->batch.entries[i].names.packed.len + f->batch.entries[i].labels.len;
    }
    return f->batch_bytes >= BATCH_BYTES || f->batch.count >= BATCH_ENTRIES ? send_batch(f, err) : SHUNT_OK;
}

shunt_status shunt_import_run(shunt_import *f, shunt_error *err)
{
    const shunt_csv *csv = &f->sheet.csv;
    do {
        shunt_progress_show(f->path, shunt_csv_input_done(&csv->input), csv->input.size);
        if (shunt_sheet_next(&f->sheet, err) != SHUNT_OK ||
            (csv->count > 0 ? import_row(f, err) : send_batch(f, err)) != SHUNT_OK) {
            return SHUNT_ERR_UNAVAILABLE;
        }
    } while (csv->count > 0);
    if (f->rejects != NULL && (fflush(f->rejects) != 0 || ferror(f->rejects))) {
        return shunt_fail_errno(err, "keeping the bad rows in %s", shunt_buf_str(&f->rejects_path).ptr);
    }
    return SHUNT_OK;
}

void shunt_import_fini(shunt_import *f)
{
    if (f->rejects != NULL) {
        fclose(f->rejects);
    }
    shunt_sheet_close(&f->sheet);
    shunt_insert_fini(&f->batch);
    shunt_buf_fini(&f->rejects_path);
}
