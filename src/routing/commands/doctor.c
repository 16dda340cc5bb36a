/* shunt doctor */
#include "routing/advice/doctor/doctor.h"

#include "common/terminal/terminal.h"
#include "routing/commands/findings.h"
#include "routing/commands/routing_commands.h"
#include "routing/commands/verdict_flags.h"
#include "routing/report/answer.h"
#include "routing/report/findings.h"

static const shunt_flag flags[] = {
    {"--all", NULL, .help = "list every finding, not only the worst ten"},
    {0},
};

typedef struct doctor_run {
    const shunt_args *args;
    shunt_cli_source source;
    shunt_cli_verdicts verdicts;
    shunt_findings findings;
} doctor_run;

static shunt_status diagnose(doctor_run *run, shunt_error *err)
{
    shunt_cli_source *source = &run->source;
    shunt_doctor_options options = {0};
    if (shunt_cli_site(run->args, &options.site, err) != SHUNT_OK ||
        shunt_cli_source_init(source, run->args, err) != SHUNT_OK) {
        return err->status;
    }
    source->options.metadata_use = SHUNT_FOR_STATUS;
    source->options.details = true;
    if (shunt_cli_source_open(source, run->args, err) != SHUNT_OK ||
        shunt_cli_verdicts_init(&run->verdicts, run->args, source->cluster, err) != SHUNT_OK ||
        shunt_cli_source_load(source, err) != SHUNT_OK) {
        return err->status;
    }
    shunt_offsets_ask(run->verdicts.offsets, source->snapshot, NULL);
    if (shunt_cli_verdicts_renew(&run->verdicts, err) != SHUNT_OK) {
        return err->status;
    }
    options.evidence = run->verdicts.evidence;
    options.is_partial = source->options.table_count > 0;
    return shunt_diagnose(run->verdicts.advice, source->snapshot, &options, &run->findings, err);
}

static shunt_status print_json(const doctor_run *run, shunt_error *err)
{
    shunt_answer answer = {.snapshot = run->source.snapshot};
    shunt_buf_putc(&answer.text, '{');
    shunt_write_findings(&answer.text, answer.snapshot, &run->findings);
    shunt_buf_putc(&answer.text, '}');
    return shunt_answer_print(&answer, stdout, err);
}

static void print_text(const doctor_run *run)
{
    const size_t *counts = run->findings.by_severity;
    size_t tables = shunt_snapshot_table_count(run->source.snapshot);
    printf("%s table%s: ", shunt_term_count(tables).text, shunt_term_plural(tables));
    if (run->findings.count == 0) {
        shunt_term_print(stdout, SHUNT_GOOD, "nothing is wrong.\n");
        return;
    }
    shunt_term_print(stdout, counts[SHUNT_CRITICAL] > 0 ? SHUNT_BAD : SHUNT_GOOD, "%s critical",
                     counts[SHUNT_CRITICAL] > 0 ? shunt_term_count(counts[SHUNT_CRITICAL]).text : "nothing");
    printf(", %s warning%s, %s for information. Each ends with its cure, which shunt never runs.\n",
           shunt_term_count(counts[SHUNT_WARNING]).text, shunt_term_plural(counts[SHUNT_WARNING]),
           shunt_term_count(counts[SHUNT_INFO]).text);
    shunt_print_findings(run->args, &run->findings);
}

static shunt_status report(doctor_run *run, shunt_error *err)
{
    if (diagnose(run, err) != SHUNT_OK) {
        return err->status;
    }
    if (shunt_args_has(run->args, "--json")) {
        return print_json(run, err);
    }
    print_text(run);
    return SHUNT_OK;
}

static int run_doctor(const shunt_args *args)
{
    shunt_error err = {0};
    doctor_run run = {.args = args};
    int exit_status = SHUNT_EXIT_DONE;
    if (report(&run, &err) != SHUNT_OK) {
        exit_status = shunt_cli_fail(&err);
    } else if (run.findings.by_severity[SHUNT_CRITICAL] > 0) {
        exit_status = SHUNT_EXIT_NO;
    }
    shunt_cli_verdicts_fini(&run.verdicts);
    shunt_cli_source_fini(&run.source);
    return exit_status;
}

const shunt_command shunt_doctor_command = {
    .name = "doctor",
    .operands = "SOURCE",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Say all that is wrong with a cluster, worst first, with a cure for each",
    .details = SHUNT_SOURCE_HELP
    "\n"
    "It exits with 1 if a finding is critical: queries fail or miss rows, or shunt cannot tell.\n"
    "A cure is a command to paste. It calls the controller at $PINOT_URL, or else the leader, and sends\n"
    "$PINOT_AUTH as its login. shunt never runs it.\n",
    .flags = {flags, shunt_site_flags, shunt_verdict_flags, shunt_json_flags, shunt_cluster_flags, shunt_access_flags},
    .run = run_doctor,
};
