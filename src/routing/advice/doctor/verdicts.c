#include "routing/advice/doctor/verdicts.h"

#include "routing/advice/boundary.h"
#include "routing/advice/doctor/cure.h"

/* What cannot be read */

/* Slashes stay, so that people can read the path. */
static void cure_by_looking(shunt_exam *exam, shunt_finding *finding, const char *znode)
{
    shunt_buf path = {0};
    for (shunt_str rest = shunt_str_of(znode), part; shunt_str_split(&rest, '/', &part);) {
        shunt_buf_printf(&path, "/%s", shunt_cure_word(exam, part));
    }
    shunt_cure(exam, finding, SHUNT_CURE_FIND_ROOT "<GET /zk/get?path=/$root%s>", shunt_buf_str(&path).ptr);
    exam->advice->failed |= path.failed;
    shunt_buf_fini(&path);
}

static void check_view(shunt_exam *exam)
{
    if (exam->options.stale_cause != NULL) {
        shunt_advice_say(
            exam->advice,
            "shunt cannot tell how the cluster is now, and the other findings are from its last good view: %s.",
            exam->options.stale_cause);
        shunt_finding *finding = shunt_exam_add(exam, SHUNT_FINDING_STALE, "source");
        finding->since_ms = exam->options.stale_since_ms;
        finding->weight = 1;
        shunt_cure(exam, finding, "<GET /health>");
    }
    if (exam->state->liveness.rebalances_unreadable && !shunt_exam_is_narrow(exam)) {
        static const char jobs[] = "PROPERTYSTORE/CONTROLLER_JOBS/TABLE_REBALANCE";
        shunt_advice_say(exam->advice, "It cannot be read, so failed and stuck rebalances are not found.");
        shunt_finding *finding = shunt_exam_add(exam, SHUNT_FINDING_STALE, jobs);
        finding->severity = SHUNT_INFO;
        cure_by_looking(exam, finding, jobs);
    }
}

static bool is_same_znode(const shunt_table *a, const shunt_table *b)
{
    return a != NULL && b != NULL && a->stale_path != NULL && b->stale_path != NULL &&
           strcmp(a->stale_path, b->stale_path) == 0;
}

/* The halves of a hybrid table share their schema. */
static void report_stale(shunt_exam *exam, const shunt_table *table)
{
    const shunt_table *other = shunt_other_half(exam->state, table);
    bool is_shared = is_same_znode(table, other) && exam->options.table_count != 1;
    if (is_shared && table->side == SHUNT_REALTIME) {
        return;
    }
    shunt_advice_say(exam->advice, "shunt cannot tell whether queries are whole, and brokers may fail them: %s: %s.",
                     table->stale_path, table->stale_cause);
    shunt_finding *finding = shunt_exam_add_for_table(exam, SHUNT_FINDING_STALE, table);
    shunt_exam_list_table(exam, &finding->tables, is_shared ? other : table);
    shunt_str path = shunt_str_of(table->stale_path);
    if (shunt_str_strip_prefix(&path, "PROPERTYSTORE/INSTANCE_PARTITIONS/")) {
        shunt_cure(exam, finding, "<POST /tables/{raw}/assignInstances?type=%s>",
                   table->side == SHUNT_OFFLINE ? "OFFLINE" : "CONSUMING");
    } else {
        cure_by_looking(exam, finding, table->stale_path);
    }
}

/* One table */

static void report_stopped(shunt_exam *exam, const shunt_table *table, const shunt_problem *problem)
{
    shunt_advice_say(
        exam->advice,
        "%s. Queries miss every row since the last commit, and report no error. Mend the stream, and resume.",
        problem->text);
    shunt_finding *finding = shunt_exam_add_for_table(exam, SHUNT_FINDING_NOT_CONSUMING, table);
    finding->weight = problem->segments.count;
    shunt_cure(exam, finding, "<POST /tables/{table}/resumeConsumption>");
}

#define ENABLE "<PUT /tables/{raw}/state?type={type}&state=enable> -H 'Content-Type: text/plain'"

/* Both halves have the problem, and it is told once. */
static void report_half(shunt_exam *exam, const shunt_table *table, const shunt_problem *problem)
{
    const shunt_table *other = shunt_other_half(exam->state, table);
    if (!table->disabled && exam->options.table_count != 1) {
        return;
    }
    shunt_advice_say(exam->advice, "%s, and report no error.", problem->text);
    shunt_finding *finding =
        shunt_exam_add_for_table(exam, SHUNT_FINDING_HALF_DISABLED, table->disabled ? table : other);
    shunt_cure(exam, finding, ENABLE);
    finding->tables.count = 0;
    shunt_exam_list_table(exam, &finding->tables, table->side == SHUNT_OFFLINE ? table : other);
    shunt_exam_list_table(exam, &finding->tables, table->side == SHUNT_OFFLINE ? other : table);
}

