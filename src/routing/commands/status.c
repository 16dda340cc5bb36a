/* shunt status */
#include "common/json/writer.h"
#include "common/terminal/terminal.h"
#include "routing/commands/routing_commands.h"
#include "routing/commands/routing_print.h"
#include "routing/commands/verdict_flags.h"
#include "routing/report/answer.h"
#include "routing/report/names.h"

static const shunt_flag flags[] = {
    {"--check", NULL, .help = "exit with 1 if a query can fail or miss rows, or a table is stale"},
    {"--all", NULL, .help = "list everything, however long"},
    {"--database", "NAME", .help = "the database of a table named without one"},
    {"--idealstate", "FILE", .help = "the controller's answer to GET /tables/TABLE/idealstate"},
    {"--externalview", "FILE", .help = "and to GET /tables/TABLE/externalview"},
    {0},
};

typedef struct status_run {
    const shunt_args *args;
    shunt_cli_source source;
    bool from_rest;
    char name[SHUNT_MAX_TABLE_NAME]; /* empty for the whole cluster */
    shunt_tables tables;
    shunt_cli_verdicts verdicts;
    shunt_healths healths;
} status_run;

/* The answers do not name their table. A file called orders.idealstate.json does. */
static const char *guess_table(const char *file, char out[SHUNT_MAX_TABLE_NAME])
{
    const char *slash = strrchr(file, '/');
    const char *base = slash != NULL ? slash + 1 : file;
    const char *end = strcasestr(base, "ideal");
    int len = end != NULL ? (int)(end - base) - 1 : 0;
    if (len <= 0 || strchr("._-", base[len]) == NULL) {
        return "table";
    }
    snprintf(out, SHUNT_MAX_TABLE_NAME, "%.*s", len, base);
    return out;
}

static shunt_status open_rest(status_run *run, char guess[SHUNT_MAX_TABLE_NAME], shunt_error *err)
{
    const shunt_args *args = run->args;
    const char *ideal = shunt_args_text(args, "--idealstate", NULL);
    const char *external = shunt_args_text(args, "--externalview", NULL);
    if (ideal == NULL || external == NULL || args->operand_count > 1) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "usage: shunt status [TABLE] --idealstate FILE --externalview FILE");
    }
    if (shunt_args_has(args, "--what-if")) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "--what-if: it needs a SOURCE, in place of --idealstate");
    }
    const char *table = args->operand_count > 0 ? args->operands[0] : guess_table(ideal, guess);
    if (table[0] == '\0' || strchr(table, '/') != NULL) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "%.200s: with --idealstate, expected a table's name and no SOURCE",
                          table);
    }
    return shunt_cluster_open_rest(table, ideal, external, &run->source.options, &run->source.cluster, err);
}

static shunt_status load(status_run *run, shunt_error *err)
{
    const shunt_args *args = run->args;
    shunt_cli_source *source = &run->source;
    char guess[SHUNT_MAX_TABLE_NAME];
    shunt_status status = shunt_cli_source_init(source, args, err);
    source->options.metadata_use = SHUNT_FOR_STATUS;
    if (status == SHUNT_OK && run->from_rest) {
        status = open_rest(run, guess, err);
    } else if (status == SHUNT_OK && args->operand_count == 0) {
        status = shunt_fail(err, SHUNT_ERR_INVALID, "status: too few arguments; usage: shunt status SOURCE [TABLE]");
    } else if (status == SHUNT_OK && args->operand_count == 2) {
        status = shunt_qualify_table(args->operands[1], shunt_args_text(args, "--database", NULL), run->name, err);
        /* One table of thousands is not worth reading them all from a live cluster. */
        if (source->options.table_count == 0 && shunt_source_is_remote(args->operands[0])) {
            source->tables[source->options.table_count++] = run->name;
        }
    }
    if (status == SHUNT_OK && (status = shunt_cli_source_open(source, args, err)) == SHUNT_OK) {
        status = shunt_cli_source_load(source, err);
    }
    if (status == SHUNT_OK && !run->from_rest && args->operand_count == 2) {
        status = shunt_find_tables(source->snapshot, run->name, NULL, &run->tables, err);
    }
    return status;
}

static shunt_status judge(status_run *run, shunt_error *err)
{
    shunt_cli_verdicts *verdicts = &run->verdicts;
    if (shunt_cli_verdicts_init(verdicts, run->args, run->source.cluster, err) != SHUNT_OK) {
        return err->status;
    }
    shunt_offsets_ask(verdicts->offsets, run->source.snapshot, NULL);
    if (shunt_cli_verdicts_renew(verdicts, err) != SHUNT_OK) {
        return err->status;
    }
    return shunt_judge_tables(verdicts->advice, run->source.snapshot, run->tables.items, run->tables.count,
                              verdicts->evidence, &run->healths, err);
}

