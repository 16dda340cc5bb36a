/* shunt import */
#include "pipe/import/import.h"
#include "common/json/writer.h"
#include "common/terminal/terminal.h"
#include "pipe/commands/login_flags.h"
#include "pipe/commands/pipe_commands.h"

static const shunt_flag flags[] = {
    {"--aligned", NULL, .help = "the devices are aligned"},
    {"--time-zone", "ZONE", .help = "of times without an offset: a name, an offset, or local"},
    {"--time-unit", "UNIT", .help = "of times that are numbers: s, ms, us, ns, or days for serial dates"},
    {"--date-order", "ORDER", .help = "of dates such as 01/02/24: dmy, mdy or ymd"},
    {"--decimal", "MARK", .help = "point or comma"},
    {"--backslash", "MEANING", .help = "escape, as in IoTDB's export, or text"},
    {"--encoding", "NAME", .help = "of a file that is not UTF-8, UTF-16 or Windows-1252"},
    {0},
};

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

static shunt_status read_zone(const char *given, shunt_arena *arena, shunt_sheet_options *options, shunt_error *err)
{
    options->zone_name = given != NULL ? given : "UTC";
    if (given == NULL) {
        return shunt_zone_load_local(arena, &options->rival_zone, &options->rival_name, err);
    }
    shunt_status status = strcmp(given, "local") == 0
                              ? shunt_zone_load_local(arena, &options->zone, &options->zone_name, err)
                              : shunt_zone_load(shunt_str_of(given), arena, &options->zone, err);
    if (status != SHUNT_OK) {
        shunt_error_wrap(err, "--time-zone");
    }
    return status;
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
    return read_zone(shunt_args_text(args, "--time-zone", NULL), arena, options, err);
}

static void report(shunt_import *f, bool as_json)
{
    shunt_progress_end();
    if (as_json) {
        shunt_buf line = {0};
        shunt_buf_putc(&line, '{');
        shunt_json_text(&line, "file", f->path);
        shunt_json_number(&line, "rows", (int64_t)f->rows);
        shunt_json_number(&line, "points", (int64_t)f->points);
        shunt_json_number(&line, "rejectedRows", (int64_t)f->rejected);
        shunt_json_text(&line, "timeZone", f->sheet.options.zone_name);
        if (f->rejected > 0) {
            shunt_json_text(&line, "rejectsFile", shunt_buf_str(&f->rejects_path).ptr);
        }
        printf("%s}\n", shunt_buf_str(&line).ptr);
        shunt_buf_fini(&line);
        return;
    }
    shunt_term_print(stdout, SHUNT_PLAIN, "%s: imported %s point%s from %s row%s (time zone %s)\n", f->path,
                     shunt_term_count(f->points).text, shunt_term_plural(f->points), shunt_term_count(f->rows).text,
                     shunt_term_plural(f->rows), f->sheet.options.zone_name);
    if (f->rejected > 0) {
        shunt_term_print(stdout, SHUNT_WARN, "%s: %s bad row%s left out; see %s\n", f->path,
                         shunt_term_count(f->rejected).text, shunt_term_plural(f->rejected),
                         shunt_buf_str(&f->rejects_path).ptr);
    }
}

static int import_file(const char *path, const shunt_sheet_options *options, shunt_session *session, bool as_json)
{
    shunt_error err = {0};
    shunt_import f = {.path = path, .session = session};
    int exit_status = SHUNT_EXIT_DONE;
    if (shunt_sheet_open(&f.sheet, strcmp(path, "-") == 0 ? "/dev/stdin" : path, options, &err) != SHUNT_OK ||
        shunt_sheet_survey(&f.sheet, "Checking", &err) != SHUNT_OK) {
        exit_status = shunt_cli_exit(SHUNT_EXIT_BAD_INPUT, "%s: %s", path, err.message);
    } else if (shunt_import_run(&f, &err) != SHUNT_OK) {
        exit_status = shunt_cli_exit(SHUNT_EXIT_UNREACHABLE, "%s: %s", path, err.message);
    } else {
        report(&f, as_json);
        exit_status = f.rejected > 0 ? SHUNT_EXIT_NO : SHUNT_EXIT_DONE;
    }
    shunt_import_fini(&f);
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
