/* GET /metrics */
#include <stddef.h>

#include "common/net/prometheus.h"
#include "pipe/gateway/status.h"

/* A metric that is a uint64_t member of a status. A name that ends in _total is a counter's. */
typedef struct metric {
    const char *name;
    size_t member;
    const char *help;
} metric;

#define OF_GATEWAY(member) offsetof(shunt_gateway_status, member)
#define OF_PIPE(member) offsetof(shunt_pipe_status, member)

static const metric gateway_metrics[] = {
    {"shunt_gateway_accepted_points_total", OF_GATEWAY(accepted), "Points written to the journal."},
    {"shunt_gateway_unwanted_points_total", OF_GATEWAY(unwanted), "Points that no pipe wanted."},
    {"shunt_gateway_unclaimed_points", OF_GATEWAY(unclaimed), "Points kept for the first pipe."},
    {"shunt_gateway_journal_bytes", OF_GATEWAY(journal_bytes), "The size of the journal."},
    {"shunt_gateway_rejects_bytes", OF_GATEWAY(rejects_bytes), "The size of the rejects of all pipes."},
    {"shunt_gateway_disk_limit_bytes", OF_GATEWAY(disk_limit), "The most that the journal and the rejects may take."},
    {"shunt_gateway_syncs_total", OF_GATEWAY(syncs), "Syncs of the journal."},
    {"shunt_gateway_failed_syncs_total", OF_GATEWAY(failed_syncs), "Syncs of the journal that failed."},
    {"shunt_gateway_waiting_requests", OF_GATEWAY(waiting_requests), "Requests that wait for room on the disk."},
    {"shunt_gateway_refused_requests_total", OF_GATEWAY(refused_requests), "Requests that were told to retry later."},
    {"shunt_gateway_connections", OF_GATEWAY(connections), "Open connections of IoTDB and MQTT clients."},
    {"shunt_gateway_refused_logins_total", OF_GATEWAY(refused_logins), "Logins with a wrong name or password."},
    {"shunt_gateway_publishes_total", OF_GATEWAY(publishes), "MQTT publishes that were taken."},
    {"shunt_gateway_refused_publishes_total", OF_GATEWAY(refused_publishes),
     "MQTT publishes that could not be read, or were not allowed."},
    {"shunt_gateway_kept_publishes", OF_GATEWAY(kept_publishes), "Refused publishes among the MQTT rejects now."},
    {"shunt_gateway_dropped_publishes_total", OF_GATEWAY(dropped_publishes),
     "Refused publishes that were dropped for lack of room."},
};

static const metric pipe_metrics[] = {
    {"shunt_pipe_backlog_points", OF_PIPE(backlog_points), "Points that the pipe has yet to deliver."},
    {"shunt_pipe_backlog_bytes", OF_PIPE(backlog_bytes), "Bytes of the journal that the backlog spans."},
    {"shunt_pipe_delivered_points_total", OF_PIPE(delivered), "Points passed on, rejected and skipped ones included."},
    {"shunt_pipe_rejected_points_total", OF_PIPE(rejected), "Points that were set aside as rejects."},
    {"shunt_pipe_skipped_points_total", OF_PIPE(skipped), "Points too late for an aggregate, or not numbers."},
    {"shunt_pipe_dropped_points_total", OF_PIPE(dropped), "Points dropped under the policy drop-oldest."},
    {"shunt_pipe_damaged_points_total", OF_PIPE(damaged), "Points lost to damage in the journal."},
    {"shunt_pipe_excluded_points_total", OF_PIPE(excluded),
     "Points of the backlog that an altered source did not want."},
    {"shunt_pipe_resent_bytes_total", OF_PIPE(resent_bytes), "Bytes that were sent more than once."},
    {"shunt_pipe_evicted_series_total", OF_PIPE(evicted_series),
     "Times that a sampler forgot a series for lack of memory."},
    {"shunt_pipe_kept_rejects", OF_PIPE(kept_rejects), "Points and statements among the rejects now."},
    {"shunt_pipe_rejects_bytes", OF_PIPE(rejects_bytes), "The size of the pipe's rejects."},
    {"shunt_pipe_dropped_rejects_total", OF_PIPE(rejects_dropped), "Rejected points dropped under drop-oldest."},
};

