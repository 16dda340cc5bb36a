/* Table configs, schemas, segment metadata and the other small znodes, put into a cluster that is then asked questions.
 * Words from: routing/config/[a-z]*.c routing/update/[a-z]*.c */
#include "fuzz/cluster.h"

bool fuzz_one(shunt_str input)
{
    static const char *const queries[] = {
        "SELECT * FROM t WHERE k IN (1, 20) AND s = 'a' AND ts > 20000",
        "SET sampler = 'small'; SELECT * FROM \"all\" WHERE dateTrunc('day', ts) < 1727136000000",
    };
    shunt_router *router = fuzz_router_new();
    bool accepted = fuzz_put(router, input);
    const shunt_snapshot *snapshot;
    FUZZ_CHECK(shunt_router_commit(router, FUZZ_NOW_MS + 1, NULL) == SHUNT_OK);
    FUZZ_CHECK(shunt_snapshot_acquire(router, &snapshot, NULL) == SHUNT_OK);
    for (size_t i = 0; i < SHUNT_COUNT(queries); i++) {
        fuzz_query(snapshot, shunt_str_of(queries[i]), NULL);
    }
    fuzz_survey(snapshot);
    shunt_snapshot_release(snapshot);
    FUZZ_CHECK(shunt_router_commit(router, FUZZ_NOW_MS + 3600000, NULL) == SHUNT_OK);
    shunt_router_free(router);
    return accepted;
}
