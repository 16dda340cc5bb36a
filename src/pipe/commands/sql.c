/* shunt sql */
#include "common/base/text.h"
#include "common/json/writer.h"
#include "common/terminal/terminal.h"
#include "pipe/commands/login_flags.h"
#include "pipe/commands/pipe_commands.h"
#include "pipe/core/source.h"
#include "pipe/core/statement.h"

enum { MAX_TABLE_COLUMNS = 6 };

static void print_table(const shunt_result *result)
{
    char align[MAX_TABLE_COLUMNS + 1] = "";
    memset(align, 'l', result->column_count);
    shunt_grid grid = {.align = align};
    for (size_t i = 0; i < result->column_count; i++) {
        shunt_grid_cell(&grid, SHUNT_BOLD, "%s", result->columns[i].name);
    }
    for (size_t i = 0; i < result->cell_count; i++) {
        shunt_grid_cell(&grid, SHUNT_PLAIN, "%s", result->cells[i].ptr != NULL ? result->cells[i].ptr : "");
    }
    shunt_grid_print(&grid, stdout);
}

/* For rows too wide for a terminal: a line for each value that is not empty. */
static void print_records(const shunt_result *result)
{
    for (size_t row = 0; row < result->cell_count; row += result->column_count) {
        shunt_grid grid = {.align = "ll"};
        for (size_t i = 0; i < result->column_count; i++) {
            const char *text = result->cells[row + i].ptr;
            if (text != NULL && text[0] != '\0' && strcmp(text, "{}") != 0) {
                shunt_grid_cell(&grid, SHUNT_DIM, "%s", result->columns[i].name);
                shunt_grid_cell(&grid, i == 0 ? SHUNT_BOLD : SHUNT_PLAIN, "%s", text);
            }
        }
        fputs(row > 0 ? "\n" : "", stdout);
        shunt_grid_print(&grid, stdout);
    }
}

static void print_for_people(const shunt_result *result, shunt_str message)
{
    if (result->cell_count > 0) {
        (result->column_count <= MAX_TABLE_COLUMNS ? print_table : print_records)(result);
        fputs(message.len > 0 ? "\n" : "", stdout);
    } else {
        fputs(result->column_count > 0 ? "No rows." : "Done.", stdout);
        putchar(message.len > 0 ? ' ' : '\n');
    }
    if (message.len > 0) {
        shunt_term_print(stdout, SHUNT_PLAIN, "%.*s\n", (int)message.len, message.ptr);
    }
}

static shunt_status print_json(const shunt_result *result, shunt_str message, shunt_error *err)
{
    shunt_buf out = {0};
    shunt_buf_puts(&out, "{\"rows\":[");
    for (size_t row = 0; row < result->cell_count; row += result->column_count) {
        shunt_json_raw(&out, NULL, "{");
        for (size_t i = 0; i < result->column_count; i++) {
            shunt_json_member(&out, shunt_str_of(result->columns[i].name));
            if (result->cells[row + i].ptr == NULL) {
                shunt_buf_puts(&out, "null");
            } else if (result->columns[i].type == SHUNT_TYPE_TEXT) {
                shunt_buf_json_string(&out, result->cells[row + i]);
            } else {
                shunt_buf_puts(&out, result->cells[row + i].ptr);
            }
        }
        shunt_buf_putc(&out, '}');
    }
    shunt_buf_putc(&out, ']');
    shunt_json_str(&out, "message", message);
    bool failed = out.failed;
    if (!failed) {
        printf("%s}\n", shunt_buf_str(&out).ptr);
    }
    shunt_buf_fini(&out);
    return failed ? shunt_fail_memory(err) : SHUNT_OK;
}

static shunt_status ask(const shunt_args *args, shunt_session *session, shunt_str statement, shunt_error *err)
{
    shunt_reply_status answer;
    shunt_result result = {0};
    shunt_status status = shunt_session_execute(session, statement, &answer, &result, err);
    if (status == SHUNT_OK && answer.code != SHUNT_CODE_OK) {
        status = shunt_fail(err, answer.retry ? SHUNT_ERR_UNAVAILABLE : SHUNT_ERR_INVALID, "%s: %.*s (%d)",
                            args->operands[0], (int)answer.message.len,
                            answer.message.len > 0 ? answer.message.ptr : "", answer.code);
    } else if (status == SHUNT_OK && shunt_args_has(args, "--json")) {
        status = print_json(&result, answer.message, err);
    } else if (status == SHUNT_OK) {
        print_for_people(&result, answer.message);
    }
    shunt_result_fini(&result);
    return status;
}

