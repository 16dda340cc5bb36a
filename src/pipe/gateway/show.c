#include "pipe/gateway/show.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/base/calendar.h"
#include "common/base/clock.h"
#include "pipe/gateway/show_rejects.h"
#include "pipe/gateway/status.h"

#define TEXT SHUNT_TYPE_TEXT
#define INT32 SHUNT_TYPE_INT32

/* IoTDB's nine, then ours. */
static const shunt_result_column pipe_columns[] = {{"ID", TEXT},
                                                   {"CreationTime", TEXT},
                                                   {"State", TEXT},
                                                   {"PipeSource", TEXT},
                                                   {"PipeProcessor", TEXT},
                                                   {"PipeSink", TEXT},
                                                   {"ExceptionMessage", TEXT},
                                                   {"RemainingEventCount", TEXT},
                                                   {"EstimatedRemainingSeconds", TEXT},
                                                   {"DeliveredPoints", TEXT},
                                                   {"RejectedPoints", TEXT},
                                                   {"DroppedPoints", TEXT},
                                                   {"SkippedPoints", TEXT},
                                                   {"KeptRejects", TEXT}};
static const shunt_result_column node_columns[] = {{"NodeID", INT32},        {"Status", TEXT},
                                                   {"RpcAddress", TEXT},     {"RpcPort", INT32},
                                                   {"DataRegionNum", INT32}, {"SchemaRegionNum", INT32}};
static const shunt_result_column version_columns[] = {{"Version", TEXT}, {"BuildInfo", TEXT}};

shunt_time_text shunt_gateway_local_time(const shunt_gateway *gateway, int64_t epoch_ms)
{
    shunt_civil at = shunt_civil_from_ms(shunt_zone_to_local(gateway->service.zone, epoch_ms));
    shunt_time_text out;
    snprintf(out.text, sizeof out.text, "%04d-%02d-%02dT%02d:%02d:%02d.%03d", at.year, at.month, at.day, at.hour,
             at.minute, at.second, at.millisecond);
    return out;
}

static void add_error(const shunt_gateway *gateway, shunt_result *result, const shunt_pipe_status *pipe)
{
    char text[sizeof(shunt_error) + 64] = "";
    if (pipe->waiting_ms > 0 && !pipe->failing) {
        snprintf(text, sizeof text, "waiting for the sink since %s",
                 shunt_gateway_local_time(gateway, shunt_clock_epoch_ms() - pipe->waiting_ms).text);
    } else if (pipe->error[0] != '\0') {
        snprintf(text, sizeof text, "%s%s, %s",
                 pipe->failing ? "" : "earlier: ", shunt_gateway_local_time(gateway, pipe->error_ms).text, pipe->error);
    }
    shunt_result_add(result, shunt_str_of(text));
}

static void add_pipe(const shunt_gateway *gateway, shunt_result *result, const shunt_pipe_status *pipe)
{
    shunt_result_add(result, shunt_str_of(pipe->name));
    shunt_result_add(result, shunt_str_of(shunt_gateway_local_time(gateway, pipe->created_ms).text));
    shunt_result_add(result, shunt_str_of(pipe->state));
    for (shunt_clause clause = 0; clause < SHUNT_CLAUSES; clause++) {
        shunt_result_add(result, shunt_str_of(pipe->clauses[clause]));
    }
    add_error(gateway, result, pipe);
    if (pipe->counting) {
        shunt_result_add(result, SHUNT_STR("Unknown"));
    } else {
        shunt_result_addf(result, "%" PRIu64, pipe->backlog_points);
    }
    if (pipe->counting ||
        (pipe->backlog_points > 0 && (pipe->failing || pipe->waiting_ms > 0 || pipe->points_per_second < 1))) {
        shunt_result_add(result, SHUNT_STR("Unknown"));
    } else {
        shunt_result_addf(result, "%.2f", (double)pipe->backlog_points / SHUNT_MAX(pipe->points_per_second, 1));
    }
    shunt_result_addf(result, "%" PRIu64, pipe->delivered);
    shunt_result_addf(result, "%" PRIu64, pipe->rejected);
    shunt_result_addf(result, "%" PRIu64, pipe->dropped + pipe->damaged + pipe->excluded);
    shunt_result_addf(result, "%" PRIu64, pipe->skipped);
    shunt_result_addf(result, "%" PRIu64, pipe->kept_rejects);
}

