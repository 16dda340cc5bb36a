/* SQL, through to a route and its explanation. Words from: sql/[lp]*.c routing/filter/[a-z]*.c */
#include "fuzz/cluster.h"

bool fuzz_one(shunt_str input)
{
    static shunt_router *router;
    static const shunt_snapshot *snapshot;
    if (router == NULL) {
        router = fuzz_router_new();
        FUZZ_CHECK(shunt_snapshot_acquire(router, &snapshot, NULL) == SHUNT_OK);
    }
    shunt_route_options options = {.size = sizeof options, .request_id = input.len, .now_ms = FUZZ_NOW_MS};
    options.as_debug_route = shunt_str_strip_prefix(&input, "!");
    options.database = shunt_str_strip_prefix(&input, "?") ? "db" : NULL;
    return fuzz_query(snapshot, input, &options) == SHUNT_OK;
}
