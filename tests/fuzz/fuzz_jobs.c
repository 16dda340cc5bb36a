/* The controller's record of rebalances, put into a cluster that the doctor then examines. The input is the progress of
 * one job, and after a line break the rest of its fields.
 * Words from: routing/core/update/details.c routing/advice/doctor/jobs.c */
#include "common/base/buf.h"
#include "fuzz/cluster.h"

bool fuzz_one(shunt_str input)
{
    shunt_buf record = {0};
    shunt_buf_puts(&record, "{\"mapFields\":{\"job\":{\"REBALANCE_PROGRESS_STATS\":");
    shunt_buf_json_string(&record, fuzz_part(&input, '\n'));
    shunt_buf_printf(&record, ",%.*s}}}", (int)input.len, input.len > 0 ? input.ptr : "");
    shunt_router *router = fuzz_router_new();
    bool accepted = shunt_router_put(router, "PROPERTYSTORE/CONTROLLER_JOBS/TABLE_REBALANCE", record.data, record.len,
                                     NULL) == SHUNT_OK;
    const shunt_snapshot *snapshot;
    FUZZ_CHECK(shunt_router_commit(router, FUZZ_NOW_MS + 1, NULL) == SHUNT_OK);
    FUZZ_CHECK(shunt_snapshot_acquire(router, &snapshot, NULL) == SHUNT_OK);
    fuzz_survey(snapshot);
    shunt_snapshot_release(snapshot);
    shunt_router_free(router);
    shunt_buf_fini(&record);
    return accepted;
}
