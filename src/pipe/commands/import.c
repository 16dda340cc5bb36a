/* shunt import */
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "common/terminal/terminal.h"
#include "pipe/commands/login_flags.h"
#include "pipe/commands/pipe_commands.h"
#include "pipe/import/sheet.h"

enum { BATCH_BYTES = 512 * 1024, BATCH_ENTRIES = 8192, SHOWN_REJECTS = 5, RETRIES = 20 };

static const shunt_flag flags[] = {
    {"--aligned", NULL, .help = "the devices are aligned"},
    {"--time-zone", "ZONE", .help = "the zone of times written without one (UTC)"},
    {"--time-unit", "UNIT", .help = "of times that are numbers: s, ms, us, ns, or days for serial dates"},
    {"--date-order", "ORDER", .help = "of dates such as 01/02/24: dmy, mdy or ymd"},
    {"--decimal", "MARK", .help = "point or comma"},
    {"--backslash", "MEANING", .help = "escape, as in IoTDB's export, or text"},
    {"--encoding", "NAME", .help = "of a file that is not UTF-8, UTF-16 or Windows-1252"},
    {0},
};

typedef struct file_import {
    const char *path;
    shunt_session *session;
    shunt_sheet sheet;
    shunt_insert batch;
    size_t batch_bytes;
    uint64_t batch_rows, batch_line; /* the line of its first row */
    uint64_t rows, points, rejected; /* the first two count what was acknowledged */
    FILE *rejects;
    shunt_buf rejects_path;
} file_import;

/* *choice is the place of the flag's value among the choices, or -1 without the flag. */
static shunt_status choose(const shunt_args *args, const char *flag, const char *choices, int *choice, shunt_error *err)
{
    const char *value = shunt_args_text(args, flag, NULL);
    *choice = -1;
    shunt_str rest = shunt_str_of(choices), one;
    for (int place = 0; value != NULL && shunt_str_split(&rest, ',', &one); place++) {
        *choice = shunt_str_is_nocase(shunt_str_trim(one), value) ? place : *choice;
    }
    if (value != NULL && *choice < 0) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "%s: expected one of %s, found \"%s\"", flag, choices, value);
    }
    return SHUNT_OK;
}

static shunt_status read_options(const shunt_args *args, shunt_arena *arena, shunt_sheet_options *options,
                                 shunt_error *err)
{
    static const int64_t units_ns[] = {0, SHUNT_DAY_NS, 1000000000, 1000000, 1000, 1};
    int unit, order, decimal, backslash;
    if (choose(args, "--time-unit", "days, s, ms, us, ns", &unit, err) != SHUNT_OK ||
        choose(args, "--date-order", "dmy, mdy, ymd", &order, err) != SHUNT_OK ||
        choose(args, "--decimal", "point, comma", &decimal, err) != SHUNT_OK ||
        choose(args, "--backslash", "escape, text", &backslash, err) != SHUNT_OK) {
        return SHUNT_ERR_INVALID;
    }
    *options = (shunt_sheet_options){.encoding = shunt_args_text(args, "--encoding", NULL),
                                     .aligned = shunt_args_has(args, "--aligned"),
                                     .date_order = order < 0 ? SHUNT_DATE_ORDERS : (shunt_date_order)order,
                                     .decimal = "\0.,"[decimal + 1],
                                     .unit_ns = units_ns[unit + 1],
                                     .backslash = (shunt_backslash)(backslash + 1)};
    const char *zone = shunt_args_text(args, "--time-zone", NULL);
    shunt_status status = zone != NULL ? shunt_zone_load(shunt_str_of(zone), arena, &options->zone, err) : SHUNT_OK;
    if (status != SHUNT_OK) {
        shunt_error_wrap(err, "--time-zone");
    }
    return status;
}

