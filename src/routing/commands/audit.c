/* shunt audit */
#include "routing/audit/audit.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/terminal/terminal.h"
#include "routing/audit/audit_json.h"
#include "routing/commands/audit_print.h"
#include "routing/commands/routing_commands.h"
#include "routing/report/answer.h"

enum { READ_BYTES = 64 << 10 };

static const shunt_flag flags[] = {
    {"--sort", "COST", .help = "order the shapes by segments, rows, bytes, servers or count (segments)"},
    {"--all", NULL, .help = "list every shape and suggestion"},
    {"--show-unread", NULL, .help = "list the entries that are cut, redacted, unparsable or unroutable"},
    {"--log-length", "N", .help = "the broker's pinot.broker.query.log.length: a query this long was cut"},
    {"--database", "NAME", .help = "the database of a table named without one"},
    {0},
};

static bool is_stdin(const char *path)
{
    return strcmp(path, "-") == 0;
}

/* Reading a cluster can take a while, so a mistyped name is told first. */
static shunt_status check_logs(const shunt_args *args, shunt_error *err)
{
    for (const char **path = args->operands + 1; *path != NULL; path++) {
        struct stat about;
        if (is_stdin(*path)) {
            continue;
        }
        if (stat(*path, &about) != 0 || access(*path, R_OK) != 0) {
            return shunt_fail_errno(err, "%s", *path);
        }
        if (S_ISDIR(about.st_mode)) {
            return shunt_fail(err, SHUNT_ERR_INVALID, "%s is a directory; name the logs in it", *path);
        }
    }
    return SHUNT_OK;
}

static shunt_status feed_file(shunt_audit *audit, int fd, const char *name, shunt_error *err)
{
    static char bytes[READ_BYTES];
    struct stat about;
    uint64_t done = 0, size = fstat(fd, &about) == 0 && S_ISREG(about.st_mode) ? (uint64_t)about.st_size : 0;
    shunt_audit_begin_file(audit, name);
    for (ssize_t got; (got = read(fd, bytes, sizeof bytes)) != 0;) {
        if (got < 0 && errno != EINTR) {
            return shunt_fail_errno(err, "%s", name);
        }
        if (got > 0 && shunt_audit_feed(audit, (shunt_str){bytes, (size_t)got}, err) != SHUNT_OK) {
            return err->status;
        }
        done += got > 0 ? (uint64_t)got : 0;
        shunt_progress_show("bytes of the log", done, size);
    }
    return shunt_audit_end_file(audit, err);
}

static shunt_status read_logs(shunt_audit *audit, const shunt_args *args, shunt_error *err)
{
    for (const char **path = args->operands + 1; *path != NULL; path++) {
        int fd = is_stdin(*path) ? dup(STDIN_FILENO) : open(*path, O_RDONLY | O_CLOEXEC);
        if (fd < 0) {
            return shunt_fail_errno(err, "%s", *path);
        }
        shunt_status status = feed_file(audit, fd, is_stdin(*path) ? "standard input" : *path, err);
        close(fd);
        if (status != SHUNT_OK) {
            return status;
        }
    }
    return SHUNT_OK;
}

static shunt_status read_options(const shunt_args *args, shunt_audit_options *out, shunt_error *err)
{
    *out = (shunt_audit_options){
        .route = {.size = sizeof out->route, .database = shunt_args_text(args, "--database", NULL)},
        .lists_unread = shunt_args_has(args, "--show-unread")};
    if (shunt_audit_order_parse(shunt_args_text(args, "--sort", NULL), &out->order, err) != SHUNT_OK) {
        shunt_error_wrap(err, "--sort");
        return SHUNT_ERR_INVALID;
    }
    return shunt_args_int(args, "--log-length", 1, INT32_MAX, &out->log_length, err);
}

static shunt_status load(shunt_cli_source *source, const shunt_args *args, shunt_error *err)
{
    if (shunt_cli_source_init(source, args, err) != SHUNT_OK) {
        return err->status;
    }
    source->options.details = true;
    if (shunt_cli_source_open(source, args, err) != SHUNT_OK) {
        return err->status;
    }
    return shunt_cli_source_load(source, err);
}

static shunt_status audit_and_print(const shunt_args *args, const shunt_cli_source *source, shunt_audit *audit,
                                    shunt_error *err)
{
    const shunt_audit_findings *findings;
    bool done = read_logs(audit, args, err) == SHUNT_OK && shunt_audit_finish(audit, &findings, err) == SHUNT_OK;
    shunt_progress_end();
    if (!done) {
        return err->status;
    }
    if (!shunt_args_has(args, "--json")) {
        shunt_print_audit(findings, shunt_args_has(args, "--all"));
        return SHUNT_OK;
    }
    shunt_answer answer = {.snapshot = source->snapshot, .what_if = source->what_if_json.data};
    shunt_buf_putc(&answer.text, '{');
    shunt_answer_what_if(&answer);
    shunt_write_audit(&answer.text, findings);
    shunt_buf_putc(&answer.text, '}');
    return shunt_answer_print(&answer, stdout, err);
}

static int run_audit(const shunt_args *args)
{
    shunt_error err = {0};
    shunt_audit_options options;
    if (read_options(args, &options, &err) != SHUNT_OK || check_logs(args, &err) != SHUNT_OK) {
        return shunt_cli_exit(SHUNT_EXIT_BAD_INPUT, "%s", err.message);
    }
    shunt_cli_source source = {0};
    shunt_audit *audit = NULL;
    bool done = load(&source, args, &err) == SHUNT_OK;
    if (done) {
        options.route.now_ms = shunt_cluster_now_ms(source.cluster);
        done = shunt_audit_new(source.snapshot, &options, &audit, &err) == SHUNT_OK &&
               audit_and_print(args, &source, audit, &err) == SHUNT_OK;
    }
    shunt_audit_free(audit);
    shunt_cli_source_fini(&source);
    return done ? SHUNT_EXIT_DONE : shunt_cli_fail(&err);
}

const shunt_command shunt_audit_command = {
    .name = "audit",
    .operands = "SOURCE LOG...",
    .min_operands = 2,
    .max_operands = SHUNT_ANY_COUNT,
    .summary = "Find the logged queries that lose rows or cost most, and what would help",
    .details =
        SHUNT_SOURCE_HELP "LOG is a broker's query log or a file of SQL, plain or gzipped; - reads standard input.\n",
    .flags = {flags, shunt_what_if_flags, shunt_json_flags, shunt_cluster_flags, shunt_access_flags},
    .run = run_audit,
};
