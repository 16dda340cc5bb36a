/* shunt import */
#include "pipe/import/import.h"
#include "common/json/writer.h"
#include "common/terminal/terminal.h"
#include "pipe/commands/login_flags.h"
#include "pipe/commands/pipe_commands.h"
#include "pipe/import/preview.h"
#include "pipe/model/path.h"

static const shunt_flag flags[] = {
    {"--dry-run", NULL, .help = "show how each column is read, and the first points; send nothing"},
    {"--device", "PATH", .help = "the device of columns, tags or devices that are not whole paths"},
    {"--table", "DB.NAME", .help = "the rows are for this table of the table model"},
    {"--tag", "NAME", .help = "a tag column, if the gateway does not know the table", .repeats = true},
    {"--attribute", "NAME", .help = "an attribute column, likewise", .repeats = true},
    {"--time-column", "NAME", .help = "holds the time; give it twice for a date and a time of day", .repeats = true},
    {"--ignore-column", "NAME", .help = "leave this column out", .repeats = true},
    {"--type", "NAME=TYPE", .help = "the type of a column or tag, as in batch=TEXT", .repeats = true},
    {"--missing", "WORD", .help = "a cell that holds this has no value", .repeats = true},
    {"--keep-last", NULL, .help = "of values of a series that have the same time"},
    {"--aligned", NULL, .help = "the devices are aligned"},
    {"--time-zone", "ZONE", .help = "of times without an offset: a name, an offset, or local"},
    {"--time-unit", "UNIT", .help = "of times that are numbers: s, ms, us, ns, days, or digits as in 20240314"},
    {"--date-order", "ORDER", .help = "of dates such as 01/02/24: dmy, mdy or ymd"},
    {"--decimal", "MARK", .help = "point or comma"},
    {"--backslash", "MEANING", .help = "escape, as in IoTDB's export, or text"},
    {"--encoding", "NAME", .help = "of a file that is not UTF-8 and has no byte-order mark"},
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

static bool collect(const shunt_args *args, const char *flag, shunt_arena *arena, shunt_words *words)
{
    words->items = shunt_arena_alloc(arena, args->given_count, sizeof *words->items);
    size_t at = 0;
    for (const char *word; words->items != NULL && (word = shunt_args_next(args, flag, &at)) != NULL;) {
        words->items[words->count++] = word;
    }
    return words->items != NULL;
}

static shunt_status read_layout(const shunt_args *args, shunt_arena *arena, shunt_sheet_options *options,
                                shunt_error *err)
{
    if (!collect(args, "--time-column", arena, &options->time_columns) ||
        !collect(args, "--ignore-column", arena, &options->ignored) ||
        !collect(args, "--type", arena, &options->types) || !collect(args, "--missing", arena, &options->missing)) {
        return shunt_fail_memory(err);
    }
    if (options->time_columns.count > 2) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "--time-column: give it once, or twice for a date and a time of day");
    }
    for (size_t i = 0; i < options->types.count; i++) {
        const char *equals = strrchr(options->types.items[i], '=');
        if (equals == NULL || !shunt_type_parse(shunt_str_of(equals + 1), &(shunt_type){0})) {
            return shunt_fail(err, SHUNT_ERR_INVALID,
                              "--type %s: expected NAME=TYPE, where TYPE is BOOLEAN, INT32, INT64, FLOAT, DOUBLE, "
                              "TEXT, STRING, BLOB, DATE or TIMESTAMP",
                              options->types.items[i]);
        }
    }
    options->device = shunt_str_of(shunt_args_text(args, "--device", NULL));
    if (options->device.ptr != NULL && shunt_path_device(&options->device, arena, err) != SHUNT_CODE_OK) {
        shunt_error_wrap(err, "--device");
        return err->status;
    }
    return SHUNT_OK;
}

static shunt_status read_table(const shunt_args *args, shunt_arena *arena, shunt_sheet_options *options,
                               shunt_error *err)
{
    if (!collect(args, "--tag", arena, &options->tags) || !collect(args, "--attribute", arena, &options->attributes)) {
        return shunt_fail_memory(err);
    }
    const char *given = shunt_args_text(args, "--table", NULL);
    if (given == NULL) {
        return options->tags.count + options->attributes.count > 0
                   ? shunt_fail(err, SHUNT_ERR_INVALID, "--tag and --attribute need --table")
                   : SHUNT_OK;
    }
    if (options->device.ptr != NULL || options->aligned) {
        return shunt_fail(err, SHUNT_ERR_INVALID,
                          "--device and --aligned are for the tree model, and cannot go with --table");
    }
    shunt_str table = shunt_str_of(given), database;
    if (!shunt_str_split(&table, '.', &database) || table.ptr == NULL) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "--table %s: expected a database and a table, as in plant.pumps",
                          given);
    }
    shunt_buf path = {0};
    shunt_buf_puts(&path, SHUNT_TABLE_ROOT);
    bool legal = shunt_database_write(&path, database, err) == SHUNT_CODE_OK;
    shunt_buf_putc(&path, '.');
    legal = legal && shunt_table_name_write(&path, "table", table, err) == SHUNT_CODE_OK;
    options->table = path.failed ? (shunt_str){0} : shunt_arena_copy(arena, shunt_buf_str(&path));
    shunt_buf_fini(&path);
    if (!legal) {
        shunt_error_wrap(err, "--table");
        return err->status;
    }
    return options->table.ptr != NULL ? SHUNT_OK : shunt_fail_memory(err);
}

