/* shunt replay */
#include "common/terminal/terminal.h"
#include "routing/commands/routing_commands.h"
#include "routing/core/query/route.h"
#include "routing/report/answer.h"
#include "routing/report/names.h"
#include "routing/source/history.h"

typedef struct answerer {
    shunt_route_options defaults;
    shunt_route *route;
} answerer;

static shunt_status answer_question(answerer *a, shunt_cluster *cluster, const shunt_question *question,
                                    shunt_answer *answer, shunt_error *err)
{
    shunt_route_options options = a->defaults;
    options.now_ms = shunt_cluster_now_ms(cluster);
    options.request_id = question->has_request_id ? question->request_id : options.request_id;
    options.database = question->database != NULL ? question->database : options.database;
    if (question->kind == SHUNT_ASK_ROUTE) {
        shunt_status status =
            shunt_route_sql_for(a->route, answer->snapshot, question->text, &options, SHUNT_SINGLE_STAGE, err);
        if (status == SHUNT_OK) {
            shunt_answer_route(answer, a->route);
        }
        return status;
    }
    const shunt_table *table = NULL;
    shunt_status status = shunt_find_table(answer->snapshot, question->text.ptr, options.database, &table, err);
    if (status == SHUNT_OK && question->kind == SHUNT_ASK_PARTITIONS) {
        return shunt_answer_partitions(answer, table, err);
    }
    if (status == SHUNT_OK && (status = shunt_check_routed(table, err)) == SHUNT_OK) {
        shunt_answer_status(answer, table);
    }
    return status;
}

static shunt_status ask(void *context, shunt_cluster *cluster, const shunt_question *question, shunt_error *err)
{
    shunt_error refusal = {0};
    shunt_evidence evidence = {.size = sizeof evidence, .now_ms = shunt_cluster_now_ms(cluster)};
    shunt_answer answer = {.evidence = &evidence};
    shunt_status status = shunt_snapshot_acquire(shunt_cluster_router(cluster), &answer.snapshot, NULL);
    if (status == SHUNT_OK) {
        status = answer_question(context, cluster, question, &answer, &refusal);
    } else {
        shunt_error_set(&refusal, status, "no znode has been put yet");
    }
    if (status != SHUNT_OK) {
        shunt_answer_fini(&answer);
        answer.text.failed = status == SHUNT_ERR_NO_MEMORY;
        shunt_buf_puts(&answer.text, "{\"error\":");
        shunt_buf_json_string(&answer.text, shunt_str_of(refusal.message));
        shunt_buf_putc(&answer.text, '}');
    }
    shunt_progress_end();
    status = shunt_answer_print(&answer, stdout, err);
    shunt_snapshot_release(answer.snapshot);
    return status;
}

static int run_replay(const shunt_args *args)
{
    shunt_error err = {0};
    shunt_cli_source source = {0};
    answerer a = {0};
    shunt_replay replay = {strcmp(args->operands[0], "-") == 0 ? "/dev/stdin" : args->operands[0], ask, &a};
    bool done = shunt_cli_route_options(args, &a.defaults, &err) == SHUNT_OK &&
                shunt_route_new(&a.route, &err) == SHUNT_OK && shunt_cli_source_init(&source, args, &err) == SHUNT_OK &&
                shunt_cluster_new(shunt_replay_source(&replay), &source.options, &source.cluster, &err) == SHUNT_OK &&
                shunt_cli_source_open(&source, args, &err) == SHUNT_OK &&
                shunt_cluster_load(source.cluster, &err) == SHUNT_OK;
    shunt_route_free(a.route);
    shunt_cli_source_fini(&source);
    return done ? SHUNT_EXIT_DONE : shunt_cli_fail(&err);
}

const shunt_command shunt_replay_command = {
    .name = "replay",
    .operands = "FILE",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Play a history, and print a line of JSON for each question in it",
    .details = "FILE may be - for standard input. With --at, lines of a later time are left out.\n",
    .flags = {shunt_query_flags, shunt_json_flags, shunt_cluster_flags},
    .run = run_replay,
};
