/* shunt drain and shunt restart-plan, which choose servers and segments with the same flags. */
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/json/writer.h"
#include "common/terminal/terminal.h"
#include "routing/advice/scope.h"
#include "routing/commands/advice_print.h"
#include "routing/commands/guard_client.h"
#include "routing/commands/routing_commands.h"
#include "routing/commands/source_flags.h"
#include "routing/commands/verdict_flags.h"
#include "routing/report/advice_answer.h"

enum { DEFAULT_TIMEOUT_MS = 10 * 60 * 1000, LOOK_MS = 200, REMIND_MS = 30000, ASK_GUARD_MS = 1000 };

static const shunt_flag scope_flags[] = {
    {"--tag", "TAG", .help = "the servers with this tag"},
    {"--pool", "N", .help = "the servers in this pool; with --tag, those that have both"},
    {"--min-replicas", "N", .help = "a segment that loses a replica must keep this many (1)"},
    {"--exclude-table", "NAME", .help = "leave out this table, with both its types unless one is named",
     .repeats = true},
    {"--ignore-single-replica", NULL, .help = "leave out segments that are meant to have one replica"},
    {"--ignore-new", NULL, .help = "leave out new segments"},
    {0},
};

static const shunt_flag drain_flags[] = {
    {"--wait", NULL, .help = "wait until it is safe"},
    {"--wait-back", NULL, .help = "wait until the servers are alive, serve all their segments, and have caught up"},
    {"--timeout", "DURATION", .help = "give up waiting after this long, with exit 1 (10m)"},
    {"--session-timeout", "DURATION", .help = "for --wait-back: how long a killed server keeps its session (30s)"},
    {"--reserve", "GUARD_URL", .help = "have this guard reserve the servers; with --wait-back, release them"},
    {"--holder", "NAME", .help = "for --reserve: who holds the reservation (USER@HOST)"},
    {"--all", NULL, .help = "list every table and segment"},
    {0},
};

typedef struct drain_run {
    const shunt_args *args;
    shunt_cli_source source;
    shunt_cli_verdicts verdicts;
    shunt_drain_options options;
    const char **excluded;
    int32_t pool;
    bool awaits_return;

    /* With --reserve. */
    shunt_guard_client guard;
    char holder[SHUNT_MAX_GUARD_NAME + 2];
    const char *refusal; /* the guard's last answer, if that was no */
    int64_t guard_asked_ms;

    /* The latest answer: one of the three. */
    shunt_freshness view;
    const shunt_drain_result *drain;
    const shunt_return_result *back;
    const shunt_restart_plan *plan;
} drain_run;

static shunt_status read_options(drain_run *run, shunt_error *err)
{
    const shunt_args *args = run->args;
    int64_t pool = -1;
    int64_t min_replicas = 0;
    if (shunt_args_int(args, "--pool", 0, INT32_MAX, &pool, err) != SHUNT_OK ||
        shunt_args_int(args, "--min-replicas", 1, INT32_MAX, &min_replicas, err) != SHUNT_OK ||
        shunt_cli_source_init(&run->source, args, err) != SHUNT_OK) {
        return err->status;
    }
    run->source.options.metadata_use = SHUNT_FOR_DRAIN;
    run->pool = (int32_t)pool;
    run->options = (shunt_drain_options){.size = sizeof run->options,
                                         .servers = args->operands + 1,
                                         .server_count = args->operand_count - 1,
                                         .tag = shunt_args_text(args, "--tag", NULL),
                                         .pool = pool >= 0 ? &run->pool : NULL,
                                         .tables = run->source.options.tables,
                                         .table_count = run->source.options.table_count,
                                         .min_replicas = (uint32_t)min_replicas,
                                         .ignore_single_replica = shunt_args_has(args, "--ignore-single-replica"),
                                         .ignore_new = shunt_args_has(args, "--ignore-new")};
    run->options.excluded_tables = run->excluded = calloc(args->given_count + 1, sizeof *run->excluded);
    if (run->excluded == NULL) {
        return shunt_fail_memory(err);
    }
    size_t at = 0;
    for (const char *table; (table = shunt_args_next(args, "--exclude-table", &at)) != NULL;) {
        run->excluded[run->options.excluded_table_count++] = table;
    }
    return SHUNT_OK;
}

