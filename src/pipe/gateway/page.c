/* The status page, and the JSON that it shows. */
#include <inttypes.h>

#include "common/base/clock.h"
#include "common/net/assets.h"
#include "pipe/gateway/gateway.h"
#include "pipe/gateway/status.h"

extern const shunt_asset shunt_gateway_assets[];

/* Each appends a member and a comma. Empty text is null. */
static void put_text(shunt_buf *out, const char *name, const char *text)
{
    shunt_buf_printf(out, "\"%s\":", name);
    if (*text != '\0') {
        shunt_buf_json_string(out, shunt_str_of(text));
    } else {
        shunt_buf_puts(out, "null");
    }
    shunt_buf_putc(out, ',');
}

static void put_count(shunt_buf *out, const char *name, uint64_t count)
{
    shunt_buf_printf(out, "\"%s\":%" PRIu64 ",", name, count);
}

static void put_pipe(shunt_buf *out, const shunt_pipe_status *pipe)
{
    shunt_buf_putc(out, '{');
    put_text(out, "name", pipe->name);
    put_text(out, "state", pipe->state);
    for (shunt_clause clause = 0; clause < SHUNT_CLAUSES; clause++) {
        put_text(out, shunt_clause_name(clause), pipe->clauses[clause]);
    }
    put_count(out, "backlogPoints", pipe->backlog_points);
    put_count(out, "backlogBytes", pipe->backlog_bytes);
    put_count(out, "backlogAgeMs", (uint64_t)SHUNT_MAX(pipe->backlog_age_ms, 0));
    put_count(out, "deliveredPoints", pipe->delivered);
    put_count(out, "rejectedPoints", pipe->rejected);
    put_count(out, "skippedPoints", pipe->skipped);
    put_count(out, "droppedPoints", pipe->dropped);
    put_count(out, "damagedPoints", pipe->damaged);
    put_text(out, "lastError", pipe->error);
    if (pipe->error[0] != '\0') {
        put_count(out, "lastErrorAgeMs", (uint64_t)SHUNT_MAX(shunt_clock_epoch_ms() - pipe->error_ms, 0));
    }
    shunt_buf_printf(out, "\"failing\":%s,\"counting\":%s,\"pointsPerSecond\":%.1f}", pipe->failing ? "true" : "false",
                     pipe->counting ? "true" : "false", pipe->points_per_second);
}

static void put_status(shunt_buf *out, const shunt_gateway_status *status)
{
    shunt_buf_putc(out, '{');
    put_count(out, "acceptedPoints", status->accepted);
    put_count(out, "unwantedPoints", status->unwanted);
    put_text(out, "unwantedDevice", status->unwanted_device);
    put_count(out, "unclaimedPoints", status->unclaimed);
    put_count(out, "connections", status->connections);
    put_count(out, "journalBytes", status->journal_bytes);
    put_count(out, "rejectsBytes", status->rejects_bytes);
    put_count(out, "diskLimitBytes", status->disk_limit);
    put_text(out, "whenFull", status->drops_oldest ? "drop-oldest" : "reject");
    put_text(out, "obstacle", status->obstacle);
    shunt_buf_puts(out, "\"pipes\":[");
    for (size_t i = 0; i < status->pipe_count; i++) {
        shunt_buf_puts(out, i > 0 ? "," : "");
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
