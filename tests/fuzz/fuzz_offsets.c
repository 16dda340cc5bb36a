/* A controller's answer about consuming segments, for a table that has the segment t__0__0__x on Server_a_1 and
 * Server_b_1. Words from: routing/offsets/race.c */
#include "fuzz/fuzz.h"
#include "routing/offsets/race.h"

static void put(shunt_router *router, const char *path, const char *json)
{
    FUZZ_CHECK(shunt_router_put(router, path, json, strlen(json), NULL) == SHUNT_OK);
}

bool fuzz_one(shunt_str input)
{
    shunt_router *router;
    const shunt_snapshot *snapshot;
    FUZZ_CHECK(shunt_router_new(&router, NULL) == SHUNT_OK);
    put(router, "PROPERTYSTORE/CONFIGS/TABLE/t_REALTIME",
        "{\"simpleFields\":{\"tableType\":\"REALTIME\",\"tenants\":\"{}\",\"metadata\":\"{}\","
        "\"segmentsConfig\":\"{}\",\"tableIndexConfig\":\"{}\"}}");
    put(router, "IDEALSTATES/t_REALTIME",
        "{\"mapFields\":{\"t__0__0__x\":{\"Server_a_1\":\"CONSUMING\",\"Server_b_1\":\"CONSUMING\"}}}");
    FUZZ_CHECK(shunt_router_commit(router, 1, NULL) == SHUNT_OK &&
               shunt_snapshot_acquire(router, &snapshot, NULL) == SHUNT_OK);

    shunt_race race;
    shunt_evidence evidence = shunt_evidence_complete(&snapshot->state, NULL);
    FUZZ_CHECK(shunt_race_init(&race, &snapshot->state, shunt_snapshot_table_at(snapshot, 0), &evidence));
    bool accepted = shunt_race_take(&race, input, NULL) == SHUNT_OK;
    FUZZ_CHECK(race.racers[0].standing != SHUNT_RACE_BEHIND || race.racers[1].standing != SHUNT_RACE_BEHIND);
    shunt_race_fini(&race);
    shunt_snapshot_release(snapshot);
    shunt_router_free(router);
    return accepted;
}