static shunt_status load(drain_run *run, shunt_error *err)
{
    if (shunt_cli_source_open(&run->source, run->args, err) != SHUNT_OK ||
        shunt_cli_verdicts_init(&run->verdicts, run->args, run->source.cluster, err) != SHUNT_OK) {
        return err->status;
    }
    return shunt_cli_source_load(&run->source, err);
}

/* Drops the last answer, and takes the newest snapshot. */
static shunt_status prepare(drain_run *run, shunt_error *err)
{
    run->view = shunt_cluster_freshness(run->source.cluster);
    run->options.stale_cause = run->view.stale ? run->view.cause : NULL;
    if (shunt_cli_verdicts_renew(&run->verdicts, err) != SHUNT_OK) {
        return err->status;
    }
    run->options.evidence = run->verdicts.evidence;
    return shunt_cli_source_refresh(&run->source, err);
}

static shunt_status check(drain_run *run, shunt_error *err)
{
    if (prepare(run, err) != SHUNT_OK) {
        return err->status;
    }
    return run->awaits_return
               ? shunt_check_return(run->verdicts.advice, run->source.snapshot, &run->options, &run->back, err)
               : shunt_check_drain(run->verdicts.advice, run->source.snapshot, &run->options, &run->drain, err);
}

/* For an answer that is given at once: asks for the offsets of the tables that the chosen servers consume. */
static shunt_status ask_offsets(drain_run *run, shunt_error *err)
{
    if (shunt_offsets_current_ms(run->verdicts.offsets) == INT64_MAX) {
        return SHUNT_OK;
    }
    shunt_scope scope;
    if (prepare(run, err) != SHUNT_OK ||
        shunt_scope_init(&scope, run->verdicts.advice, run->source.snapshot, &run->options, err) != SHUNT_OK) {
        return err->status;
    }
    shunt_offsets_ask(run->verdicts.offsets, run->source.snapshot, &scope.servers);
    return SHUNT_OK;
}

static bool says_yes(const drain_run *run)
{
    if (run->plan != NULL) {
        return run->plan->stale_cause == NULL && run->plan->held == NULL;
    }
    return run->back != NULL ? run->back->back : run->drain != NULL && run->drain->safe;
}

/* Has the guard reserve the servers that are safe to stop, or release those that are back. */
static shunt_status ask_guard(drain_run *run, shunt_error *err)
{
    if (run->guard.url == NULL || !says_yes(run)) {
        return SHUNT_OK;
    }
    shunt_scope scope;
    if (shunt_scope_init(&scope, run->verdicts.advice, run->source.snapshot, &run->options, err) != SHUNT_OK) {
        return err->status;
    }
    const char **names = shunt_advice_alloc(run->verdicts.advice, scope.servers.count, sizeof *names);
    if (names == NULL) {
        return shunt_fail_memory(err);
    }
    for (size_t i = 0; i < scope.servers.count; i++) {
        names[i] = shunt_snapshot_server_name(run->source.snapshot, scope.servers.ids[i]);
    }
    shunt_drain_options terms = run->options;
    terms.servers = names;
    terms.server_count = scope.servers.count;
    shunt_status status =
        shunt_guard_client_call(&run->guard, run->awaits_return ? SHUNT_ASK_RELEASE : SHUNT_ASK_RESERVE, &terms,
                                run->holder, &run->refusal, err);
    run->guard_asked_ms = shunt_clock_steady_ms();
    if (run->refusal != NULL && run->awaits_return) {
        shunt_cli_warn("the servers stay reserved until the guard sees that they are back: %s", run->refusal);
        run->refusal = NULL;
    }
    return status;
}

