/* shunt route */
#include "common/base/text.h"
#include "routing/commands/routing_commands.h"
#include "routing/commands/routing_print.h"
#include "routing/report/answer.h"
#include "routing/sql/select.h"

static const shunt_flag flags[] = {{"--all", NULL, .help = "list every server and segment"}, {0}};

static int route_and_print(const shunt_args *args, const shunt_cli_source *source, shunt_str sql,
                           const shunt_route_options *options)
{
    shunt_error err = {0};
    shunt_route *route = NULL;
    if (shunt_route_new(&route, &err) != SHUNT_OK) {
        return shunt_cli_fail(&err);
    }
    shunt_status status = shunt_route_sql(route, source->snapshot, sql.ptr, sql.len, options, &err);
    if (status == SHUNT_OK && shunt_args_has(args, "--json")) {
        shunt_answer answer = {.snapshot = source->snapshot, .what_if = source->what_if_json.data};
        shunt_answer_route(&answer, route);
        status = shunt_answer_print(&answer, stdout, &err);
    } else if (status == SHUNT_OK) {
        shunt_print_route(stdout, source->snapshot, route, shunt_args_has(args, "--all"));
    }
    shunt_route_free(route);
    if (status == SHUNT_OK) {
        return SHUNT_EXIT_DONE;
    }
    /* A disabled table is the query's trouble, not a source that could not be reached. */
    return status == SHUNT_ERR_NO_MEMORY ? shunt_cli_fail(&err)
                                         : shunt_cli_exit(SHUNT_EXIT_BAD_INPUT, "query: %s", err.message);
}

static int run_route(const shunt_args *args)
{
    shunt_error err = {0};
    shunt_cli_source source = {0};
    shunt_route_options options;
    shunt_buf input = {0};
    shunt_str sql = shunt_str_of(args->operands[1]);
    shunt_status status = shunt_cli_route_options(args, &options, &err);
    if (status == SHUNT_OK && shunt_str_is(sql, "-")) {
        status = shunt_text_read("/dev/stdin", SHUNT_SQL_MAX_BYTES, &input, &err);
        sql = shunt_buf_str(&input);
    }
    if (status == SHUNT_OK && (status = shunt_cli_source_read(&source, args, &err)) == SHUNT_OK) {
        options.now_ms = shunt_cluster_now_ms(source.cluster);
    }
    int exit_status = status == SHUNT_OK ? route_and_print(args, &source, sql, &options) : shunt_cli_fail(&err);
    shunt_cli_source_fini(&source);
    shunt_buf_fini(&input);
    return exit_status;
}

const shunt_command shunt_route_command = {
    .name = "route",
    .operands = "SOURCE SQL",
    .min_operands = 2,
    .max_operands = 2,
    .summary = "Show the servers and segments that a query goes to",
    .details = SHUNT_SOURCE_HELP
    "SQL is one query, which may have joins and subqueries, or - to read it from standard input.\n",
    .flags = {shunt_query_flags, flags, shunt_what_if_flags, shunt_json_flags, shunt_cluster_flags, shunt_access_flags},
    .run = run_route,
};
