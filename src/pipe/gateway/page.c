/* The status page, and the JSON that it shows. */
#include <inttypes.h>

#include "common/base/clock.h"
#include "common/json/writer.h"
#include "common/net/assets.h"
#include "pipe/gateway/status.h"

extern const shunt_asset shunt_gateway_assets[];

static const char *or_null(const char *text)
{
    return *text != '\0' ? text : NULL;
}

static void put_pipe(shunt_buf *out, const shunt_pipe_status *pipe)
{
    shunt_json_raw(out, NULL, "{");
    shunt_json_text(out, "name", pipe->name);
    shunt_json_text(out, "state", pipe->state);
    for (shunt_clause clause = 0; clause < SHUNT_CLAUSES; clause++) {
        shunt_json_text(out, shunt_clause_name(clause), pipe->clauses[clause]);
    }
    shunt_json_number(out, "backlogPoints", (int64_t)pipe->backlog_points);
    shunt_json_number(out, "backlogBytes", (int64_t)pipe->backlog_bytes);
    shunt_json_number(out, "backlogAgeMs", SHUNT_MAX(pipe->backlog_age_ms, 0));
    shunt_json_number(out, "deliveredPoints", (int64_t)pipe->delivered);
    shunt_json_number(out, "rejectedPoints", (int64_t)pipe->rejected);
    shunt_json_number(out, "skippedPoints", (int64_t)pipe->skipped);
    shunt_json_number(out, "droppedPoints", (int64_t)pipe->dropped);
    shunt_json_number(out, "damagedPoints", (int64_t)pipe->damaged);
    shunt_json_number(out, "excludedPoints", (int64_t)pipe->excluded);
    shunt_json_number(out, "keptRejects", (int64_t)pipe->kept_rejects);
    shunt_json_number(out, "droppedRejects", (int64_t)pipe->rejects_dropped);
    shunt_json_number(out, "resentBytes", (int64_t)pipe->resent_bytes);
    shunt_json_number(out, "evictedSeries", (int64_t)pipe->evicted_series);
    shunt_json_number(out, "waitingMs", pipe->waiting_ms);
    shunt_json_text(out, "lastError", or_null(pipe->error));
    if (pipe->error[0] != '\0') {
        shunt_json_number(out, "lastErrorAgeMs", SHUNT_MAX(shunt_clock_epoch_ms() - pipe->error_ms, 0));
    }
    shunt_json_bool(out, "failing", pipe->failing);
    shunt_json_bool(out, "counting", pipe->counting);
    shunt_json_key(out, "pointsPerSecond");
    shunt_buf_printf(out, "%.1f}", pipe->points_per_second);
}

static void put_status(shunt_buf *out, const shunt_gateway_status *status)
{
    shunt_buf_putc(out, '{');
    shunt_json_number(out, "acceptedPoints", (int64_t)status->accepted);
    shunt_json_number(out, "unwantedPoints", (int64_t)status->unwanted);
    shunt_json_text(out, "unwantedDevice", or_null(status->unwanted_device));
    shunt_json_number(out, "unclaimedPoints", (int64_t)status->unclaimed);
    shunt_json_number(out, "connections", (int64_t)status->connections);
    shunt_json_number(out, "keptPublishes", (int64_t)status->kept_publishes);
    shunt_json_number(out, "journalBytes", (int64_t)status->journal_bytes);
    shunt_json_number(out, "rejectsBytes", (int64_t)status->rejects_bytes);
    shunt_json_number(out, "diskLimitBytes", (int64_t)status->disk_limit);
    shunt_json_text(out, "whenFull", status->drops_oldest ? "drop-oldest" : "reject");
    shunt_json_text(out, "obstacle", or_null(status->obstacle));
    shunt_json_raw(out, "pipes", "[");
    for (size_t i = 0; i < status->pipe_count; i++) {
        put_pipe(out, &status->pipes[i]);
    }
    shunt_buf_puts(out, "]}");
}

static void serve_status(shunt_http_request *request, void *gateway)
{
    if (!shunt_gateway_may_watch(gateway, request)) {
        return;
    }
    shunt_error err = {0};
    shunt_gateway_status status;
    if (shunt_gateway_status_read(gateway, &status, &err) == SHUNT_OK) {
        shunt_buf body = {0};
        put_status(&body, &status);
        shunt_http_reply_buf(request, 200, SHUNT_HTTP_JSON, &body);
    } else {
        shunt_http_reply_error(request, 500, "%s", err.message);
    }
    shunt_gateway_status_fini(&status);
}

/* The page holds no data, but is guarded so that a browser asks for the login as it opens. */
static void serve_page(shunt_http_request *request, void *gateway)
{
    if (shunt_gateway_may_watch(gateway, request)) {
        shunt_http_reply_asset(request, shunt_gateway_assets, "index.html");
    }
}

static void serve_asset(shunt_http_request *request, void *gateway)
{
    (void)gateway;
    shunt_http_reply_asset(request, shunt_gateway_assets, shunt_http_path_part(request, 0));
}

const shunt_http_route shunt_gateway_page_routes[] = {
    {"GET", "/", serve_page, true},
    {"GET", "/console/{file}", serve_asset, true},
    {"GET", "/api/status", serve_status, true},
    {0},
};