static bool succeeds(const drain_run *run)
{
    return says_yes(run) && run->refusal == NULL;
}

static void remind(const drain_run *run, int64_t left_ms)
{
    if (says_yes(run)) {
        shunt_term_print(stderr, SHUNT_DIM, "shunt: waiting for the guard; %s s left: %s\n",
                         shunt_term_count((uint64_t)SHUNT_MAX(left_ms, 0) / 1000).text, run->refusal);
        return;
    }
    shunt_term_print(stderr, SHUNT_DIM, "shunt: waiting until %s; %s s left\n",
                     run->awaits_return ? "the servers are back" : "it is safe",
                     shunt_term_count((uint64_t)left_ms / 1000).text);
}

/* A yes that comes with a change may rest on half of it: one table's znodes read, and another's not yet. So it stands
 * only once the source has confirmed the view at some later time, offsets have been asked for since, and it has held
 * until then. */
static shunt_status await_yes(drain_run *run, int64_t timeout_ms, shunt_error *err)
{
    int64_t start = shunt_clock_steady_ms();
    int64_t yes_since = 0; /* loading ends with a confirmation */
    int64_t reminded = start - REMIND_MS;
    run->options.waiting_since_ms = shunt_cluster_now_ms(run->source.cluster);
    if (shunt_offsets_follow(run->verdicts.offsets, err) != SHUNT_OK) {
        return err->status;
    }
    for (;;) {
        int64_t now = shunt_clock_steady_ms();
        int64_t asked = shunt_offsets_current_ms(run->verdicts.offsets);
        shunt_status status = check(run, err);
        if (status != SHUNT_OK) {
            return status;
        }
        yes_since = !says_yes(run) ? INT64_MAX : SHUNT_MIN(yes_since, now);
        bool stands = now - run->view.age_ms >= yes_since && asked >= SHUNT_MAX(yes_since, start);
        if (stands && (run->refusal == NULL || now - run->guard_asked_ms >= ASK_GUARD_MS)) {
            status = ask_guard(run, err);
        }
        if (status != SHUNT_OK || (succeeds(run) ? stands : now - start >= timeout_ms && asked >= start)) {
            return status;
        }
        if (now - reminded >= REMIND_MS && !succeeds(run)) {
            remind(run, timeout_ms - (now - start));
            reminded = now;
        }
        status = shunt_cluster_follow(run->source.cluster, LOOK_MS, err);
        if (status != SHUNT_OK) {
            return status;
        }
    }
}

static const shunt_catch_up *catch_up_of(const drain_run *run)
{
    return run->plan != NULL ? run->plan->catch_up : run->back != NULL ? run->back->catch_up : run->drain->catch_up;
}

static shunt_status print_json(const drain_run *run, shunt_error *err)
{
    shunt_answer answer = {.snapshot = run->source.snapshot, .what_if = run->source.what_if_json.data};
    shunt_buf_putc(&answer.text, '{');
    shunt_answer_what_if(&answer);
    if (run->plan != NULL) {
        shunt_answer_plan(&answer, run->plan);
    } else if (run->back != NULL) {
        shunt_answer_return(&answer, run->back);
    } else {
        shunt_drain_result result = *run->drain;
        result.safe = succeeds(run);
        shunt_answer_drain(&answer, &result, SIZE_MAX);
    }
    if (run->guard.url != NULL && run->back == NULL) {
        shunt_json_bool(&answer.text, "reserved", succeeds(run));
        shunt_json_text(&answer.text, "refusal", says_yes(run) ? run->refusal : NULL);
    }
    shunt_answer_catch_up(&answer, catch_up_of(run), shunt_offsets_fault(run->verdicts.offsets, run->verdicts.advice));
    shunt_buf_putc(&answer.text, '}');
    return shunt_answer_print(&answer, stdout, err);
}