static shunt_status send_batch(file_import *f, shunt_error *err)
{
    shunt_reply_status reply = {.code = SHUNT_CODE_OK, .retry = f->batch.count > 0};
    shunt_status status = SHUNT_OK;
    for (int tries = 0; status == SHUNT_OK && reply.retry && tries <= RETRIES; tries++) {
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
static shunt_status open_rejects(file_import *f, shunt_error *err)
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

static shunt_status reject_row(file_import *f, shunt_error reason, shunt_error *err)
{
    const shunt_csv *csv = &f->sheet.csv;
    shunt_status status = f->rejects == NULL ? open_rejects(f, err) : SHUNT_OK;
    if (status != SHUNT_OK) {
        return status;
    }
    if (f->rejected++ < SHOWN_REJECTS) {
        shunt_cli_warn("%s: line %" PRIu64 ": %s", f->path, csv->line, reason.message);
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

static shunt_status import_row(file_import *f, shunt_error *err)
{
    size_t before = f->batch.count;
    f->batch_line = f->batch_rows == 0 ? f->sheet.csv.line : f->batch_line;
    f->batch_bytes += f->sheet.csv.raw.len;
    shunt_status status = shunt_sheet_read_row(&f->sheet, &f->batch, err);
    f->batch_rows += status == SHUNT_OK;
    status = status == SHUNT_ERR_INVALID ? reject_row(f, *err, err) : status;
    for (size_t i = before; i < f->batch.count; i++) {
        f->batch_bytes += f->batch.entries[i].device.len + f->batch.entries[i].names.packed.len;
    }
    bool full = f->batch_bytes >= BATCH_BYTES || f->batch.count >= BATCH_ENTRIES;
    return status == SHUNT_OK && full ? send_batch(f, err) : status;
}

static shunt_status import_rows(file_import *f, shunt_error *err)
{
    const shunt_csv *csv = &f->sheet.csv;
    if (csv->input.guessed != NULL) {
        shunt_cli_warn("%s: not UTF-8, so read as %s; --encoding names another", f->path, csv->input.guessed);
    }
    shunt_status status = shunt_sheet_next(&f->sheet, err);
    while (status == SHUNT_OK && csv->count > 0) {
        shunt_progress_show(f->path, shunt_csv_input_done(&csv->input), csv->input.size);
        status = import_row(f, err);
        status = status == SHUNT_OK ? shunt_sheet_next(&f->sheet, err) : status;
    }
    status = status == SHUNT_OK ? send_batch(f, err) : status;
    if (f->rejects != NULL && (ferror(f->rejects) | fclose(f->rejects)) != 0 && status == SHUNT_OK) {
        return shunt_fail_errno(err, "keeping the bad rows in %s", shunt_buf_str(&f->rejects_path).ptr);
    }
    return status;
}

static void report(file_import *f, bool as_json)
{
    shunt_progress_end();
    if (as_json) {
        shunt_buf line = {0};
        shunt_buf_puts(&line, "{\"file\":");
        shunt_buf_json_string(&line, shunt_str_of(f->path));
        shunt_buf_printf(&line, ",\"rows\":%" PRIu64 ",\"points\":%" PRIu64 ",\"rejectedRows\":%" PRIu64, f->rows,
                         f->points, f->rejected);
        if (f->rejected > 0) {
            shunt_buf_puts(&line, ",\"rejectsFile\":");
            shunt_buf_json_string(&line, shunt_buf_str(&f->rejects_path));
        }
        printf("%s}\n", shunt_buf_str(&line).ptr);
        shunt_buf_fini(&line);
        return;
    }
    shunt_term_print(stdout, SHUNT_PLAIN, "%s: imported %s point%s from %s row%s\n", f->path,
                     shunt_term_count(f->points).text, shunt_term_plural(f->points), shunt_term_count(f->rows).text,
                     shunt_term_plural(f->rows));
    if (f->rejected > 0) {
        shunt_term_print(stdout, SHUNT_WARN, "%s: %s bad row%s left out; see %s\n", f->path,
                         shunt_term_count(f->rejected).text, shunt_term_plural(f->rejected),
                         shunt_buf_str(&f->rejects_path).ptr);
    }
}

static int import_file(const char *path, const shunt_sheet_options *options, shunt_session *session, bool as_json)
{
    shunt_error err = {0};
    file_import f = {.path = path, .session = session};
    int exit_status = SHUNT_EXIT_DONE;
    if (shunt_sheet_open(&f.sheet, strcmp(path, "-") == 0 ? "/dev/stdin" : path, options, &err) != SHUNT_OK ||
        shunt_sheet_survey(&f.sheet, "Checking", &err) != SHUNT_OK) {
        exit_status = shunt_cli_exit(SHUNT_EXIT_BAD_INPUT, "%s: %s", path, err.message);
    } else if (import_rows(&f, &err) != SHUNT_OK) {
        exit_status = shunt_cli_exit(SHUNT_EXIT_UNREACHABLE, "%s: %s", path, err.message);
    } else {
        report(&f, as_json);
        exit_status = f.rejected > 0 ? SHUNT_EXIT_NO : SHUNT_EXIT_DONE;
    }
    shunt_sheet_close(&f.sheet);
    shunt_insert_fini(&f.batch);
    shunt_buf_fini(&f.rejects_path);
    return exit_status;
}

static int run_import(const shunt_args *args)
{
    shunt_error err = {0};
    shunt_arena arena = {0};
    shunt_sheet_options options = {0};
    shunt_session session = {0};
    bool ready =
        read_options(args, &arena, &options, &err) == SHUNT_OK && shunt_cli_log_in(args, &session, &err) == SHUNT_OK;
    int worst = ready ? SHUNT_EXIT_DONE : shunt_cli_fail(&err);
    options.precision = session.precision;
    for (size_t i = 1; ready && i < args->operand_count && worst != SHUNT_EXIT_UNREACHABLE; i++) {
        int exit_status = import_file(args->operands[i], &options, &session, shunt_args_has(args, "--json"));
        worst = SHUNT_MAX(worst, exit_status);
    }
    shunt_session_close(&session);
    shunt_arena_fini(&arena);
    return worst;
}

const shunt_command shunt_import_command = {
    .name = "import",
    .operands = "HOST:PORT FILE...",
    .min_operands = 2,
    .max_operands = SHUNT_ANY_COUNT,
    .summary = "Send CSV files to a gateway",
    .details =
        "The header is Time,root.plant.d1.temp,... or Time,Device,temp,...; a heading may end in a type, as in\n"
        "rpm(INT32). FILE may be - for standard input. Bad rows go to FILE.failed, and the exit status is then 1.\n"
        "How a file spells things is found out from it; the flags settle what it leaves in doubt.\n",
    .flags = {flags, shunt_login_flags, shunt_json_flags},
    .run = run_import,
};
