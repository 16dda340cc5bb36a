#include "routing/daemon/doctor_routes.h"

#include "routing/advice/doctor/doctor.h"
#include "routing/daemon/call_queue.h"
#include "routing/report/findings.h"

static shunt_doctor_options options_of(const shunt_observer *observer, const shunt_freshness *view,
                                       const shunt_evidence *evidence)
{
    return (shunt_doctor_options){.site = observer->site,
                                  .evidence = evidence,
                                  .stale_cause = view->stale ? view->cause : NULL,
                                  .stale_since_ms = evidence->now_ms - view->age_ms,
                                  .is_partial = shunt_cluster_get_options(observer->cluster)->table_count > 0};
}

static shunt_status ask_doctor(shunt_call *call, shunt_error *err)
{
    shunt_doctor_options options = options_of(call->observer, &call->view, call->answer.evidence);
    shunt_findings findings;
    if (shunt_diagnose(call->advice, call->snapshot, &options, &findings, err) != SHUNT_OK) {
        return err->status;
    }
    shunt_buf_putc(&call->answer.text, '{');
    shunt_write_findings(&call->answer.text, call->snapshot, &findings);
    shunt_buf_putc(&call->answer.text, '}');
    return SHUNT_OK;
}

SHUNT_LONG_CALL_HANDLER(get_doctor, ask_doctor)

const shunt_http_route shunt_doctor_routes[] = {{"GET", "/api/v1/doctor", get_doctor, false}, {0}};

static shunt_status count_in(shunt_advice *advice, const shunt_observer *observer, const shunt_snapshot *snapshot,
                             const shunt_freshness *view, shunt_finding_counts *out, shunt_error *err)
{
    const shunt_evidence *evidence = shunt_offsets_evidence(observer->offsets, advice);
    if (evidence == NULL) {
        return shunt_fail_memory(err);
    }
    shunt_doctor_options options = options_of(observer, view, evidence);
    shunt_findings findings;
    shunt_status status = shunt_diagnose(advice, snapshot, &options, &findings, err);
    for (size_t i = 0; i < findings.count; i++) {
        out->of[findings.items[i]->kind][findings.items[i]->severity]++;
    }
    return status;
}

shunt_status shunt_count_findings(const shunt_observer *observer, const shunt_snapshot *snapshot,
                                  const shunt_freshness *view, shunt_finding_counts *out, shunt_error *err)
{
    *out = (shunt_finding_counts){0};
    shunt_advice *advice;
    if (shunt_advice_new(&advice, err) != SHUNT_OK) {
        return err->status;
    }
    shunt_status status = count_in(advice, observer, snapshot, view, out, err);
    shunt_advice_free(advice);
    return status;
}

void shunt_write_finding_counts(const shunt_finding_counts *counts, shunt_buf *out)
{
    shunt_prometheus_family(out, "shunt_findings", "gauge", "What shunt doctor finds, by kind and severity.");
    for (shunt_finding_kind kind = 0; kind < SHUNT_FINDING_KINDS; kind++) {
        for (shunt_severity severity = 0; severity < SHUNT_SEVERITIES; severity++) {
            shunt_label labels[] = {{"kind", shunt_str_of(shunt_finding_kind_name(kind))},
                                    {"severity", shunt_str_of(shunt_severity_name(severity))},
                                    {0}};
            if (counts->of[kind][severity] > 0 || severity == shunt_usual_severity(kind)) {
                shunt_prometheus_sample(out, "shunt_findings", labels, counts->of[kind][severity]);
            }
        }
    }
}
