/* Fails each allocation in turn, from the first znode to the last finding, on a cluster in which much is wrong. */
#include "support/unit.h"

#include "demo/sample/cluster.h"
#include "routing/advice/doctor/doctor.h"
#include "routing/core/update/feed.h"
#include "support/failing_malloc.h"

static const char *const faults[][2] = {
    {"PROPERTYSTORE/CONTROLLER_JOBS/TABLE_REBALANCE",
     "{\"mapFields\":{\"j\":{\"tableName\":\"t_OFFLINE\",\"submissionTimeMs\":\"5\","
     "\"REBALANCE_PROGRESS_STATS\":\"{\\\"status\\\":\\\"IN_PROGRESS\\\"}\"}}}"},
    {"PROPERTYSTORE/SEGMENT_LINEAGE/t_OFFLINE", "{\"listFields\":{\"e\":[\"\",\"new\",\"IN_PROGRESS\",\"5\"]}}"},
    {"CONFIGS/PARTICIPANT/Broker_a_1", "{\"listFields\":{\"TAG_LIST\":[\"other_BROKER\"]}}"},
    {"EXTERNALVIEW/brokerResource", "{}"},
    {"EXTERNALVIEW/u_OFFLINE", "{"},
    {"CONTROLLER/PAUSE", "{}"},
};

/* The znodes are made first, so that only the router and the doctor allocate. */
static shunt_sample_znode znodes[100];
static size_t znode_count;

static shunt_status keep(void *context, const shunt_sample_znode *znode, shunt_error *err)
{
    (void)context;
    (void)err;
    assert_true(znode_count < SHUNT_COUNT(znodes));
    memcpy(znodes[znode_count].path, znode->path, sizeof znode->path);
    shunt_buf_append(&znodes[znode_count++].bytes, znode->bytes.data, znode->bytes.len);
    return SHUNT_OK;
}

/* A router that has run out of memory says so again at its commit. */
static shunt_status load(shunt_router *router)
{
    shunt_router_keep_details(router);
    for (size_t i = 0; i < znode_count; i++) {
        if (shunt_sample_put(router, &znodes[i], NULL) != SHUNT_OK) {
            break;
        }
    }
    for (size_t i = 0; i < SHUNT_COUNT(faults); i++) {
        if (shunt_router_put(router, faults[i][0], faults[i][1], strlen(faults[i][1]), NULL) == SHUNT_ERR_NO_MEMORY) {
            break;
        }
    }
    return shunt_router_commit(router, INT64_C(1) << 41, NULL);
}

static shunt_status examine(uint64_t *kinds)
{
    shunt_router *router = NULL;
    const shunt_snapshot *snapshot = NULL;
    shunt_advice *advice = NULL;
    shunt_findings findings = {0};
    shunt_status status;
    if ((status = shunt_router_new(&router, NULL)) == SHUNT_OK && (status = load(router)) == SHUNT_OK &&
        (status = shunt_snapshot_acquire(router, &snapshot, NULL)) == SHUNT_OK &&
        (status = shunt_advice_new(&advice, NULL)) == SHUNT_OK) {
        status = shunt_diagnose(advice, snapshot, &(shunt_doctor_options){0}, &findings, NULL);
    }
    *kinds = 0;
    for (size_t i = 0; i < findings.count; i++) {
        *kinds |= UINT64_C(1) << findings.items[i]->kind;
    }
    shunt_advice_free(advice);
    shunt_snapshot_release(snapshot);
    shunt_router_free(router);
    return status;
}

static void every_failed_allocation_is_reported(void **state)
{
    (void)state;
    static const shunt_finding_kind expected[] = {SHUNT_FINDING_STALE,           SHUNT_FINDING_CONTROLLER_PAUSED,
                                                  SHUNT_FINDING_NO_BROKER,       SHUNT_FINDING_ERROR_REPLICAS,
                                                  SHUNT_FINDING_REBALANCE_STUCK, SHUNT_FINDING_REPLACEMENT_STUCK};
    shunt_sample_cluster cluster = {"t", "strictReplicaGroup", "", 12, 2, 6, .failed_segment = 8, .stopped_server = 1};
    assert_int_equal(shunt_sample_write_all(&cluster, keep, NULL, NULL), SHUNT_OK);
    uint64_t kinds = 0;
    for (size_t nth = 1, reached = true; reached; nth++) {
        fail_allocation(nth);
        shunt_status status = examine(&kinds);
        reached = stop_failing_allocations();
        if (status != (reached ? SHUNT_ERR_NO_MEMORY : SHUNT_OK) || (reached && kinds != 0)) {
            fail_msg("allocation %zu: %s", nth, shunt_status_name(status));
        }
    }
    for (size_t i = 0; i < SHUNT_COUNT(expected); i++) {
        if ((kinds >> expected[i] & 1) == 0) {
            fail_msg("no finding of the kind %s", shunt_finding_kind_name(expected[i]));
        }
    }
    for (size_t i = 0; i < znode_count; i++) {
        shunt_buf_fini(&znodes[i].bytes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_failed_allocation_is_reported)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