/* Whether the statement can be read in a dialect. */
static bool suits(shunt_str text, bool is_table)
{
    shunt_statement statement;
    shunt_dialect dialect = {.is_table = is_table, .database = "any"};
    bool reads = shunt_statement_parse_in(&statement, text, &dialect, &(shunt_time_context){0}, &(shunt_error){0}) ==
                 SHUNT_CODE_OK;
    const shunt_attributes *source = &statement.clauses[SHUNT_SOURCE];
    bool is_for_tables = statement.verb == SHUNT_CREATE_PIPE &&
                         shunt_attributes_get(source, SHUNT_TABLE_KEYS).ptr != NULL &&
                         shunt_attributes_get(source, SHUNT_TREE_KEYS "|capture.table").ptr == NULL;
    /* To the table dialect, root.plant is a table; whoever writes it means a path. */
    shunt_str path = statement.record.change.paths.count > 0 ? statement.record.change.paths.items[0] : statement.table;
    bool is_for_trees = shunt_path_within(path, SHUNT_STR(SHUNT_TABLE_ROOT "root")) ||
                        shunt_path_within(path, SHUNT_STR(SHUNT_TABLE_ROOT "any.root"));
    shunt_statement_fini(&statement);
    return reads && !(is_table ? is_for_trees : is_for_tables);
}

static shunt_status choose_dialect(const shunt_args *args, shunt_str statement, shunt_dialect *dialect,
                                   shunt_error *err)
{
    const char *given = shunt_args_text(args, "--dialect", NULL), *database = shunt_args_text(args, "--database", NULL);
    if (given != NULL && !shunt_is_one_of(shunt_str_of(given), "tree|table")) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "--dialect: expected tree or table, found \"%s\"", given);
    }
    dialect->is_table = given != NULL ? shunt_str_is_nocase(shunt_str_of(given), "table")
                                      : database != NULL || (!suits(statement, false) && suits(statement, true));
    if (database != NULL && !dialect->is_table) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "--database is for the table dialect");
    }
    if (shunt_dialect_use(dialect, shunt_str_of(database), err) != SHUNT_CODE_OK) {
        shunt_error_wrap(err, "--database");
        return err->status;
    }
    return SHUNT_OK;
}

static int run(const shunt_args *args)
{
    shunt_error err = {0};
    shunt_session session = {0};
    shunt_dialect dialect = {0};
    shunt_buf piped = {0};
    bool from_input = strcmp(args->operands[1], "-") == 0;
    bool has_text = !from_input || shunt_text_read("/dev/stdin", SHUNT_MAX_STATEMENT_BYTES, &piped, &err) == SHUNT_OK;
    shunt_str statement = from_input ? shunt_buf_str(&piped) : shunt_str_of(args->operands[1]);
    bool done = has_text && choose_dialect(args, statement, &dialect, &err) == SHUNT_OK &&
                shunt_cli_log_in(args, &dialect, &session, &err) == SHUNT_OK &&
                ask(args, &session, statement, &err) == SHUNT_OK;
    shunt_session_close(&session);
    shunt_buf_fini(&piped);
    return done ? SHUNT_EXIT_DONE : shunt_cli_fail(&err);
}

static const shunt_flag flags[] = {
    {"--dialect", "NAME", .help = "tree or table (tree, unless only the table dialect has the statement)"},
    {"--database", "NAME", .help = "use the table dialect, and this database"},
    {0},
};

const shunt_command shunt_sql_command = {
    .name = "sql",
    .operands = "HOST:PORT STATEMENT",
    .min_operands = 2,
    .max_operands = 2,
    .summary = "Run a statement on a gateway, such as SHOW PIPES",
    .details = "A STATEMENT of - is read from standard input, which keeps a password off the command line.\n",
    .flags = {flags, shunt_login_flags, shunt_json_flags},
    .run = run,
};
