#include "pipe/gateway/report.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "pipe/gateway/status.h"
#include "pipe/model/path.h"

enum { TICK_MS = 1000, LOG_MS = 600000 };

static const shunt_rights own_rights = {.role = SHUNT_ROLE_WRITER};

/* The row that is being made, and the insert that it will join. */
typedef struct report {
    shunt_insert insert;
    int64_t time;
    shunt_precision precision;
    shunt_buf device, names, values;
    uint32_t count;
} report;

static void put_name(report *r, const char *name, shunt_type type)
{
    shunt_buf_sized(&r->names, shunt_str_of(name));
    shunt_buf_u8(&r->values, (uint8_t)type);
    r->count++;
}

static void put_number(report *r, const char *name, uint64_t value)
{
    put_name(r, name, SHUNT_TYPE_INT64);
    shunt_buf_be64(&r->values, value);
}

static void put_text(report *r, const char *name, const char *value)
{
    put_name(r, name, SHUNT_TYPE_TEXT);
    shunt_buf_sized(&r->values, shunt_str_of(value));
}

static shunt_code end_row(report *r, shunt_error *err)
{
    shunt_arena *arena = &r->insert.arena;
    shunt_entry row = {shunt_arena_copy(arena, shunt_buf_str(&r->device)),
                       {shunt_arena_copy(arena, shunt_buf_str(&r->names)), r->count},
                       shunt_arena_copy(arena, shunt_buf_str(&r->values)),
                       .time = r->time,
                       .rows = 1};
    if (r->device.failed || r->names.failed || r->values.failed || row.device.ptr == NULL ||
        row.names.packed.ptr == NULL || row.values.ptr == NULL) {
        return shunt_refuse_memory(err);
    }
    r->device.len = r->names.len = r->values.len = r->count = 0;
    shunt_code code = shunt_path_device(&row.device, arena, err);
    if (code != SHUNT_CODE_OK || (code = shunt_entry_check(&row, r->precision, err)) != SHUNT_CODE_OK) {
        return code;
    }
    return shunt_insert_add(&r->insert, &row) ? SHUNT_CODE_OK : shunt_refuse_memory(err);
}

static shunt_code add_gateway(report *r, const char *path, const shunt_gateway_status *status, shunt_error *err)
{
    shunt_buf_puts(&r->device, path);
    put_number(r, "accepted_points", status->accepted);
    put_number(r, "unwanted_points", status->unwanted);
    put_number(r, "disk_bytes", status->journal_bytes + status->rejects_bytes);
    put_number(r, "disk_limit_bytes", status->disk_limit);
    put_number(r, "refused_requests", status->refused_requests);
    put_number(r, "failed_syncs", status->failed_syncs);
    put_number(r, "connections", status->connections);
    return end_row(r, err);
}

static shunt_code add_pipe(report *r, const char *path, const shunt_pipe_status *pipe, shunt_error *err)
{
    shunt_buf_printf(&r->device, "%s.pipes.`%s`", path, pipe->name);
    put_text(r, "state", pipe->failing ? "FAILING" : pipe->state);
    put_number(r, "backlog_points", pipe->backlog_points);
    put_number(r, "backlog_age_seconds", (uint64_t)pipe->backlog_age_ms / 1000);
    put_number(r, "delivered_points", pipe->delivered);
    put_number(r, "kept_rejects", pipe->kept_rejects);
    put_number(r, "lost_points", pipe->dropped + pipe->damaged + pipe->rejects_dropped);
    put_text(r, "last_error", pipe->error);
    put_number(r, "last_error_ms", (uint64_t)pipe->error_ms);
    return end_row(r, err);
}

static shunt_code make_report(shunt_gateway *gateway, report *r, shunt_error *err)
{
    const char *path = gateway->latest->report_as;
    shunt_gateway_status status;
    shunt_code code = shunt_gateway_status_read(gateway, &status, err) == SHUNT_OK ? add_gateway(r, path, &status, err)
                                                                                   : SHUNT_CODE_INTERNAL;
    for (size_t i = 0; code == SHUNT_CODE_OK && i < status.pipe_count; i++) {
        code = add_pipe(r, path, &status.pipes[i], err);
    }
    shunt_gateway_status_fini(&status);
    return code;
}

/* One that was refused is not repeated: the next says more. */
static void on_answered(void *gateway, const shunt_reply_status *status)
{
    (void)status;
    ((shunt_gateway *)gateway)->report.is_pending = false;
}

void shunt_report_tick(shunt_gateway *gateway)
{
    const shunt_gateway_options *options = gateway->latest;
    shunt_reporter *reporter = &gateway->report;
    int64_t now_ms = shunt_clock_steady_ms();
    if (options->report_as == NULL || reporter->is_pending ||
        (reporter->last_ms != 0 && now_ms + TICK_MS / 2 < reporter->last_ms + options->report_every_ms)) {
        return;
    }
    reporter->last_ms = now_ms;
    reporter->ticket = (shunt_ticket){.done = on_answered, .context = gateway, .rights = &own_rights};
    shunt_precision precision = gateway->service.precision;
    report r = {.time = shunt_clock_ns(CLOCK_REALTIME) / shunt_precision_ns(precision), .precision = precision};
    shunt_error err = {0};
    reporter->is_pending =
        make_report(gateway, &r, &err) == SHUNT_CODE_OK &&
        shunt_intake_insert(gateway->service.intake, &r.insert, &reporter->ticket, &err) == SHUNT_CODE_OK;
    if (!reporter->is_pending && shunt_log_is_due(&reporter->log, LOG_MS)) {
        shunt_log(SHUNT_LOG_WARNING, "--report-as: %s", err.message);
    }
    shunt_insert_fini(&r.insert);
    shunt_buf_fini(&r.device);
    shunt_buf_fini(&r.names);
    shunt_buf_fini(&r.values);
}

shunt_status shunt_report_check(const shunt_gateway_options *options, shunt_error *err)
{
    if (options->report_as == NULL) {
        return SHUNT_OK;
    }
    shunt_arena arena = {0};
    shunt_str path = shunt_str_of(options->report_as);
    shunt_code code = shunt_path_device(&path, &arena, err);
    shunt_arena_fini(&arena);
    if (code != SHUNT_CODE_OK) {
        shunt_error_wrap(err, "--report-as");
        return err->status = SHUNT_ERR_INVALID;
    }
    return SHUNT_OK;
}
