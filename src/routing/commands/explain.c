/* shunt explain */
#include "common/base/text.h"
#include "common/terminal/terminal.h"
#include "routing/commands/advice_print.h"
#include "routing/commands/findings.h"
#include "routing/commands/routing_commands.h"
#include "routing/commands/source_flags.h"
#include "routing/commands/verdict_flags.h"
#include "routing/report/advice_answer.h"
#include "routing/sql/select.h"

static const shunt_flag flags[] = {
    {"--query", "SQL", .help = "explain how this query is pruned; - reads it from standard input"},
    {"--all", NULL, .help = "list every cause and segment"},
    {0},
};

typedef struct explain_run {
    const shunt_args *args;
    shunt_cli_source source;
    shunt_explain_request request;
    shunt_buf input;
    char table[SHUNT_MAX_TABLE_NAME];
    shunt_cli_verdicts verdicts;
} explain_run;

static shunt_status read_request(explain_run *run, shunt_error *err)
{
    const shunt_args *args = run->args;
    shunt_explain_request *request = &run->request;
    request->table = args->operands[1];
    request->segment = args->operand_count > 2 ? args->operands[2] : NULL;
    request->sql = shunt_str_of(shunt_args_text(args, "--query", NULL));
    if (request->table == NULL && request->sql.ptr == NULL) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "explain: name a table, or give --query SQL");
    }
    if (shunt_cli_site(args, &request->site, err) != SHUNT_OK) {
        return err->status;
    }
    shunt_status status = shunt_cli_route_options(args, &request->options, err);
    if (status == SHUNT_OK && shunt_str_is(request->sql, "-")) {
        status = shunt_text_read("/dev/stdin", SHUNT_SQL_MAX_BYTES, &run->input, err);
        request->sql = shunt_buf_str(&run->input);
    }
    return status;
}

static shunt_status load(explain_run *run, shunt_error *err)
{
    shunt_cli_source *source = &run->source;
    shunt_status status = shunt_cli_source_init(source, run->args, err);
    /* One table of thousands is not worth reading them all from a live cluster. A query may read several. */
    if (status == SHUNT_OK && run->request.sql.ptr == NULL && source->options.table_count == 0 &&
        shunt_source_is_remote(run->args->operands[0])) {
        status = shunt_qualify_table(run->request.table, run->request.options.database, run->table, err);
        source->tables[source->options.table_count++] = run->table;
    }
    source->options.all_metadata = run->request.sql.ptr == NULL; /* gaps need time ranges that routing may not */
    source->options.details = true;                              /* for the rows of the segments that a query loses */
    if (status != SHUNT_OK || shunt_cli_source_open(source, run->args, err) != SHUNT_OK ||
        shunt_cli_verdicts_init(&run->verdicts, run->args, source->cluster, err) != SHUNT_OK ||
        shunt_cli_source_load(source, err) != SHUNT_OK) {
        return err->status;
    }
    if (run->request.sql.ptr == NULL && run->request.segment == NULL) {
        shunt_offsets_ask(run->verdicts.offsets, source->snapshot, NULL);
    }
    return shunt_cli_verdicts_renew(&run->verdicts, err);
}

static int explain(explain_run *run)
{
    shunt_error err = {0};
    shunt_explanations found;
    const shunt_snapshot *snapshot = run->source.snapshot;
    run->request.options.now_ms = shunt_cluster_now_ms(run->source.cluster);
    run->request.evidence = run->verdicts.evidence;
    shunt_status status = shunt_explain(run->verdicts.advice, snapshot, &run->request, &found, &err);
    if (status != SHUNT_OK && status != SHUNT_ERR_NO_MEMORY) {
        return shunt_cli_exit(SHUNT_EXIT_BAD_INPUT, "explain: %s", err.message); /* even for a disabled table */
    }
    if (status == SHUNT_OK && shunt_args_has(run->args, "--json")) {
        shunt_answer answer = {.snapshot = snapshot, .what_if = run->source.what_if_json.data};
        shunt_buf_putc(&answer.text, '{');
        shunt_answer_what_if(&answer);
        shunt_answer_explanations(&answer, &found, SIZE_MAX);
        shunt_buf_putc(&answer.text, '}');
        status = shunt_answer_print(&answer, stdout, &err);
    } else if (status == SHUNT_OK) {
        shunt_print_explanations((shunt_advice_printer){snapshot, shunt_args_has(run->args, "--all")}, &found);
        if (found.findings.count > 0) {
            shunt_term_print(stdout, SHUNT_BOLD, "\nWhat to do\n");
            shunt_print_findings(run->args, &found.findings);
        }
    }
    return status == SHUNT_OK ? SHUNT_EXIT_DONE : shunt_cli_fail(&err);
}

static int run_explain(const shunt_args *args)
{
    shunt_error err = {0};
    explain_run run = {.args = args};
    bool ready = read_request(&run, &err) == SHUNT_OK && load(&run, &err) == SHUNT_OK;
    int exit_status = ready ? explain(&run) : shunt_cli_fail(&err);
    shunt_cli_verdicts_fini(&run.verdicts);
    shunt_cli_source_fini(&run.source);
    shunt_buf_fini(&run.input);
    return exit_status;
}

const shunt_command shunt_explain_command = {
    .name = "explain",
    .operands = "SOURCE TABLE [SEGMENT]",
    .min_operands = 1,
    .max_operands = 3,
    .summary = "Say why segments are unavailable, pruned or sent where they are",
    .details = SHUNT_SOURCE_HELP "\n"
                                 "For a table: the root causes of its health, and what holds its time boundary.\n"
                                 "For a segment: each replica, and the rule that admits or removes it.\n"
                                 "With --query, where TABLE may be left out: what each pruner and predicate does.\n",
    .flags = {flags, shunt_query_flags, shunt_what_if_flags, shunt_site_flags, shunt_verdict_flags, shunt_json_flags,
              shunt_cluster_flags, shunt_access_flags},
    .run = run_explain,
};