static shunt_status read_options(const shunt_args *args, shunt_arena *arena, shunt_sheet_options *options,
                                 shunt_error *err)
{
    static const int64_t units_ns[] = {0, SHUNT_DAY_NS, 1000000000, 1000000, 1000, 1, SHUNT_DIGITS_UNIT};
    int unit, order, decimal, backslash;
    if (choose(args, "--time-unit", "days, s, ms, us, ns, digits", &unit, err) != SHUNT_OK ||
        choose(args, "--date-order", "dmy, mdy, ymd", &order, err) != SHUNT_OK ||
        choose(args, "--decimal", "point, comma", &decimal, err) != SHUNT_OK ||
        choose(args, "--backslash", "escape, text", &backslash, err) != SHUNT_OK) {
        return SHUNT_ERR_INVALID;
    }
    *options = (shunt_sheet_options){.encoding = shunt_args_text(args, "--encoding", NULL),
                                     .aligned = shunt_args_has(args, "--aligned"),
                                     .allows_repeats = shunt_args_has(args, "--keep-last"),
                                     .date_order = order < 0 ? SHUNT_DATE_ORDERS : (shunt_date_order)order,
                                     .decimal = "\0.,"[decimal + 1],
                                     .unit_ns = units_ns[unit + 1],
                                     .backslash = (shunt_backslash)(backslash + 1)};
    if (read_layout(args, arena, options, err) != SHUNT_OK || read_table(args, arena, options, err) != SHUNT_OK) {
        return err->status;
    }
    return read_zone(shunt_args_text(args, "--time-zone", NULL), arena, options, err);
}

static void report_as_json(shunt_import *f)
{
    shunt_buf line = {0};
    shunt_buf_putc(&line, '{');
    shunt_json_text(&line, "file", f->path);
    shunt_json_number(&line, "rows", (int64_t)f->rows);
    shunt_json_number(&line, "points", (int64_t)f->points);
    shunt_json_number(&line, "rejectedRows", (int64_t)f->rejected);
    shunt_json_number(&line, "missingValues", (int64_t)f->sheet.gaps);
    shunt_json_text(&line, "timeZone", f->sheet.options.zone_name);
    if (f->rejects != NULL) {
        shunt_json_text(&line, "rejectsFile", shunt_buf_str(&f->rejects_path).ptr);
    }
    printf("%s}\n", shunt_buf_str(&line).ptr);
    shunt_buf_fini(&line);
}

static void report(shunt_import *f)
{
    const shunt_sheet *sheet = &f->sheet;
    shunt_term_print(stdout, SHUNT_PLAIN, "%s: %s %s point%s from %s row%s (time zone %s)\n", f->path,
                     f->session != NULL ? "imported" : "would import", shunt_term_count(f->points).text,
                     shunt_term_plural(f->points), shunt_term_count(f->rows).text, shunt_term_plural(f->rows),
                     sheet->options.zone_name);
    if (sheet->gaps > 0) {
        shunt_term_print(stdout, SHUNT_PLAIN, "%s: %s cell%s had no value, such as '%s' in line %" PRIu64 "\n", f->path,
                         shunt_term_count(sheet->gaps).text, shunt_term_plural(sheet->gaps), sheet->first_gap.text,
                         sheet->first_gap.line);
    }
    if (f->rejected > 0) {
        shunt_term_print(stdout, SHUNT_WARN, "%s: %s bad row%s%s%s\n", f->path, shunt_term_count(f->rejected).text,
                         shunt_term_plural(f->rejected), f->rejects != NULL ? "; see " : "",
                         shunt_buf_str(&f->rejects_path).ptr);
    }
}

