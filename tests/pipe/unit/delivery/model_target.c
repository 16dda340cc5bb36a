#include "model_target.h"

#include <stdlib.h>

#include "pipe/wire/requests.h"

enum { SYNC_MS = 2000, CALL_BYTES = 40 };

model_target model;

int64_t *model_point(model_points points, shunt_str device, shunt_str name, int64_t time)
{
    return &points[device.ptr[device.len - 1] - '0'][name.ptr[1] - '0'][time];
}

void model_restart(bool loses)
{
    for (; loses && model.writes > model.synced_writes; model.writes--) {
        size_t at = (model.writes - 1) % MODEL_UNSYNCED;
        if (model.unsynced[at].ms < model.now_ms - SYNC_MS) {
            break;
        }
        *model.unsynced[at].point = model.unsynced[at].before;
    }
    model.synced_writes = model.writes;
    model.is_cut = true;
}

static shunt_status carry(size_t bytes, shunt_error *err)
{
    model.carried += bytes;
    model.is_cut |= model.is_down || (model.link_life > 0 && model.carried > model.link_life);
    return model.is_cut ? shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "the link is cut") : SHUNT_OK;
}

static shunt_status open_sink(shunt_sink *sink, shunt_error *err)
{
    model.is_cut = false;
    model.carried = model.asked = model.answered = 0;
    model.now_ms += model.round_trip_ms;
    sink->target = (shunt_target){.node = 1, .session = model.next_session++};
    sink->round_trip_ms = model.round_trip_ms;
    return carry(0, err);
}

/* As IoTDB does, it stores the good points of a call that it refuses. */
static int store(const shunt_entry *entry, shunt_rows *rows)
{
    int code = 0;
    for (shunt_rows_open(rows, entry); shunt_rows_next(rows);) {
        for (const shunt_cell *cell = rows->cells; cell < rows->cells + rows->count; cell++) {
            int refusal = model.refusals[entry->device.ptr[entry->device.len - 1] - '0'][cell->name.ptr[1] - '0'];
            int64_t *point = model_point(model.points, entry->device, cell->name, rows->time);
            code = SHUNT_MAX(code, refusal);
            if (refusal == 0) {
                size_t at = model.writes++ % MODEL_UNSYNCED;
                model.unsynced[at].point = point;
                model.unsynced[at].before = *point;
                model.unsynced[at].ms = model.now_ms;
                model.synced_writes += model.writes - model.synced_writes > MODEL_UNSYNCED;
                model.setbacks += shunt_value_integer(cell->value) < *point;
                *point = shunt_value_integer(cell->value);
            }
        }
    }
    return code;
}

/* What the link does to a call shows only when its answer is awaited. */
static shunt_status send_call(shunt_sink *sink, const shunt_sink_call *call, shunt_error *err)
{
    size_t bytes = CALL_BYTES + call->statement.len;
    (void)sink;
    for (size_t i = 0; i < call->count; i++) {
        bytes += shunt_request_size(&call->entries[i]);
    }
    model.calls++;
    model.bytes += bytes;
    int code = carry(bytes, err) != SHUNT_OK ? -1 : model.sickness;
    shunt_rows rows = {0};
    bool stores = code == 0 && call->statement.ptr == NULL;
    for (size_t i = 0; i < call->count && stores; i++) {
        int refusal = store(&call->entries[i], &rows);
        code = SHUNT_MAX(code, refusal);
    }
    shunt_rows_fini(&rows);
    model.answers[model.asked++ % SHUNT_COUNT(model.answers)] = code != 0 ? code : SHUNT_CODE_OK;
    return SHUNT_OK;
}

static shunt_status report(shunt_sink *sink, const shunt_sink_call *call, shunt_reply_status *answer, shunt_error *err)
{
    (void)sink;
    (void)call;
    *answer =
        (shunt_reply_status){model.answers[model.answered++ % SHUNT_COUNT(model.answers)], SHUNT_STR("no"), false};
    model.now_ms += 1 + model.round_trip_ms / (int64_t)(1 + model.asked - model.answered);
    return answer->code < 0 || (model.is_cut && model.link_life == 0) ? carry(0, err) : SHUNT_OK;
}

static shunt_status recall(shunt_sink *sink, shunt_witness *const *witnesses, size_t count, shunt_error *err)
{
    (void)sink;
    for (size_t i = 0; i < count && model.may_read && model.sickness == 0; i++) {
        const shunt_held_point *point = &witnesses[i]->point;
        shunt_cell cell = shunt_held_point_cell(point);
        bool held = *model_point(model.points, point->row.device, cell.name, point->row.time) ==
                    shunt_value_integer(cell.value);
        witnesses[i]->recall = held ? SHUNT_HELD : SHUNT_MISSING;
    }
    return carry(count * CALL_BYTES, err);
}

static shunt_status check(shunt_sink *sink, shunt_error *err)
{
    (void)sink;
    return carry(0, err);
}

shunt_sink *model_sink_new(int64_t batch_bytes)
{
    static const shunt_sink_type type = {
        .is_iotdb = true, .open = open_sink, .send = send_call, .report = report, .recall = recall, .check = check};
    shunt_sink *sink = malloc(sizeof *sink);
    *sink = (shunt_sink){.type = &type,
                         .batch_delay_ms = 20,
                         .batch_bytes = batch_bytes,
                         .in_flight_bytes = 1 << 20,
                         .resend = {32 << 20, 300000}};
    return sink;
}
