/* A what-if file, laid over a small cluster. Words from: source/what_if_file.c source/what_if.c */
#include "fuzz/cluster.h"
#include "routing/source/history.h"
#include "routing/source/what_if.h"

static const char znodes[] =
    "{\"put\":\"CONFIGS/PARTICIPANT/Server_a_1\",\"record\":{}}\n"
    "{\"put\":\"CONFIGS/PARTICIPANT/Server_b_1\",\"record\":{}}\n"
    "{\"put\":\"PROPERTYSTORE/CONFIGS/TABLE/t_OFFLINE\",\"record\":{\"simpleFields\":{\"tableType\":\"OFFLINE\","
    "\"tenants\":\"{}\",\"metadata\":\"{}\",\"segmentsConfig\":\"{}\",\"tableIndexConfig\":\"{}\"}}}\n"
    "{\"put\":\"IDEALSTATES/t_OFFLINE\",\"record\":{\"mapFields\":{\"s0\":{\"Server_a_1\":\"ONLINE\"},"
    "\"s1\":{\"Server_b_1\":\"CONSUMING\"}}}}\n"
    "{\"put\":\"EXTERNALVIEW/t_OFFLINE\",\"record\":{\"mapFields\":{\"s0\":{\"Server_a_1\":\"ERROR\"}}}}\n";

static shunt_status lay_over(shunt_what_if *what_if, shunt_error *err)
{
    shunt_cluster *cluster;
    const shunt_snapshot *snapshot;
    shunt_source source = shunt_history_source(fuzz_file("history.jsonl", shunt_str_of(znodes)));
    FUZZ_CHECK(shunt_cluster_new(source, NULL, &cluster, err) == SHUNT_OK);
    FUZZ_CHECK(shunt_cluster_load(cluster, err) == SHUNT_OK);
    shunt_status status = shunt_what_if_apply(what_if, cluster, err);
    if (status == SHUNT_OK) {
        FUZZ_CHECK(shunt_snapshot_acquire(shunt_cluster_router(cluster), &snapshot, err) == SHUNT_OK);
        fuzz_survey(snapshot);
        shunt_snapshot_release(snapshot);
    }
    shunt_cluster_free(cluster);
    return status;
}

bool fuzz_one(shunt_str input)
{
    shunt_what_if what_if = {0};
    shunt_error err;
    shunt_status status = shunt_what_if_read(&what_if, fuzz_file("what-if.json", input), &err);
    if (status == SHUNT_OK) {
        status = lay_over(&what_if, &err);
    }
    FUZZ_CHECK(status != SHUNT_ERR_NO_MEMORY);
    shunt_what_if_fini(&what_if);
    return status == SHUNT_OK;
}