static void check_table(shunt_exam *exam, const shunt_table_health *health)
{
    const shunt_table *table = health->table;
    const shunt_problem *problem;
    if (table->stale_path != NULL) {
        report_stale(exam, table);
    }
    if ((problem = shunt_find_problem(health, "not-consuming")) != NULL) {
        report_stopped(exam, table, problem);
    }
    if ((problem = shunt_find_problem(health, "half-disabled")) != NULL) {
        report_half(exam, table, problem);
    }
    if (shunt_find_problem(health, "not-routed") != NULL) {
        shunt_advice_say(
            exam->advice,
            "It has a config but no ideal state, so every query on it fails. Unless it is being created just now, "
            "its creation or deletion broke off. The command deletes it, segments and all.");
        shunt_cure(exam, shunt_exam_add_for_table(exam, SHUNT_FINDING_NOT_ROUTED, table),
                   "<DELETE /tables/{raw}?type={type}>");
    }
}

/* What several tables share */

static void check_switches(shunt_exam *exam)
{
    shunt_table_list paused = {0}, disabled = {0}, unknown = {0};
    for (size_t i = 0; i < exam->table_count; i++) {
        const shunt_table_health *health = exam->healths[i];
        if (health->paused && !health->disabled) {
            shunt_exam_list_table(exam, &paused, health->table);
        }
        if (health->disabled && shunt_find_problem(health, "half-disabled") == NULL) {
            shunt_exam_list_table(exam, &disabled, health->table);
        }
        if (exam->state->liveness.brokers_unreadable && !health->disabled) {
            shunt_exam_list_table(exam, &unknown, health->table);
        }
    }
    if (paused.count > 0) {
        shunt_advice_say(exam->advice, "Consumption is paused, so queries get no new rows.");
        shunt_cure(exam, shunt_exam_add_for_tables(exam, SHUNT_FINDING_PAUSED, paused),
                   "<POST /tables/{table}/resumeConsumption>");
    }
    if (disabled.count > 0) {
        shunt_advice_say(exam->advice, "Brokers refuse every query on a disabled table.");
        shunt_cure(exam, shunt_exam_add_for_tables(exam, SHUNT_FINDING_DISABLED, disabled), ENABLE);
    }
    if (unknown.count > 0) {
        static const char view[] = "EXTERNALVIEW/brokerResource";
        shunt_advice_say(exam->advice, "It cannot be read, so shunt cannot tell whether any table has a broker.");
        shunt_finding *finding = shunt_exam_add(exam, SHUNT_FINDING_STALE, view);
        finding->tables = unknown;
        cure_by_looking(exam, finding, view);
    }
}

static void report_catch_up(shunt_exam *exam, uint32_t server, shunt_table_list tables, bool is_behind)
{
    shunt_advice_say(exam->advice, is_behind ? "It has yet to consume rows of "
                                             : "It has just started, and may not yet have consumed all rows of ");
    shunt_exam_say_tables(exam, tables);
    shunt_advice_say(exam->advice,
                     is_behind ? " that other replicas have. Queries that reach it miss them, and report no error."
                               : ". Stop no other server until it has.");
    shunt_finding *finding =
        shunt_exam_add_for_instance(exam, is_behind ? SHUNT_FINDING_BEHIND : SHUNT_FINDING_SETTLING, server, tables);
    finding->since_ms = shunt_server_get(exam->state->servers, server)->session_start_ms;
    shunt_cure_by_waiting(exam, finding, server);
}

static void check_catch_up(shunt_exam *exam)
{
    struct {
        shunt_table_list behind, settling;
    } *servers = shunt_advice_scratch(exam->advice, exam->state->server_limit, sizeof *servers);
    for (size_t i = 0; servers != NULL && i < exam->table_count; i++) {
        const shunt_table_health *health = exam->healths[i];
        const shunt_problem *behind = shunt_find_problem(health, "behind");
        for (size_t j = 0; behind != NULL && j < behind->servers.count; j++) {
            shunt_exam_list_table(exam, &servers[behind->servers.ids[j]].behind, health->table);
        }
        for (size_t j = 0; j < health->settling.count; j++) {
            shunt_exam_list_table(exam, &servers[health->settling.ids[j]].settling, health->table);
        }
    }
    for (uint32_t id = 1; servers != NULL && id < exam->state->server_limit; id++) {
        bool is_behind = servers[id].behind.count > 0;
        if (is_behind || servers[id].settling.count > 0) {
            report_catch_up(exam, id, is_behind ? servers[id].behind : servers[id].settling, is_behind);
        }
    }
}

void shunt_examine_verdicts(shunt_exam *exam)
{
    check_view(exam);
    for (size_t i = 0; i < exam->table_count; i++) {
        check_table(exam, exam->healths[i]);
    }
    check_switches(exam);
    check_catch_up(exam);
}
