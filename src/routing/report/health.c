#include "routing/report/health.h"

#include "common/json/writer.h"
#include "routing/advice/advice.h"

shunt_status shunt_judge_tables(shunt_advice *advice, const shunt_snapshot *snapshot, const shunt_table *const *tables,
                                size_t count, const shunt_evidence *evidence, shunt_healths *out, shunt_error *err)
{
    size_t wanted = count > 0 ? count : shunt_snapshot_table_count(snapshot);
    *out = (shunt_healths){.items = shunt_advice_alloc(advice, wanted, sizeof *out->items)};
    if (out->items == NULL) {
        return shunt_fail_memory(err);
    }
    for (; out->count < wanted; out->count++) {
        const shunt_table *table = count > 0 ? tables[out->count] : shunt_snapshot_table_at(snapshot, out->count);
        shunt_status status = shunt_check_health(advice, snapshot, table, evidence, &out->items[out->count], err);
        if (status != SHUNT_OK) {
            return status;
        }
        out->by_rank[out->items[out->count]->rank]++;
        out->failing += !out->items[out->count]->whole;
    }
    return SHUNT_OK;
}

void shunt_write_health(shunt_buf *out, const shunt_table_health *health)
{
    shunt_json_text(out, "health", health->kind);
    shunt_json_bool(out, "whole", health->whole);
    shunt_json_bool(out, "paused", health->paused);
    shunt_json_number(out, "unservedSegments", health->unavailable);
    shunt_json_raw(out, "problems", "[");
    for (const shunt_problem *problem = health->problems; problem != NULL; problem = problem->next) {
        shunt_json_raw(out, NULL, "{");
        shunt_json_text(out, "kind", problem->kind);
        shunt_json_text(out, "text", problem->text);
        shunt_buf_putc(out, '}');
    }
    shunt_buf_putc(out, ']');
}

void shunt_write_controller(shunt_buf *out, const shunt_snapshot *snapshot)
{
    const shunt_liveness *liveness = &snapshot->state.liveness;
    if (liveness->knows_controller) {
        shunt_json_raw(out, "controller", "{");
        shunt_json_text(out, "leader", liveness->leader);
        shunt_json_bool(out, "paused", liveness->controller_paused);
        shunt_buf_putc(out, '}');
    }
}