static int import_file(const char *path, const shunt_sheet_options *options, shunt_session *session, bool as_json)
{
    shunt_error err = {0};
    shunt_import f = {.path = path, .session = session, .previews = session == NULL && !as_json};
    int exit_status = SHUNT_EXIT_DONE;
    if (shunt_sheet_open(&f.sheet, strcmp(path, "-") == 0 ? "/dev/stdin" : path, options, &err) != SHUNT_OK) {
        exit_status = shunt_cli_exit(SHUNT_EXIT_BAD_INPUT, "%s: %s", path, err.message);
        goto done;
    }
    if (f.previews) {
        shunt_progress_end();
        shunt_preview_columns(&f.sheet);
    }
    if (shunt_import_run(&f, &err) != SHUNT_OK) {
        exit_status = shunt_cli_exit(SHUNT_EXIT_UNREACHABLE, "%s: %s", path, err.message);
        goto done;
    }
    shunt_progress_end();
    (as_json ? report_as_json : report)(&f);
    exit_status = f.rejected > 0 ? SHUNT_EXIT_NO : SHUNT_EXIT_DONE;
done:
    shunt_import_fini(&f);
    return exit_status;
}

/* A dry run wants only the gateway's precision, and can do without. */
static shunt_status log_in(const shunt_args *args, shunt_str table, shunt_session *session, shunt_error *err)
{
    shunt_dialect dialect = {.is_table = table.ptr != NULL};
    if (shunt_dialect_use(&dialect, shunt_table_parts_of(table).database, err) != SHUNT_CODE_OK) {
        return err->status;
    }
    shunt_status status = shunt_cli_log_in(args, &dialect, session, err);
    if (status == SHUNT_ERR_UNAVAILABLE && shunt_args_has(args, "--dry-run")) {
        shunt_cli_warn("%s; taking its timestamp precision to be ms", err->message);
        return SHUNT_OK;
    }
    return status;
}

/* `row` is one of the answer to DESCRIBE. False if memory ran out. */
static bool add_known_column(const shunt_str *row, shunt_arena *arena, shunt_sheet_options *options)
{
    shunt_buf name = {0};
    shunt_node_write_name(&name, row[0]);
    shunt_table_column column = {.name = shunt_buf_str(&name)};
    bool is_known = shunt_type_parse(row[1], &column.type) && shunt_category_parse(row[2], &column.category);
    bool fits = !name.failed && (!is_known || shunt_table_definition_add(&options->definition, arena, column));
    shunt_buf_fini(&name);
    return fits;
}

/* A gateway that does not know the table, or has no catalogue, leaves the definition empty. */
static shunt_status describe(shunt_session *session, shunt_arena *arena, shunt_sheet_options *options, shunt_error *err)
{
    shunt_buf sql = {0};
    shunt_result result = {0};
    shunt_reply_status answer = {0};
    shunt_buf_puts(&sql, "DESCRIBE ");
    shunt_table_to_sql(&sql, options->table);
    shunt_status status = shunt_session_execute(session, shunt_buf_str(&sql), &answer, &result, err);
    if (status == SHUNT_OK && answer.code != SHUNT_CODE_OK && answer.code != SHUNT_CODE_NO_SUCH_TABLE &&
        answer.code != SHUNT_CODE_UNSUPPORTED) {
        status = shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "%s answered %d: %.*s",
                            shunt_endpoint_format(&session->peer).text, answer.code, SHUNT_STR_ARG(answer.message));
    }
    for (size_t at = 0; status == SHUNT_OK && at + 3 <= result.cell_count; at += result.column_count) {
        status = add_known_column(&result.cells[at], arena, options) ? SHUNT_OK : shunt_fail_memory(err);
    }
    shunt_result_fini(&result);
    shunt_buf_fini(&sql);
    return status;
}

static int run_import(const shunt_args *args)
{
    shunt_error err = {0};
    shunt_arena arena = {0};
    shunt_sheet_options options = {0};
    shunt_session session = {0};
    bool ready =
        read_options(args, &arena, &options, &err) == SHUNT_OK &&
        log_in(args, options.table, &session, &err) == SHUNT_OK &&
        (options.table.ptr == NULL || !session.is_open || describe(&session, &arena, &options, &err) == SHUNT_OK);
    int worst = ready ? SHUNT_EXIT_DONE : shunt_cli_fail(&err);
    options.precision = session.precision;
    for (size_t i = 1; ready && i < args->operand_count && worst != SHUNT_EXIT_UNREACHABLE; i++) {
        int exit_status = import_file(args->operands[i], &options, shunt_args_has(args, "--dry-run") ? NULL : &session,
                                      shunt_args_has(args, "--json"));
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
        "The header is Time,root.plant.d1.temp,... or Time,Device,temp,... or Time,Tag,Value; with --device it may be\n"
        "Time,temp,... and with --table time,id,temp,...\n"
        "FILE may be - for standard input. Bad rows go to FILE.failed, and the exit status is then 1.\n"
        "How a file spells things is found out from it; the flags settle what it leaves in doubt. Try --dry-run "
        "first.\n",
    .flags = {flags, shunt_login_flags, shunt_json_flags},
    .run = run_import,
};