static void add_remarks(shunt_buf *message, const shunt_gateway_status *status)
{
    if (status->unwanted > 0) {
        shunt_buf_printf(message, "%" PRIu64 " points were wanted by no pipe%s%s. ", status->unwanted,
                         status->unwanted_device[0] != '\0' ? ", most lately from " : "", status->unwanted_device);
    }
    if (status->unclaimed > 0) {
        shunt_buf_printf(message, "%" PRIu64 " points are kept for the first pipe. ", status->unclaimed);
    }
    if (status->kept_publishes > 0) {
        shunt_buf_printf(message, "%" PRIu64 " publishes were refused; see SHOW MQTT REJECTS. ",
                         status->kept_publishes);
    }
    if (status->obstacle[0] != '\0') {
        shunt_buf_printf(message, "Writers are waiting: %s. ", status->obstacle);
    }
    message->len -= message->len > 0;
}

static shunt_code show_pipes(shunt_gateway *gateway, const shunt_statement *statement, shunt_outcome *outcome,
                             shunt_error *err)
{
    const shunt_pipe_set *set = gateway->pipes;
    const shunt_pipe *named =
        statement->name.ptr != NULL ? shunt_pipe_set_find(set, statement->name, &(size_t){0}) : NULL;
    shunt_gateway_status status;
    bool read = shunt_gateway_status_read(gateway, &status, err) == SHUNT_OK;
    for (size_t i = 0; read && i < status.pipe_count; i++) {
        const shunt_pipe *pipe = set->pipes[i];
        if (statement->name.ptr == NULL || pipe == named ||
            (statement->verb == SHUNT_SHOW_PIPES_SHARING_SINK && named != NULL &&
             shunt_attributes_equal(&pipe->definition.clauses[SHUNT_SINK], &named->definition.clauses[SHUNT_SINK]))) {
            add_pipe(gateway, &outcome->result, &status.pipes[i]);
        }
    }
    if (read) {
        add_remarks(&outcome->message, &status);
    }
    shunt_gateway_status_fini(&status);
    return read ? SHUNT_CODE_OK : SHUNT_CODE_INTERNAL;
}

static void set_columns(shunt_result *result, const shunt_result_column *columns, size_t count)
{
    result->columns = columns;
    result->column_count = count;
}

shunt_code shunt_gateway_show(shunt_gateway *gateway, const shunt_statement *statement, shunt_outcome *outcome,
                              shunt_error *err)
{
    shunt_result *result = &outcome->result;
    shunt_code code = SHUNT_CODE_OK;
    switch (statement->verb) {
    case SHUNT_SHOW_REJECTS:
        code = shunt_gateway_show_rejects(gateway, statement, outcome, err);
        break;
    /* No rows: Java would reconnect to any address that it is given, and ours may be wrong behind a proxy or NAT. */
    case SHUNT_SHOW_DATANODES:
        set_columns(result, node_columns, SHUNT_COUNT(node_columns));
        break;
    case SHUNT_SHOW_URLS:
        set_columns(result, node_columns + 2, 2);
        break;
    case SHUNT_SHOW_VERSION:
        set_columns(result, version_columns, SHUNT_COUNT(version_columns));
        shunt_result_add(result, shunt_str_of(shunt_version()));
        shunt_result_add(result, SHUNT_STR("shunt"));
        break;
    default:
        set_columns(result, pipe_columns, SHUNT_COUNT(pipe_columns));
        code = show_pipes(gateway, statement, outcome, err);
    }
    return result->failed ? shunt_refuse_memory(err) : code;
}