static const char *type_of(const metric *one)
{
    return shunt_str_strip_suffix(&(shunt_str){one->name, strlen(one->name)}, "_total") ? "counter" : "gauge";
}

static double value_of(const metric *one, const void *status)
{
    uint64_t value;
    memcpy(&value, (const char *)status + one->member, sizeof value);
    return (double)value;
}

static void sample(shunt_buf *out, const char *name, const shunt_pipe_status *pipe, double value)
{
    shunt_prometheus_sample(out, name, (shunt_label[]){{"pipe", shunt_str_of(pipe->name)}, {0}}, value);
}

static void write_pipes(shunt_buf *out, const shunt_pipe_status *pipes, const shunt_pipe_status *end)
{
    for (const metric *one = pipe_metrics; one < pipe_metrics + SHUNT_COUNT(pipe_metrics); one++) {
        shunt_prometheus_family(out, one->name, type_of(one), one->help);
        for (const shunt_pipe_status *pipe = pipes; pipe < end; pipe++) {
            sample(out, one->name, pipe, value_of(one, pipe));
        }
    }
    shunt_prometheus_family(out, "shunt_pipe_backlog_age_seconds", "gauge",
                            "How long the backlog's oldest point has waited.");
    for (const shunt_pipe_status *pipe = pipes; pipe < end; pipe++) {
        sample(out, "shunt_pipe_backlog_age_seconds", pipe, (double)pipe->backlog_age_ms / 1000);
    }
    shunt_prometheus_family(out, "shunt_pipe_waiting_seconds", "gauge",
                            "How long the sink has not answered, from 3 s on.");
    for (const shunt_pipe_status *pipe = pipes; pipe < end; pipe++) {
        sample(out, "shunt_pipe_waiting_seconds", pipe, (double)pipe->waiting_ms / 1000);
    }
    shunt_prometheus_family(out, "shunt_pipe_stopped", "gauge", "1 if a user has stopped the pipe.");
    for (const shunt_pipe_status *pipe = pipes; pipe < end; pipe++) {
        sample(out, "shunt_pipe_stopped", pipe, strcmp(pipe->state, "STOPPED") == 0);
    }
    shunt_prometheus_family(out, "shunt_pipe_failing", "gauge", "1 if the pipe's last attempt failed.");
    for (const shunt_pipe_status *pipe = pipes; pipe < end; pipe++) {
        sample(out, "shunt_pipe_failing", pipe, pipe->failing);
    }
    shunt_prometheus_family(out, "shunt_pipe_last_error_timestamp_seconds", "gauge",
                            "When the pipe last had an error, and which.");
    for (const shunt_pipe_status *pipe = pipes; pipe < end; pipe++) {
        const shunt_label labels[] = {{"pipe", shunt_str_of(pipe->name)}, {"error", shunt_str_of(pipe->error)}, {0}};
        if (pipe->error[0] != '\0') {
            shunt_prometheus_sample(out, "shunt_pipe_last_error_timestamp_seconds", labels,
                                    (double)pipe->error_ms / 1000);
        }
    }
}

static void handle_metrics(shunt_http_request *request, void *context)
{
    if (!shunt_gateway_may_watch(context, request)) {
        return;
    }
    shunt_gateway_status status;
    shunt_buf out = {.failed = shunt_gateway_status_read(context, &status, NULL) != SHUNT_OK};
    if (!out.failed) {
        for (const metric *one = gateway_metrics; one < gateway_metrics + SHUNT_COUNT(gateway_metrics); one++) {
            shunt_prometheus_single(&out, one->name, type_of(one), one->help, value_of(one, &status));
        }
        write_pipes(&out, status.pipes, status.pipes + status.pipe_count);
    }
    shunt_gateway_status_fini(&status);
    shunt_http_reply_buf(request, 200, SHUNT_PROMETHEUS_TYPE, &out);
}

const shunt_http_route shunt_gateway_metrics_routes[] = {{"GET", "/metrics", handle_metrics, true}, {0}};
