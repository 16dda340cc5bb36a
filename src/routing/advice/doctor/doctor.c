#include "routing/advice/doctor/doctor.h"

#include <assert.h>
#include <stdlib.h>

#include "routing/advice/doctor/jobs.h"
#include "routing/advice/doctor/processes.h"
#include "routing/advice/doctor/replicas.h"
#include "routing/advice/doctor/skew.h"
#include "routing/advice/doctor/tables.h"
#include "routing/advice/doctor/verdicts.h"

/* Each check of health ends a question, and so frees the scratch memory. They all come first. */
static shunt_status judge_tables(shunt_exam *exam, const shunt_snapshot *snapshot, shunt_error *err)
{
    const shunt_doctor_options *options = &exam->options;
    exam->table_count = options->table_count > 0 ? options->table_count : shunt_snapshot_table_count(snapshot);
    exam->healths = shunt_advice_alloc(exam->advice, exam->table_count, sizeof *exam->healths);
    if (exam->healths == NULL) {
        return shunt_advice_finish(exam->advice, SHUNT_OK, err);
    }
    for (size_t i = 0; i < exam->table_count; i++) {
        const shunt_table *table = options->table_count > 0 ? options->tables[i] : shunt_snapshot_table_at(snapshot, i);
        shunt_status status =
            shunt_check_health(exam->advice, snapshot, table, &exam->evidence, &exam->healths[i], err);
        if (status != SHUNT_OK) {
            return status;
        }
    }
    return SHUNT_OK;
}

static void examine(shunt_exam *exam)
{
    shunt_examine_replicas(exam);
    if (exam->options.segment != 0) {
        return;
    }
    shunt_examine_controller(exam);
    shunt_examine_brokers(exam);
    shunt_examine_verdicts(exam);
    shunt_examine_tables(exam);
    for (size_t i = 0; i < exam->table_count; i++) {
        shunt_examine_jobs(exam, exam->healths[i]->table);
    }
    if (!shunt_exam_is_narrow(exam)) {
        shunt_examine_releases(exam);
    }
    if (!shunt_exam_is_narrow(exam) && !exam->options.is_partial) {
        shunt_examine_skew(exam);
    }
}

static int compare_findings(const void *first, const void *second)
{
    const shunt_finding *a = *(shunt_finding *const *)first;
    const shunt_finding *b = *(shunt_finding *const *)second;
    int order = SHUNT_ORDER(a->severity, b->severity);
    order = order != 0 ? order : SHUNT_ORDER(a->kind, b->kind);
    order = order != 0 ? order : SHUNT_ORDER(b->weight, a->weight);
    order = order != 0 ? order : strcmp(a->subject, b->subject);
    return order != 0 ? order : strcmp(a->text, b->text);
}

shunt_status shunt_diagnose(shunt_advice *advice, const shunt_snapshot *snapshot, const shunt_doctor_options *options,
                            shunt_findings *out, shunt_error *err)
{
    assert(options->segment == 0 || options->table_count == 1);
    *out = (shunt_findings){0};
    shunt_exam exam = {.advice = advice,
                       .state = &snapshot->state,
                       .options = *options,
                       .evidence = shunt_evidence_complete(&snapshot->state, options->evidence),
                       .findings = out};
    shunt_site *site = &exam.options.site;
    site->stuck_ms = site->stuck_ms > 0 ? site->stuck_ms : SHUNT_DEFAULT_STUCK_MS;
    site->znode_limit = site->znode_limit > 0 ? site->znode_limit : SHUNT_DEFAULT_ZNODE_LIMIT;
    shunt_status status = judge_tables(&exam, snapshot, err);
    if (status != SHUNT_OK) {
        return status;
    }
    examine(&exam);
    if (shunt_advice_finish(advice, SHUNT_OK, err) != SHUNT_OK) {
        *out = (shunt_findings){0};
        return SHUNT_ERR_NO_MEMORY;
    }
    if (out->count > 1) {
        qsort(out->items, out->count, sizeof *out->items, compare_findings);
    }
    for (size_t i = 0; i < out->count; i++) {
        assert(out->items[i]->action != NULL);
        out->by_severity[out->items[i]->severity]++;
    }
    return SHUNT_OK;
}