static void print_reservation(const drain_run *run)
{
    if (run->drain->safe && run->guard.url != NULL) {
        shunt_term_print(stdout, SHUNT_GOOD, "Reserved for %s, until each has restarted and is back, or is released.\n",
                         run->holder);
    } else if (run->drain->safe) {
        shunt_term_print(stdout, SHUNT_DIM,
                         "Nothing is reserved: make sure that nobody stops other servers meanwhile.\n");
    }
}

static void print_text(const drain_run *run)
{
    shunt_advice_printer printer = {run->source.snapshot, shunt_args_has(run->args, "--all")};
    if (run->plan != NULL) {
        shunt_print_plan(printer, run->plan);
    } else if (run->back != NULL) {
        shunt_print_return(printer, run->back);
    } else if (says_yes(run) && run->refusal != NULL) {
        shunt_term_print(stdout, SHUNT_BAD, "Not reserved: %s\n", run->refusal);
        return;
    } else {
        shunt_print_drain(printer, run->drain, run->options.min_replicas);
        print_reservation(run);
    }
    shunt_print_catch_up(printer, catch_up_of(run), shunt_offsets_fault(run->verdicts.offsets, run->verdicts.advice));
}

/* Prints the answer or the error, frees everything, and returns the exit status. */
static int finish(drain_run *run, shunt_status status, shunt_error *err)
{
    if (status == SHUNT_OK && shunt_args_has(run->args, "--json")) {
        status = print_json(run, err);
    } else if (status == SHUNT_OK) {
        print_text(run);
    }
    int exit_status = status != SHUNT_OK ? shunt_cli_fail(err) : succeeds(run) ? SHUNT_EXIT_DONE : SHUNT_EXIT_NO;
    free(run->excluded);
    shunt_guard_client_fini(&run->guard);
    shunt_cli_verdicts_fini(&run->verdicts);
    shunt_cli_source_fini(&run->source);
    return exit_status;
}

static shunt_status read_waiting(drain_run *run, int64_t *timeout_ms, shunt_error *err)
{
    const shunt_args *args = run->args;
    run->awaits_return = shunt_args_has(args, "--wait-back");
    run->source.options.follow = run->awaits_return || shunt_args_has(args, "--wait");
    if (run->options.server_count == 0 && run->options.tag == NULL && run->options.pool == NULL) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "drain: name the servers, or give --tag or --pool");
    }
    if (run->awaits_return && shunt_args_has(args, "--wait")) {
        return shunt_fail(err, SHUNT_ERR_INVALID,
                          "--wait is for before a restart, and --wait-back for after: give one");
    }
    if (!run->source.options.follow && shunt_args_has(args, "--timeout")) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "--timeout: it goes with --wait or --wait-back");
    }
    if (!run->awaits_return && shunt_args_has(args, "--session-timeout")) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "--session-timeout: it goes with --wait-back");
    }
    if (shunt_args_duration_ms(args, "--session-timeout", 1, &run->options.server_session_ms, err) != SHUNT_OK) {
        return err->status;
    }
    return shunt_args_duration_ms(args, "--timeout", 0, timeout_ms, err);
}

static shunt_status read_guard(drain_run *run, shunt_error *err)
{
    static const char *const dependent[] = {"--holder", "--guard-token-file", "--guard-ca-file"};
    const char *url = shunt_args_text(run->args, "--reserve", NULL);
    for (size_t i = 0; url == NULL && i < SHUNT_COUNT(dependent); i++) {
        if (shunt_args_has(run->args, dependent[i])) {
            return shunt_fail(err, SHUNT_ERR_INVALID, "%s: it goes with --reserve", dependent[i]);
        }
    }
    if (url == NULL) {
        return SHUNT_OK;
    }
    for (const shunt_flag *flag = shunt_what_if_flags; flag->name != NULL; flag++) {
        if (shunt_args_has(run->args, flag->name)) {
            return shunt_fail(err, SHUNT_ERR_INVALID, "--reserve is about the cluster as it is, and not with %s",
                              flag->name);
        }
    }
    if (shunt_args_has(run->args, "--holder")) {
        snprintf(run->holder, sizeof run->holder, "%s", shunt_args_text(run->args, "--holder", NULL));
    } else {
        char host[256] = "";
        const struct passwd *user = getpwuid(geteuid());
        gethostname(host, sizeof host - 1);
        snprintf(run->holder, sizeof run->holder, "%s@%s", user != NULL ? user->pw_name : "someone", host);
    }
    return shunt_guard_client_init(&run->guard, url, run->args, err);
}