static shunt_status print_json(const status_run *run, shunt_error *err)
{
    shunt_answer answer = {
        .snapshot = run->source.snapshot, .evidence = run->verdicts.evidence, .what_if = run->source.what_if_json.data};
    for (size_t i = 0; i < run->tables.count; i++) {
        shunt_buf_puts(&answer.text, i > 0 ? "\n" : "");
        shunt_answer_status(&answer, run->tables.items[i]);
    }
    if (run->tables.count == 0) {
        shunt_buf_putc(&answer.text, '{');
        shunt_answer_what_if(&answer);
        shunt_json_key(&answer.text, "tables");
        shunt_answer_all_statuses(&answer);
        shunt_write_controller(&answer.text, answer.snapshot);
        for (size_t i = 0; run->from_rest && shunt_rest_assumptions[i] != NULL; i++) {
            shunt_buf_puts(&answer.text, i == 0 ? ",\"assumed\":[" : ",");
            shunt_buf_json_string(&answer.text, shunt_str_of(shunt_rest_assumptions[i]));
        }
        shunt_buf_puts(&answer.text, run->from_rest ? "]}" : "}");
    }
    return shunt_answer_print(&answer, stdout, err);
}

static void print_text(const status_run *run)
{
    const shunt_snapshot *snapshot = run->source.snapshot;
    bool all = shunt_args_has(run->args, "--all");
    if (run->tables.count > 0 || run->from_rest) {
        shunt_print_tables(stdout, snapshot, &run->healths, all);
    } else {
        shunt_print_cluster(stdout, snapshot, &run->healths, all);
    }
    for (size_t i = 0; run->from_rest && shunt_rest_assumptions[i] != NULL; i++) {
        fputs(i == 0 ? "\nThese files do not say more, so it was assumed that:\n" : "", stdout);
        printf("  - %s\n", shunt_rest_assumptions[i]);
    }
}

static int check(const shunt_healths *healths)
{
    if (healths->failing == 0) {
        return SHUNT_EXIT_DONE;
    }
    char kinds[512] = "";
    for (shunt_health each = 0; each < SHUNT_HEALTH_AT_RISK; each++) {
        size_t len = strlen(kinds);
        if (healths->by_rank[each] > 0) {
            snprintf(kinds + len, sizeof kinds - len, "%s%s %s", len > 0 ? ", " : "",
                     shunt_term_count(healths->by_rank[each]).text, shunt_health_name(each));
        }
    }
    uint64_t segments = 0;
    for (size_t i = 0; i < healths->count; i++) {
        segments += healths->items[i]->unavailable;
    }
    return shunt_cli_exit(SHUNT_EXIT_NO, "--check: %s table%s not whole (%s); %s unavailable segment%s",
                          shunt_term_count(healths->failing).text, healths->failing == 1 ? " is" : "s are", kinds,
                          shunt_term_count(segments).text, shunt_term_plural(segments));
}

static shunt_status report(status_run *run, shunt_error *err)
{
    if (load(run, err) != SHUNT_OK || judge(run, err) != SHUNT_OK) {
        return err->status;
    }
    if (shunt_args_has(run->args, "--json")) {
        return print_json(run, err);
    }
    print_text(run);
    return SHUNT_OK;
}

static int run_status(const shunt_args *args)
{
    status_run run = {.args = args,
                      .from_rest = shunt_args_has(args, "--idealstate") || shunt_args_has(args, "--externalview")};
    shunt_error err = {0};
    int exit_status = SHUNT_EXIT_DONE;
    if (report(&run, &err) != SHUNT_OK) {
        exit_status = shunt_cli_fail(&err);
    } else if (shunt_args_has(args, "--check")) {
        exit_status = check(&run.healths);
    }
    shunt_cli_verdicts_fini(&run.verdicts);
    shunt_cli_source_fini(&run.source);
    return exit_status;
}

const shunt_command shunt_status_command = {
    .name = "status",
    .operands = "SOURCE [TABLE]",
    .max_operands = 2,
    .summary = "Show whether queries on each table are whole",
    .details = SHUNT_SOURCE_HELP
    "In its place, give --idealstate and --externalview.\n\n"
    "REPLICAS is the lowest share of a segment's replicas that serve, and AT THAT counts the segments there.\n"
    "NO SPARE counts replicated segments with at most one replica left. New segments are in neither.\n",
    .flags = {flags, shunt_what_if_flags, shunt_verdict_flags, shunt_json_flags, shunt_cluster_flags,
              shunt_access_flags},
    .run = run_status,
};
