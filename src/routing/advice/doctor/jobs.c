#include "routing/advice/doctor/jobs.h"

#include "routing/advice/doctor/cure.h"

static bool is_older(const shunt_exam *exam, int64_t time_ms, int64_t age_ms)
{
    return exam->evidence.now_ms - time_ms > age_ms;
}

static bool has_failed(const struct shunt_rebalance *job)
{
    return strcmp(job->status, "FAILED") == 0 || strcmp(job->status, "ABORTED") == 0 ||
           strcmp(job->status, "UNKNOWN_ERROR") == 0;
}

/* Pinot keeps no record of a rebalance that finds nothing to move. So a failure that left nothing to move would never
 * go, and any other is let go after a while. */
static void check_rebalance(shunt_exam *exam, const shunt_table *table)
{
    static const char effect[] = "Some segments may be on the wrong servers, or have too few or too many replicas.";
    const struct shunt_rebalance *job = shunt_find_rebalance(exam->state, table);
    shunt_finding *finding;
    if (job != NULL && has_failed(job) && job->unmoved != 0 &&
        !is_older(exam, job->updated_ms, (int64_t)SHUNT_FAILED_REBALANCE_DAYS * 24 * 3600 * 1000)) {
        shunt_advice_say(exam->advice,
                         "Its last rebalance, job %s, ended as %s. %s The controller's /rebalanceStatus says why.",
                         job->job, job->status, effect);
        finding = shunt_exam_add_for_table(exam, SHUNT_FINDING_REBALANCE_FAILED, table);
        shunt_cure(exam, finding, SHUNT_CURE_REBALANCE);
    } else if (job != NULL && strcmp(job->status, "IN_PROGRESS") == 0 &&
               is_older(exam, job->updated_ms, exam->options.site.stuck_ms)) {
        shunt_advice_say(
            exam->advice,
            "Its rebalance, job %s, is in progress but gives no sign of life. %s Cancel it, and start another.",
            job->job, effect);
        finding = shunt_exam_add_for_table(exam, SHUNT_FINDING_REBALANCE_STUCK, table);
        shunt_cure(exam, finding, "<DELETE /tables/{table}/rebalance?type={type}> && " SHUNT_CURE_REBALANCE);
    } else {
        return;
    }
    finding->since_ms = job->updated_ms;
}

static void report_stuck(shunt_exam *exam, const shunt_table *table, const struct shunt_replacement *entry,
                         size_t others)
{
    shunt_advice_say(exam->advice,
                     "The replacement %s has not ended. Queries still read the old segments, and not the ", entry->id);
    shunt_advice_say_count(exam->advice, entry->new_segments, "new one");
    shunt_advice_say(exam->advice, ". If its job has died, revert it, which deletes what it uploaded.");
    if (others > 0) {
        shunt_advice_say(exam->advice, " The same goes for ");
        shunt_advice_say_count(exam->advice, others, "later replacement");
        shunt_advice_say(exam->advice, ".");
    }
    shunt_finding *finding = shunt_exam_add_for_table(exam, SHUNT_FINDING_REPLACEMENT_STUCK, table);
    finding->since_ms = entry->time_ms;
    shunt_cure(exam, finding,
               "<POST /segments/{raw}/revertReplaceSegments?type={type}&segmentLineageEntryId=%s&forceRevert=true>",
               shunt_cure_word(exam, shunt_str_of(entry->id)));
}

static void report_reverted(shunt_exam *exam, const shunt_table *table, const struct shunt_replacement *entry)
{
    shunt_advice_say(exam->advice,
                     "The replacement %s was reverted, and none has completed since, so queries read the old segments. "
                     "Run its job again. The command clears the entry, by running the table's retention early.",
                     entry->id);
    shunt_finding *finding = shunt_exam_add_for_table(exam, SHUNT_FINDING_REPLACEMENT_FAILED, table);
    finding->since_ms = entry->time_ms;
    shunt_cure(exam, finding, "<GET /periodictask/run?taskname=RetentionManager&tableName={table}>");
}

static void check_replacements(shunt_exam *exam, const shunt_table *table)
{
    const shunt_replacements *all = table->replacements;
    const struct shunt_replacement *stuck = NULL;
    size_t stuck_count = 0;
    if (all == NULL || all->count == 0) {
        return;
    }
    for (const struct shunt_replacement *each = all->items; each < all->items + all->count; each++) {
        if (!each->is_reverted && is_older(exam, each->time_ms, exam->options.site.stuck_ms)) {
            stuck = stuck_count++ == 0 ? each : stuck;
        }
    }
    if (stuck != NULL) {
        report_stuck(exam, table, stuck, stuck_count - 1);
    }
    const struct shunt_replacement *last = &all->items[all->count - 1];
    if (last->is_reverted && last->time_ms > all->last_completed_ms) {
        report_reverted(exam, table, last);
    }
}

void shunt_examine_jobs(shunt_exam *exam, const shunt_table *table)
{
    check_rebalance(exam, table);
    check_replacements(exam, table);
}