static int run_drain(const shunt_args *args)
{
    shunt_error err = {0};
    drain_run run = {.args = args};
    int64_t timeout_ms = DEFAULT_TIMEOUT_MS;
    if (read_options(&run, &err) != SHUNT_OK || read_waiting(&run, &timeout_ms, &err) != SHUNT_OK ||
        read_guard(&run, &err) != SHUNT_OK || load(&run, &err) != SHUNT_OK) {
        return finish(&run, err.status, &err);
    }
    bool waits = shunt_cluster_is_live(run.source.cluster);
    if (!waits && ask_offsets(&run, &err) != SHUNT_OK) {
        return finish(&run, err.status, &err);
    }
    shunt_status status = waits ? await_yes(&run, timeout_ms, &err) : check(&run, &err);
    if (status == SHUNT_OK && !waits) {
        status = ask_guard(&run, &err);
    }
    if (status == SHUNT_OK && run.source.options.follow && !succeeds(&run)) {
        shunt_cli_warn("%s", waits ? "gave up waiting: --timeout has passed"
                                   : "did not wait: only a live cluster can change");
    }
    return finish(&run, status, &err);
}

static int run_plan(const shunt_args *args)
{
    shunt_error err = {0};
    drain_run run = {.args = args};
    if (read_options(&run, &err) != SHUNT_OK || load(&run, &err) != SHUNT_OK || ask_offsets(&run, &err) != SHUNT_OK ||
        prepare(&run, &err) != SHUNT_OK) {
        return finish(&run, err.status, &err);
    }
    return finish(&run, shunt_plan_restart(run.verdicts.advice, run.source.snapshot, &run.options, &run.plan, &err),
                  &err);
}

const shunt_command shunt_drain_command = {
    .name = "drain",
    .operands = "SOURCE SERVER...",
    .min_operands = 1,
    .max_operands = SHUNT_ANY_COUNT,
    .summary = "Show what is lost if servers stop",
    .details = SHUNT_SOURCE_HELP
    "\n"
    "It exits 1 if a segment that is served now would not be, or only by a replica that has not caught up.\n"
    "It also exits 1 if it cannot tell: the view is stale, or no controller leads.\n"
    "Without --reserve it takes no lock, so run one wave of restarts at a time.\n",
    .flags = {scope_flags, drain_flags, shunt_guard_access_flags, shunt_what_if_flags, shunt_verdict_flags,
              shunt_json_flags, shunt_cluster_flags, shunt_access_flags},
    .run = run_drain,
};

const shunt_command shunt_restart_plan_command = {
    .name = "restart-plan",
    .operands = "SOURCE [SERVER...]",
    .min_operands = 1,
    .max_operands = SHUNT_ANY_COUNT,
    .summary = "Group servers into waves that can restart together",
    .details = SHUNT_SOURCE_HELP "\n"
                                 "Each wave passes `shunt drain`, and stops at most half of any segment's replicas.\n"
                                 "With --min-replicas, it stops as many as that allows.\n"
                                 "It exits 1 if it leaves a server out, or cannot tell.\n",
    .flags = {scope_flags, shunt_what_if_flags, shunt_verdict_flags, shunt_json_flags, shunt_cluster_flags,
              shunt_access_flags},
    .run = run_plan,
};
